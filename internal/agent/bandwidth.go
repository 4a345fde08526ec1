package agent

import (
	"context"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
)

// Bandwidth loads each rail to the first peer, then all at once, and then the
// management NIC. Every node's first peer is another, so no two streams meet.
func (a *Agent) Bandwidth(ctx context.Context) {
	live := a.liveRemotes()
	if len(live) == 0 || live[0].sheets[classify.UD] == nil {
		return
	}
	r := live[0]
	stream := func(l link, rails ...int) (gbps float64) {
		streamer, ok := l.method.(probe.Streamer)
		if !ok {
			return 0
		}
		var probes []probe.Probe
		for _, rail := range rails {
			probes = append(probes, probe.Probe{Pair: classify.Pair{Src: rail, Dst: rail}, Class: a.Class})
		}
		b, _ := l.batch(probes)
		defer b.Close()
		for _, rate := range streamer.Stream(ctx, b, a.Timeout) {
			gbps += rate / 1e9
		}
		return gbps
	}
	rails := link{a.Hub, r.Peer, a.method(classify.RC), a.rails, r.advert}
	result := classify.Bandwidth{Peer: r.name(), Rails: make([]float64, len(a.rails))}
	var working []int
	for rail := range a.rails {
		if r.sheets[classify.UD].passes(rail) {
			working, result.Rails[rail] = append(working, rail), stream(rails, rail)
		}
	}
	// A rail that is flagged gets a second try, in case something else was in its way.
	for _, rail := range result.Narrow() {
		result.Rails[rail] = max(result.Rails[rail], stream(rails, rail))
	}
	result.Total = stream(rails, working...)
	own := a.openAnnex(ctx)
	if l, ok := managementLink(r, own, a.annexOf(ctx, r), own.rc); ok && a.survey.management[r.name()] == classify.Pass {
		defer l.peer.Close()
		result.Management = stream(l, 0)
	}
	a.survey.bandwidth = result
}
