package railmap

import (
	"slices"

	"github.com/railscope/railscope/internal/snapshot"
)

// Match returns the number that each of the short node's rails has on the long one.
// PCI addresses can shift when a card is gone, so where the addressing plan has an
// answer too, the two must agree.
func Match(short, long []snapshot.Rail) ([]int, bool) {
	byPCI := matchBy(short, long, func(a, b *snapshot.Rail) int {
		if a.PCI == "" || a.PCI != b.PCI || a.Port != b.Port && min(a.Port, b.Port) > 0 {
			return 0
		}
		return 1
	})
	byPlan := matchBy(short, long, func(a, b *snapshot.Rail) (equal int) {
		x, y := a.Address.AsSlice(), b.Address.AsSlice()
		for k := range x {
			if len(x) == len(y) && x[k] == y[k] {
				equal++
			}
		}
		return equal
	})
	if byPCI == nil {
		return byPlan, byPlan != nil
	}
	return byPCI, byPlan == nil || slices.Equal(byPCI, byPlan)
}

// matchBy gives each rail the one that it is most like, if there is just one, and
// if the order is kept.
func matchBy(short, long []snapshot.Rail, likeness func(a, b *snapshot.Rail) int) (numbers []int) {
	for i := range short {
		best, most, unique := 0, 0, false
		for j := range long {
			if score := likeness(&short[i], &long[j]); score > most {
				best, most, unique = j, score, true
			} else if score == most {
				unique = false
			}
		}
		if !unique || i > 0 && best <= numbers[i-1] {
			return nil
		}
		numbers = append(numbers, best)
	}
	return numbers
}

// SameNumbers reports whether two nodes mean the same rail by the same number.
func SameNumbers(a, b []snapshot.Rail) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) < len(b) {
		numbers, ok := Match(a, b)
		return len(a) == 0 || ok && numbers[len(a)-1] == len(a)-1
	}
	// Nodes of one size may be laid out differently, but not number one layout in two ways.
	addresses := func(rails []snapshot.Rail) (all []string) {
		for i := range rails {
			all = append(all, rails[i].PCI)
		}
		return all
	}
	x, y := addresses(a), addresses(b)
	return slices.Equal(x, y) || slices.Contains(x, "") || !slices.Equal(slices.Sorted(slices.Values(x)), slices.Sorted(slices.Values(y)))
}

// SamePorts reports whether a peer is another process on our own NICs, under whatever name.
func SamePorts(ours, theirs []snapshot.Rail) bool {
	shared := 0
	for i := range min(len(ours), len(theirs)) {
		a, b := &ours[i], &theirs[i]
		if a.Address != b.Address || a.GUID != b.GUID || a.NodeGUID != b.NodeGUID {
			return false
		}
		if a.Address.IsGlobalUnicast() || a.GUID != "" {
			shared++
		}
	}
	return shared > 0
}
