// Package synthetic makes up the evidence of a fleet, for tests, benchmarks and demos of fleets that are
// too large to run agents for. Its probes and traces go through the nodes' own flow log.
package synthetic

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Clos is a rail-optimised fabric. Each group of Size nodes has a leaf on each rail, and each
// pod has its own spines. With several pods, spine s of every pod hangs from the same Cores cores.
type Clos struct {
	Groups, Size, Rails, Spines, Pods, Cores int
	Answers                                  Answers
	Traces                                   Traces
	// Resilient moves only the flows that must when an ECMP member goes. Otherwise nearly all do.
	Resilient bool
	// HashesQueuePairs gives the flows to a node other paths when it restarts.
	HashesQueuePairs bool
	// Parallel doubles the cables between switches.
	Parallel, IPv6 bool
	// Background is the loss of a sound path.
	Background float64
	Faults     []Fault
	Pauses     []Pause
	Seed       uint64
	// Ahead holds by how much the clocks of some nodes are ahead of the reader's.
	Ahead map[int]time.Duration
	// Name, if set, names the nodes in the place of n0, n1 and so on.
	Name func(n int) string

	owners map[netip.Addr]Part
}

// Answers is how routers answer a trace.
type Answers string

// The ways to answer.
const (
	FromTheWayIn Answers = "from the way in"
	// Scattered is from the way in, on links whose ends have unrelated addresses.
	Scattered      Answers = "from scattered addresses"
	FromALoopback  Answers = "from a loopback"
	FromTheWayBack Answers = "from the way back"
	Never          Answers = "never"
)

// Traces is how the paths of traces relate to those of probes.
type Traces string

// The ways in which they may.
const (
	Follow Traces = ""
	// Elsewhere is on a path of their own, and OnSomeNodes is that on one node in four, as with a bond.
	Elsewhere   Traces = "elsewhere"
	OnSomeNodes Traces = "elsewhere on some nodes"
	// Offset is by the next spine, as with a linear hash of one field that differs.
	Offset Traces = "by the next spine"
	// Balanced is on a new path each time. Under Sprayed, so are the probes.
	Balanced Traces = "balanced"
	Sprayed  Traces = "sprayed"
)

// Small returns 32 nodes of four rails, with one core for each spine.
func Small(seed uint64, pods int) *Clos {
	return &Clos{Groups: 4, Size: 8, Rails: 4, Spines: 4, Pods: pods, Cores: 1, Answers: FromTheWayIn, Seed: seed}
}

// LargeLength is when to read a Large fleet. Its nodes then remember as much as they ever do.
const LargeLength = 30 * time.Minute

// Large returns nodes of eight rails in pods of 512, with background loss, a dead link and a lossy port.
func Large(nodes int) *Clos {
	return &Clos{
		Groups: nodes / 32, Size: 32, Rails: 8, Spines: 16, Pods: max(1, nodes/512), Cores: 4, Answers: FromTheWayIn, Background: 1e-4,
		Faults: []Fault{
			{Part: Part{Kind: Uplink, Group: 1, Rail: 2, Spine: 3}, Loss: 1, Start: LargeLength - time.Minute},
			{Part: Part{Kind: Port, Node: 100, Rail: 5}, Loss: .01, Start: LargeLength - 3*time.Minute},
		},
	}
}

// Nodes returns how many there are.
func (c *Clos) Nodes() int { return c.Groups * c.Size }

// PodOf returns the pod of a group.
func (c *Clos) PodOf(group int) int { return group * c.Pods / c.Groups }

// Kind is a class of part.
type Kind string

// The kinds. An uplink joins a leaf to a spine.
const (
	Host     Kind = "host"
	Port     Kind = "port"
	Leaf     Kind = "leaf"
	Uplink   Kind = "uplink"
	Spine    Kind = "spine"
	CoreLink Kind = "core link"
	Core     Kind = "core"
)

// Part is a true part. The fields that its kind does not need are zero.
type Part struct {
	Kind                                Kind
	Node, Group, Rail, Pod, Spine, Core int
}

