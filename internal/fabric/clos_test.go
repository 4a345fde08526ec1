package fabric

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A clos makes up the evidence of a fleet. Parts go by true names: n3, n3r1, leaf0r1, spine0s2 and core2,
// and a link by its ends with a space between, the lower first.
type clos struct {
	groups, size, rails, spines, pods int
	// answers is how routers answer a trace: from the way "in", the same with "scattered" addresses,
	// from a "loopback", from the way "back", or "never".
	answers    string
	parallel   bool
	background float64
	// loss is by part, and age how long the faults have lasted.
	loss map[string]float64
	age  time.Duration

	random    *rand.Rand
	addresses map[string]netip.Addr
	owners    map[netip.Addr]string
}

const testInterval = 5 * time.Second

func newClos(seed uint64, pods int) *clos {
	return &clos{
		groups: 4, size: 8, rails: 4, spines: 4, pods: pods, answers: "in", age: 3 * time.Minute, loss: map[string]float64{},
		random: rand.New(rand.NewPCG(seed, 1)), addresses: map[string]netip.Addr{}, owners: map[netip.Addr]string{},
	}
}

// address gives the ends of a link one /31, unless the addresses are scattered.
func (c *clos) address(router, port string) netip.Addr {
	if _, ok := c.addresses[router+" "+port]; !ok {
		n := 4 * len(c.addresses)
		a := netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
		if far, ok := c.addresses[port+" "+router]; ok && c.answers != "scattered" {
			a = far.Next()
		}
		c.addresses[router+" "+port], c.owners[a] = a, router
	}
	return c.addresses[router+" "+port]
}

func (c *clos) leaf(n, rail int) string { return fmt.Sprintf("leaf%dr%d", n/c.size, rail) }

func (c *clos) route(from, src, to, dst int) []string {
	spine := c.random.IntN(c.spines)
	pod := func(n int) string { return fmt.Sprintf("spine%ds%d", n/c.size*c.pods/c.groups, spine) }
	switch a, b := c.leaf(from, src), c.leaf(to, dst); {
	case a == b:
		return []string{a}
	case pod(from) == pod(to):
		return []string{a, pod(from), b}
	default:
		return []string{a, pod(from), fmt.Sprint("core", spine), pod(to), b}
	}
}

// lossOn returns a path's loss, and how many routers a packet passes before a dead part.
func (c *clos) lossOn(ends, routers []string) (loss float64, reached int) {
	passes := 1.0
	for _, end := range ends[:2] {
		passes *= 1 - c.loss[end]
	}
	for i, router := range routers {
		if passes *= 1 - c.loss[router]; i > 0 {
			passes *= 1 - c.loss[routers[i-1]+" "+router] - c.loss[router+" "+routers[i-1]]
		}
		if passes > 0 {
			reached = i
		}
	}
	return 1 - passes*(1-c.loss[ends[2]])*(1-c.loss[ends[3]]), reached
}

func (c *clos) trace(routers []string) (path []netip.Addr) {
	for i := 1; i < len(routers) && c.answers != "never"; i++ {
		port := routers[i-1]
		switch {
		case c.answers == "loopback":
			port = "loopback"
		case c.answers == "back" && i > len(routers)/2:
			port = fmt.Sprint("uplink", c.random.IntN(c.spines))
		case c.parallel:
			port += fmt.Sprint("/", c.random.IntN(2))
		}
		path = append(path, c.address(routers[i], port))
	}
	return path
}

