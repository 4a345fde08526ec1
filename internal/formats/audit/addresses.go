package audit

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
)

// unicastLIDs is how many one subnet has.
const unicastLIDs = 0xbfff

func (n *node) String() string { return fmt.Sprintf("%s (%s)", n.name, guidText(n.guid)) }

// addresses returns how many LIDs a subnet uses, and what is wrong with them or its GUIDs.
func (c *capture) addresses() (used int, findings []classify.Finding) {
	var clashes, without []string
	owners := map[int]*node{}
	for _, n := range c.nodes {
		// 0 and 65535 both mean that none is assigned.
		if n.lid == 0 || n.lid > unicastLIDs {
			without = append(without, n.name)
			continue
		}
		used += 1 << n.lmc
		for lid := n.lid; lid < n.lid+1<<n.lmc; lid++ {
			if other := owners[lid]; other != nil {
				clashes = append(clashes, fmt.Sprintf("%s and %s both have LID %d", other, n, lid))
				break
			}
			owners[lid] = n
		}
	}
	add := func(kind classify.Kind, summary string) {
		findings = append(findings, classify.NewFinding(kind, summary))
	}
	if clashes != nil {
		add(classify.KindDuplicateLID, some(clashes)+".")
	}
	if c.twice != nil {
		var names []string
		for _, n := range c.twice {
			names = append(names, n.String())
		}
		add(classify.KindDuplicateGUID, "These GUIDs are each in two places: "+some(slices.Compact(slices.Sorted(slices.Values(names))))+".")
	}
	if c.cut {
		without = nil // the cut may be in the line with the LID
	}
	if without != nil && used == 0 {
		add(classify.KindNoManager, "No port has a LID, so no subnet manager has configured the subnet.")
	} else if without != nil {
		add(classify.KindLIDUnassigned, "These ports have no LID: "+some(without)+".")
	}
	if 10*used >= 8*unicastLIDs {
		add(classify.KindLIDBudget, fmt.Sprintf("The subnet uses %d of its %d unicast LIDs.", used, unicastLIDs))
	}
	return used, findings
}