func (p Part) String() string {
	leaf := fmt.Sprintf("leaf%dr%d", p.Group, p.Rail)
	spine := fmt.Sprintf("spine%ds%d", p.Pod, p.Spine)
	core := fmt.Sprintf("core%dc%d", p.Spine, p.Core)
	return map[Kind]string{
		Host: nodeName(p.Node), Port: fmt.Sprintf("n%dr%d", p.Node, p.Rail), Leaf: leaf, Uplink: leaf + " " + spine, Spine: spine,
		CoreLink: spine + " " + core, Core: core,
	}[p.Kind]
}

func nodeName(n int) string { return fmt.Sprint("n", n) }

// NameOf returns a node's name.
func (c *Clos) NameOf(n int) string {
	if c.Name != nil {
		return c.Name(n)
	}
	return nodeName(n)
}

// Fault is a part that loses a share of its packets for a while.
type Fault struct {
	Part
	Loss float64
	// Marks is the share of its packets that it marks as congested, and Delay how long it holds each.
	Marks float64
	Delay time.Duration
	// Start and End count from the nodes' start. End is 0 for a fault that stays.
	Start, End time.Duration
	// OneWay spares what goes down a port or link. Flapping loses all for 6 s in every 20.
	OneWay, Flapping, LargeOnly, RoCEOnly bool
	// OneCable spares the second of a link's parallel cables.
	OneCable bool
	// Routed has routing take a part above the leaves out, from HoldTime after the start until the end.
	Routed   bool
	HoldTime time.Duration
}

func (f *Fault) withdrawn(at time.Duration) bool {
	return f.Routed && at >= f.Start+f.HoldTime && (f.End == 0 || at < f.End)
}

func (c *Clos) address(block, number int) netip.Addr {
	if c.IPv6 {
		raw := [16]byte{0xfd, 1: byte(block)}
		binary.BigEndian.PutUint32(raw[12:], uint32(number))
		return netip.AddrFrom16(raw)
	}
	return netip.AddrFrom4([4]byte{10, byte(32*block + number>>16), byte(number >> 8), byte(number)})
}

func (c *Clos) gateway(node, rail int) netip.Addr { return c.address(0, 2*(node*c.Rails+rail)) }

// ends returns the switches of a link, the lower first.
func (p Part) ends() [2]Part {
	spine := Part{Kind: Spine, Pod: p.Pod, Spine: p.Spine}
	if p.Kind == Uplink {
		return [2]Part{{Kind: Leaf, Group: p.Group, Rail: p.Rail}, spine}
	}
	return [2]Part{spine, {Kind: Core, Spine: p.Spine, Core: p.Core}}
}

// answer returns the address from which one end of a link answers what comes over one of its cables.
func (c *Clos) answer(link Part, cable, end int) netip.Addr {
	if s := link.ends()[end]; c.Answers == FromALoopback {
		block := 3 + slices.Index([]Kind{Leaf, Spine, Core}, s.Kind)
		return c.address(block, s.Group*c.Rails+s.Rail+(s.Pod*c.Spines+s.Spine)*c.Cores+s.Core)
	}
	block, number := 1, (link.Group*c.Rails+link.Rail)*c.Spines+link.Spine
	if link.Kind == CoreLink {
		block, number = 2, (link.Pod*c.Spines+link.Spine)*c.Cores+link.Core
	}
	if c.Answers == Scattered {
		return c.address(block+5*end, 4*(2*number+cable))
	}
	return c.address(block, 2*(2*number+cable)+end)
}

// trace returns the answers of the routers after the first.
func (c *Clos) trace(r *route, random *rand.Rand) []netip.Addr {
	if c.Answers == Never {
		return make([]netip.Addr, r.routers-1)
	}
	links := []Part{
		{Kind: Uplink, Group: r.groups[0], Rail: r.src, Pod: r.pods[0], Spine: r.spine},
		{Kind: CoreLink, Pod: r.pods[0], Spine: r.spine, Core: r.core},
		{Kind: CoreLink, Pod: r.pods[1], Spine: r.spine, Core: r.core},
		{Kind: Uplink, Group: r.groups[1], Rail: r.dst, Pod: r.pods[1], Spine: r.spine},
	}
	if r.routers == 3 {
		links = slices.Delete(links, 1, 3)
	}
	path := make([]netip.Addr, len(links))
	for i, link := range links {
		if c.Answers == FromTheWayBack && i == len(links)-1 {
			link.Spine = random.IntN(c.Spines)
		} else if c.Answers == FromTheWayBack && i == 2 {
			link.Core = random.IntN(c.Cores)
		}
		path[i] = c.answer(link, int(r.cables>>i&1), 1-2*i/len(links))
	}
	return path
}

