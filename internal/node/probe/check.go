package probe

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Check returns a cell's route, or what the cell is without sending anything: a
// failure that is certain, or a reason why it cannot be probed.
func (h *Hub) Check(method classify.Method, src, dst *snapshot.Rail) (snapshot.Route, classify.Cell) {
	failed := func(reason classify.Reason) (snapshot.Route, classify.Cell) {
		return snapshot.Route{}, classify.Cell{Result: classify.Fail, Reason: reason}
	}
	unknown := func(reason classify.Reason) (snapshot.Route, classify.Cell) {
		return snapshot.Route{}, classify.Cell{Reason: reason}
	}
	ours, weCan := src.Endpoints[method]
	theirs, theyCan := dst.Endpoints[method]
	if cell := checkPorts(method, src, dst); cell.Reason != "" {
		return snapshot.Route{}, cell
	}
	switch {
	case !weCan || !theyCan || method.RDMA() && src.Transport != dst.Transport:
		return unknown(classify.Unavailable)
	case method.RDMA() && src.Transport == snapshot.InfiniBand:
		if reason := subnetProblem(src, dst); reason != "" {
			return failed(reason)
		}
		if _, ok := sharedPartition(src, dst, ours, theirs); !ok && method != classify.CM || dst.LID == 0 {
			return unknown(classify.Unavailable)
		}
		return snapshot.Route{}, classify.Cell{}
	case !dst.Address.IsValid() || dst.Address.IsLoopback() && !src.Address.IsLoopback(),
		dst.Address.IsLinkLocalUnicast() && !src.Address.IsLinkLocalUnicast():
		return unknown(classify.Unavailable)
	}
	route := h.route(src, dst.Address)
	switch {
	case route.Problem == classify.Unavailable:
		return unknown(route.Problem)
	case route.Problem != "":
		return failed(route.Problem)
	case route.OnLink && !h.reserve(src.Number, route, outgoing):
		return unknown(classify.NeighbourBudget)
	default:
		return route, classify.Cell{}
	}
}

// checkPorts returns what the state of its two ports says of a cell, if anything.
func checkPorts(method classify.Method, src, dst *snapshot.Rail) classify.Cell {
	switch {
	case src.Status == classify.Absent || dst.Status == classify.Absent:
		return classify.Cell{Reason: classify.NoSuchRail}
	case src.Status == classify.Unreadable || dst.Status == classify.Unreadable:
		return classify.Cell{Reason: classify.Unavailable}
	case src.Status != classify.Up:
		return classify.Cell{Result: classify.Fail, Reason: classify.RailDown}
	case dst.Status != classify.Up:
		return classify.Cell{Result: classify.Fail, Reason: classify.PeerRailDown}
	case method.RDMA() && src.Stalled():
		return classify.Cell{Result: classify.Fail, Reason: classify.Stalled}
	case method.RDMA() && dst.Stalled():
		return classify.Cell{Result: classify.Fail, Reason: classify.PeerStalled}
	default:
		return classify.Cell{}
	}
}

func (h *Hub) route(src *snapshot.Rail, dst netip.Addr) snapshot.Route {
	route := h.network.Route(src.Netdev, src.Address, dst)
	if src.Borrowed {
		return snapshot.Route{Problem: route.Problem} // we follow the neighbours of rails only
	}
	return route
}

func (h *Hub) reserve(rail int, route snapshot.Route, d direction) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.budget.admit(rail, route.NextHop, d)
}

// Explain says why a cell with a good route is silent, if this host is the cause.
func (h *Hub) Explain(src *snapshot.Rail, route snapshot.Route) classify.Reason {
	switch {
	case route.Filtered:
		return classify.ReversePath
	case route.NextHop.IsValid() && h.network.Neighbour(src.IfIndex, route.NextHop) != snapshot.Resolved:
		return classify.NoNeighbour
	default:
		return ""
	}
}

// subnetProblem says why two InfiniBand ports cannot talk, whatever the switches do.
func subnetProblem(src, dst *snapshot.Rail) classify.Reason {
	if src.Prefix != dst.Prefix && src.Prefix != "" && dst.Prefix != "" && !routed(src, dst) {
		return classify.OtherSubnet
	}
	if len(src.PKeys) == 0 || len(dst.PKeys) == 0 {
		return ""
	}
	reason := classify.NoSharedPKey
	for _, ours := range src.PKeys {
		if canTalk(src, dst, ours.Key) {
			return ""
		}
		if _, shared := membership(dst, ours.Key); shared {
			reason = classify.LimitedMembers
		}
	}
	return reason
}

// membership returns a port's entry for a partition, the full one if it has both.
func membership(r *snapshot.Rail, key uint16) (entry snapshot.PKey, ok bool) {
	for _, p := range r.PKeys {
		if p.Key == key && (!ok || p.Full) {
			entry, ok = p, true
		}
	}
	return entry, ok
}

func canTalk(a, b *snapshot.Rail, key uint16) bool {
	ours, weAre := membership(a, key)
	theirs, theyAre := membership(b, key)
	return weAre && theyAre && (ours.Full || theirs.Full)
}

// sharedPartition returns the peer's queue pair in a partition that both ends
// listen on and can talk in. Indexes differ between hosts, so keys are compared.
func sharedPartition(src, dst *snapshot.Rail, ours, theirs snapshot.Endpoint) (snapshot.QP, bool) {
	for _, qp := range theirs.Queues {
		listening := slices.ContainsFunc(ours.Queues, func(o snapshot.QP) bool { return o.PKey == qp.PKey })
		if listening && (qp.PKey == 0 || canTalk(src, dst, qp.PKey)) {
			return qp, true
		}
	}
	return snapshot.QP{}, false
}

// partitions returns those that a rail listens on: the first few, full ones
// first. RoCE, and a port whose table is unreadable, have index 0 under no key.
func partitions(r *snapshot.Rail) (chosen []snapshot.PKey) {
	const most = 4
	for _, full := range []bool{true, false} {
		for _, p := range r.PKeys {
			if p.Full == full && !slices.ContainsFunc(chosen, func(c snapshot.PKey) bool { return c.Key == p.Key }) {
				chosen = append(chosen, p)
			}
		}
	}
	if len(chosen) == 0 {
		return []snapshot.PKey{{}}
	}
	return chosen[:min(len(chosen), most)]
}
