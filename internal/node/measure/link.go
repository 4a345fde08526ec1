package measure

import (
	"context"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A link is one method between two sets of rails.
type link struct {
	hub    *probe.Hub
	peer   *probe.Peer
	method probe.Opened
	local  []snapshot.Rail
	remote *snapshot.Advert
}

func (pr *Prober) linkTo(peer *Peer, method probe.Opened) link {
	return link{pr.Hub, peer.session, method, pr.Rails, peer.Advert}
}

// batch returns a batch of the probes that can be sent, and what is known of the others.
func (l link) batch(probes []probe.Probe) (*probe.Batch, map[classify.Pair]classify.Cell) {
	given := map[classify.Pair]classify.Cell{}
	var sendable []probe.Probe
	for _, p := range probes {
		if p.Src >= len(l.local) || p.Dst >= len(l.remote.Rails) {
			continue
		}
		var cell classify.Cell
		p.Route, cell = l.hub.Check(l.method.Name(), &l.local[p.Src], &l.remote.Rails[p.Dst])
		if cell.Reason == "" {
			sendable = append(sendable, p)
		} else {
			given[p.Pair] = cell
		}
	}
	return l.peer.NewBatch(l.method.Name(), l.local, l.remote, sendable), given
}

// try sends the probes, waits for their echoes, and returns the best result of each cell.
func (pr *Prober) try(ctx context.Context, l link, probes []probe.Probe) map[classify.Pair]classify.Cell {
	b, results := l.batch(probes)
	defer b.Close()
	l.method.Send(ctx, b)
	if !l.method.Waits {
		await(ctx, []*probe.Batch{b}, pr.Timeout)
	}
	for i, o := range b.Outcomes(0) {
		if p := b.Probes[i].Pair; results[p].Result != classify.Pass && (o.Result == classify.Pass || ctx.Err() == nil) {
			results[p] = classify.Cell{Result: o.Result, Reason: o.Reason, RTT: o.RTT}
		}
	}
	return results
}

func flowsOf(cell classify.Pair, count int, class probe.Class) []probe.Probe {
	probes := make([]probe.Probe, count)
	for i := range probes {
		probes[i] = probe.Probe{Pair: cell, Flow: probe.Flow(i), Class: class}
	}
	return probes
}
