package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Result returns the conclusion of a run.
func (st Style) Result(r *snapshot.Result) string {
	if r.Source == snapshot.FleetSource {
		return st.Fleet(r.Fleet()) + paragraph(provenance(r), "")
	}
	var b strings.Builder
	b.WriteString(st.health(&r.Status) + st.findings(r.Findings) + st.matrices(&r.Status) + st.bandwidth(r))
	if st.verbose() {
		b.WriteString(adviceText(r))
	} else if !r.Verdict.Conclusive() && len(r.Findings) == 0 { // nothing else says why
		b.WriteString(questionsText(r))
	}
	b.WriteString("\n" + verdictText(&r.Status))
	b.WriteString(paragraphs(slices.Concat([]string{runCoverage(r), st.classes(r.Classes)}, r.Notes, []string{provenance(r)})...))
	return b.String() + st.hint("every matrix, the settings for jobs and the open questions")
}

func adviceText(r *snapshot.Result) string {
	a := r.Advice
	text := list("Tunables", sweepLines(r)...) +
		list("For jobs", slices.Concat(a.Avoid, []string{a.AllToAll, a.PointToPoint}, a.Notes, a.Limits)...)
	if len(a.Settings) > 0 {
		text += "\n" + exports(a.Settings, "  ")
	}
	return text + list("Fallbacks", slices.Concat([]string{a.Management}, affinityLines(a))...) + questionsText(r) +
		list("Ask the network operator", r.AskOperator...)
}

func questionsText(r *snapshot.Result) string {
	var questions []string
	for _, q := range r.Questions {
		questions = append(questions, q.Question+" "+q.Experiment)
	}
	return list("Open questions", questions...)
}

func (st Style) bandwidth(r *snapshot.Result) string {
	const most = 3
	lines := bandwidthLines(r)
	if shown := st.limit(len(lines), most); shown < len(lines) {
		return list(fmt.Sprintf("Bandwidth, the slowest %d of %d nodes", shown, len(lines)), lines[:shown]...)
	}
	return list("Bandwidth", lines...)
}

// Results returns several conclusions, under the worst health of them.
func (st Style) Results(health classify.Health, results []*snapshot.Result) string {
	label := st.paint(colourOfHealth(health), "Health: "+string(health))
	texts := []string{fmt.Sprintf("%s (the worst of %d runs)\n", label, len(results))}
	for _, r := range results {
		texts = append(texts, st.Result(r))
	}
	return strings.Join(texts, "\n"+strings.Repeat("=", 88)+"\n\n")
}

func provenance(r *snapshot.Result) string {
	text := "Measured by " + string(r.Source)
	if r.Name != "" {
		text = r.Name + ": measured by " + string(r.Source)
	}
	if len(r.Nodes) > 1 {
		text += " on " + plural(len(r.Nodes), "node")
	} else if r.Node != "" {
		text += " on " + r.Node
	}
	if !r.Time.IsZero() {
		text += ", " + r.Time.UTC().Format(time.DateTime) + " UTC"
	}
	if r.Partial {
		text += ". The run is PARTIAL: it was cut short, or nodes are missing"
	}
	return text + "."
}

// sweepLines says each outcome once, however many nodes had it.
func sweepLines(r *snapshot.Result) (lines []string) {
	for _, s := range r.Sweeps {
		if !slices.Contains(lines, s.Summary) {
			lines = append(lines, s.Summary)
		}
	}
	return lines
}

// bandwidthLines puts the node with the slowest rail first.
func bandwidthLines(r *snapshot.Result) (lines []string) {
	rate := func(gbps float64) string {
		if gbps <= 0 {
			return "?"
		}
		return fmt.Sprintf("%.3g", gbps)
	}
	slowest := func(b snapshot.NodeRates) float64 { return slices.Min(append(slices.Clip(b.Rails), math.Inf(1))) }
	bySlowest := func(a, b snapshot.NodeRates) int { return cmp.Compare(slowest(a), slowest(b)) }
	for _, b := range slices.SortedStableFunc(slices.Values(r.Bandwidth), bySlowest) {
		var rails []string
		for _, gbps := range b.Rails {
			rails = append(rails, rate(gbps))
		}
		line := fmt.Sprintf("%s to %s, in Gb/s: each rail %s; all at once %.4g", b.Node, b.Peer, strings.Join(rails, ", "), b.Total)
		if b.Management > 0 {
			line += "; the management NIC " + rate(b.Management)
		}
		lines = append(lines, line+".")
	}
	return lines
}

func affinityLines(a snapshot.Advice) (lines []string) {
	for i, p := range a.Affinity {
		if i == 0 || p.Peer != a.Affinity[i-1].Peer {
			lines = append(lines, "Rail-affine NICs, local to "+p.Peer+":")
		}
		remote := p.PeerDevice
		if remote == "" {
			remote = fmt.Sprint("rail", p.PeerRail)
		}
		lines[len(lines)-1] += " " + p.Device + "→" + remote
	}
	return lines
}

// exports writes settings for a shell. Device names come from sysfs and from files.
func exports(settings []snapshot.Setting, indent string) string {
	var b strings.Builder
	for _, s := range settings {
		value := s.Value
		if strings.Trim(value, "0123456789") != "" {
			value = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
		fmt.Fprintf(&b, "%sexport %s=%s\n", indent, s.Name, value)
	}
	return b.String()
}
