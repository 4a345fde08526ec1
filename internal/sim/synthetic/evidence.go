package synthetic

import (
	"cmp"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	interval = 5 * time.Second
	rounds   = 360
	peers    = 3
	ways     = probe.Ways
)

// A flow is probed once in every sixteen rounds, and more often after a loss.
type flow struct {
	snapshot.Flow
	route
	// turn is the round of its first probe, and strayLoss one in which the background takes it, or -1.
	turn, strayLoss int
	faults          []meeting
	traced          bool
	repeatsLeft     int
	lost, cameBack  bool
}

// A meeting is a fault on a flow's route, after some routers.
type meeting struct {
	*Fault
	passed int
}

// A prober is one node at work.
type prober struct {
	*Clos
	random *rand.Rand
	// phase is the age of its last round.
	phase time.Duration
}

// Reading returns the evidence of nodes that have run for half an hour. It leaves out the
// probes with which a node confirms that a cell fails, and so has less than a real fleet would.
func (c *Clos) Reading() *snapshot.FleetReading {
	random, r := rand.New(rand.NewPCG(c.Seed, 1)), &snapshot.FleetReading{Time: time.Now()}
	var next [peers][]int
	for ring := range next {
		order := random.Perm(c.Nodes())
		if next[ring] = make([]int, len(order)); ring == 0 {
			slices.Sort(order)
		}
		for i, n := range order {
			next[ring][n] = order[(i+1)%len(order)]
		}
	}
	flows := make([]flow, peers*c.Rails*c.Rails*ways)
	for n := range c.Nodes() {
		p := prober{c, random, interval + time.Duration(random.Int64N(int64(interval)))}
		e := &snapshot.Evidence{Version: snapshot.Version, Node: c.nameOf(n), Verdict: classify.FullMesh, Interval: interval}
		for rail := range c.Rails {
			e.Rails = append(e.Rails, snapshot.PortFacts{State: classify.Up, Gateway: c.gateway(n, rail), Model: "MT4129", Firmware: "28.41.1000", MTU: 9000, RateGbps: 400})
		}
		// The near peer comes last, as it is probed more from the first loss on.
		firstLoss := rounds
		for ring, toPeer := range slices.Backward(slices.Collect(slices.Chunk(flows, len(flows)/peers))) {
			firstLoss = p.probe(toPeer, n, next[ring][n], firstLoss)
		}
		p.trace(flows)
		for cell := range slices.Chunk(flows, ways) {
			e.Cells = append(e.Cells, p.cell(cell))
		}
		r.Nodes = append(r.Nodes, e)
	}
	return r
}

func (p prober) age(round int) time.Duration { return p.phase + time.Duration(rounds-1-round)*interval }

func inWindow(round int, w snapshot.Window) bool { return round >= rounds-w.Intervals() }

