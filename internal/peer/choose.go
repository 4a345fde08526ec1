package peer

import (
	"cmp"
	"hash/fnv"
	"net"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// State is what a node knows about an address in the list.
type State uint8

// The states.
const (
	// Usable is a peer that answers, or has not been tried.
	Usable State = iota
	// Down is a peer to keep trying, and to stand in for meanwhile.
	Down
	// Redundant is this node, or a peer that is already known by another address.
	Redundant
)

// Rings chooses peers from a list alone. Every node puts the list into the same
// circular orders, and probes the node after itself in each. So each node is probed
// by as many as it probes, and one that joins or leaves changes one pair a ring.
// The first ring is in name order: it connects the cluster, and gives a near peer,
// which likely shares our leaves. The others are shuffled, and give far ones.
type Rings struct {
	// ahead holds, for each ring, the candidates in the order to try them.
	ahead [][]string
	size  int
}

// NewRings arranges the addresses for the node of that name.
func NewRings(addresses []string, name string, isSelf func(address string) bool, count int) *Rings {
	all := slices.Compact(slices.SortedFunc(slices.Values(addresses), snapshot.CompareNames))
	self := name
	if k := slices.IndexFunc(all, isSelf); k >= 0 {
		self = all[k]
	}
	all = slices.DeleteFunc(all, isSelf)
	r := &Rings{size: len(all)}
	for ring := range min(count, len(all)) {
		order := snapshot.CompareNames
		if ring > 0 {
			position := make(map[string]uint64, len(all)+1)
			for _, address := range append(all, self) {
				position[address] = shuffled(address, ring)
			}
			order = func(a, b string) int { return cmp.Or(cmp.Compare(position[a], position[b]), strings.Compare(a, b)) }
		}
		sorted := slices.SortedFunc(slices.Values(all), order)
		start, _ := slices.BinarySearchFunc(sorted, self, order)
		// Past the first few the steps double, to get out of a drained rack quickly.
		var ahead []string
		for step := 0; step < len(sorted); step = max(step+1, 2*(step-count)) {
			ahead = append(ahead, sorted[(start+step)%len(sorted)])
		}
		r.ahead = append(r.ahead, ahead)
	}
	return r
}

// Choose returns one usable peer for each ring, with the first few that are down.
func (r *Rings) Choose(state func(address string) State) (chosen []string) {
	for _, ahead := range r.ahead {
		for _, address := range ahead {
			if state(address) == Redundant || slices.Contains(chosen, address) {
				continue
			}
			if chosen = append(chosen, address); state(address) == Usable {
				break
			}
		}
	}
	return chosen
}

// Known returns the length of the list without this node, and that it is valid.
func (r *Rings) Known() (int, bool) { return r.size, true }

func shuffled(address string, ring int) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(address))
	// FNV alone leaves similar names close together.
	x := h.Sum64() + uint64(ring)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Host returns an address without its port.
func Host(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return address
	}
	return host
}
