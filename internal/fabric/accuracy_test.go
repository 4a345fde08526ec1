//go:build accuracy

package fabric

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// Rules are developed on seeds below seven million.
var (
	fleets    = flag.Int("fleets", 1200, "how many fleets to make up")
	firstSeed = flag.Uint64("seed", 7_000_000, "the seed of the first")
	mostNodes = flag.Int("nodes", 1024, "the size of the largest")
	explain   = flag.Bool("explain", false, "describe each miss")
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawFleet gives odd seeds one fault, and even ones two to five.
func drawFleet(seed uint64) *synthetic.Clos {
	random := rand.New(rand.NewPCG(seed, 2))
	nodes := int(16 * math.Pow(float64(*mostNodes)/16, random.Float64()))
	c := &synthetic.Clos{
		Seed: seed, Size: pick(random, 4, 8, 16, 32), Rails: pick(random, 4, 8), Spines: pick(random, 2, 4, 8, 16), Pods: pick(random, 1, 1, 2, 4), Cores: pick(random, 1, 2),
		Background: pick(random, 1e-6, 1e-5, 1e-4), IPv6: random.IntN(4) == 0, Parallel: random.IntN(8) == 0,
	}
	c.Size = min(c.Size, 1<<int(math.Log2(float64(nodes/2))))
	c.Groups = (nodes + c.Size/2) / c.Size
	// Leaves have no more uplinks than ports, and pods at least two groups.
	c.Spines, c.Pods = min(c.Spines, c.Size), min(c.Pods, c.Groups/2)
	in, loopback := synthetic.FromTheWayIn, synthetic.FromALoopback
	c.Answers = pick(random, in, in, in, in, in, loopback, loopback, loopback, synthetic.FromTheWayBack, synthetic.Never)
	for count := 1 + int(1-seed%2)*(1+random.IntN(4)); len(c.Faults) < count; {
		parts := c.Parts(pick(random, synthetic.Host, synthetic.Port, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Uplink, synthetic.Spine, synthetic.CoreLink, synthetic.Core))
		if len(parts) == 0 {
			continue
		}
		f := pick(random, []synthetic.Fault{
			{Loss: 1, Age: time.Minute}, {Loss: 1, Age: time.Minute, OneWay: true}, {Loss: 1, Age: time.Minute, RoCEOnly: true},
			{Loss: .2, Age: 3 * time.Minute}, {Loss: .05, Age: 3 * time.Minute}, {Loss: .01, Age: 3 * time.Minute}, {Loss: .001, Age: 30 * time.Minute},
			{Loss: 1, Age: 3 * time.Minute, Flapping: true}, {Loss: 1, Age: 3 * time.Minute, LargeOnly: true},
		}...)
		if f.Part = pick(random, parts...); !slices.ContainsFunc(c.Faults, func(o synthetic.Fault) bool { return o.Part == f.Part }) {
			c.Faults = append(c.Faults, f)
		}
	}
	return c
}

func manner(f synthetic.Fault) string {
	switch {
	case f.Flapping:
		return "flapping"
	case f.LargeOnly:
		return "large packets"
	case f.Loss == 1:
		return "dead"
	default:
		return fmt.Sprintf("%g%% loss", 100*f.Loss)
	}
}

// indistinct says why no probe can tell a fault from another, by the fabric alone and whatever the result.
func indistinct(c *synthetic.Clos, f synthetic.Fault) string {
	high := f.Kind == synthetic.Core || f.Kind == synthetic.CoreLink
	switch {
	case slices.ContainsFunc(c.Faults, func(o synthetic.Fault) bool { return o.Part != f.Part && hides(c, o, f) }):
		return "behind a fault that takes all of its probes"
	case (c.Answers == synthetic.Never || c.Answers == synthetic.FromTheWayBack) && (high || f.Kind == synthetic.Uplink || f.Kind == synthetic.Spine):
		return "above the leaves, where traces show no switch"
	case high && c.Pods == 2 && manner(f) != "dead":
		return "a core or its link between two pods, which carry the same flows"
	default:
		return ""
	}
}

// hides reports whether a total fault lies on every path through another.
func hides(c *synthetic.Clos, o, f synthetic.Fault) bool {
	if o.Loss < 1 || o.Flapping || o.LargeOnly && !f.LargeOnly {
		return false
	}
	high := func(f synthetic.Fault) bool { return f.Kind == synthetic.Core || f.Kind == synthetic.CoreLink }
	switch o.Kind {
	case synthetic.Host:
		return f.Kind == synthetic.Port && f.Node == o.Node
	case synthetic.Leaf:
		return f.Rail == o.Rail && (f.Kind == synthetic.Port && f.Node/c.Size == o.Group || f.Kind == synthetic.Uplink && f.Group == o.Group)
	case synthetic.Spine:
		return f.Spine == o.Spine && ((f.Kind == synthetic.Uplink || f.Kind == synthetic.CoreLink) && f.Pod == o.Pod || high(f) && c.Pods == 2)
	default:
		return high(o) && high(f) && f.Spine == o.Spine && f.Core == o.Core && (o.Kind == synthetic.Core || c.Pods == 2)
	}
}

// holds reports whether a candidate is a part, or stands for it.
func holds(candidate string, p synthetic.Part) bool {
	leaf, _, _ := strings.Cut(p.String(), " ")
	high := p.Kind == synthetic.Core || p.Kind == synthetic.CoreLink
	return candidate == p.String() || candidate == leaf+" spines" || candidate == "cores" && high ||
		candidate == "spines" && (high || p.Kind == synthetic.Spine || p.Kind == synthetic.Uplink)
}

// A tally counts faults, or fleets.
type tally struct{ all, named, candidate, byVoting int }

type scores struct {
	mu   sync.Mutex
	rows map[string]*tally
}

func (s *scores) add(row string, named, candidate, byVoting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows[row] == nil {
		s.rows[row] = &tally{}
	}
	one := map[bool]int{true: 1}
	t := s.rows[row]
	t.all, t.named, t.candidate, t.byVoting = t.all+1, t.named+one[named], t.candidate+one[candidate && !named], t.byVoting+one[byVoting]
}

const wrongRow = "fleets with a wrong part"

func (s *scores) try(t *testing.T, seed uint64) {
	t.Helper()
	c := drawFleet(seed)
	reading := c.Reading()
	f := Map(reading).Classify()
	var named, candidates, voted []string
	for _, finding := range f.Findings {
		for _, p := range finding.Parts() {
			if candidates = append(candidates, c.TrueName(f, p)); finding.Culprit != nil {
				named = append(named, c.TrueName(f, p))
			}
		}
	}
	for _, p := range vote(reading) {
		voted = append(voted, c.TrueName(f, p))
	}
	isSound := func(name string) bool {
		return !slices.ContainsFunc(c.Faults, func(f synthetic.Fault) bool { return f.String() == name })
	}
	var problems []string
	if s.add(wrongRow, slices.ContainsFunc(named, isSound), false, slices.ContainsFunc(voted, isSound)); slices.ContainsFunc(named, isSound) {
		problems = append(problems, "WRONG")
	}
	for _, fault := range c.Faults {
		isNamed, isCandidate := slices.Contains(named, fault.String()), slices.ContainsFunc(candidates, func(name string) bool { return holds(name, fault.Part) })
		count := map[bool]string{true: "one fault", false: "two to five"}[len(c.Faults) == 1]
		rows := []string{count, count + ": " + manner(fault)}
		why := indistinct(c, fault)
		if why != "" {
			rows = []string{"indistinct: " + why}
		}
		for _, row := range append(rows, "all faults") {
			s.add(row, isNamed, isCandidate, slices.Contains(voted, fault.String()))
		}
		if *explain && !isNamed && (why == "" || !isCandidate && !strings.HasPrefix(why, "behind")) {
			problems = append(problems, "missed "+fault.String())
		}
	}
	if problems != nil {
		t.Logf("seed %d: %s in %s\n\tgot %s", seed, strings.Join(problems, ", "), layout(c), describe(c, f))
	}
}

func layout(c *synthetic.Clos) string {
	text := fmt.Sprintf("%d×%d×%d, %d spines, %d pods, %d cores, parallel %t, background %g, answers %s:", c.Groups, c.Size, c.Rails, c.Spines, c.Pods, c.Cores, c.Parallel, c.Background, c.Answers)
	for _, f := range c.Faults {
		text += fmt.Sprintf(" [%s: %s%s]", f, manner(f), map[bool]string{true: " one way"}[f.OneWay])
	}
	return text
}

// TestAccuracy scores the search beside simple voting, and lists each fleet in which it names a wrong part.
func TestAccuracy(t *testing.T) {
	s := scores{rows: map[string]*tally{}}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(*fleets); i = next.Add(1) - 1 {
				s.try(t, *firstSeed+uint64(i))
			}
		})
	}
	workers.Wait()
	t.Log("| Faults | Count | Named | Among the candidates | Named by voting |")
	for _, name := range slices.Sorted(maps.Keys(s.rows)) {
		row := s.rows[name]
		percent := func(count int) float64 { return 100 * float64(count) / float64(row.all) }
		t.Logf("| %s | %d | %.2f%% | %.1f%% | %.1f%% |", name, row.all, percent(row.named), percent(row.candidate), percent(row.byVoting))
	}
	if wrong := s.rows[wrongRow]; wrong.named > 1+wrong.all/1000 {
		t.Errorf("a wrong part is named in %d fleets of %d", wrong.named, wrong.all)
	}
}