// Parts returns every part of a kind.
func (c *Clos) Parts(kind Kind) (parts []Part) {
	seen := map[Part]bool{}
	for i := range c.Nodes() * c.Rails * max(1, (c.Spines*c.Cores+c.Size-1)/c.Size) {
		node, rail := i/c.Rails%c.Nodes(), i%c.Rails
		group, above := node/c.Size, node%c.Size+i/c.Rails/c.Nodes()*c.Size
		pod, spine, core := c.PodOf(group), above%c.Spines, above/c.Spines%c.Cores
		p := map[Kind]Part{
			Host: {Node: node}, Port: {Node: node, Rail: rail}, Leaf: {Group: group, Rail: rail},
			Uplink: {Group: group, Rail: rail, Pod: pod, Spine: spine},
			Spine:  {Pod: pod, Spine: spine}, CoreLink: {Pod: pod, Spine: spine, Core: core}, Core: {Spine: spine, Core: core},
		}[kind]
		p.Kind = kind
		if !seen[p] && (c.Pods > 1 || kind != Core && kind != CoreLink) {
			seen[p], parts = true, append(parts, p)
		}
	}
	return parts
}

func (c *Clos) owner(address netip.Addr) Part {
	if c.owners == nil {
		c.owners = map[netip.Addr]Part{}
		for _, link := range append(c.Parts(Uplink), c.Parts(CoreLink)...) {
			for k := range 4 {
				c.owners[c.answer(link, k/2, k%2)] = link.ends()[k%2]
			}
		}
		for k := range c.Nodes() * c.Rails {
			c.owners[c.gateway(k/c.Rails, k%c.Rails)] = Part{Kind: Leaf, Group: k / c.Rails / c.Size, Rail: k % c.Rails}
		}
	}
	return c.owners[address]
}

// TrueName returns what a part of a fleet's map really is. A switch that is truly several has all their names, joined by plus signs.
func (c *Clos) TrueName(f *snapshot.Fleet, p classify.Part) string {
	if p.Rail != nil {
		return fmt.Sprintf("%sr%d", p.Node, *p.Rail)
	}
	name := p.Node
	for _, id := range p.Switches {
		if k := slices.IndexFunc(f.Switches, func(s snapshot.FleetSwitch) bool { return s.ID == id }); k >= 0 {
			var owners []Part
			for _, address := range f.Switches[k].Addresses {
				if owner := c.owner(address); !slices.Contains(owners, owner) {
					owners = append(owners, owner)
				}
			}
			id = strings.ReplaceAll(strings.Trim(fmt.Sprint(owners), "[]"), " ", "+")
		}
		name += " " + id
	}
	return strings.TrimSpace(name)
}

// Troubled returns a large fabric with so many faults: dead and lossy ports, links and leaves in turn. They start a second apart.
func Troubled(nodes, faults int, start time.Duration) *Clos {
	c, random := Large(nodes), rand.New(rand.NewPCG(uint64(faults), 7))
	c.Faults = nil
	kinds, losses := []Kind{Port, Uplink, Port, Uplink, Port, Uplink, Leaf}, []float64{1, .05, 1, .2}
	for i, group := range random.Perm(c.Groups * c.Rails)[:faults] { // each is at a leaf of its own
		p := Part{Kind: kinds[i%len(kinds)], Group: group / c.Rails, Rail: group % c.Rails}
		switch p.Kind {
		case Port:
			p.Node, p.Group = p.Group*c.Size+random.IntN(c.Size), 0
		case Uplink:
			p.Pod, p.Spine = c.PodOf(p.Group), random.IntN(c.Spines)
		}
		c.Faults = append(c.Faults, Fault{Part: p, Loss: losses[i%len(losses)], Start: start + time.Duration(i)*time.Second})
	}
	return c
}
