//go:build accuracy

package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"text/tabwriter"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

var (
	clusters  = flag.Int("clusters", 10_000, "how many clusters to simulate")
	firstSeed = flag.Int("seed", 0, "the seed of the first")
	explain   = flag.Bool("explain", false, "describe each cluster that is not diagnosed rightly")
)

// A trial is one cluster, with its faults and what became of them.
type trial struct {
	sim.Layout
	design sim.Design
	faults []sim.Fault
	// upset is a node that stalls, or restarts, at some point.
	upset    int
	restarts bool
	at, span time.Duration

	pairs                    [][2]int // who probes whom
	falseRailOnly, falseMesh bool
	verdict                  classify.Verdict
	final, wrong             []classify.Finding
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func draw(seed int) *trial {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	c := &trial{upset: -1, Layout: sim.Layout{
		Seed: uint64(seed), Nodes: pick(r, 2, 3, 3, 3, 4, 4, 4, 6), Rails: pick(r, 1, 2, 2, 3, 4, 4, 4, 4, 6, 8, 8),
		Spines: pick(r, 2, 2, 4), Partitioned: r.IntN(2) == 0, SilentRouters: r.IntN(5) == 0, BackgroundLoss: pick(r, 0, 0, 0.0001, 0.001),
	}}
	if r.IntN(40) == 0 {
		c.Rails = 9 + r.IntN(8)
	}
	if c.NodesPerLeaf = c.Nodes; c.Nodes == 6 || c.Nodes == 4 && r.IntN(3) == 0 {
		c.NodesPerLeaf = c.Nodes / 2
	}
	if c.design = pick(r, sim.FullMesh, sim.FullMesh, sim.RailOnly, sim.TwoPlanes); c.design == sim.TwoPlanes && c.Rails < 4 {
		c.design = sim.FullMesh
	}
	for count := pick(r, 0, 1, 1, 2, 2); len(c.faults) < count; {
		f := sim.Fault{Node: r.IntN(c.Nodes), Rail: r.IntN(c.Rails), OtherRail: r.IntN(c.Rails), Spine: r.IntN(c.Spines), Delay: time.Millisecond, Loss: 1}
		f.Kind = pick(r, sim.PortLoss, sim.PortLoss, sim.PortLoss, sim.PortLoss, sim.LeafLoss, sim.LeafLoss, sim.LeafLoss, sim.DeadSpine, sim.DeadSpine,
			sim.LinkDown, sim.SlowPort, sim.Swapped, sim.RoCEFilter, sim.SmallMTU, pick(r, sim.NoRoutes, sim.WrongEgress), pick(r, sim.StrictRPFilter, sim.ARPFlux, sim.FullNeighbours))
		if f.Way = pick(r, sim.BothWays, sim.Sending, sim.Receiving); r.IntN(2) == 0 {
			f.Loss = 0.1 + 0.2*r.Float64()
		}
		repeats := slices.ContainsFunc(c.faults, func(o sim.Fault) bool { return c.place(o) == c.place(f) })
		if !repeats && (f.Kind != sim.Swapped || f.Rail != f.OtherRail) {
			c.faults = append(c.faults, f)
		}
	}
	if r.IntN(3) == 0 {
		c.upset, c.restarts = r.IntN(c.Nodes), r.IntN(2) == 0
		c.at, c.span = time.Duration(r.IntN(25_000))*time.Millisecond, time.Duration(200+r.IntN(8000))*time.Millisecond
	}
	return c
}

// Faults strike a settled cluster, and must be named within a minute.
const warmUp, deadline = 10 * time.Second, time.Minute

func (c *trial) run() {
	fabric := sim.New(c.Layout)
	fabric.Set(c.design)
	for i := range c.Nodes {
		fabric.Node(i).Start(sim.Options{})
		defer fabric.Node(i).Stop()
		time.Sleep(5 * time.Second / time.Duration(c.Nodes+1))
	}
	var upsetting sync.WaitGroup
	defer upsetting.Wait()
	if c.upset >= 0 {
		upsetting.Go(func() {
			n := fabric.Node(c.upset)
			begin, end := n.Freeze, n.Thaw
			if c.restarts {
				begin, end = n.Stop, func() { n.Start(sim.Options{}) }
			}
			time.Sleep(c.at)
			begin()
			time.Sleep(c.span)
			end()
		})
	}
	for elapsed := time.Duration(0); elapsed <= warmUp+deadline; elapsed += time.Second {
		if elapsed == warmUp {
			fabric.Set(c.design, c.faults...)
		}
		for i := range c.Nodes {
			if s := fabric.Node(i).Status(); s != nil {
				c.observe(i, s, elapsed-warmUp)
			}
		}
		time.Sleep(time.Second)
	}
}

func (c *trial) observe(node int, s *snapshot.Status, sinceFault time.Duration) {
	var truths []classify.Verdict
	for _, p := range s.Peers {
		// A verdict may lag the fabric by 15 s, and by as long as the node is stalled.
		if p.Verdict.Conclusive() && sinceFault < 15*time.Second+c.span {
			truths = append(truths, c.reach(node, index(p.Name), nil))
		}
		if p.Verdict.Conclusive() && sinceFault >= 0 {
			truths = append(truths, c.reach(node, index(p.Name), c.faults))
		}
		if sinceFault == deadline {
			c.pairs = append(c.pairs, [2]int{node, index(p.Name)})
		}
	}
	c.falseRailOnly = c.falseRailOnly || railOnly(s.Verdict) && !slices.ContainsFunc(truths, railOnly)
	c.falseMesh = c.falseMesh || s.Verdict == classify.FullMesh && !slices.Contains(truths, classify.FullMesh)
	for _, f := range s.Findings {
		if f.Tier != classify.TierUnknown && !slices.ContainsFunc(c.faults, func(fault sim.Fault) bool { return c.fits(f, fault) }) {
			c.wrong = classify.Merge(append(c.wrong, f))
		}
	}
	if sinceFault == deadline {
		if c.final = classify.Merge(append(c.final, s.Findings...)); node == 0 {
			c.verdict = s.Verdict
		}
	}
}

func railOnly(v classify.Verdict) bool { return v.Below(classify.Planes) }

// fits reports whether all that a finding claims is true of a fault.
func (c *trial) fits(f classify.Finding, fault sim.Fault) bool {
	rail := -1
	if f.Rail != nil {
		rail = *f.Rail
	}
	onRail := func(node, want int) bool { // a swapped cable takes a rail to another's leaf
		return rail == want || slices.ContainsFunc(c.faults, func(o sim.Fault) bool {
			return o.Kind == sim.Swapped && o.Node/c.NodesPerLeaf == node/c.NodesPerLeaf && rail == o.Rail+o.OtherRail-want
		})
	}
	address, err := netip.ParseAddr(f.Suspect)
	switch fault.Kind {
	case sim.PortLoss, sim.LinkDown, sim.SlowPort:
		return f.Tier == classify.TierNIC && index(f.Suspect) == fault.Node && rail == fault.Rail
	case sim.Swapped:
		return f.Tier == classify.TierNIC && index(f.Suspect) == fault.Node && (rail == fault.Rail || rail == fault.OtherRail)
	case sim.LeafLoss:
		return f.Tier == classify.TierLeaf && onRail(fault.Node, fault.Rail) &&
			(err != nil || sim.RouterAt(address) == sim.Router{Spine: -1, Group: fault.Node / c.NodesPerLeaf, Rail: fault.Rail})
	case sim.DeadSpine:
		return f.Tier == classify.TierSpine && f.Kind == classify.KindSpineDrops && (err != nil || sim.RouterAt(address).Spine == fault.Spine)
	case sim.RoCEFilter:
		return f.Tier == classify.TierSpine && f.Kind == classify.KindRoCEFiltered
	case sim.SmallMTU:
		return f.Tier == classify.TierSpine && f.Kind == classify.KindLargeLost
	default:
		return f.Tier == classify.TierHost && index(f.Suspect) == fault.Node
	}
}

// named returns what the cluster ended up saying about a fault.
func (c *trial) named(fault sim.Fault) string {
	switch {
	case slices.ContainsFunc(c.final, func(f classify.Finding) bool { return f.Suspect != "" && c.fits(f, fault) }):
		return "right"
	case len(c.wrong) > 0:
		return "wrong"
	case slices.ContainsFunc(c.final, func(f classify.Finding) bool { return c.fits(f, fault) }):
		return "tier only"
	case slices.ContainsFunc(c.final, func(f classify.Finding) bool {
		return f.Tier == classify.TierUnknown && f.Kind != classify.KindPeerUnreachable
	}):
		return "unknown"
	default:
		return "nothing"
	}
}

// A table counts outcomes by row and column.
type table map[string]map[string]int

func (t table) add(row, column string) {
	if t[row] == nil {
		t[row] = map[string]int{}
	}
	t[row][column]++
}

func (t table) print(corner string, columns ...string) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(w, "\n", corner, "\t")
	for _, column := range columns {
		fmt.Fprint(w, column, "\t")
	}
	for _, row := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprint(w, "\n", row, "\t")
		for _, column := range columns {
			fmt.Fprint(w, t[row][column], "\t")
		}
	}
	fmt.Fprintln(w)
	_ = w.Flush()
}

