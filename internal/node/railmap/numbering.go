// Package railmap says which port is which rail: on one node through time, and across nodes.
package railmap

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Numbering gives NICs their rail numbers, and keeps them. Until a peer has
// agreed, a NIC that appears late still takes its place in PCI order.
type Numbering struct {
	slots   []slot
	agreed  bool
	ordered bool
	// barred holds the ports that were once found to be something else. They do
	// not become rails when, say, the default route is gone for a moment.
	barred map[string]bool
}

// A slot is a rail number, with the NIC that was last in it.
type slot struct {
	// uncounted is how many drops a scan has seen, and the port's count, which is read less often, does not have yet.
	uncounted int
	nic       snapshot.NIC
	present   bool
	// like is the peer's rail that a slot was made for, if we never had its NIC.
	like snapshot.NIC
	// absent is set where this node is built with fewer rails than its peers.
	absent  bool
	changes snapshot.Changes
	trend   trend
	// live is the NIC when it was last up.
	live snapshot.NIC
}

// Update returns the rails that an inventory shows, by number.
func (n *Numbering) Update(inventory snapshot.Inventory) []snapshot.Rail {
	n.ordered = inventory.Ordered
	unplaced := n.refresh(inventory.NICs)
	for _, nic := range unplaced {
		n.place(nic)
	}
	if !n.agreed && !n.ordered && !slices.ContainsFunc(n.slots, func(s slot) bool { return !s.present }) {
		position := func(s slot) int {
			return slices.IndexFunc(inventory.NICs, func(nic snapshot.NIC) bool { return nic.Name() == s.nic.Name() })
		}
		slices.SortStableFunc(n.slots, func(a, b slot) int { return position(a) - position(b) })
	}
	rails := make([]snapshot.Rail, len(n.slots))
	for i, s := range n.slots {
		r := snapshot.Rail{Number: i, NIC: s.nic, Status: s.nic.Condition(), Changes: s.changes, Recent: n.slots[i].trend.recent()}
		if !s.present {
			r.NIC, r.Status = snapshot.NIC{Device: s.nic.Device, PCI: s.pci()}, classify.Missing
		}
		if !s.present && s.absent {
			r.Status = classify.Absent
		}
		r.Excluded, r.Spare = "", false
		rails[i] = r
	}
	return rails
}

// refresh finds each slot's NIC again, and returns the others. The PCI address
// outranks the name, which can change when a driver is reloaded.
func (n *Numbering) refresh(nics []snapshot.NIC) []snapshot.NIC {
	nics = slices.Clone(nics)
	if n.ordered {
		for i := 0; len(nics) > 0 && nics[0].Excluded == ""; i, nics = i+1, nics[1:] {
			if i == len(n.slots) {
				n.slots = append(n.slots, slot{})
			}
			n.slots[i].fill(nics[0])
		}
		return nil
	}
	found := make([]bool, len(n.slots))
	for _, same := range []func(a, b snapshot.NIC) bool{
		func(a, b snapshot.NIC) bool { return a.Name() == b.Name() && a.PCI == b.PCI },
		func(a, b snapshot.NIC) bool { return a.PCI != "" && a.PCI == b.PCI && a.Port == b.Port },
		func(a, b snapshot.NIC) bool { return a.Name() == b.Name() && (a.PCI == "" || b.PCI == "") },
	} {
		for i := range n.slots {
			s := &n.slots[i]
			k := slices.IndexFunc(nics, func(nic snapshot.NIC) bool { return same(s.nic, nic) })
			if !found[i] && k >= 0 && s.nic.Name() != "" {
				s.fill(nics[k])
				found[i], nics = true, slices.Delete(nics, k, k+1)
			}
		}
	}
	for i := range n.slots {
		n.slots[i].present = found[i]
	}
	return nics
}