// vote is 007's method (NSDI 2018), on the same map and the same flows. Each flow with a loss shares one vote among the
// parts that it is known to cross. The part with the most is blamed, its flows are taken out, and so on while the best has 1% of all.
// It also asks for five votes, as background loss would otherwise put a culprit into every fleet.
func vote(r *snapshot.FleetReading) (blamed []classify.Part) {
	const leastShare, leastVotes = 0.01, 5
	fa := Map(r)
	mo := newModel(fa.fabricMap, designOf(fa.nodes))
	crossed, votes := map[*flow][]*part{}, map[*part]float64{}
	for _, p := range mo.parts {
		for f, share := range p.flows {
			if share == 1 && !p.vague {
				crossed[f] = append(crossed[f], p)
			}
		}
	}
	cast := func(f *flow, vote float64) {
		for _, p := range crossed[f] {
			votes[p] += vote / float64(len(crossed[f]))
		}
	}
	for f := range crossed {
		cast(f, 1)
	}
	for least := max(leastVotes, leastShare*float64(len(crossed))); ; {
		// Of parts with the same votes, the smaller is blamed.
		top := slices.MaxFunc(mo.parts, func(a, b *part) int { return cmp.Or(int(1000*(votes[a]-votes[b])), b.breadth()-a.breadth()) })
		if votes[top] < least {
			return blamed
		}
		blamed = append(blamed, top.id())
		for f := range top.flows {
			if slices.Contains(crossed[f], top) {
				cast(f, -1)
				delete(crossed, f)
			}
		}
	}
}
