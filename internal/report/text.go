package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Text returns the health, the paired matrices, the verdict and the findings.
func Text(s *snapshot.Status) string { return healthLine(s) + "\n" + measurements(s) }

// measurements draws pairs of nodes whose matrices look the same once.
func measurements(s *snapshot.Status) string {
	var b strings.Builder
	for _, p := range distinctPairings(s) {
		fmt.Fprintf(&b, "%s (rows) to %s (columns)\n\n%s", p.Node, p.Peer, sideBySide(p.Matrices))
		for _, m := range p.Second {
			fmt.Fprintf(&b, "  %s\n", alsoTried(m))
		}
		if likeness := p.Likeness(); likeness != "" {
			fmt.Fprintln(&b, wrap(likeness, "  "))
		}
		b.WriteString("\n")
	}
	if len(s.Matrices) > 0 {
		b.WriteString("+ passes   ~ passes with loss   L loses large packets   . fails   ? unknown\n\n")
	}
	fmt.Fprintf(&b, "Verdict: %s", s.Verdict)
	if s.Confirmed {
		b.WriteString(", confirmed")
	}
	fmt.Fprintf(&b, "\n%s\n", wrap(reach(s)+" "+standing(s)+" "+classLine(s.Classes), ""))
	return b.String() + findingsText(s.Findings)
}

func sideBySide(matrices []snapshot.Matrix) string {
	var lines []string
	indent := 0
	for _, m := range matrices {
		grid := gridText(m)
		width := 0
		for i, line := range grid {
			if i == len(lines) {
				lines = append(lines, "")
			}
			lines[i], width = fmt.Sprintf("%-*s%s", indent, lines[i], line), max(width, len(line))
		}
		indent += width + 6
	}
	for _, m := range matrices {
		for _, reason := range reasons(m) {
			lines = append(lines, fmt.Sprintf("%s, %s", m.Method, reason))
		}
	}
	return "  " + strings.Join(lines, "\n  ") + "\n"
}

func gridText(m snapshot.Matrix) []string {
	_, columns := m.Size()
	var header strings.Builder
	for dst := range columns {
		fmt.Fprintf(&header, "%3d", dst)
	}
	lines := []string{title(m), "  " + header.String()}
	for src, row := range m.Cells {
		line := fmt.Appendf(nil, "%2d", src)
		for _, c := range row {
			line = append(line, ' ', ' ', mark(c))
		}
		lines = append(lines, string(line))
	}
	return lines
}

func mark(c classify.Cell) byte {
	switch {
	case c.Result == classify.Fail:
		return '.'
	case c.Result == classify.Unknown:
		return '?'
	case c.Lost > 0:
		return '~'
	case losesLarge(c):
		return 'L'
	default:
		return '+'
	}
}

func findingsText(findings []classify.Finding) string {
	if len(findings) == 0 {
		return "\nNo findings.\n"
	}
	var b strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&b, "\n%s %s (%s)\n%s\n%s\n", strings.ToUpper(string(f.Severity)), f.Kind, blamed(f), wrap(f.Summary, "  "),
			wrap("Next: "+f.NextStep, "  "))
		for _, line := range attribution(f) {
			fmt.Fprintln(&b, wrap(line, "  "))
		}
	}
	return b.String()
}

func wrap(text, indent string) string {
	const width = 88
	lines := []string{indent}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == indent:
			*last += word
		case len(*last)+1+len(word) > width:
			lines = append(lines, indent+word)
		default:
			*last += " " + word
		}
	}
	return strings.Join(lines, "\n")
}

// Inventory returns a node's rails, the ports that are none, and its findings.
func Inventory(s *snapshot.Status) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s: %s, %s\n", healthLine(s), s.Node, plural(len(s.Rails), "rail"), plural(len(s.GPUs), "GPU"))
	if len(s.Rails) > 0 {
		section(&b, "", railTable(s.Rails))
	}
	section(&b, "Links:\n", linkTable(s))
	if len(s.Rails) > 0 {
		b.WriteString("\n")
		for _, line := range append(unknowns(s.Rails), classLine(s.Classes)) {
			fmt.Fprintln(&b, wrap(line, ""))
		}
	}
	section(&b, "Not rails:\n", excludedRows(s))
	section(&b, "GPUs:\n", gpuRows(s))
	section(&b, "Counters above zero:\n", counterRows(s))
	return b.String() + findingsText(s.Findings)
}

func section(b *strings.Builder, heading string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	b.WriteString("\n" + heading)
	aligned := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	_ = aligned.Flush()
}

func excludedRows(s *snapshot.Status) (rows [][]string) {
	for _, nic := range s.Excluded {
		rows = append(rows, []string{nic.Name(), nic.PCI, nic.Excluded})
	}
	return rows
}

func gpuRows(s *snapshot.Status) (rows [][]string) {
	for _, g := range s.GPUs {
		var rails []string
		for _, r := range s.Rails {
			if r.GPU == g.PCI {
				rails = append(rails, fmt.Sprint("rail ", r.Number))
			}
		}
		rows = append(rows, []string{g.PCI, g.Vendor, cmp.Or(strings.Join(rails, ", "), "no affinity")})
	}
	return rows
}

func counterRows(s *snapshot.Status) (rows [][]string) {
	for _, port := range s.Counters {
		var counts []string
		for _, c := range port.Vendor {
			if c.Value == 0 || c.Class == snapshot.OtherCounter {
				continue
			}
			counts = append(counts, fmt.Sprintf("%s=%d", c.Name, c.Value))
			if c.Value == c.Max {
				counts[len(counts)-1] += " (stuck at its maximum)"
			}
		}
		if counts != nil {
			rows = append(rows, []string{fmt.Sprint("rail ", port.Rail), strings.Join(counts, ", ")})
		}
	}
	return rows
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
