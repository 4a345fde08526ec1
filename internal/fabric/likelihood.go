package fabric

import (
	"math"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file scores a part: by how much the evidence is likelier if it loses probes than if it
// does not, as a natural logarithm. The model is that of Flock (PACMNET 2023), with a loss
// rate that is fitted for each part and direction.

// A view is one window of the small probes, or of the large ones.
type view struct {
	window snapshot.Window
	large  bool
	// background is the loss rate of a sound path, and rates those that a faulty part may add.
	background float64
	rates      []float64
}

func newView(window snapshot.Window, large bool, background float64) *view {
	v := &view{window: window, large: large, background: background}
	for _, rate := range []float64{.0005, .001, .002, .005, .01, .02, .05, .1, .2, .3, .5, .7, .97} {
		// What loses a few large probes loses as many small ones, of which there are more.
		if rate >= 3*background && (!large || rate >= .3) {
			v.rates = append(v.rates, rate)
		}
	}
	return v
}

func (v *view) tally(f *flow) snapshot.Losses {
	if v.large {
		return f.Large[v.window]
	}
	return f.Small[v.window]
}

// A sample is a group in one view.
type sample struct {
	view  *view
	lossy []lossyFlow
	// clean counts the other flows, by how many probes they sent.
	clean map[int]int
	// cleanScores is by share, and then by rate.
	cleanScores map[float64][]float64
}

type lossyFlow struct {
	*flow
	// ratios holds the likelihood of its losses at each rate, and sound that on a sound path.
	// Both are relative to the most that any rate could give.
	ratios []float64
	sound  float64
}

func (g *group) in(v *view) *sample {
	if g.sample != nil && g.sample.view == v {
		return g.sample
	}
	s := &sample{view: v, clean: map[int]int{}, cleanScores: map[float64][]float64{}}
	for _, f := range g.flows {
		switch t := v.tally(f); {
		case f.excuse == 1: // to leave out only its losses would speak against every other part
		case t.Lost() > 0:
			s.lossy = append(s.lossy, v.weigh(f, t))
		case t.Sent() > 0:
			flows := min(max(1, f.Count), t.Sent())
			s.clean[t.Sent()/flows] += flows - t.Sent()%flows
			s.clean[t.Sent()/flows+1] += t.Sent() % flows
		}
	}
	g.sample = s
	return s
}

func (v *view) weigh(f *flow, t snapshot.Losses) lossyFlow {
	sent, lost := float64(t.Sent()), float64(t.Lost())
	// The losses of one burst are one event, however many probes it had.
	const mostLosses = 4
	if lost > mostLosses {
		sent, lost = sent*mostLosses/lost, mostLosses
	}
	likelihood := func(rate float64) float64 { return lost*math.Log(rate) + (sent-lost)*math.Log1p(-rate) }
	best := likelihood(min(max(lost/sent, v.background), .999))
	l := lossyFlow{flow: f, sound: math.Exp(likelihood(v.background) - best)}
	for _, rate := range v.rates {
		l.ratios = append(l.ratios, math.Exp(likelihood(rate+v.background)-best))
	}
	return l
}

// addScores adds what the sample says of a part that a share of its flows cross.
func (s *sample) addScores(scores []float64, share float64) {
	if s.cleanScores[share] == nil {
		s.cleanScores[share] = make([]float64, len(scores))
		for sent, flows := range s.clean {
			for i, rate := range s.view.rates {
				score := float64(sent) * math.Log1p(-rate)
				if share < 1 {
					score = math.Log(1 - share + share*math.Exp(score))
				}
				s.cleanScores[share][i] += float64(flows) * score
			}
		}
	}
	for i, score := range s.cleanScores[share] {
		scores[i] += score
	}
	for _, f := range s.lossy {
		// A known culprit accounts for any losses of the flows through it. One that
		// may cross that culprit is evidence only against the parts that it surely crosses.
		if f.excuse == 1 || f.excuse > 0 && share < 1 {
			continue
		}
		without := f.excuse + (1-f.excuse)*f.sound
		for i := range scores {
			with := f.excuse + (1-f.excuse)*((1-share)*f.sound+share*f.ratios[i])
			scores[i] += math.Log(max(with, math.SmallestNonzeroFloat64) / without)
		}
	}
}

// A fit is a part with its best loss rate in each direction, which is 0 where it loses nothing.
type fit struct {
	*part
	score float64
	rates [2]float64
}

func (f fit) rate() float64 { return max(f.rates[0], f.rates[1]) }

func (v *view) scores(side []term) []float64 {
	scores := make([]float64, len(v.rates))
	for _, t := range side {
		t.in(v).addScores(scores, t.share)
	}
	return scores
}

func (v *view) fit(p *part) fit {
	// A direction must earn its place, and a vague part has had more freedom to fit.
	const directionCost, vagueCost = 1, 2
	f := fit{part: p}
	for way, side := range p.sides {
		best := 0.0
		for i, score := range v.scores(side) {
			if score-directionCost > best {
				best, f.rates[way] = score-directionCost, v.rates[i]
			}
		}
		f.score += best
	}
	if p.vague {
		f.score -= vagueCost
	}
	return f
}

// scoreAt returns what this view says of the rates that another has fitted.
func (v *view) scoreAt(f fit) (score float64) {
	for way, side := range f.sides {
		for i, scores := 0, v.scores(side); i < len(scores); i++ {
			if v.rates[i] == f.rates[way] {
				score += scores[i]
			}
		}
	}
	return score
}

// lossy yields the flows with losses that may cross the part in a direction in which it loses.
func (v *view) lossy(f fit) func(func(*flow, float64) bool) {
	return func(yield func(*flow, float64) bool) {
		for way, side := range f.sides {
			for _, t := range side {
				for i := 0; i < len(t.in(v).lossy) && f.rates[way] > 0; i++ {
					if !yield(t.sample.lossy[i].flow, t.share) {
						return
					}
				}
			}
		}
	}
}

// backgroundLoss estimates the loss of a sound path, from the flows that show no pattern. A fault
// that has come or gone is in some windows only, so the lowest figure counts.
func backgroundLoss(flows []*flow) float64 {
	const least, most = 1e-4, 1e-3
	lowest := most
	for w := range snapshot.Windows {
		all := snapshot.Losses{1, 2} // a small sample proves no low rate
		for _, f := range flows {
			if t := f.Small[w]; t.Lost() < 2 {
				all = all.Add(t)
			}
		}
		lowest = min(lowest, float64(all.Lost())/float64(all.Sent()))
	}
	return max(lowest, least)
}
