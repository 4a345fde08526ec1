package locate

import (
	"math"
)

// This file scores one fault, given the others: by how much likelier it makes the evidence, as a logarithm.

// surelyLost is the chance of a loss from which a further fault could add next to nothing to its score.
const surelyLost = 0.9

// heavyRate is that from which a fault is more like a dead part than a lossy one.
const heavyRate = 0.5

// either returns the chance that one of two independent things loses a probe.
func either(a, b float64) float64 { return a + b - a*b }

// A chance is that of a flow crossing a part, and of it not doing so, as logarithms.
type chance struct{ crosses, misses float64 }

func chanceOf(share float64) chance {
	share = min(share, 1-misplacedFlows)
	return chance{math.Log(share), math.Log1p(-share)}
}

// mix returns the score of a flow, from the one that it has if it does cross the part.
func (c chance) mix(score float64) float64 { return logAdd(c.misses, c.crosses+score) }

// lossScore is that of lost probes that cross a fault, where they would be lost by a chance without it.
// One that arrives scores log(1 - rate), whatever else is on its way.
func lossScore(lost int32, without float32, rate float64) float64 {
	return float64(lost) * math.Log(either(float64(without), rate)/float64(without))
}

// A tally is all that a flow's score depends on, within a fault's time. Most flows have the same as many others.
type tally struct {
	chance
	// odds are the flow's, and eitherOdds one more than those. Both are logarithms.
	odds, eitherOdds float64
	mayCross         bool
	passed           int32
	// losses is by what else would explain them. Where there are more causes than places, the last place takes the rest.
	losses [3]explainedLosses
}

type explainedLosses struct {
	count         int32
	sure, perhaps float32
}

// tally also reports whether the flow has any bearing on a fault of that time.
func (f *Flow) tally(share chance, start, end int) (t tally, telling bool) {
	t.chance = share
	for _, s := range f.within(start, end) {
		if s.sure >= surelyLost { // its losses could not speak for a fault, so its arrivals must not speak against one
			continue
		}
		t.passed += s.Passed
		if s.Lost == 0 {
			continue
		}
		k := 0
		for k < len(t.losses)-1 && t.losses[k].count > 0 && (t.losses[k].sure != s.sure || t.losses[k].perhaps != s.perhaps) {
			k++
		}
		l := &t.losses[k]
		*l = explainedLosses{l.count + s.Lost, max(l.sure, s.sure), max(l.perhaps, s.perhaps)}
		if s.sure != s.perhaps {
			t.odds, t.mayCross = f.odds, true
		}
	}
	return t, t.passed+t.losses[0].count > 0
}

// A scorer scores tallies at one rate. They have few chances of a loss between them, so it keeps those that it has worked out.
type scorer struct {
	rate, passScore float64
	chances         [8]float32
	scores          [8]float64
}

func scorerOf(rate float64) *scorer { return &scorer{rate: rate, passScore: math.Log1p(-rate)} }

// ofLoss returns the score of one lost probe.
func (s *scorer) ofLoss(without float32) float64 {
	const spread, placeBits = 0x9e3779b1, 3
	place := math.Float32bits(without) * spread >> (32 - placeBits)
	if s.chances[place] != without {
		s.chances[place], s.scores[place] = without, lossScore(1, without, s.rate)
	}
	return s.scores[place]
}

// ifCrossing returns the score that a flow gives if it does cross the part.
func (s *scorer) ifCrossing(t *tally) float64 {
	var sure, perhaps float64
	for i := 0; i < len(t.losses) && t.losses[i].count > 0; i++ {
		l := &t.losses[i]
		sure += float64(l.count) * s.ofLoss(l.sure)
		if t.mayCross {
			perhaps += float64(l.count) * s.ofLoss(l.perhaps)
		}
	}
	if t.mayCross {
		sure = logAdd(sure, t.odds+perhaps) - t.eitherOdds
	}
	return sure + float64(t.passed)*s.passScore
}

func (s *scorer) score(t *tally) float64 {
	score := t.mix(s.ifCrossing(t))
	switch {
	case score > tolerance:
		return score - tolerance
	case score > 0:
		return 0
	default:
		return score
	}
}

// A likelihood is the evidence on one mode of a part, over some bins.
type likelihood struct {
	tallies []tally
	// counts says how many flows have each tally.
	counts []float64
	clean  []cleanFlows
}

// cleanFlows have lost none of their probes. They are taken to have had equally many.
type cleanFlows struct {
	chance
	flows, probes float64
}

