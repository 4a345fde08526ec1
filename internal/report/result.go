package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Result returns the conclusion of a check for a terminal.
func Result(r *snapshot.Result) string {
	if r.Source == snapshot.FleetSource {
		return fleetText(r.Fleet(), len(r.Findings)) + "\n" + scope(r) + "\n"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n", healthLine(&r.Status), scope(r))
	for _, note := range r.Notes {
		fmt.Fprintln(&b, wrap(note, ""))
	}
	b.WriteString("\n" + measurements(&r.Status))
	list := func(heading string, lines ...string) {
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
		if len(lines) > 0 {
			fmt.Fprintf(&b, "\n%s\n", heading)
		}
		for _, line := range lines {
			fmt.Fprintf(&b, "  - %s\n", strings.TrimSpace(wrap(line, "    ")))
		}
	}
	list("Tunables", sweepLines(r)...)
	list("Bandwidth", bandwidthLines(r)...)
	a := r.Advice
	list("For jobs", slices.Concat(a.Avoid, []string{a.AllToAll, a.PointToPoint}, a.Notes, a.Limits)...)
	if len(a.Settings) > 0 {
		b.WriteString("\n" + exports(a.Settings, "  "))
	}
	list("Fallbacks", slices.Concat([]string{a.Management}, affinityLines(a))...)
	var questions []string
	for _, q := range r.Questions {
		questions = append(questions, q.Question+" "+q.Experiment)
	}
	list("Open questions", questions...)
	list("Ask the network operator", slices.Clone(r.AskOperator)...)
	return b.String()
}

// Results returns several conclusions, under the worst health of them.
func Results(health classify.Health, results []*snapshot.Result) string {
	texts := []string{fmt.Sprintf("Health: %s (the worst of %d runs)\n", health, len(results))}
	for _, r := range results {
		texts = append(texts, Result(r))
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

func bandwidthLines(r *snapshot.Result) (lines []string) {
	rate := func(gbps float64) string {
		if gbps <= 0 {
			return "?"
		}
		return fmt.Sprintf("%.3g", gbps)
	}
	for _, b := range r.Bandwidth {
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

func scope(r *snapshot.Result) string {
	return strings.TrimSpace(wrap(provenance(r), "") + "\n" + wrap(runCoverage(r), ""))
}
