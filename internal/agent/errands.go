package agent

import (
	"github.com/railscope/railscope/classify"
)

// errands chooses, for each rail, the cells that traceroute can tell most about.
func (a *Agent) errands() [][]errand {
	// How much a cell's trace is worth. A rail traces its best class only.
	const (
		failing = iota + 1
		underOneLeaf
		bySpine
		lossyBySpine
		selective
	)
	all, best := make([][]errand, len(a.rails)), make([]int, len(a.rails))
	for _, r := range a.remotes {
		ip, ud := r.sheets[classify.UDP], r.sheets[classify.UD]
		if ip == nil || r.silent || ip.rows != len(a.rails) || ip.columns != len(r.advert.Rails) {
			continue
		}
		for k := range ip.cells {
			c := ip.cells[k] // a copy, as traces must not use up the cell's flows
			if !c.probed || c.route.OnLink {
				continue
			}
			e := errand{peer: r.Peer, advert: r.advert, probe: c.next(a.Class), packet: classify.Ordinary, hops: max(1, min(c.hops-1, 8)), passing: c.result == classify.Pass}
			these, worth := []errand{e}, bySpine
			// The known number of routers keeps a RoCE packet from the peer's NIC.
			if e.passing && c.hops > 1 && ud != nil && ud.cells[k].convicted {
				these = append(these, e)
				these[1].packet = classify.RoCE
			}
			if e.passing && ip.losesLarge(k) {
				e.packet = classify.Large
				e.probe.Size = min(a.rails[c.Src].Endpoints[classify.UDP].MTU, r.advert.Rails[c.Dst].Endpoints[classify.UDP].MTU)
				these = append(these, e)
			}
			switch {
			case !e.passing:
				these[0].hops, worth = 1, failing
			case e.hops == 1:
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
	return all
}
