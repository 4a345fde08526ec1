package measure

import (
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// readReceipts learns from the responder which way the last round's probes were lost.
func (m *matrixState) readReceipts(advert *snapshot.Advert, patience time.Duration) {
	if len(m.open) == 0 {
		return
	}
	last, reasons := m.open[len(m.open)-1], make([]classify.Reason, len(m.cells))
	for _, b := range last.bursts {
		for i, o := range b.Outcomes(patience) {
			if o.Reason != classify.Timeout || b.Remote.Token != advert.Token {
				continue
			}
			arrived := advert.Receipts.Arrived(b.Seq(i))
			b.arrived[i] = arrived
			switch k := m.index(b.Probes[i].Pair); {
			case arrived == classify.Pass:
				reasons[k] = classify.LostReturn
			case arrived == classify.Fail && reasons[k] == "":
				reasons[k] = classify.LostOutbound
			}
		}
	}
	for _, r := range advert.Receipts.Refused {
		valid := r.Reason == classify.PeerNoRoute || r.Reason == classify.PeerWrongEgress || r.Reason == classify.WrongArrival
		if k := m.index(classify.Pair{Src: r.Src, Dst: r.Dst}); valid && r.Src >= 0 && r.Src < m.rows && r.Dst >= 0 && r.Dst < m.columns &&
			reasons[k] == classify.LostReturn {
			reasons[k] = r.Reason
		}
	}
	for k, reason := range reasons {
		if c := &m.cells[k]; c.confirmedDown && reason != "" && c.reason != classify.ReversePath && c.reason != classify.NoNeighbour &&
			last.tally.cells[k].reason == classify.Timeout {
			c.reason = reason
		}
	}
}

// CollectReceipts asks the peers about the lost probes that no receipt covers yet. A round
// ends once each cell has an echo, which is too soon to ask about a cell's other probes.
func (pr *Prober) CollectReceipts(ctx context.Context) {
	due := slices.DeleteFunc(slices.Clone(pr.Peers), func(p *Peer) bool {
		for range p.withoutReceipt {
			return !p.Live()
		}
		return !p.Live() || !slices.ContainsFunc(p.pending, func(b pendingBurst) bool { return pr.awaitsReceipts(p, b) })
	})
	pr.Refresh(ctx, due)
	for _, p := range due {
		for b, i := range p.withoutReceipt {
			if p.Err == nil && b.Remote.Token == p.Advert.Token {
				b.arrived[i] = p.Advert.Receipts.Arrived(b.Seq(i))
			}
		}
	}
}

// withoutReceipt yields the lost probes of the open rounds of which it is not known whether they arrived.
func (p *Peer) withoutReceipt(yield func(*burst, int) bool) {
	for _, m := range p.matrices {
		for _, r := range m.open {
			for _, b := range r.bursts {
				for i, o := range b.Outcomes(r.patience) {
					if o.Reason == classify.Timeout && b.arrived[i] == classify.Unknown && !yield(b, i) {
						return
					}
				}
			}
		}
	}
}
