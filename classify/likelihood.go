package classify

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Partial loss clears no part outright, so explanations compete by likelihood.
// Scores are natural logarithms of odds.
const (
	// faultCost is what one more faulty part must add to an explanation: chance
	// does that about once in a million tries.
	faultCost = 12
	// clearLead is the lead over every other explanation that names a part.
	clearLead = 5
	maxFaults = 4
	beamWidth = 6
)

// A sample is the probes sent and lost on one path.
type sample struct {
	path
	sent, lost float64
}

// An explanation is a set of faulty parts, each with the share of round trips
// that survive it.
type explanation struct {
	parts    []int
	survival []float64
	score    float64
}

type lossModel struct {
	samples []sample
	parts   []component
	through [][]int // the samples that cross each part
	// noise is the loss that is put down to no part.
	noise float64
}

// explainLoss finds the lossy parts that best explain the samples.
func explainLoss(samples []sample, noise float64) (found []fault) {
	m := newLossModel(samples, noise)
	best := m.search()
	for k, culprit := range best.parts {
		s := fault{candidates: []component{m.parts[culprit]}, loss: 1 - best.survival[k]}
		others := slices.Delete(slices.Clone(best.parts), k, k+1)
		without := m.fit(others)
		// Nodes notice a lossy leaf at different times, and so measure different
		// losses at first. A port under such a leaf takes twice the proof.
		if port := s.candidates[0]; port.kind == portComponent && best.score-without.score < faultCost &&
			slices.ContainsFunc(others, func(o int) bool { return m.parts[o].kind == leafComponent && m.parts[o].rail == port.rail }) {
			continue
		}
		for _, rival := range m.extend(without, 2*beamWidth) {
			if added := rival.parts[len(others)]; added != culprit && rival.score > best.score-clearLead {
				s.candidates = append(s.candidates, m.parts[added])
			}
		}
		slices.SortFunc(s.candidates, component.compare)
		for _, i := range m.through[culprit] {
			s.paths = append(s.paths, samples[i].path)
		}
		found = append(found, s)
	}
	return found
}

func newLossModel(samples []sample, noise float64) *lossModel {
	through := map[component][]int{}
	for i, s := range samples {
		for _, p := range s.parts {
			through[p] = append(through[p], i)
		}
	}
	m := &lossModel{samples: samples, noise: noise, parts: slices.SortedFunc(maps.Keys(through), component.compare)}
	for _, p := range m.parts {
		m.through = append(m.through, through[p])
	}
	return m
}

// search grows the most promising explanations one part at a time.
func (m *lossModel) search() explanation {
	best := explanation{}
	beam := []explanation{best}
	for depth := range maxFaults {
		var next []explanation
		for _, e := range beam {
			next = append(next, m.extend(e, beamWidth)...)
		}
		slices.SortStableFunc(next, func(a, b explanation) int { return cmp.Compare(b.score, a.score) })
		if len(next) == 0 || next[0].score <= best.score {
			break
		}
		best, beam = next[0], next[:min(len(next), max(1, beamWidth-4*depth))]
	}
	return best
}

// extend returns the best explanations that add one part to e.
func (m *lossModel) extend(e explanation, most int) []explanation {
	survival := m.survival(e, -1)
	type option struct {
		part int
		gain float64
	}
	var options []option
	for p := range m.parts {
		share := m.estimate(p, survival)
		if share > 1-m.noise || slices.Contains(e.parts, p) {
			continue
		}
		gain := 0.0
		for _, i := range m.through[p] {
			gain += m.samples[i].gain(survival[i], survival[i]*share)
		}
		if gain > faultCost-clearLead {
			options = append(options, option{p, gain})
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(b.gain, a.gain) })
	var longer []explanation
	for _, o := range options[:min(len(options), most)] {
		longer = append(longer, m.fit(append(slices.Clone(e.parts), o.part)))
	}
	return longer
}

// fit finds each part's loss, given the others', and scores the result.
func (m *lossModel) fit(parts []int) explanation {
	e := explanation{parts: parts, survival: slices.Repeat([]float64{1}, len(parts))}
	for range min(4, len(parts)*len(parts)) {
		for k, p := range parts {
			e.survival[k] = m.estimate(p, m.survival(e, k))
		}
	}
	e.score = -faultCost * float64(len(parts))
	for i, s := range m.survival(e, -1) {
		if s < 1-m.noise {
			e.score += m.samples[i].gain(1-m.noise, s)
		}
	}
	return e
}

// survival returns each sample's chance of an echo under e, leaving one part out.
func (m *lossModel) survival(e explanation, without int) []float64 {
	survival := slices.Repeat([]float64{1 - m.noise}, len(m.samples))
	for k, p := range e.parts {
		if k != without {
			for _, i := range m.through[p] {
				survival[i] *= e.survival[k]
			}
		}
	}
	return survival
}

// estimate returns the share of the otherwise expected echoes that a part lets by.
func (m *lossModel) estimate(p int, survival []float64) float64 {
	var echoed, expected float64
	for _, i := range m.through[p] {
		echoed += m.samples[i].sent - m.samples[i].lost
		expected += m.samples[i].sent * survival[i]
	}
	return min(1, max(0.001, echoed/expected))
}

// gain returns how much better one chance of an echo explains the sample than another.
func (s sample) gain(from, to float64) float64 {
	gain := (s.sent - s.lost) * math.Log(to/from)
	if s.lost > 0 {
		gain += s.lost * math.Log((1-to)/(1-from))
	}
	return gain
}
