package fabric

import (
	"math"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file scores a part: by how much the evidence is likelier if it loses probes than if it
// does not, as a natural logarithm. The model is that of Flock (PACMNET 2023), with a loss
// rate that is fitted for each part and direction, and rates that add up along a path.

// A viewIndex is one window of the small probes, or of the large ones.
type viewIndex int

const views = 2 * int(snapshot.Windows)

func (i viewIndex) window() snapshot.Window { return snapshot.Window(i) % snapshot.Windows }
func (i viewIndex) large() bool             { return i >= viewIndex(snapshot.Windows) }

func (i viewIndex) of(f *snapshot.Flow) snapshot.Losses {
	if i.large() {
		return f.Large[i-viewIndex(snapshot.Windows)]
	}
	return f.Small[i]
}

// byRate holds a number for each loss rate that a faulty part may have.
type byRate [13]float64

func lossRates() byRate {
	return byRate{.0005, .001, .002, .005, .01, .02, .05, .1, .2, .3, .5, .7, .97}
}

// A view scores parts on the probes of one size and window.
type view struct {
	*model
	viewIndex
	// background is the loss rate of a sound path, and least the lowest that counts as a fault.
	background, least float64
	// shorter holds the views of the shorter windows.
	shorter []*view
	// besideAStart is set when the short window shows a heavy fault that has not lasted yet.
	besideAStart bool
	// passedOver holds the heavy faults of the shorter windows that are too young, or over.
	passedOver []fit
	weighed    map[observation]*weights
	clean      map[cleanFlow]*byRate
}

func (mo *model) view(i viewIndex, background float64) *view {
	v := &view{model: mo, viewIndex: i, background: background, least: 3 * background, weighed: map[observation]*weights{}, clean: map[cleanFlow]*byRate{}}
	if i.large() { // what loses a few large probes loses as many small ones, of which there are more
		v.least = .3
	}
	return v
}

// knownLoss is what the faults found so far do to a flow: they add one rate surely, and another by some chance.
type knownLoss struct{ sure, chance, perhaps float64 }

// deadRate is the loss from which a known fault accounts for any losses of its flows.
const deadRate = 0.7

// assume takes these parts, and no others, to be at fault. That is how other parts are compared.
func (mo *model) assume(faults ...fit) { mo.assumeWith(false, faults) }

// assumeWorse overstates their rates and shares, which are rough. That is how a further fault is found.
func (mo *model) assumeWorse(faults ...fit) { mo.assumeWith(true, faults) }

func (mo *model) assumeWith(overstated bool, faults []fit) {
	for _, f := range mo.assumed {
		f.known = knownLoss{}
	}
	mo.assumed, mo.assumptions = mo.assumed[:0], mo.assumptions+1
	for _, fault := range faults {
		rate := max(fault.rate(), fault.lately)
		dead := rate >= deadRate
		switch {
		case overstated && fault.flapping: // how many of a node's rounds fall into the outages is a matter of phase
			rate = 1
		case overstated:
			rate = min(2*rate, (1+rate)/2)
		case fault.flapping:
			rate = max(rate, .5)
		}
		for f, share := range fault.flows {
			if f.known == (knownLoss{}) {
				mo.assumed = append(mo.assumed, f)
			}
			if overstated && dead {
				share *= 2 - share
			} else if overstated {
				share = 1
			}
			if k := &f.known; share == 1 {
				k.sure += (1 - k.sure) * rate
			} else {
				k.chance, k.perhaps = k.chance+(1-k.chance)*share, max(k.perhaps, rate)
			}
		}
	}
}

// flows yields each flow with a loss that may cross the part, with the chance that it does.
func (p *part) flows(yield func(*flow, float64) bool) {
	for _, side := range p.sides {
		for _, t := range side {
			for _, f := range t.lossy {
				if !yield(f, t.share) {
					return
				}
			}
		}
	}
}

// An observation is all that a flow's scores depend on.
type observation struct {
	snapshot.Losses
	// events is the most losses that count.
	events int
	known  knownLoss
}

// weights holds by how much an observation is likelier at each rate, if the flow crosses the part.
type weights struct {
	ratios byRate
	scores []sharedScores
}

// sharedScores are for a part that has a share of the flows.
type sharedScores struct {
	share float64
	byRate
}

func (v *view) weigh(f *flow) *weights {
	if f.weighedIn == v && f.weighedWith == f.known {
		return f.weights
	}
	f.weighedIn, f.weighedWith = v, f.known
	// The losses of one burst are one event, however many probes it had.
	const leastEvents, mostEvents = 4, 12
	rounds := int((f.EarliestLoss[v.window()] - f.LastLoss).Duration() / v.interval)
	o := observation{v.of(&f.Flow), min(max(leastEvents, rounds/4), mostEvents), f.known}
	if v.repeatedFromBefore(f) && o.known.chance > 0 {
		o.known = knownLoss{sure: o.known.sure + o.known.perhaps}
	}
	if f.weights = v.weighed[o]; f.weights == nil {
		f.weights = &weights{ratios: o.ratios(v.background)}
		v.weighed[o] = f.weights
	}
	return f.weights
}

// repeatedFromBefore reports whether a losing flow is probed more for its losses before the window. It was
// picked for crossing a fault, so that it does says nothing of how many flows do.
func (v *view) repeatedFromBefore(f *flow) bool {
	lost := v.of(&f.Flow).Lost()
	return !v.large() && lost > 0 && f.Repeats.Sent() > 0 && f.Small[snapshot.Long].Lost() > lost
}

func (o observation) ratios(background float64) (ratios byRate) {
	sent, lost := float64(o.Sent()), float64(o.Lost())
	if most := float64(o.events); lost > most {
		sent, lost = sent*most/lost, most
	}
	logAt := func(rate float64) float64 { return lost*math.Log(rate) + (sent-lost)*math.Log1p(-rate) }
	best := logAt(min(max(lost/max(1, sent), background), .999))
	// A part that is dead, or nearly, accounts for any losses, as it may have been so for a part of the window.
	at := func(known, added float64) float64 {
		if known >= deadRate && lost > 0 {
			return 1
		}
		return math.Exp(logAt(1-(1-background)*(1-min(known, deadRate))*(1-added)) - best)
	}
	with := func(added float64) float64 {
		const tiny = 1e-300
		return max(tiny, (1-o.known.chance)*at(o.known.sure, added)+o.known.chance*at(o.known.sure+o.known.perhaps, added))
	}
	without := with(0)
	for i, rate := range lossRates() {
		ratios[i] = with(rate) / without
	}
	return ratios
}

func (w *weights) at(share float64) *byRate {
	for i := range w.scores {
		if w.scores[i].share == share {
			return &w.scores[i].byRate
		}
	}
	s := sharedScores{share: share}
	for i, ratio := range w.ratios {
		s.byRate[i] = math.Log(1 - share + share*ratio)
	}
	w.scores = append(w.scores, s)
	return &w.scores[len(w.scores)-1].byRate
}

// A cleanFlow has lost none of its probes, and crosses a part by some chance.
type cleanFlow struct{ probes, share float64 }

func (v *view) cleanScores(f cleanFlow) *byRate {
	if v.clean[f] == nil {
		v.clean[f] = new(byRate)
		for i, rate := range lossRates() {
			if v.clean[f][i] = f.probes * math.Log1p(-rate); f.share < 1 {
				v.clean[f][i] = math.Log(1 - f.share + f.share*math.Exp(v.clean[f][i]))
			}
		}
	}
	return v.clean[f]
}

func (r *byRate) add(o *byRate, times float64) {
	for i := range r {
		r[i] += times * o[i]
	}
}

func (v *view) scoresOf(t term) *byRate {
	if t.assumptions != v.assumptions {
		t.assumptions, t.scored = v.assumptions, t.scored[:0]
	}
	for i := range t.scored {
		if t.scored[i].share == t.share {
			return &t.scored[i].byRate
		}
	}
	s := sharedScores{share: t.share}
	if flows, probes := float64(t.flows[v.viewIndex]), float64(t.probes[v.viewIndex]); flows > 0 {
		each := math.Round(4*probes/flows) / 4 // clean flows differ little in size
		s.add(v.cleanScores(cleanFlow{each, t.share}), probes/each)
	}
	for _, f := range t.lossy {
		if f.known == (knownLoss{}) && v.repeatedFromBefore(f) {
			s.add(v.weigh(f).at(1), 1)
		} else if v.of(&f.Flow).Sent() > 0 {
			s.add(v.weigh(f).at(t.share), 1)
		}
	}
	t.scored = append(t.scored, s)
	return &t.scored[len(t.scored)-1].byRate
}

// A fit is a part with its best loss rate in each direction, which is 0 where it loses nothing.
type fit struct {
	*part
	score float64
	rates [2]float64
	// lately is its rate in the medium window. A fault that is younger than the long one is fitted too low there.
	lately   float64
	flapping bool
}

func (f fit) rate() float64 { return max(f.rates[0], f.rates[1]) }

func (v *view) scores(side []term) (scores byRate) {
	for _, t := range side {
		scores.add(v.scoresOf(t), 1)
	}
	return scores
}

func (v *view) fit(p *part) fit {
	const directionCost = 1 // a direction must earn its place
	f, rates := fit{part: p}, lossRates()
	for way, side := range p.sides {
		best := 0.0
		for i, score := range v.scores(side) {
			if rates[i] >= v.least && score-directionCost > best {
				best, f.rates[way] = score-directionCost, rates[i]
			}
		}
		f.score += best
	}
	return f
}

// beside runs something in this view, while the groups hold the scores of another.
func (v *view) beside(run func()) {
	v.assumptions++
	run()
	v.assumptions++
}

// scoreAt returns what this view says of the rates that another has fitted.
func (v *view) scoreAt(f fit) (score float64) {
	for way, side := range f.sides {
		for i, one := range v.scores(side) {
			if lossRates()[i] == f.rates[way] {
				score += one
			}
		}
	}
	return score
}

// losing yields the flows with losses in the view that may cross the part in a direction in which it loses.
func (v *view) losing(f fit) func(func(*flow, float64) bool) {
	return func(yield func(*flow, float64) bool) {
		for way, side := range f.sides {
			for _, t := range side {
				for i := 0; i < len(t.lossy) && f.rates[way] > 0; i++ {
					if v.of(&t.lossy[i].Flow).Lost() > 0 && !yield(t.lossy[i], t.share) {
						return
					}
				}
			}
		}
	}
}

// backgroundLoss estimates the loss of a sound path. A fault that is not yet known raises the figure of some switches,
// or of some windows, so the lowest upper bound counts.
func (mo *model) backgroundLoss() float64 {
	const least, most = 1e-4, 1e-3
	lowest := most
	bound := func(g *group) {
		for w := range snapshot.Windows {
			losing := 0.0 // a flow's further losses are mostly of its repeats
			for _, f := range g.lossy {
				if f.known == (knownLoss{}) {
					losing += float64(min(1, f.Small[w].Lost()))
				}
			}
			lowest = min(lowest, (losing+3*math.Sqrt(losing)+1)/float64(g.probes[w]))
		}
	}
	bound(&mo.byAnySpine)
	for _, d := range mo.switches {
		bound(&d.through)
	}
	return max(lowest, least)
}
