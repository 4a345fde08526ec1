package measure

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Settle records, in order, the rounds that have all their echoes or are of that age, and closes them.
func (pr *Prober) Settle(age time.Duration) {
	for _, peer := range pr.Peers {
		for _, m := range peer.matrices {
			waiting := false
			m.open = slices.DeleteFunc(m.open, func(r *round) bool {
				r.takeLateEchoes(pr.Expiry())
				waiting = waiting || time.Since(r.began) < age && !r.allEchoed()
				if waiting {
					return false
				}
				pr.record(r)
				r.close()
				return true
			})
		}
	}
}

// record adds a round to the totals and, unless cells were changing, to the history.
func (pr *Prober) record(r *round) {
	r.doubtLateDrops(pr.Hub)
	rec := record{cells: make([]cellRecord, len(r.cells))}
	for _, b := range r.bursts {
		outcomes := b.Outcomes(r.patience)
		for i, o := range outcomes {
			p := b.Probes[i]
			if p.Repeat || o.Result == classify.Unknown || o.Result == classify.Fail && !b.credible(p.Pair) {
				continue
			}
			k := r.index(p.Pair)
			if p.Size == 0 {
				pr.addToTotals(r.method.Name(), p, o)
			}
			if r.passed == nil || !r.passed[k] || !b.credible(p.Pair) {
				continue
			}
			// A large probe follows a small one in the same flow, which is its control.
			if p.Size == 0 {
				rec.note(k, o, b.arrived[i])
			} else if outcomes[i-1].Result == classify.Pass {
				rec.cells[k].largeSent++
				if o.Result == classify.Fail {
					rec.cells[k].largeLost++
				}
			}
		}
	}
	if r.passed != nil {
		r.add(rec)
	}
}

func (pr *Prober) addToTotals(method classify.Method, cell probe.Probe, o probe.Outcome) {
	if pr.totals == nil {
		pr.totals = map[classify.Method][]snapshot.RailTotals{}
	}
	for len(pr.totals[method]) <= cell.Src {
		pr.totals[method] = append(pr.totals[method], snapshot.RailTotals{})
	}
	rail := &pr.totals[method][cell.Src]
	scope := &rail.SameRail
	if cell.Cross() {
		scope = &rail.CrossRail
	}
	if o.Arrived.Congested(cell.Class) {
		rail.Marked++
	}
	scope.Sent++
	if o.Result == classify.Pass {
		rail.RTT.Observe(o.RTT)
	} else {
		scope.Lost++
	}
}

// Totals returns a copy of the counts of probes, by method and rail.
func (pr *Prober) Totals() map[classify.Method][]snapshot.RailTotals {
	totals := map[classify.Method][]snapshot.RailTotals{}
	for _, m := range pr.Methods {
		totals[m.Name()] = make([]snapshot.RailTotals, len(pr.Rails))
		copy(totals[m.Name()], pr.totals[m.Name()])
	}
	return totals
}

// ResetTotals is for when the rails have been given other numbers.
func (pr *Prober) ResetTotals() { pr.totals = nil }