// key returns a hash of the tally. Two of a million are equal by chance once in 40 million times.
func (t *tally) key() uint64 {
	// Odds that agree in their first ten bits give the same score, and make far fewer tallies.
	const roughly = 1<<14 - 1
	key := scramble(0, math.Float32bits(float32(t.crosses)), math.Float32bits(float32(t.odds))&^roughly)
	key = scramble(key, uint32(t.passed), 0)
	for i := 0; i < len(t.losses) && t.losses[i].count > 0; i++ {
		l := &t.losses[i]
		key = scramble(scramble(key, uint32(l.count), 0), math.Float32bits(l.sure), math.Float32bits(l.perhaps))
	}
	return key
}

func likelihoodOf(mode Mode, start, end int) *likelihood {
	l, places := &likelihood{}, map[uint64]int{}
	for _, term := range mode {
		share := chanceOf(term.Share)
		var onlyPassed [16]float64
		for _, f := range term.Group.Lossy {
			t, telling := f.tally(share, start, end)
			if !telling {
				continue
			}
			if t.losses[0].count == 0 && int(t.passed) < len(onlyPassed) { // most flows, within a brief fault
				onlyPassed[t.passed]++
				continue
			}
			key := t.key()
			k, known := places[key]
			if !known {
				k, places[key] = len(l.tallies), len(l.tallies)
				t.eitherOdds = logAdd(0, t.odds)
				l.tallies, l.counts = append(l.tallies, t), append(l.counts, 0)
			}
			l.counts[k]++
		}
		for passed, count := range onlyPassed {
			if count > 0 {
				l.tallies, l.counts = append(l.tallies, tally{chance: share, passed: int32(passed)}), append(l.counts, count)
			}
		}
		l.addClean(term, start, end)
	}
	return l
}

func (l *likelihood) addClean(term Term, start, end int) {
	c := cleanFlows{chance: chanceOf(term.Share)}
	for bin := start; bin < len(term.Group.Clean); bin++ {
		c.flows += float64(term.Group.Clean[bin].Last)
		if bin <= end {
			c.probes += float64(term.Group.Clean[bin].Passed)
		}
	}
	if c.probes == 0 {
		return
	}
	c.flows = min(c.flows, c.probes) // flows take turns, so few probes are of as many flows
	if last := len(l.clean) - 1; last >= 0 && l.clean[last].chance == c.chance {
		l.clean[last].flows += c.flows
		l.clean[last].probes += c.probes
		return
	}
	l.clean = append(l.clean, c)
}

func (l *likelihood) score(rate float64) (score float64) {
	s := scorerOf(rate)
	for k := range l.tallies {
		score += l.counts[k] * s.score(&l.tallies[k])
	}
	for _, c := range l.clean {
		score += c.flows * c.mix(c.probes/c.flows*s.passScore)
	}
	return score
}

// contested returns what the flows add to a score that have lost probes to a fault which they only may cross.
func (l *likelihood) contested(rate float64) (score float64) {
	s := scorerOf(rate)
	for k := range l.tallies {
		if l.tallies[k].mayCross {
			score += l.counts[k] * max(0, s.score(&l.tallies[k]))
		}
	}
	return score
}

// fitRate returns the likeliest rate from least up, with its score. It climbs from a guess, on the scale of the
// rate's odds, to the tops of ever narrower parabolas. Total loss is tried too, as it can be a peak of its own.
func (l *likelihood) fitRate(guess, least float64) (rate, score float64) {
	logit := func(rate float64) float64 { return math.Log(rate / (1 - rate)) }
	rateAt := func(x float64) float64 { return min(max(least, 1/(1+math.Exp(-x))), deadRate) }
	rate, score = deadRate, l.score(deadRate)
	try := func(x float64) float64 {
		r := rateAt(x)
		if r == rate {
			return score
		}
		s := l.score(r)
		if s > score {
			rate, score = r, s
		}
		return s
	}
	try(logit(guess))
	for step, steps := 1.0, 0; step >= finestStep && steps < mostSteps; steps++ {
		x, here := logit(rate), score
		below, above := try(x-step), try(x+step)
		switch curve := below + above - 2*here; {
		case score > here:
		case rate == deadRate || rate == least || curve >= 0:
			return rate, score
		default:
			try(x + step*(below-above)/(2*curve))
			step /= 8
		}
	}
	return rate, score
}

// Refutes returns the share of some tries that were lost, and whether it fits them better than a rate by the naming odds.
func Refutes(lost, passed, rate float64) (seen float64, refuted bool) {
	seen = (lost + 1) / (lost + passed + 2)
	return seen, lost*math.Log(seen/rate)+passed*math.Log((1-seen)/(1-rate)) > NamingOdds
}
