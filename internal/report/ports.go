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
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// coverageText says what was measured, and what was not.
func coverageText(c *snapshot.Coverage) string {
	if c == nil {
		return ""
	}
	text := "Covered: " + cmp.Or(c.Measured, "nothing")
	if c.Ports.All > 0 {
		text += fmt.Sprintf(", %d of %d ports", c.Ports.Measured, c.Ports.All)
	}
	if c.Links.All > 0 {
		text += fmt.Sprintf(", and %d of the %d links on the map", c.Links.Measured, c.Links.All)
	}
	text += "."
	if c.LossBound > 0 && c.LossBound <= snapshot.LoosestBound {
		text += fmt.Sprintf(" None of those loses over %.2g%% of probes, with 95%% confidence.", 100*c.LossBound)
	}
	if c.NotMeasured != "" {
		text += " NOT covered: " + c.NotMeasured + "."
	}
	return text
}

// scopeText answers whether the network is at fault for some nodes.
func scopeText(s *snapshot.Scope) string {
	when := ""
	if !s.From.IsZero() {
		when = fmt.Sprintf(" from %s to %s UTC", s.From.Format(time.DateTime), s.To.Format(time.DateTime))
	}
	answer := map[snapshot.Answer]string{snapshot.Yes: "Yes.", snapshot.No: "No.", snapshot.NotKnown: "Not known."}[s.Answer]
	covered := coverageText(&s.Coverage)
	if when != "" {
		covered += fmt.Sprintf(" They had a verdict for %.0f%% of that time.", 100*s.TimeMeasured)
	}
	covered += " " + judgedText(s.Judged)
	return fmt.Sprintf("Is it the network, for %s%s? %s\n%s\n", s.Nodes, when, answer, wrap(covered, ""))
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
	text := "Judged: " + strings.Join(yes, " and ") + "."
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
	rows := [][]string{{"node", "rail", "result", "findings", "leaf", "rate_gbps", "firmware", "probes", "lost", "loss_ratio"}}
	for _, p := range r.Ports {
		loss := ""
		if p.Probes.Sent() > 0 {
			loss = strconv.FormatFloat(float64(p.Probes.Lost())/float64(p.Probes.Sent()), 'g', 2, 64)
		}
		rows = append(rows, []string{
			p.Node, strconv.Itoa(p.Rail), string(p.Result), strings.Trim(fmt.Sprint(p.Findings), "[]"), names[p.Leaf], positive(p.RateGbps),
			p.Firmware,
			strconv.Itoa(p.Probes.Sent()), strconv.Itoa(p.Probes.Lost()), loss,
		})
	}
	return rows
}

// CSV returns the table of ports.
func CSV(r *snapshot.Result) string {
	rows := portTable(r)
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
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns a test case for the run as a whole, one for each finding, and one for each port.
func JUnit(r *snapshot.Result) string {
	whole := junitCase{Class: "fabric", Name: "health"}
	if r.Health != classify.HealthOK {
		whole.Failure = &junitMessage{strings.TrimSpace(healthLine(&r.Status)), coverageText(r.Coverage)}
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
		c := junitCase{Class: p.Node, Name: fmt.Sprint("rail ", p.Rail)}
		if p.Result == snapshot.PortNotMeasured {
			c.Skipped = &junitMessage{Message: "no probe was sent to or from it"}
		} else if p.Result != snapshot.PortPasses {
			c.Failure = &junitMessage{Message: strings.Trim(fmt.Sprint(p.Findings), "[]")}
		}
		cases = append(cases, c)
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
		Out: strings.Join([]string{settingsText(r), classLine(r.Classes), coverageText(r.Coverage)}, "\n"),
	}, "", "  ") // strings and numbers cannot fail
	return xml.Header + string(content) + "\n"
}
