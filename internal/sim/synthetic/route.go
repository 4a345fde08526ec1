package synthetic

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A route is the path of one flow.
type route struct {
	from, src, to, dst int
	// groups and pods are those of its two ends.
	groups, pods [2]int
	// hash is what the switches choose by.
	hash        uint64
	spine, core int
	// routers is 1, 3 or 5, and cables says which of two parallel ones it takes at each hop.
	routers int
	cables  uint32
}

func (c *Clos) route(from, src, to, dst int, random *rand.Rand) route {
	r := route{from: from, src: src, to: to, dst: dst, groups: [2]int{from / c.Size, to / c.Size}, routers: 3, hash: random.Uint64()}
	r.pods = [2]int{c.PodOf(r.groups[0]), c.PodOf(r.groups[1])}
	if r.groups[0] == r.groups[1] && src == dst {
		r.routers = 1
	} else if r.pods[0] != r.pods[1] {
		r.routers = 5
	}
	return r
}

// forward sends a route by the ECMP members that are left without some parts. With none left, it runs into one of those.
func (c *Clos) forward(r route, out []*Fault) route {
	const coreBits, cableBits = 20, 40 // where in the hash each choice starts
	if c.Parallel {
		r.cables = uint32(r.hash >> cableBits)
	}
	if len(out) == 0 {
		r.spine, r.core = int(r.hash%uint64(c.Spines)), int(r.hash>>coreBits%uint64(c.Cores))
		return r
	}
	open := func(spine, core int) bool {
		way := r
		way.spine, way.core = spine, core
		return !slices.ContainsFunc(out, func(f *Fault) bool {
			_, met := way.meets(f)
			return met && !f.OneCable
		})
	}
	r.spine = c.member(r.hash, c.Spines, func(spine int) bool {
		return open(spine, c.member(0, c.Cores, func(core int) bool { return open(spine, core) }))
	})
	r.core = c.member(r.hash>>coreBits, c.Cores, func(core int) bool { return open(r.spine, core) })
	for _, f := range out {
		for passed, met := r.meets(f); met && f.OneCable; passed, met = r.meets(f) {
			r.cables |= 1 << (passed - 1)
		}
	}
	return r
}

func (c *Clos) member(hash uint64, count int, open func(int) bool) int {
	usual := int(hash % uint64(count))
	if c.Resilient && open(usual) {
		return usual
	}
	members := make([]int, 0, count)
	for i := range count {
		if open(i) {
			members = append(members, i)
		}
	}
	if len(members) == 0 {
		return usual
	}
	return members[hash%uint64(len(members))]
}

// withdrawn returns the faults whose parts routing has taken out.
func (c *Clos) withdrawn(at time.Duration) (out []*Fault) {
	for i := range c.Faults {
		if c.Faults[i].withdrawn(at) {
			out = append(out, &c.Faults[i])
		}
	}
	return out
}

// ofTrace returns the route that a flow's trace takes.
func (c *Clos) ofTrace(r route, out []*Fault, random *rand.Rand) route {
	const scramble, oneIn = 0x9e3779b97f4a7c15, 4
	switch {
	case c.Traces == Elsewhere, c.Traces == OnSomeNodes && r.from%oneIn == 0:
		r.hash = r.hash * scramble >> 7
	case c.Traces == Offset:
		r.hash++
	case c.Traces == Balanced, c.Traces == Sprayed:
		r.hash = random.Uint64()
	default:
		return r
	}
	return c.forward(r, out)
}

// meets returns how many routers a packet has passed when it comes to the fault, if it does.
func (r *route) meets(f *Fault) (passed int, ok bool) {
	for end, rail := range [2]int{r.src, r.dst} {
		node, spine := [2]int{r.from, r.to}[end] == f.Node, r.routers > 1 && r.spine == f.Spine
		leaf, pod := r.groups[end] == f.Group && rail == f.Rail, r.pods[end] == f.Pod
		// up is the count on the way up, and down how many routers are left on the way down.
		up, down, directed := 0, 0, true
		switch f.Kind {
		case Host:
			ok = node
		case Port:
			ok = node && rail == f.Rail
		case Leaf:
			ok, down, directed = leaf, 1, false
		case Uplink:
			ok, up, down = leaf && spine, 1, 1
		case Spine:
			ok, up, down, directed = pod && spine, 1, 2, false
		case CoreLink:
			ok, up, down = pod && spine && r.routers == 5 && r.core == f.Core, 2, 2
		case Core:
			ok, up, directed = spine && r.routers == 5 && r.core == f.Core, 2, false
		}
		passed = [2]int{up, r.routers - down}[end]
		if ok && (end == 0 || !directed || !f.OneWay) && (!f.OneCable || r.cables>>(passed-1)&1 == 0) {
			return passed, true
		}
	}
	return 0, false
}
