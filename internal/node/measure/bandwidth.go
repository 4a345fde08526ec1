package measure

import (
	"context"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/probe"
)

// Bandwidth loads each working rail to a peer, then all at once, and then the management NIC.
func (pr *Prober) Bandwidth(ctx context.Context, peer *Peer, management Management) classify.Bandwidth {
	ud := peer.matrices[classify.UD]
	if ud == nil {
		return classify.Bandwidth{}
	}
	rails := pr.linkTo(peer, pr.method(classify.RC))
	result := classify.Bandwidth{Peer: peer.Name(), Rails: make([]float64, len(pr.Rails))}
	var working []int
	for rail := range pr.Rails {
		if !ud.passes(rail) {
			continue
		}
		result.Rails[rail] = pr.stream(ctx, rails, rail)
		if result.Rails[rail] > 0 {
			working = append(working, rail)
		} else if ctx.Err() == nil {
			result.Failed = append(result.Failed, rail)
		}
	}
	result.Total = pr.stream(ctx, rails, working...)
	if l := management.link(peer, management.RC); l != nil {
		defer l.peer.Close()
		result.Management = pr.stream(ctx, *l, 0)
	}
	return result
}

// Load measures one way that the leader of a check has chosen. It reports whether it could try.
func (pr *Prober) Load(ctx context.Context, order flows.LoadOrder) (load classify.Load, tried bool) {
	k := slices.IndexFunc(pr.Peers, func(p *Peer) bool { return p.Live() && p.Name() == order.Peer })
	streamer, streams := pr.method(classify.RC).Method.(probe.Streamer)
	if k < 0 || !streams || !order.Fits(len(pr.Rails), len(pr.Peers[k].Advert.Rails)) {
		return load, false
	}
	load = classify.Load{Peer: order.Peer, Src: order.Src, Dst: order.Dst}
	l, cell := pr.linkTo(pr.Peers[k], pr.method(classify.RC)), classify.Pair{Src: order.Src, Dst: order.Dst}
	probes := flowsOf(cell, probe.StreamFlows(1), pr.Class)
	if order.Routers > 0 {
		probes = []probe.Probe{{Pair: cell, Flow: probe.Flow(order.Way), Class: pr.Class}}
	}
	b, _ := l.batch(probes)
	defer b.Close()
	switch {
	case len(b.Probes) == 0:
		return load, false
	case order.Routers > 0:
		load.Gbps, load.Routers = streamer.StreamTraced(ctx, b, pr.Timeout, order.Routers)
	default:
		load.Gbps = streamer.Stream(ctx, b, pr.Timeout)
	}
	load.Gbps /= giga
	return load, ctx.Err() == nil
}

const giga = 1e9

// stream returns what the rails carry together, in gigabits a second.
func (pr *Prober) stream(ctx context.Context, l link, rails ...int) (gbps float64) {
	streamer, ok := l.method.Method.(probe.Streamer)
	if !ok {
		return 0
	}
	var probes []probe.Probe
	for _, rail := range rails {
		probes = append(probes, flowsOf(classify.Pair{Src: rail, Dst: rail}, probe.StreamFlows(len(rails)), pr.Class)...)
	}
	b, _ := l.batch(probes)
	defer b.Close()
	return streamer.Stream(ctx, b, pr.Timeout) / giga
}