// flow sends one probe every 16 rounds. One flow in six has been traced, and so has each that loses.
func (c *clos) flow(ends, routers []string) (f snapshot.Flow) {
	loss, reached := c.lossOn(ends, routers)
	const every = 16 * testInterval
	for age := 1800*time.Second - time.Duration(c.random.Int64N(int64(every))); age > 0; age -= every {
		lost := c.random.Float64() < c.background || age < c.age && c.random.Float64() < loss
		for w := range snapshot.Windows {
			if age < time.Duration(w.Intervals())*testInterval {
				f.Small[w] = f.Small[w].Add(snapshot.Losses{1, map[bool]int{true: 1}[lost]})
				if lost && f.EarliestLoss[w] == 0 {
					f.EarliestLoss[w] = snapshot.Age(age.Milliseconds() + 1)
				}
			}
		}
		if at := snapshot.Age(age.Milliseconds() + 1); !lost {
			f.LastArrival = at
		} else if f.LastLoss = at; f.FirstLoss == 0 || f.LastArrival < f.FirstLoss {
			f.FirstLoss = at
		}
	}
	if c.random.IntN(6) == 0 || f.LastLoss > 0 {
		f.Path, f.Reached, f.Traced = c.trace(routers), reached, max(1, f.FirstLoss/2)
		if knownBefore := c.random.IntN(6) == 0; f.LastLoss > 0 && !knownBefore {
			clear(f.Path[min(reached, len(f.Path)):])
		}
	}
	return f
}

func (c *clos) evidence() (nodes []*snapshot.Evidence) {
	count := c.groups * c.size
	rings := [][]int{nil, c.random.Perm(count), c.random.Perm(count)}
	for n := range count {
		rings[0] = append(rings[0], n)
		nodes = append(nodes, &snapshot.Evidence{Node: fmt.Sprint("n", n), Verdict: classify.FullMesh, Interval: testInterval, Cells: []snapshot.CellFlows{}})
		for rail := range c.rails {
			nodes[n].Rails = append(nodes[n].Rails, snapshot.PortFacts{State: classify.Up, Gateway: c.address(c.leaf(n, rail), nodes[n].Node)})
		}
	}
	for _, ring := range rings {
		for i, from := range ring {
			for k := range c.rails * c.rails {
				nodes[from].Cells = append(nodes[from].Cells, c.cell(from, k/c.rails, ring[(i+1)%count], k%c.rails))
			}
		}
	}
	return nodes
}

func (c *clos) cell(from, src, to, dst int) snapshot.CellFlows {
	cell, plain := snapshot.CellFlows{Peer: fmt.Sprint("n", to), Src: src, Dst: dst}, snapshot.Flow{}
	ends := []string{fmt.Sprint("n", from), fmt.Sprintf("n%dr%d", from, src), cell.Peer, fmt.Sprintf("n%dr%d", to, dst)}
	for range 16 {
		routers := c.route(from, src, to, dst)
		f := c.flow(ends, routers)
		if cell.Hops = len(routers) + 1; f.Path != nil || f.LastLoss > 0 {
			cell.Flows = append(cell.Flows, f)
			continue
		}
		plain.Count, plain.LastArrival = plain.Count+1, f.LastArrival
		for w := range snapshot.Windows {
			plain.Small[w] = plain.Small[w].Add(f.Small[w])
		}
	}
	cell.Flows = append(cell.Flows, plain)
	return cell
}

// trueName returns what a part of the fleet's map really is.
func (c *clos) trueName(f *snapshot.Fleet, p classify.Part) string {
	if p.Rail != nil {
		return fmt.Sprintf("%sr%d", p.Node, *p.Rail)
	}
	names := slices.Clone(p.Switches)
	for _, s := range f.Switches {
		if k := slices.Index(names, s.ID); k >= 0 {
			var owners []string
			for _, address := range s.Addresses {
				owners = append(owners, c.owners[address])
			}
			names[k] = strings.Join(slices.Compact(slices.Sorted(slices.Values(owners))), "+")
		}
	}
	return p.Node + strings.Join(names, " ")
}

// describe gives each finding's kind with its culprit, or with its candidates in brackets.
func (c *clos) describe(f *snapshot.Fleet) string {
	var all []string
	for _, finding := range f.Findings {
		var parts []string
		for _, p := range finding.Parts() {
			parts = append(parts, c.trueName(f, p))
		}
		if slices.Sort(parts); finding.Culprit == nil {
			parts = []string{"[" + strings.Join(parts, ", ") + "]"}
		}
		all = append(all, string(finding.Kind)+" "+parts[0])
	}
	return strings.Join(slices.Sorted(slices.Values(all)), "; ")
}