// probe fills in the flows to one peer. Only those that may lose are followed round by round.
// It takes and returns the round of the node's first loss.
func (p prober) probe(flows []flow, from, to, firstLoss int) int {
	var byTurn [ways][]*flow
	var inLeaf []*flow
	strays := 1 - math.Pow(1-p.Background, float64(rounds)/ways)
	for i := range flows {
		f := &flows[i]
		*f = flow{route: p.route(from, i/ways/p.Rails, to, i/ways%p.Rails, p.random), turn: (i + i/ways*5) % ways, strayLoss: -1}
		for k := range p.Faults {
			if passed, ok := f.meets(&p.Faults[k]); ok {
				f.faults = append(f.faults, meeting{&p.Faults[k], passed})
			}
		}
		if p.random.Float64() < strays {
			f.strayLoss = f.turn + ways*p.random.IntN(rounds/ways)
		}
		if f.routers == 1 {
			inLeaf = append(inLeaf, f)
		}
		if f.faults != nil || f.strayLoss >= 0 || f.routers == 1 {
			byTurn[f.turn] = append(byTurn[f.turn], f)
		} else {
			p.countClean(f)
		}
	}
	var losing []*flow // the latest loss first
	largeLost := 0
	for round := range rounds {
		repeated := slices.Clone(losing[:min(len(losing), measure.RepeatedFlows)])
		for _, f := range repeated {
			p.burst(f, round, measure.RepeatsPerRound/len(repeated), true)
		}
		var extra []*flow
		for i := 0; i < len(inLeaf)/ways*measure.RepeatsInLeaf && round > firstLoss; i++ {
			f := inLeaf[i/measure.RepeatsInLeaf*ways+(round*measure.RepeatsInLeaf+i%measure.RepeatsInLeaf)%ways]
			p.burst(f, round, 1, true)
			extra = append(extra, f)
		}
		for _, f := range byTurn[round%ways] {
			p.burst(f, round, 1, false)
			// Each rail has one large probe in a round, and each cell once large ones are singled out.
			if f.LastArrival == snapshot.AgeOf(p.age(round)) && (largeLost >= 2 || p.random.IntN(p.Rails) == 0) {
				largeLost += p.large(f, round)
			}
		}
		for _, f := range slices.Concat(repeated, extra, byTurn[round%ways]) {
			if f.repeatsLeft > 0 && f.LastLoss == snapshot.AgeOf(p.age(round)) {
				firstLoss = min(firstLoss, round)
				losing = slices.Insert(slices.DeleteFunc(losing, func(o *flow) bool { return o == f }), 0, f)
			}
		}
		// One that has had no arrival since its first loss may be dead, and is not repeated.
		losing = slices.DeleteFunc(losing, func(f *flow) bool {
			return f.repeatsLeft == 0 || f.LastLoss != f.FirstLoss && (f.LastArrival == 0 || f.LastArrival > f.FirstLoss)
		})
		losing = losing[:min(len(losing), 8*measure.RepeatedFlows)]
	}
	return firstLoss
}

func (p prober) countClean(f *flow) {
	for w := range snapshot.Windows {
		sent := (rounds-f.turn+ways-1)/ways - (rounds-w.Intervals()-f.turn+ways-1)/ways
		f.Small[w][0], f.Large[w][0] = int32(sent), int32((sent+p.random.IntN(p.Rails))/p.Rails)
	}
	f.LastArrival = snapshot.AgeOf(p.age(f.turn + (rounds-1-f.turn)/ways*ways))
}

// passes returns the chance that a packet gets past the faults that lie before some routers.
func (f *flow) passes(age time.Duration, routers int, large bool) float64 {
	chance := 1.0
	for _, m := range f.faults {
		switch {
		case age >= m.Age, age < m.Ended, m.passed >= routers, m.LargeOnly && !large:
		case !m.Flapping:
			chance *= 1 - m.Loss
		case (m.Age-age)%(20*time.Second) < 6*time.Second:
			return 0
		}
	}
	return chance
}

func (p prober) burst(f *flow, round, probes int, repeats bool) {
	age, t := p.age(round), snapshot.Losses{int32(probes), 0}
	chance := f.passes(age, f.routers+1, false)
	if repeats {
		chance *= 1 - p.Background
	} else if round == f.strayLoss {
		chance = 0
	}
	for range probes {
		lost := chance < 1 && p.random.Float64() >= chance
		if f.note(lost, age); lost {
			t[1], f.repeatsLeft = t[1]+1, measure.RepeatsAfterLoss
		}
	}
	if f.count(&f.Small, t, round, age); !inWindow(round, snapshot.Medium) {
		return
	}
	switch {
	case t.Sent() < 3 || t.Lost() == 0:
	case t.Lost() < t.Sent():
		f.PartialLosses++
	case f.cameBack:
		f.Outages++
	}
	if f.lost, f.cameBack = f.lost || t.Lost() > 0, f.lost && t.Lost() == 0; repeats {
		f.Repeats = f.Repeats.Add(t)
	}
}

// large returns 1 if the probe is lost for its size alone.
func (p prober) large(f *flow, round int) (singledOut int) {
	age, t := p.age(round), snapshot.Losses{1, 0}
	if chance := f.passes(age, f.routers+1, true); p.random.Float64() >= chance {
		if t[1] = 1; chance < f.passes(age, f.routers+1, false) {
			singledOut = 1
		}
	}
	f.note(t.Lost() > 0, age)
	f.count(&f.Large, t, round, age)
	return singledOut
}

