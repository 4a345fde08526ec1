// Package timeline is the benchmark of the diagnosis. It draws fleets whose faults start, end, repeat,
// overlap and flap, whose routes change, and whose nodes restart or stall. It plays them, and scores every reading.
package timeline

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

const (
	// Length is that of every timeline.
	Length = 8 * time.Minute
	// warmUp is how long the nodes run before anything happens.
	warmUp = time.Minute
	// lastStart leaves a fault three minutes to be named in.
	lastStart = Length - 3*time.Minute
	// readEvery shares no factor with the probe interval, so that readings meet every phase of a round.
	readEvery = 11 * time.Second
)

// A Timeline is a fleet, with all that happens to it.
type Timeline struct{ *synthetic.Clos }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func between(random *rand.Rand, from, to time.Duration) time.Duration {
	return from + time.Duration(random.Int64N(int64(to-from)))
}

// DrawFabric returns a sound fleet of 16 nodes or more, with two or three tiers.
func DrawFabric(random *rand.Rand, mostNodes int) *synthetic.Clos {
	const fewestNodes = 16
	nodes := int(fewestNodes * math.Pow(float64(mostNodes)/fewestNodes, random.Float64()))
	c := &synthetic.Clos{
		Size: pick(random, 4, 8, 16, 32), Rails: pick(random, 4, 8), Spines: pick(random, 2, 4, 8, 16),
		Pods: pick(random, 1, 1, 2, 4), Cores: pick(random, 1, 2), Background: pick(random, 1e-6, 1e-5, 1e-4),
		IPv6: random.IntN(4) == 0, Parallel: random.IntN(8) == 0,
	}
	c.Size = min(c.Size, 1<<int(math.Log2(float64(nodes/2))))
	c.Groups = (nodes + c.Size/2) / c.Size
	// Leaves have no more uplinks than ports, and pods at least two groups.
	c.Spines = min(c.Spines, c.Size)
	c.Pods = min(c.Pods, c.Groups/2)
	in, loopback := synthetic.FromTheWayIn, synthetic.FromALoopback
	c.Answers = pick(random, in, in, in, in, in, loopback, loopback, loopback, synthetic.FromTheWayBack, synthetic.Never)
	c.Resilient = random.IntN(4) == 0
	if random.IntN(8) == 0 {
		c.Traces = pick(random, synthetic.Elsewhere, synthetic.OnSomeNodes, synthetic.Balanced, synthetic.Sprayed)
	}
	return c
}

// Draw returns a timeline for made-up evidence.
func Draw(seed uint64, mostNodes int) Timeline {
	random := rand.New(rand.NewPCG(seed, 3))
	t := Timeline{DrawFabric(random, mostNodes)}
	t.Seed = seed
	t.drawEvents(random, func(synthetic.Fault) bool { return true })
	return t
}

// DrawSmall returns a timeline that is small enough for real agents, with the faults that their simulator has.
func DrawSmall(seed uint64) Timeline {
	random := rand.New(rand.NewPCG(seed, 4))
	t := Timeline{&synthetic.Clos{
		Seed: seed, Groups: pick(random, 2, 3, 4), Size: pick(random, 2, 3, 4), Rails: 4, Spines: pick(random, 2, 4),
		Pods: 1, Cores: 1, Background: pick(random, 0, 1e-5, 1e-4), Answers: synthetic.FromTheWayIn,
	}}
	if t.Groups == 4 {
		t.Pods = pick(random, 1, 2)
	}
	t.drawEvents(random, func(f synthetic.Fault) bool {
		_, known := t.simulated(f)
		return known
	})
	return t
}

