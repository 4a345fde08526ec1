package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func twoNodesOfThree(_ context.Context, address string) (*snapshot.Evidence, error) {
	name, ok := map[string]string{"a:1": "a", "alias:1": "a", "b:1": "b"}[address]
	if !ok {
		return nil, errors.New("connection refused")
	}
	return &snapshot.Evidence{Node: name, Verdict: classify.FullMesh, Cells: []snapshot.CellFlows{}}, nil
}

func TestEachNodeCountsOnce(t *testing.T) {
	f, _ := Reader{Fetch: twoNodesOfThree}.Read(t.Context(), []string{"a:1", "alias:1", "b:1", "c:1"})
	if got := fmt.Sprint(f.Health, f.Nodes); got != "degraded[{a full_mesh ok   []} {b full_mesh ok   []} {c inconclusive unknown  connection refused []}]" || f.Findings[0].Suspect != "c" {
		t.Errorf("%s: %v", got, f.Findings)
	}
}

func TestAnOldResultIsNotShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &Watcher{Reader: Reader{Fetch: twoNodesOfThree}, Addresses: func() []string { return []string{"a:1"} }, Every: 10 * time.Second}
		ctx, stop := context.WithCancel(t.Context())
		before := w.Latest().Health
		go w.Run(ctx)
		time.Sleep(5 * time.Minute)
		running := w.Latest().Health
		stop()
		time.Sleep(5 * time.Minute)
		if got := fmt.Sprintln(before, running, w.Latest().Health); got != "unknown ok unknown\n" {
			t.Error(got)
		}
	})
}

func TestAFaultKeepsItsStartAndLingers(t *testing.T) {
	var w Watcher
	start := time.Unix(1000, 0)
	for _, step := range []struct {
		second int
		found  classify.Kind
		want   string
	}{
		{0, classify.KindLinkLossy, "degraded link_lossy 1000"},
		{10, classify.KindLinkDead, "failed link_dead 1000"},
		{60, "", "failed link_dead 1000"},
		{70, "", "ok"},
	} {
		f := &snapshot.Fleet{Time: start.Add(time.Duration(step.second) * time.Second), Verdict: classify.FullMesh}
		if step.found != "" {
			finding := classify.NewFinding(step.found, "")
			finding.Culprit, finding.LossRatio, finding.Since = &classify.Part{Type: classify.PartLink, Switches: []string{"a", "b"}}, 1, f.Time
			f.Findings = append(f.Findings, finding)
		}
		got := string(w.holdDown(f).Health)
		for _, finding := range f.Findings {
			got += fmt.Sprint(" ", finding.Kind, " ", finding.Since.Unix())
		}
		if got != step.want {
			t.Errorf("after %d s: %s", step.second, got)
		}
	}
}

func TestAFaultThatHasGoneStaysInTheChanges(t *testing.T) {
	var f *snapshot.Fleet
	for _, findings := range [][]classify.Finding{nil, {classify.NewFinding(classify.KindLinkDead, "")}, nil, nil} {
		now := &snapshot.Fleet{Verdict: classify.FullMesh, Findings: findings}
		now.Health = now.Condition().Health()
		f = withChanges(f, now)
	}
	var got []snapshot.EventType
	for _, e := range f.Events {
		got = append(got, e.Type)
	}
	if fmt.Sprint(got) != "[verdict health finding_raised health finding_cleared health]" {
		t.Error(got)
	}
}

func TestTwoExportersWithOneNameAreAFinding(t *testing.T) {
	fetch := func(_ context.Context, address string) (*snapshot.Evidence, error) {
		return &snapshot.Evidence{Node: "localhost", Process: uint32(address[0]), Verdict: classify.FullMesh, Cells: []snapshot.CellFlows{}}, nil
	}
	f, _ := Reader{Fetch: fetch, ListError: func() error { return errors.New("cut short") }}.Read(t.Context(), []string{"a:1", "b:1"})
	if got := fmt.Sprint(f.Findings); f.Health != classify.HealthDegraded || !strings.Contains(got, "at a:1 and b:1 are both called localhost") || !strings.Contains(got, "not whole: cut short") {
		t.Error(got)
	}
}
