package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// matrices draws each pair of nodes that looks different. A brief text has only the one that is evidence for the verdict or a finding.
func (st Style) matrices(s *snapshot.Status) string {
	shown := distinctPairings(s)
	if !st.verbose() {
		shown = evidenceAmong(shown, s)
	}
	var b strings.Builder
	for _, p := range shown {
		fmt.Fprintf(&b, "\n%s (rows) to %s (columns)\n%s", p.Node, p.Peer, sideBySide(p.Matrices))
		for i := 0; i < len(p.Second) && st.verbose(); i++ {
			fmt.Fprintf(&b, "  %s\n", alsoTried(p.Second[i]))
		}
		b.WriteString(paragraph(p.Likeness(), "  "))
	}
	if len(shown) > 0 {
		b.WriteString("  + passes   ~ passes with loss   L loses large packets   . fails   ? unknown\n")
	}
	return b.String()
}

// evidenceAmong returns the pairing with most failed cells. Loss is no pattern of cells, and a full mesh with no finding needs no proof.
func evidenceAmong(all []pairing, s *snapshot.Status) []pairing {
	if len(all) == 0 {
		return nil
	}
	worst := slices.MaxFunc(all, func(a, b pairing) int { return a.failedCells() - b.failedCells() })
	empty := !slices.ContainsFunc(worst.Matrices, func(m snapshot.Matrix) bool { return len(m.Cells) > 0 })
	if empty || s.Verdict == classify.FullMesh && (worst.failedCells() == 0 || len(s.Findings) == 0) {
		return nil
	}
	return []pairing{worst}
}

func (p pairing) failedCells() (count int) {
	for _, m := range p.Matrices {
		for _, c := range m.All {
			if c.Result == classify.Fail || losesLarge(c) {
				count++
			}
		}
	}
	return count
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
