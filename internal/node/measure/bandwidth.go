package measure

import (
	"context"

	"github.com/railscope/railscope/classify"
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
		if ud.passes(rail) {
			working, result.Rails[rail] = append(working, rail), pr.stream(ctx, rails, rail)
		}
	}
	// A rail that is flagged gets a second try, in case something else was in its way.
	for _, rail := range result.Narrow() {
		result.Rails[rail] = max(result.Rails[rail], pr.stream(ctx, rails, rail))
	}
	result.Total = pr.stream(ctx, rails, working...)
	if l := management.link(peer, management.RC); l != nil {
		defer l.peer.Close()
		result.Management = pr.stream(ctx, *l, 0)
	}
	return result
}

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
	return streamer.Stream(ctx, b, pr.Timeout) / 1e9
}
