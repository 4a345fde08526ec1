package measure

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

// historyRounds is a minute at the default interval.
const historyRounds = 12

// history holds the loss and latency of a matrix's recent rounds, oldest first.
type history struct{ rounds []record }

type record struct {
	cells      []cellRecord
	sent, lost int
}

type cellRecord struct {
	sent, lost, out, back, largeSent, largeLost uint16
	fastest                                     time.Duration
}

func (h *history) add(r record) {
	h.rounds = append(h.rounds, r)
	if len(h.rounds) > historyRounds {
		h.rounds = slices.Delete(h.rounds, 0, 1)
	}
}

type counts struct{ sent, lost, largeSent, largeLost int }

func sum(rounds []record) (total counts) {
	for _, r := range rounds {
		total.sent, total.lost = total.sent+r.sent, total.lost+r.lost
		for _, t := range r.cells {
			total.largeSent, total.largeLost = total.largeSent+int(t.largeSent), total.largeLost+int(t.largeLost)
		}
	}
	return total
}

// worstRound returns the round with the most loss, or -1. It is left out, so that
// neither one lost packet nor one brief outage makes a finding.
func (h *history) worstRound() int {
	worst := -1
	for k, r := range h.rounds {
		if r.lost > 0 && (worst < 0 || r.lost > h.rounds[worst].lost) {
			worst = k
		}
	}
	return worst
}

// addRecent fills in a cell's figures. Size and delay need fewer samples than loss
// does, and so follow a change sooner.
func (h *history) addRecent(out *classify.Cell, cell, skip int) {
	const largeSamples, shortRounds = 3, 6
	for k, r := range slices.Backward(h.rounds) {
		t := r.cells[cell]
		if k >= len(h.rounds)-shortRounds && t.fastest > 0 && (out.RTT == 0 || t.fastest < out.RTT) {
			out.RTT = t.fastest
		}
		if k != skip {
			out.Sent, out.Lost = out.Sent+int(t.sent), out.Lost+int(t.lost)
			out.LostOut, out.LostBack = out.LostOut+int(t.out), out.LostBack+int(t.back)
		}
		if out.LargeSent < largeSamples && k >= len(h.rounds)-shortRounds {
			out.LargeSent, out.LargeLost = out.LargeSent+int(t.largeSent), out.LargeLost+int(t.largeLost)
		}
	}
}

// lostLately reports whether a cell has lost a small probe in the last few rounds.
func (h *history) lostLately(cell int) bool {
	const lately = 6
	return slices.ContainsFunc(h.rounds[max(0, len(h.rounds)-lately):], func(r record) bool { return r.cells[cell].lost > 0 })
}

func (r *record) note(cell int, o probe.Outcome, arrived classify.Result) {
	t := &r.cells[cell]
	t.sent, r.sent = t.sent+1, r.sent+1
	if o.Result == classify.Pass {
		if t.fastest == 0 || o.RTT < t.fastest {
			t.fastest = o.RTT
		}
		return
	}
	t.lost, r.lost = t.lost+1, r.lost+1
	switch arrived {
	case classify.Pass:
		t.back++
	case classify.Fail:
		t.out++
	}
}

// losesLarge reports whether the cell lost its latest two large probes.
func (h *history) losesLarge(cell int) bool {
	lost := 0
	for _, r := range slices.Backward(h.rounds) {
		t := r.cells[cell]
		lost += int(t.largeLost)
		if t.largeLost < t.largeSent || lost >= 2 {
			return lost >= 2
		}
	}
	return false
}
