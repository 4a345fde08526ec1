package measure

import (
	"github.com/railscope/railscope/classify"
)

// ChooseTraces gives the tracer, for each rail, the cells that traceroute can tell most about.
func (pr *Prober) ChooseTraces() {
	// How much a cell's trace is worth. A rail traces its best class only.
	const (
		failingCell = iota + 1
		underOneLeaf
		bySpine
		lossyBySpine
		selective
	)
	all, best := make([][]traceJob, len(pr.Rails)), make([]int, len(pr.Rails))
	for _, peer := range pr.Peers {
		ip, ud := peer.matrices[classify.UDP], peer.matrices[classify.UD]
		if !ip.fits(pr.Rails, peer) || peer.silent {
			continue
		}
		for k := range ip.cells {
			c := ip.cells[k] // a copy, as traces must not use up the cell's flows
			if !c.probed || c.route.OnLink {
				continue
			}
			job := traceJob{
				peer: peer.session, advert: peer.Advert, probe: c.next(pr.Class), packet: classify.Ordinary, hops: max(1, min(c.hops.count-1, 8)),
				passing: c.result == classify.Pass,
			}
			these, worth := []traceJob{job}, bySpine
			// The known number of routers keeps a RoCE packet from the peer's NIC.
			if job.passing && c.hops.count > 1 && ud != nil && ud.cells[k].confirmedDown {
				these = append(these, job)
				these[1].packet = classify.RoCE
			}
			if job.passing && ip.losesLarge(k) {
				job.packet = classify.Large
				job.probe.Size = fullSize(classify.UDP, &pr.Rails[c.Src], &peer.Advert.Rails[c.Dst])
				these = append(these, job)
			}
			switch {
			case !job.passing:
				these[0].hops, worth = 1, failingCell
			case job.hops == 1:
				worth = underOneLeaf
			case len(these) > 1:
				worth = selective
			case ip.lostLately(k):
				worth = lossyBySpine
			}
			if worth > best[c.Src] {
				all[c.Src], best[c.Src] = nil, worth
			}
			if worth == best[c.Src] {
				all[c.Src] = append(all[c.Src], these...)
			}
		}
	}
	pr.Tracer.assign(pr.Rails, all)
}