func (f *flow) note(lost bool, age time.Duration) {
	at := snapshot.AgeOf(age)
	if !lost {
		f.LastArrival, f.repeatsLeft = at, max(0, f.repeatsLeft-1)
		return
	}
	if f.LastLoss == 0 || f.LastArrival <= f.LastLoss && (f.LastLoss-at).Duration() >= time.Duration(snapshot.Short.Intervals())*interval {
		f.FirstLoss = at
	}
	f.LastLoss = at
}

func (f *flow) count(into *snapshot.WindowLosses, t snapshot.Losses, round int, age time.Duration) {
	for w := snapshot.Long; w >= snapshot.Short && inWindow(round, w); w-- {
		if into[w] = into[w].Add(t); t.Lost() > 0 && f.EarliestLoss[w] == 0 {
			f.EarliestLoss[w] = snapshot.AgeOf(age)
		}
	}
}

// trace gives each rail its first traces, and then one of a losing flow in every two seconds.
func (p prober) trace(flows []flow) {
	const pace = 2 * time.Second
	var charted [snapshot.MaxRails]int
	for range 2 * p.Rails * measure.TracedFlows {
		if f := &flows[p.random.IntN(len(flows))]; !f.traced && f.routers > 1 && charted[f.src] < measure.TracedFlows {
			charted[f.src], f.traced = charted[f.src]+1, true
			p.walk(f, time.Hour)
		}
	}
	var losing []*flow
	for i := range flows {
		if flows[i].LastLoss > 0 {
			losing = append(losing, &flows[i])
		}
	}
	slices.SortStableFunc(losing, func(a, b *flow) int { return cmp.Compare(b.FirstLoss, a.FirstLoss) })
	var free [snapshot.MaxRails]time.Duration
	for _, f := range losing {
		age := min(f.FirstLoss.Duration()-interval, cmp.Or(free[f.src], time.Hour)-pace)
		if f.Path != nil { // a known path goes first
			age = f.FirstLoss.Duration() - interval - pace
		}
		if age > 0 {
			free[f.src] = min(age, cmp.Or(free[f.src], time.Hour)-pace)
			p.walk(f, age)
		}
	}
}

// walk keeps what an earlier trace showed of a hop that is now silent.
func (p prober) walk(f *flow, age time.Duration) {
	const unanswered = 0.02
	path := p.Clos.trace(&f.route, p.random)
	f.Traced, f.Reached = snapshot.AgeOf(age), 0
	for i := range path {
		switch {
		case p.random.Float64() < f.passes(age, i+2, false)*(1-unanswered):
			f.Reached = int32(i + 1)
		case f.Path != nil:
			path[i] = f.Path[i]
		default:
			path[i] = netip.Addr{}
		}
	}
	if slices.ContainsFunc(path, netip.Addr.IsValid) {
		f.Path = path
	}
}

func (p prober) cell(flows []flow) snapshot.CellFlows {
	first := &flows[0]
	cell := snapshot.CellFlows{Peer: p.nameOf(first.to), Src: first.src, Dst: first.dst, Hops: first.routers + 1}
	var all [ways]snapshot.Flow
	for i := range flows {
		if all[i] = flows[i].Flow; flows[i].Small[snapshot.Short].Lost() > 0 {
			cell.IP[0] = int32(snapshot.Short.Intervals())
		}
	}
	for range cell.IP.Sent() {
		f := flow{route: p.route(first.from, first.src, first.to, first.dst, p.random)}
		for k := range p.Faults {
			if passed, ok := f.meets(&p.Faults[k]); ok && !p.Faults[k].RoCEOnly {
				f.faults = append(f.faults, meeting{&p.Faults[k], passed})
			}
		}
		if p.random.Float64() >= f.passes(p.phase, f.routers+1, false) {
			cell.IP[1]++
		}
	}
	cell.Flows = slices.Clip(slices.Clone(snapshot.FoldPlain(all[:])))
	return cell
}
