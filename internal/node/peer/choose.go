package peer

import (
	"cmp"
	"hash/fnv"
	"net"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/text/natural"
)

// State is what a node knows about an address in the list.
type State uint8

// The states.
const (
	// Usable is a peer that answers, or has not been tried.
	Usable State = iota
	// Near is a usable peer that shares our leaves, and Far one that does not.
	Near
	Far
	// Down is a peer to keep trying, and to stand in for meanwhile.
	Down
	// Redundant is a peer that is already known by another address.
	Redundant
	// Self has turned out to be this node.
	Self
)

// Rings chooses peers from a list alone. Every node puts the list into the same
// circular orders, and probes the node after itself in each. So each node is probed
// by as many as it probes, and one that joins or leaves changes one pair a ring.
// The first ring is in name order: it connects the cluster, and gives a near peer,
// which likely shares our leaves. The others are shuffled, and give far ones.
type Rings struct {
	// ahead holds, for each ring, the candidates in the order to try them.
	ahead [][]string
	// behind is the node before this one in name order.
	behind string
	size   int
}

// NewRings arranges the addresses for the node of that name.
func NewRings(addresses []string, name string, isSelf func(address string) bool, count int) *Rings {
	all := arrange(addresses, count)
	self, k := name, slices.IndexFunc(all[0], isSelf)
	if k >= 0 {
		self = all[0][k]
	}
	for i := range all {
		all[i] = slices.DeleteFunc(all[i], isSelf)
	}
	// Nodes that do not find themselves must not all start at one place.
	place, _ := slices.BinarySearchFunc(all[0], self, natural.Compare)
	if size := len(all[0]); k < 0 && size > 0 && !strings.HasPrefix(all[0][place%size], name) {
		self = all[0][shuffled(name, 0)%uint64(size)] + " "
	}
	return all.from(self, len(all[0]))
}

// orders holds the list in the order of each ring.
type orders [][]string

func arrange(addresses []string, count int) orders {
	all := orders{slices.Compact(slices.SortedFunc(slices.Values(addresses), natural.Compare))}
	for ring := 1; ring < count; ring++ {
		all = append(all, slices.SortedFunc(slices.Values(all[0]), order(ring)))
	}
	return all
}

func order(ring int) func(a, b string) int {
	if ring == 0 {
		return natural.Compare
	}
	return func(a, b string) int {
		if c := cmp.Compare(shuffled(a, ring), shuffled(b, ring)); c != 0 {
			return c
		}
		return strings.Compare(a, b)
	}
}

// from returns what lies ahead of one node, of as many others.
func (o orders) from(self string, others int) *Rings {
	r := &Rings{size: others}
	for ring, sorted := range o {
		start, listed := slices.BinarySearchFunc(sorted, self, order(ring))
		if ring == 0 && others > 0 {
			r.behind = sorted[(start+len(sorted)-1)%len(sorted)]
		}
		if listed {
			start++
		}
		// Past the first few the steps double, to get out of a drained rack quickly.
		var ahead []string
		for step := 0; step < others; step = max(step+1, 2*(step-len(o))) {
			ahead = append(ahead, sorted[(start+step)%len(sorted)])
		}
		r.ahead = append(r.ahead, ahead)
	}
	return r
}

// Choose returns one usable peer for each ring, with the first few that are down.
func (r *Rings) Choose(state func(address string) State) (chosen []string) {
	for ring, ahead := range r.ahead {
		if ring > 0 && ring == len(r.ahead)-1 {
			ahead = r.balance(ahead, chosen, state)
		}
		for _, address := range ahead {
			if state(address) > Down || slices.Contains(chosen, address) {
				continue
			}
			chosen = append(chosen, address)
			if state(address) < Down {
				break
			}
		}
	}
	return chosen
}

// balance reorders the last ring, so that a node has both kinds of peer where it can. Only a far
// one takes its same-rail probes over the spines, and only a near one tells its ports from its leaves.
func (r *Rings) balance(ahead, chosen []string, state func(address string) State) []string {
	const tries = 3 // the cluster may be one group
	has := func(s State) bool {
		return slices.ContainsFunc(chosen, func(address string) bool { return state(address) == s })
	}
	ahead = slices.DeleteFunc(slices.Clone(ahead), func(address string) bool {
		return state(address) > Down || slices.Contains(chosen, address)
	})
	switch {
	case len(ahead) == 0:
	case has(Far) && !has(Near) && state(ahead[0]) == Far && state(r.behind) <= Near:
		return append([]string{r.behind}, ahead...)
	case has(Near) && !has(Far):
		first := 0
		for first < min(tries, len(ahead)-1) && state(ahead[first]) == Near {
			first++
		}
		return slices.Concat(ahead[first:], ahead[:first])
	}
	return ahead
}

// Known returns the length of the list without this node.
func (r *Rings) Known() (int, error) { return r.size, nil }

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
