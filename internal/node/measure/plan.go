package measure

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// plan starts a round for each peer and method, and checks each cell's route.
func (pr *Prober) plan() (rounds []*round) {
	for _, peer := range pr.Peers {
		var ip *round
		for _, method := range pr.Methods {
			if peer.Advert == nil || peer.Unmatched || method.Use == probe.Confirming && !pr.rcTakesOver(peer) {
				peer.dropMatrix(method.Name())
				continue
			}
			r := newRound(peer, peer.matrix(method, len(pr.Rails)), pr.Rails, pr.Config)
			r.ip = ip
			if method.Name() == classify.UDP {
				ip = r
			} else if method.Name() == classify.UD && ip != nil {
				ip.ud = r
			}
			rounds = append(rounds, r)
		}
	}
	// Where the neighbour table cannot hold all cells, the controls come first,
	// then each pair of rails once, peer by peer.
	for _, wanted := range []func(classify.Pair) bool{
		func(p classify.Pair) bool { return p.Src == p.Dst },
		func(p classify.Pair) bool { return p.Src < p.Dst },
		func(p classify.Pair) bool { return p.Src > p.Dst },
	} {
		for _, r := range rounds {
			for k := range r.cells {
				if wanted(r.cells[k].Pair) {
					pr.checkRoute(r, k)
				}
			}
		}
	}
	return rounds
}

func (pr *Prober) checkRoute(r *round, k int) {
	c := &r.cells[k]
	src := &pr.Rails[c.Src]
	c.route, r.given[k] = pr.Hub.Check(r.method.Name(), src, &r.advert.Rails[c.Dst])
	c.probed = r.given[k].Reason == ""
	if c.route.NextHop.IsValid() && !c.route.OnLink && (!c.Cross() || !pr.Gateway(src).IsValid()) {
		pr.gateways[src.Name()] = c.route.NextHop
	}
}

// Gateway returns the next hop that a rail's routes last had, if any.
func (pr *Prober) Gateway(rail *snapshot.Rail) netip.Addr { return pr.gateways[rail.Name()] }

// rcTakesOver reports whether rc must do the work of ud, which some devices lack.
func (pr *Prober) rcTakesOver(peer *Peer) bool {
	const persistent = 3 // rounds; a rail that is being reopened has no ud either
	lacking := false
	for _, rails := range [][]snapshot.Rail{pr.Rails, peer.Advert.Rails} {
		for i := range rails {
			_, ud := rails[i].Endpoints[classify.UD]
			_, rc := rails[i].Endpoints[classify.RC]
			lacking = lacking || rc && !ud
		}
	}
	peer.withoutUD++
	if !lacking {
		peer.withoutUD = 0
	}
	return peer.withoutUD >= persistent || !pr.runs(classify.UD)
}

// watchedRails marks the rails with a recent loss. On a rail-only fabric the same-rail
// cells are all that there is, and one probe a round is too few to locate loss.
func (pr *Prober) watchedRails() []bool {
	watched := slices.Repeat([]bool{pr.Thorough}, len(pr.Rails))
	for _, peer := range pr.Peers {
		for _, m := range peer.matrices {
			for k := range m.cells {
				c := &m.cells[k]
				if c.result == classify.Pass && max(c.Src, c.Dst) < len(watched) && (c.dropped || m.lostLately(k)) {
					watched[c.Src], watched[c.Dst] = true, true
				}
			}
		}
	}
	return watched
}