// DrawSiblings returns a timeline in which two or three parts of one host, leaf or spine fail within a minute, each at its own rate.
// Faults that are drawn apart hardly ever do, and the part that holds them is then the easy answer.
func DrawSiblings(seed uint64) Timeline {
	const firstStart, spread = 4 * time.Minute, time.Minute
	random := rand.New(rand.NewPCG(seed, 7))
	t := Timeline{&synthetic.Clos{
		Seed: seed, Groups: 3, Size: pick(random, 3, 4, 5), Rails: 4, Spines: 4,
		Pods: 1, Cores: 1, Background: pick(random, 0, 1e-5, 1e-4), Answers: synthetic.FromTheWayIn,
	}}
	ofLeaf := func(p synthetic.Part) bool { return p.Node < t.Size && p.Group == 0 && p.Rail == 0 }
	within := pick(random,
		func(p synthetic.Part) bool { return p.Kind == synthetic.Port && p.Node == 0 },
		func(p synthetic.Part) bool { return p.Kind == synthetic.Port && ofLeaf(p) },
		func(p synthetic.Part) bool { return p.Kind == synthetic.Uplink && p.Spine == 0 },
		ofLeaf)
	parts := slices.Concat(t.Parts(synthetic.Port), t.Parts(synthetic.Uplink))
	parts = slices.DeleteFunc(parts, func(p synthetic.Part) bool { return !within(p) })
	count := min(pick(random, 2, 3), len(parts)-1)
	for _, k := range random.Perm(len(parts))[:count] {
		t.Faults = append(t.Faults, synthetic.Fault{
			Part: parts[k], Loss: pick(random, .01, .05, .05, .2, .3, 1), Start: between(random, firstStart, firstStart+spread),
		})
	}
	return t
}

// DrawDetours returns a timeline in which routing takes a part out, and another above the leaves fails at about that time.
// The parts that are left then carry more than their share of the flows.
func DrawDetours(seed uint64) Timeline {
	const spread = 2 * time.Minute
	random := rand.New(rand.NewPCG(seed, 11))
	t := Timeline{&synthetic.Clos{
		Seed: seed, Groups: pick(random, 2, 2, 4), Size: pick(random, 3, 4), Rails: 4, Spines: pick(random, 2, 2, 4),
		Pods: 1, Cores: pick(random, 1, 2), Background: pick(random, 1e-6, 1e-5, 1e-4),
		Parallel: random.IntN(2) == 0, Resilient: random.IntN(4) == 0, Answers: synthetic.FromTheWayIn,
	}}
	if t.Groups == 4 {
		t.Pods = 2
	}
	draw := func(kinds ...synthetic.Kind) synthetic.Part {
		var parts []synthetic.Part
		for len(parts) == 0 { // one pod has no cores
			parts = t.Parts(pick(random, kinds...))
		}
		return pick(random, parts...)
	}
	out := synthetic.Fault{
		Part: draw(synthetic.Spine, synthetic.Spine, synthetic.Uplink, synthetic.Core), Loss: pick(random, .01, .2, .2, 1),
		Start: between(random, warmUp+spread, lastStart), Routed: true, HoldTime: pick(random, 9*time.Second, time.Minute),
	}
	f := synthetic.Fault{Part: out.Part, Loss: pick(random, .05, .2, 1, 1), OneWay: random.IntN(3) == 0}
	for f.Part == out.Part {
		f.Part = draw(synthetic.Uplink, synthetic.Uplink, synthetic.Spine, synthetic.CoreLink)
	}
	f.Start = out.Start + between(random, -spread, spread)
	f.OneCable = t.Parallel && f.Kind != synthetic.Spine && random.IntN(3) > 0
	t.Faults = []synthetic.Fault{out, f}
	return t
}

// DrawRestarts returns a timeline in which nodes restart while a link or a spine is at fault, and their flows then take other paths.
func DrawRestarts(seed uint64) Timeline {
	const shortest, longest = time.Second, 20 * time.Second // of a restart
	random := rand.New(rand.NewPCG(seed, 8))
	t := Timeline{&synthetic.Clos{
		Seed: seed, Groups: pick(random, 2, 3, 4), Size: pick(random, 2, 3, 4), Rails: pick(random, 4, 8), Spines: pick(random, 2, 4),
		Pods: 1, Cores: 1, Background: pick(random, 1e-5, 1e-4, 1e-3), HashesQueuePairs: true,
		Answers: pick(random, synthetic.FromTheWayIn, synthetic.FromALoopback, synthetic.Never),
	}}
	part := pick(random, t.Parts(pick(random, synthetic.Uplink, synthetic.Spine))...)
	fault := synthetic.Fault{Part: part, Loss: pick(random, .2, 1, 1), Start: between(random, warmUp, lastStart)}
	t.Faults = []synthetic.Fault{fault}
	for range pick(random, 1, 2, 3) {
		start := between(random, fault.Start, Length-time.Minute)
		t.Pauses = append(t.Pauses, synthetic.Pause{
			Node: random.IntN(t.Nodes()), Start: start, End: start + between(random, shortest, longest), Restarts: true,
		})
	}
	return t
}

