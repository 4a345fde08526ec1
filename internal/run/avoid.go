package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/text/natural"
)

// avoid says what the faults mean for where jobs can run. Settings and versions that every job meets alike are no reason to.
func avoid(findings []classify.Finding) (lines []string) {
	const most = 8
	var drained, slow []string
	for _, f := range findings {
		entry, _ := f.Kind.Entry()
		if !f.Severity.AtLeast(classify.Warning) || entry.Standing && f.Severity != classify.Critical || len(f.Parts()) == 0 {
			continue
		}
		nodes := nodesOf(f.Named())
		switch where := fmt.Sprintf("%s at %s", f.Kind, cmp.Or(f.Suspect, "one of several parts")); {
		case nodes != nil && f.Severity == classify.Critical:
			drained = append(drained, nodes...)
		case nodes != nil:
			slow = append(slow, nodes...)
		case f.Tier == classify.TierLeaf && f.Affected != "":
			lines = append(lines, fmt.Sprintf("Keep jobs off %s, for %s.", f.Affected, where))
		case f.LossRatio > 0 && f.Tier == classify.TierLink:
			lines = append(lines, fmt.Sprintf("Until the link is shut, jobs that cross rails or leaves from %s may hang or crawl, for %s.",
				cmp.Or(f.Affected, "its nodes"), where))
		case f.LossRatio > 0 || f.Severity == classify.Critical && f.CapacityLost == 0:
			lines = append(lines, fmt.Sprintf("Any job on %s may hang or crawl, for %s.", cmp.Or(f.Affected, "these nodes"), where))
		default:
			lines = append(lines, fmt.Sprintf("Jobs on %s have less bandwidth, for %s.", cmp.Or(f.Affected, "these nodes"), where))
		}
	}
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("So it is with %d more faults.", len(lines)-most))
	}
	if slow = slices.DeleteFunc(slow, func(node string) bool { return slices.Contains(drained, node) }); len(slow) > 0 {
		lines = slices.Insert(lines, 0, "A job is as slow as its slowest node, so leave out "+natural.HostList(slow)+" where you can.")
	}
	if drained != nil {
		lines = slices.Insert(lines, 0, "Keep jobs off "+natural.HostList(drained)+".")
	}
	return lines
}

func nodesOf(parts []classify.Part) (nodes []string) {
	for _, p := range parts {
		if p.Node != "" {
			nodes = append(nodes, p.Node)
		}
	}
	return nodes
}

// onceRepaired turns a promise into one that waits for the repairs.
func onceRepaired(sentence string) string {
	return "Once that is repaired, " + strings.ToLower(sentence[:1]) + sentence[1:]
}
