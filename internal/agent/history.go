package agent

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// historyRounds is a minute at the default interval.
const historyRounds = 12

// history holds the loss and latency of a sheet's recent rounds, oldest first.
type history struct{ rounds []record }

type record struct {
	cells      []tally
	sent, lost int
}

type tally struct {
	sent, lost, out, back, largeSent, largeLost uint16
	fastest                                     time.Duration
}

func (h *history) add(r record) {
	h.rounds = append(h.rounds, r)
	if len(h.rounds) > historyRounds {
		h.rounds = slices.Delete(h.rounds, 0, 1)
	}
	// Once a loss has plainly begun, the clean past would only make it look smaller
	// here than at nodes that began to count later.
	if onset := len(h.rounds) - 2; onset > 0 && min(h.rounds[onset].lost, h.rounds[onset+1].lost) >= 2 {
		if past, recent := sum(h.rounds[:onset]), sum(h.rounds[onset:]); 8*past.lost*recent.sent < recent.lost*past.sent {
			h.rounds = slices.Delete(h.rounds, 0, onset)
		}
	}
	// Once a loss has plainly ended, its past must not keep a finding alive.
	const cleanRounds, expectedLosses = 3, 12
	split := len(h.rounds) - cleanRounds
	if split <= 0 {
		return
	}
	past, recent := sum(h.rounds[:split]), sum(h.rounds[split:])
	ended := recent.lost == 0 && past.lost*recent.sent > expectedLosses*past.sent
	if ended || recent.largeLost == 0 && past.largeLost*recent.largeSent > expectedLosses*past.largeSent {
		h.rounds = slices.Delete(h.rounds, 0, split)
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

// settle books, in order, the trials that have all their echoes or are of that age, and closes them.
func (a *Agent) settle(age time.Duration) {
	for _, r := range a.remotes {
		for _, s := range r.sheets {
			waiting := false
			s.open = slices.DeleteFunc(s.open, func(t *trial) bool {
				t.pardon(a.expiry())
				if waiting = waiting || time.Since(t.began) < age && !t.answered(); waiting {
					return false
				}
				a.book(t)
				t.close()
				return true
			})
		}
	}
}

// book adds a trial to the totals and, unless cells were changing, to the history.
func (a *Agent) book(t *trial) {
	rec := record{cells: make([]tally, len(t.cells))}
	for _, st := range t.stages {
		outcomes := st.Outcomes(a.Timeout / 2)
		for i, o := range outcomes {
			p := st.Probes[i]
			if o.Result == classify.Unknown || o.Result == classify.Fail && !st.credible {
				continue
			}
			k := t.index(p.Pair)
			if p.Size == 0 {
				a.count(t.method.Name(), p, o)
			}
			if t.passed == nil || !t.passed[k] || !st.credible {
				continue
			}
			// A large probe follows a small one in the same flow, which is its control.
			if p.Size == 0 {
				rec.note(k, o, st.arrived[i])
			} else if outcomes[i-1].Result == classify.Pass {
				rec.cells[k].largeSent++
				if o.Result == classify.Fail {
					rec.cells[k].largeLost++
				}
			}
		}
	}
	if t.passed != nil {
		t.add(rec)
	}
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

func (a *Agent) count(method classify.Method, p probe.Probe, o probe.Outcome) {
	if a.totals.Probes == nil {
		a.totals.Probes = map[classify.Method][]snapshot.RailTotals{}
	}
	for len(a.totals.Probes[method]) <= p.Src {
		a.totals.Probes[method] = append(a.totals.Probes[method], snapshot.RailTotals{})
	}
	rail := &a.totals.Probes[method][p.Src]
	scope := &rail.SameRail
	if p.Cross() {
		scope = &rail.CrossRail
	}
	if scope.Sent++; o.Result == classify.Pass {
		rail.RTT.Observe(o.RTT)
	} else {
		scope.Lost++
	}
}

// readReceipts learns from the responder which way the last trial's probes were lost.
func (s *sheet) readReceipts(advert *snapshot.Advert, patience time.Duration) {
	if len(s.open) == 0 {
		return
	}
	last, reasons := s.open[len(s.open)-1], make([]classify.Reason, len(s.cells))
	for _, st := range last.stages {
		for i, o := range st.Outcomes(patience) {
			if o.Reason != classify.Timeout || st.Remote.Token != advert.Token {
				continue
			}
			arrived := advert.Receipts.Arrived(st.Seq(i))
			st.arrived[i] = arrived
			switch k := s.index(st.Probes[i].Pair); {
			case arrived == classify.Pass:
				reasons[k] = classify.LostReturn
			case arrived == classify.Fail && reasons[k] == "":
				reasons[k] = classify.LostOutbound
			}
		}
	}
	for _, r := range advert.Receipts.Refused {
		valid := r.Reason == classify.PeerNoRoute || r.Reason == classify.PeerWrongEgress || r.Reason == classify.WrongArrival
		if k := s.index(classify.Pair{Src: r.Src, Dst: r.Dst}); valid && r.Src >= 0 && r.Src < s.rows && r.Dst >= 0 && r.Dst < s.columns && reasons[k] == classify.LostReturn {
			reasons[k] = r.Reason
		}
	}
	for k, reason := range reasons {
		if c := &s.cells[k]; c.convicted && reason != "" && c.reason != classify.ReversePath && c.reason != classify.NoNeighbour && last.seen[k].reason == classify.Timeout {
			c.reason = reason
		}
	}
}