// DrawClocks returns a timeline in which clocks are wrong: the reader's, those of a few nodes, or all of them. A third have a gap
// in their evidence. One part fails early and loses thousands of probes, so that the few which are dated wrongly are enough to show.
func DrawClocks(seed uint64) Timeline {
	const few = 0.2
	random := rand.New(rand.NewPCG(seed, 9))
	t := Timeline{&synthetic.Clos{
		Seed: seed, Groups: 2, Size: 16, Rails: 4, Spines: 4, Pods: 1, Cores: 1, Background: 1e-5, Answers: synthetic.FromTheWayIn,
		Ahead: map[int]time.Duration{},
	}}
	part := pick(random, t.Parts(pick(random, synthetic.Leaf, synthetic.Leaf, synthetic.Spine, synthetic.Host, synthetic.Uplink))...)
	fault := synthetic.Fault{Part: part, Loss: pick(random, .2, 1, 1, 1), Start: between(random, warmUp, 3*warmUp)}
	if random.IntN(3) == 0 {
		fault.End = fault.Start + between(random, 20*time.Second, 2*time.Minute)
	}
	t.Faults = []synthetic.Fault{fault}
	most, wrongShare := pick(random, 5*time.Second, time.Hour, time.Hour), pick(random, 0, few, 1)
	var ofAll time.Duration
	if wrongShare == 0 {
		ofAll = between(random, -most, most)
	}
	for n := range t.Nodes() {
		t.Ahead[n] = ofAll
		if random.Float64() < wrongShare {
			t.Ahead[n] = between(random, -most, most)
		}
	}
	if random.IntN(3) == 0 {
		t.drawGap(random, fault)
	}
	return t
}

// drawGap stalls all nodes just after a fault has begun, or until just before it ends.
func (t Timeline) drawGap(random *rand.Rand, f synthetic.Fault) {
	margin, length := between(random, 2*time.Second, 10*time.Second), between(random, 20*time.Second, time.Minute)
	start := f.Start + margin
	if f.End > 0 && random.IntN(2) == 0 {
		start = max(start, f.End-margin-length)
	}
	for n := range t.Nodes() {
		t.Pauses = append(t.Pauses, synthetic.Pause{Node: n, Start: start, End: start + length})
	}
}

// DrawBlips returns a small timeline in which one part fails again and again for a moment, in half of them beside other faults.
// Most periods are multiples of the probe interval, so that the same few nodes meet every blip.
func DrawBlips(seed uint64) Timeline {
	random, t := rand.New(rand.NewPCG(seed, 10)), DrawSmall(seed)
	if random.IntN(2) == 0 {
		t.Faults = nil
	}
	kind := pick(random, synthetic.Host, synthetic.Port, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Spine)
	blip := synthetic.Fault{Part: pick(random, t.Parts(kind)...), Loss: pick(random, .3, 1, 1)}
	length, period := between(random, 200*time.Millisecond, 4*time.Second), pick(random, 20*time.Second, 31*time.Second, time.Minute)
	for blip.Start = between(random, warmUp, 2*warmUp); blip.Start < Length; blip.Start += period {
		blip.End = blip.Start + length
		t.Faults = append(t.Faults, blip)
	}
	return t
}

func (t Timeline) drawEvents(random *rand.Rand, possible func(synthetic.Fault) bool) {
	for parts := pick(random, 1, 1, 2, 3, 4, 5); parts > 0; {
		f, drawn := t.drawFault(random)
		taken := slices.ContainsFunc(t.Faults, func(other synthetic.Fault) bool { return other.Part == f.Part })
		if !drawn || taken || !possible(f) {
			continue
		}
		parts--
		t.Faults = append(t.Faults, f)
		if f.End == 0 || random.IntN(3) > 0 {
			continue
		}
		again := f
		again.Start = f.End + between(random, 10*time.Second, 3*time.Minute)
		again.End = again.Start + f.End - f.Start
		if again.Start < lastStart {
			t.Faults = append(t.Faults, again)
		}
	}
	for range pick(random, 0, 0, 1, 2) {
		start := between(random, warmUp, Length)
		t.Pauses = append(t.Pauses, synthetic.Pause{
			Node: random.IntN(t.Nodes()), Start: start, End: start + between(random, time.Second, time.Minute),
			Restarts: random.IntN(2) == 0,
		})
	}
}

