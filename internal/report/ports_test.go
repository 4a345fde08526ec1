package report

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func threePorts() *snapshot.Result {
	return &snapshot.Result{
		Status: snapshot.Status{
			Health: classify.HealthFailed, Findings: []classify.Finding{classify.NewFinding(classify.KindPortDead, "<dead>")},
		},
		Switches: []snapshot.FleetSwitch{{ID: "leaf-r0-a", Name: `=cmd("x"),y`}},
		Ports: []snapshot.Port{
			{
				Node: "a", Result: snapshot.PortPasses, Leaf: "leaf-r0-a", Probes: snapshot.Losses{4000, 1},
				PortFacts: snapshot.PortFacts{RateGbps: 400, Firmware: "28.1"},
			},
			{Node: "a", Rail: 1, Result: snapshot.PortFails, Findings: []classify.Kind{classify.KindPortDead}, Probes: snapshot.Losses{9, 9}},
			{Node: "<b>", Result: snapshot.PortNotMeasured},
		},
	}
}

func TestCSVKeepsNamesAsText(t *testing.T) {
	const want = `node,rail,result,findings,leaf,rate_gbps,firmware,probes,lost,loss_ratio,bandwidth_gbps,port,rack,leaf_port,leaf_rack,label
a,0,pass,,"'=cmd(""x""),y",400,28.1,4000,1,0.00025,,,,,,
a,1,fail,port_dead,,,,9,9,1,,,,,,
<b>,0,not_measured,,,,,0,0,,,,,,,
`
	if got := CSV(threePorts()); got != want {
		t.Error(got)
	}
}

func TestNoSpreadsheetRunsACell(t *testing.T) {
	for _, c := range [][2]string{
		{" =1+1", "' =1+1"}, {"\t@x", "'\t@x"}, {"\u00a0-2", "'\u00a0-2"}, {"a;=1", "a;'=1"}, {"leaf-r0-a", "leaf-r0-a"},
	} {
		name, want := c[0], c[1]
		rows, err := csv.NewReader(strings.NewReader(CSV(&snapshot.Result{Ports: []snapshot.Port{{Node: name}}}))).ReadAll()
		if err != nil || rows[1][0] != want {
			t.Errorf("%q becomes %q, %v", name, rows, err)
		}
	}
}

func TestJUnitSkipsWhatWasNotMeasured(t *testing.T) {
	var suite struct {
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	text := JUnit(threePorts())
	if err := xml.Unmarshal([]byte(text), &suite); err != nil || fmt.Sprint(suite.Tests, suite.Failures, suite.Skipped) != "5 3 1" ||
		suite.Cases[1].Failure.Message != "<dead>" || suite.Cases[4].Class != "<b>" || suite.Cases[4].Skipped == nil {
		t.Errorf("%v:\n%s", err, text)
	}
}

func TestOnlyAUsefulBoundOnLossIsStated(t *testing.T) {
	for bound, want := range map[float64]string{
		0:     "Covered: a.",
		0.001: "Covered: a. None of those loses over 0.1% of probes, with 95% confidence.",
		0.97:  "Covered: a.",
	} {
		if got := coverageText(&snapshot.Coverage{Measured: "a", LossBound: bound}); got != want {
			t.Errorf("a bound of %v reads %q", bound, got)
		}
	}
}
