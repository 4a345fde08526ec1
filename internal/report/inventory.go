package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// Inventory returns a node's findings, its rails, and the ports that are none.
func (st Style) Inventory(s *snapshot.Status) string {
	var b strings.Builder
	b.WriteString(st.health(s) + st.findings(s.Findings))
	fmt.Fprintf(&b, "\n%s: %s, %s\n", s.Node, plural(len(s.Rails), "rail"), plural(len(s.GPUs), "GPU"))
	if len(s.Rails) > 0 {
		section(&b, "", railTable(s.Rails))
	}
	section(&b, "Not rails:\n", excludedRows(s))
	section(&b, "GPUs:\n", gpuRows(s))
	section(&b, "Counters above zero:\n", counterRows(s))
	if st.verbose() {
		section(&b, "Links:\n", linkTable(s))
	}
	if len(s.Rails) > 0 {
		b.WriteString("\n" + paragraphs(append(unknowns(s.Rails), classLine(s.Classes))...))
	}
	if linkTable(s) != nil {
		b.WriteString(st.hint("the links' settings"))
	}
	return b.String()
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