// DrawPart returns a part, unless the fabric has none of the kind that is drawn.
func DrawPart(random *rand.Rand, c *synthetic.Clos) (synthetic.Part, bool) {
	parts := c.Parts(pick(random,
		synthetic.Host, synthetic.Port, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Uplink,
		synthetic.Spine, synthetic.CoreLink, synthetic.Core))
	if len(parts) == 0 {
		return synthetic.Part{}, false
	}
	return pick(random, parts...), true
}

func (t Timeline) drawFault(random *rand.Rand) (f synthetic.Fault, drawn bool) {
	f = pick(random, []synthetic.Fault{
		{Loss: 1}, {Loss: 1}, {Loss: 1, OneWay: true}, {Loss: 1, RoCEOnly: true}, {Loss: 1, Flapping: true},
		{Loss: 1, LargeOnly: true}, {Loss: .2}, {Loss: .05}, {Loss: .01},
	}...)
	f.Part, drawn = DrawPart(random, t.Clos)
	f.Start = between(random, warmUp, lastStart)
	if len(t.Faults) > 0 && random.IntN(3) == 0 { // one fault on the heels of another is the hard case
		last := t.Faults[len(t.Faults)-1]
		f.Start = min(lastStart, max(last.Start, last.End)+between(random, 0, 30*time.Second))
	}
	if random.IntN(3) > 0 {
		f.End = f.Start + between(random, 20*time.Second, 3*time.Minute)
	}
	link := f.Kind == synthetic.Uplink || f.Kind == synthetic.CoreLink
	f.OneCable = link && t.Parallel && random.IntN(2) == 0
	// Routing takes out a part that has gone down at once, one that drops all after its hold timer, and others when someone shuts them.
	if (link || f.Kind == synthetic.Spine || f.Kind == synthetic.Core) && !f.OneWay && random.IntN(2) == 0 {
		f.Routed, f.HoldTime = true, time.Minute
		if f.Loss == 1 && !f.Flapping && !f.LargeOnly && !f.RoCEOnly {
			f.HoldTime = pick(random, 0, 0, 9*time.Second, 30*time.Second)
		}
	}
	return f, drawn
}

// Play makes up the evidence, and scores each reading as a one-shot fleet would give it.
func (t Timeline) Play() *Score { return t.play(func(time.Duration) bool { return true }) }

func (t Timeline) play(scored func(at time.Duration) bool) *Score {
	// The nodes start at any phase of the periods that they count in.
	const epoch, phases = 1_800_000_000, 320
	score, player := newScore(t), t.Clos.Play(time.Unix(epoch+int64(t.Seed*7%phases), 0))
	for at := range readings {
		// A reading that no node has answered has no evidence to judge.
		if reading := player.Reading(at); scored(at) && reading.Nodes != nil {
			f := diagnose.Reading(reading)
			score.add(at, f, func(p classify.Part) string { return t.TrueName(f, p) })
		}
	}
	return score
}

// readings yields the times at which the fleet is read.
func readings(yield func(time.Duration) bool) {
	for at := warmUp; at <= Length; at += readEvery {
		if !yield(at) {
			return
		}
	}
}

func (t Timeline) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d: %d×%d×%d, %d spines, %d pods, %d cores, parallel %t, background %g, answers %s, traces %q, resilient %t:",
		t.Seed, t.Groups, t.Size, t.Rails, t.Spines, t.Pods, t.Cores, t.Parallel, t.Background, t.Answers, t.Traces, t.Resilient)
	for _, f := range t.Faults {
		fmt.Fprintf(&text, " [%s: %s, one way %t, %.0f to %.0f s, one cable %t, routed %t after %s]",
			f, manner(f), f.OneWay, f.Start.Seconds(), f.End.Seconds(), f.OneCable, f.Routed, f.HoldTime)
	}
	for _, p := range t.Pauses {
		fmt.Fprintf(&text, " [n%d pauses %.0f to %.0f s, restarts %t]", p.Node, p.Start.Seconds(), p.End.Seconds(), p.Restarts)
	}
	if t.Ahead != nil {
		fmt.Fprintf(&text, " [clocks are ahead by %s]", slices.Compact(slices.Sorted(maps.Values(t.Ahead))))
	}
	return text.String()
}

func manner(f synthetic.Fault) string {
	switch {
	case f.Routed && f.HoldTime == 0:
		return "withdrawn at once"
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
