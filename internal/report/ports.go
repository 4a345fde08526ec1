package report

import (
	"cmp"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// coverageText says what was measured, and what was not.
func coverageText(c *snapshot.Coverage) string {
	if c == nil {
		return ""
	}
	text := "Covered: " + cmp.Or(natural.Brief(c.Measured, longestList), "nothing")
	if c.Ports.All > 0 {
		text += fmt.Sprintf(", %d of %d ports", c.Ports.Measured, c.Ports.All)
	}
	if c.Links.All > 0 {
		text += fmt.Sprintf(", and %d of the %d cables that should be between switches", c.Links.Measured, c.Links.All)
	}
	text += "."
	if c.LossBound > 0 && c.LossBound <= snapshot.LoosestBound {
		text += fmt.Sprintf(" None of those loses over %.2g%% of probes, with 95%% confidence.", 100*c.LossBound)
	}
	const mostNamed = 6
	missed := slices.Clone(c.Missed[:min(len(c.Missed), mostNamed)])
	if more := c.Ports.All - c.Ports.Measured + c.Links.All - c.Links.Measured - len(missed); more > 0 {
		missed = append(missed, fmt.Sprint(more, " more"))
	}
	if c.Measured == "" {
		missed = nil
	}
	if c.NotMeasured != "" {
		missed = slices.Insert(missed, 0, c.NotMeasured)
	}
	if len(missed) > 0 {
		text += " NOT covered: " + strings.Join(missed, "; ") + "."
	}
	return text
}

// runCoverage adds what a plain check does not show.
func runCoverage(r *snapshot.Result) string {
	thorough := r.Goal.Loss > 0 || slices.Contains(r.Settings, snapshot.Setting{Name: "thorough", Value: "true"})
	if r.Source != snapshot.Railscope || thorough || r.Coverage == nil {
		return coverageText(r.Coverage)
	}
	plain := *r.Coverage
	plain.LossBound = 0
	return coverageText(&plain) + " Loss is NOT bounded, so slight loss may pass. Acceptance needs --thorough."
}

func judgedText(judged []snapshot.Aspect) string {
	var yes, no []string
	for _, aspect := range []snapshot.Aspect{snapshot.Loss, snapshot.Capacity, snapshot.Congestion} {
		if slices.Contains(judged, aspect) {
			yes = append(yes, string(aspect))
		} else {
			no = append(no, string(aspect))
		}
	}
	text := "Judged: " + cmp.Or(strings.Replace(strings.Join(yes, " and "), " and ", ", ", max(0, len(yes)-2)), "nothing") + "."
	if no != nil {
		text += " NOT judged: " + strings.Join(no, " and ") + "."
	}
	return text
}

func settingsText(r *snapshot.Result) string {
	var words []string
	for _, s := range r.Settings {
		if s.Value != "" {
			words = append(words, "--"+s.Name+"="+s.Value)
		}
	}
	if r.Release == "" && words == nil {
		return ""
	}
	return strings.TrimSpace("Railscope " + cmp.Or(r.Release, "of unknown version") + " " + strings.Join(words, " "))
}

// portTable returns a row for each port, under a row of headings, or nil.
func portTable(r *snapshot.Result) [][]string {
	if len(r.Ports) == 0 {
		return nil
	}
	names := map[string]string{}
	for _, s := range r.Switches {
		names[s.ID] = cmp.Or(s.Name, s.ID)
	}
	rows := [][]string{{
		"node", "rail", "result", "findings", "leaf", "rate_gbps", "firmware", "probes", "lost", "loss_ratio",
		"bandwidth_gbps", "port", "rack", "leaf_port", "leaf_rack", "label",
	}}
	for _, p := range r.Ports {
		loss := ""
		if p.Probes.Sent() > 0 {
			loss = strconv.FormatFloat(float64(p.Probes.Lost())/float64(p.Probes.Sent()), 'g', 2, 64)
		}
		var ends [2]classify.End
		copy(ends[:], p.Ends)
		rows = append(rows, []string{
			p.Node, strconv.Itoa(p.Rail), string(p.Result), kinds(p.Findings), cmp.Or(names[p.Leaf], ends[1].Name), positive(p.RateGbps),
			p.Firmware, strconv.Itoa(p.Probes.Sent()), strconv.Itoa(p.Probes.Lost()), loss,
			gigabits(p.Gbps), p.Device, ends[0].Rack, ends[1].Port, ends[1].Rack, p.Label,
		})
	}
	return rows
}

// CSV returns the table of ports.
func CSV(r *snapshot.Result) string { return csvOf(portTable(r)) }

// portRows is that table for a page, or nil.
func portRows(r *snapshot.Result) [][]string {
	rows := portTable(r)
	if rows != nil {
		rows[0] = []string{
			"Node", "Rail", resultColumn, "Findings", "Leaf", "Link, Gb/s", "Firmware", "Probes", "Lost", "Share lost",
			"Carried, Gb/s", "Device", "Rack", "Leaf's port", "Leaf's rack", "Label",
		}
	}
	return withoutEmptyColumns(rows)
}

func csvOf(rows [][]string) string {
	// A spreadsheet would run a formula. It may drop spaces before it looks for one, and may split at semicolons or tabs.
	formula := regexp.MustCompile(`(^|[;\t\r\n])([\s\pZ\pC"]*[=+\-@＝＋－＠])`)
	for _, row := range rows {
		for i, text := range row {
			row[i] = formula.ReplaceAllString(text, "$1'$2")
		}
	}
	var b strings.Builder
	_ = csv.NewWriter(&b).WriteAll(rows) // a builder takes all
	return b.String()
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

func caseOf(class, name string, result snapshot.PortResult, findings []classify.Kind) junitCase {
	c := junitCase{Class: class, Name: name}
	if result == snapshot.PortNotMeasured {
		c.Skipped = &junitMessage{Message: "it was not measured, or not as closely as was asked"}
	} else if result != snapshot.PortPasses {
		c.Failure = &junitMessage{Message: kinds(findings)}
	}
	return c
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a test case for the run as a whole, one for each finding, and one for each port and cable.
func JUnit(r *snapshot.Result) string {
	whole := junitCase{Class: "fabric", Name: "health"}
	if r.Health != classify.HealthOK {
		whole.Failure = &junitMessage{strings.Join(strings.Fields(Brief.health(&r.Status)), " "), runCoverage(r)}
	}
	cases := []junitCase{whole}
	for _, f := range r.Findings {
		if f.Severity.AtLeast(classify.Warning) {
			cases = append(cases, junitCase{
				Class: "fabric", Name: fmt.Sprintf("%s (%s)", f.Kind, blamed(f)), Failure: &junitMessage{f.Summary, f.NextStep},
			})
		}
	}
	for _, p := range r.Ports {
		cases = append(cases, caseOf(p.Node, fmt.Sprint("rail ", p.Rail), p.Result, p.Findings))
	}
	for _, c := range cablesOf(r) {
		cases = append(cases, cableCase(c))
	}
	count := func(has func(junitCase) bool) int {
		return len(cases) - len(slices.DeleteFunc(slices.Clone(cases), has))
	}
	content, _ := xml.MarshalIndent(struct {
		XMLName   xml.Name    `xml:"testsuite"`
		Name      string      `xml:"name,attr"`
		Tests     int         `xml:"tests,attr"`
		Failures  int         `xml:"failures,attr"`
		Skipped   int         `xml:"skipped,attr"`
		Timestamp string      `xml:"timestamp,attr"`
		Cases     []junitCase `xml:"testcase"`
		Out       string      `xml:"system-out"`
	}{
		Name: "railscope", Tests: len(cases), Timestamp: r.Time.UTC().Format("2006-01-02T15:04:05"), Cases: cases,
		Failures: count(func(c junitCase) bool { return c.Failure != nil }), Skipped: count(func(c junitCase) bool { return c.Skipped != nil }),
		Out: strings.Join([]string{settingsText(r), classLine(r.Classes), runCoverage(r)}, "\n"),
	}, "", "  ") // strings and numbers cannot fail
	return xml.Header + string(content) + "\n"
}