func (n *Numbering) place(nic snapshot.NIC) {
	if nic.Excluded != "" && !nic.Spare {
		if n.barred == nil {
			n.barred = map[string]bool{}
		}
		n.barred[nic.Name()] = nic.Active()
		return
	}
	var gaps []int
	for i, s := range n.slots {
		if !s.present {
			gaps = append(gaps, i)
		}
	}
	fits := slices.IndexFunc(gaps, func(i int) bool { return nic.PCI != "" && n.slots[i].pci() == nic.PCI })
	switch {
	case fits >= 0:
		n.slots[gaps[fits]].fill(nic)
	case nic.Excluded != "" || n.barred[nic.Name()] || len(n.slots) == snapshot.MaxRails:
	case len(gaps) == 1:
		n.slots[gaps[0]].fill(nic)
	default:
		n.slots = append(n.slots, slot{})
		n.slots[len(n.slots)-1].fill(nic)
	}
}

func (s *slot) pci() string {
	if s.nic.PCI != "" {
		return s.nic.PCI
	}
	return s.like.PCI
}

func (s *slot) fill(nic snapshot.NIC) {
	count := func(counter *int, changed bool) {
		if changed {
			*counter++
		}
	}
	s.countUnseenDrops(nic)
	count(&s.changes.State, s.nic.State != "" && nic.State != "" && s.nic.Active() != nic.Active())
	if nic.Condition() == classify.Up {
		count(&s.changes.GIDIndex, s.live.GIDIndex != nil && nic.GIDIndex != nil && *s.live.GIDIndex != *nic.GIDIndex)
		count(&s.changes.LID, s.live.LID != 0 && nic.LID != 0 && s.live.LID != nic.LID)
		count(&s.changes.SM, masterChanged(s.live, nic))
		s.trend.note(s.live, nic)
		s.live = nic
	}
	if nic.GPU == "" {
		nic.GPU = s.nic.GPU
	}
	s.nic, s.present = nic, true
}

// countUnseenDrops counts a leaving and a return for each drop that fell between two scans.
func (s *slot) countUnseenDrops(nic snapshot.NIC) {
	before, counted := s.nic.Link.Counts[snapshot.LinkDrops]
	if !counted || nic.Transport != snapshot.RoCE {
		return
	}
	if s.nic.Active() && !nic.Active() {
		s.uncounted++
	}
	drops := int(max(before, nic.Link.Counts[snapshot.LinkDrops]) - before)
	seen := min(drops, s.uncounted)
	s.uncounted -= seen
	s.changes.State += 2 * (drops - seen)
}

// Align takes the numbers of peers that have more rails, and reports whether it did.
// One peer with a surplus port must not make a gap on every node, so a missing NIC
// needs most peers. A node with at most half of a peer's rails is of another build,
// and its gaps are no fault.
func (n *Numbering) Align(ours []snapshot.Rail, peers [][]snapshot.Rail) bool {
	longer := slices.DeleteFunc(slices.Clone(peers), func(p []snapshot.Rail) bool { return len(p) <= len(ours) })
	if n.ordered && len(longer) > 0 && slices.ContainsFunc(n.slots, func(s slot) bool { return s.nic.Gap }) {
		// The operator's numbers stand, and the node is built without the rails after them too.
		n.slots = append(n.slots, slices.Repeat([]slot{{absent: true}}, len(longer[0])-len(ours))...)
		return true
	}
	n.agreed = n.agreed || len(ours) > 0 && slices.ContainsFunc(peers, func(p []snapshot.Rail) bool {
		return len(p) == len(ours) && SameNumbers(ours, p)
	})
	for _, theirs := range longer {
		otherBuild := 2*len(ours) <= len(theirs) && len(theirs) > 2
		numbers, ok := Match(ours, theirs)
		if n.ordered || !ok || !otherBuild && 2*len(longer) <= len(peers) {
			continue
		}
		slots := make([]slot, len(theirs))
		for i, r := range theirs {
			slots[i] = slot{like: r.NIC, absent: otherBuild || r.Status == classify.Absent}
		}
		for old, number := range numbers {
			slots[number] = n.slots[old]
		}
		n.slots, n.agreed = slots, true
		return true
	}
	return false
}

// Matches reports whether a peer means the same rails by its numbers, as it must where the operator has named them.
func (n *Numbering) Matches(ours, theirs []snapshot.Rail) bool {
	return n.ordered || SameNumbers(ours, theirs)
}