func TestAccuracy(t *testing.T) {
	trials := make([]*trial, *clusters)
	var next atomic.Int64
	t.Run("simulate", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("worker", func(t *testing.T) {
				t.Parallel()
				for i := int(next.Add(1)) - 1; i < len(trials); i = int(next.Add(1)) - 1 {
					trials[i] = draw(*firstSeed + i)
					synctest.Test(t, func(*testing.T) { trials[i].run() })
				}
			})
		}
	})

	verdicts, culprits, rest := table{}, table{}, table{}
	var falseRailOnly, falseMesh, wrong, falseAlarms int
	var all, apart, right [3]int // faults, by how many a cluster has
	for _, c := range trials {
		verdicts.add(string(c.reach(0, c.Nodes-1, c.faults)), string(c.verdict))
		missed := false
		for _, fault := range c.faults {
			n, answer := len(c.faults), c.named(fault)
			if all[n]++; !c.distinguishable(fault) {
				rest.add(label(fault), answer)
				continue
			}
			culprits.add(label(fault), answer)
			apart[n], right[n], missed = apart[n]+1, right[n]+count(answer == "right"), missed || answer != "right"
		}
		falseRailOnly, falseMesh, wrong = falseRailOnly+count(c.falseRailOnly), falseMesh+count(c.falseMesh), wrong+count(len(c.wrong) > 0)
		alarm := len(c.faults) == 0 && len(c.final) > 0 && c.final[0].Severity != classify.Info
		if falseAlarms += count(alarm); *explain && (missed || alarm || c.falseRailOnly || c.falseMesh || len(c.wrong) > 0) {
			fmt.Println(c)
		}
	}
	answers := []string{"right", "tier only", "unknown", "nothing", "wrong"}
	verdicts.print("true reach \\ verdict", "full_mesh", "planes", "rdma_rail_only", "rail_only", "inconclusive")
	culprits.print("faults that probes can tell apart", answers...)
	rest.print("the rest", answers...)
	share := func(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
	fmt.Printf("\n%d clusters: %d with a false rail-only verdict, %d with a false full mesh, %d (%.2f%%) with a wrong culprit, %d healthy with a warning\n",
		len(trials), falseRailOnly, falseMesh, wrong, share(wrong, len(trials)), falseAlarms)
	for n, name := range map[int]string{1: "single", 2: "double"} {
		fmt.Printf("%s faults: %d of %d right (%.2f%%); %d more (%.1f%% of all) cannot be told apart\n",
			name, right[n], apart[n], share(right[n], apart[n]), all[n]-apart[n], share(all[n]-apart[n], all[n]))
	}
	if falseRailOnly+falseMesh > 0 || share(right[1], apart[1]) < 99 || share(right[2], apart[2]) < 95 || share(wrong, len(trials)) >= 0.1 {
		t.Error("a target is missed: no false verdict, 99% of single faults, 95% of double faults, and under 0.1% wrong")
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c *trial) String() string {
	text := fmt.Sprintf("seed %d: %d nodes, %d a leaf, %d rails, design %d, %d spines, silent %t, upset %d:", c.Seed, c.Nodes, c.NodesPerLeaf, c.Rails, c.design, c.Spines, c.SilentRouters, c.upset)
	for _, f := range c.faults {
		text += fmt.Sprintf(" [%s, node%d rail %d: %s]", label(f), f.Node+1, f.Rail, c.named(f))
	}
	if c.falseMesh || c.falseRailOnly {
		text += " FALSE VERDICT"
	}
	return text + fmt.Sprint(" wrong ", keys(&snapshot.Status{Findings: c.wrong}), " final ", slices.Compact(keys(&snapshot.Status{Findings: c.final})))
}
