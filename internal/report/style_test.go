package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestABriefTextSaysHowToSeeTheRest(t *testing.T) {
	r := &snapshot.Result{Status: snapshot.Status{Health: classify.HealthFailed, Verdict: classify.FullMesh}}
	for n := range 12 {
		r.Findings = append(r.Findings, classify.NewFinding(classify.KindPortDead, "The port is dead."))
		r.Bandwidth = append(r.Bandwidth, snapshot.NodeRates{
			Node: fmt.Sprint("n", n), Bandwidth: classify.Bandwidth{Rails: []float64{400, float64(400 - n%10)}},
		})
	}
	brief, whole := Brief.Result(r), Verbose.Result(r)
	want := regexp.MustCompile(`(?s)worst 8 of 12 findings. --verbose.*slowest 3 of 12 nodes\n  - n9 .*- n8 .*- n7 .*Verdict`)
	if !want.MatchString(brief) || strings.Count(brief, "Gb/s") != 3 {
		t.Error(brief)
	}
	if strings.Count(whole, "CRITICAL") != 12 || strings.Count(whole, "Gb/s") != 12 || strings.Contains(whole, "--verbose") {
		t.Error(whole)
	}
	coloured := Coloured.Result(r)
	if !strings.HasPrefix(coloured, "\x1b[1;31mHealth: failed\x1b[0m") ||
		regexp.MustCompile("\x1b.*?m").ReplaceAllString(coloured, "") != brief {
		t.Errorf("%q", coloured)
	}
}

func TestOnlyAClassThatMayBeWrongIsMentioned(t *testing.T) {
	for class, limit := range map[classify.Class]bool{
		{}: true, {TClass: 106, TClassFrom: "PFC", Guessed: true}: true,
		{TClass: 106, TClassFrom: "nccl.conf"}: false, {TClassFrom: "a flag"}: false,
	} {
		classes := []classify.Class{class}
		got := Brief.classes(classes)
		if strings.HasPrefix(got, "NOT known") != limit || (got == "") == limit || Verbose.classes(classes) == "" {
			t.Errorf("%+v: %q", class, got)
		}
	}
}
