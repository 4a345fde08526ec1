package measure

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// EveryCell measures a whole matrix with a method that the rounds use little or not at all. The
// endpoints are the method's, by rail, where the adverts do not have them. It fails if the
// rounds measure that matrix themselves, or nothing at its layer. Calls may run side by side.
func (pr *Prober) EveryCell(
	ctx context.Context, peer *Peer, method probe.Opened, ours, theirs map[int]snapshot.Endpoint,
) (classify.Matrix, bool) {
	basis := peer.matrices[classify.UDP]
	if method.Name().RDMA() {
		basis = cmp.Or(peer.matrices[classify.RC], peer.matrices[classify.UD])
	}
	if basis == nil || peer.matrices[method.Name()] != nil {
		return classify.Matrix{}, false
	}
	l, advert := pr.linkTo(peer, method), *peer.Advert
	advert.Rails = withEndpoints(advert.Rails, method.Name(), theirs)
	l.local, l.remote = withEndpoints(l.local, method.Name(), ours), &advert
	matrix := pr.everyCell(ctx, l, basis)
	return matrix, ctx.Err() == nil
}

func withEndpoints(rails []snapshot.Rail, method classify.Method, endpoints map[int]snapshot.Endpoint) []snapshot.Rail {
	rails = slices.Clone(rails)
	for i := range rails {
		if e, ok := endpoints[i]; ok {
			all := map[classify.Method]snapshot.Endpoint{method: e}
			maps.Copy(all, rails[i].Endpoints)
			rails[i].Endpoints = all
		}
	}
	return rails
}

// everyCell measures a matrix with a method that tries one flow at a time. Its
// silence counts where the basis, which has tried many, fails too. It also counts,
// after three flows, where the basis has lost nothing at all.
func (pr *Prober) everyCell(ctx context.Context, l link, basis *matrixState) classify.Matrix {
	var controls, cross []classify.Pair
	for _, c := range basis.cells {
		if c.Cross() {
			cross = append(cross, c.Pair)
		} else {
			controls = append(controls, c.Pair)
		}
	}
	results := pr.persist(ctx, l, basis, controls)
	if slices.ContainsFunc(controls, func(p classify.Pair) bool { return results[p].Result == classify.Pass }) {
		maps.Copy(results, pr.persist(ctx, l, basis, cross))
	}
	after := results
	if slices.ContainsFunc(cross, func(p classify.Pair) bool { return results[p].Result == classify.Fail }) {
		after = pr.persist(ctx, l, basis, controls)
	}
	lossless := sum(basis.rounds).lost == 0 && !basis.losing
	m := classify.NewMatrix(l.method.Name(), basis.rows, basis.columns)
	for _, c := range basis.cells {
		got, probed := results[c.Pair]
		controlled := controlsPass(results, c.Pair) && controlsPass(after, c.Pair)
		switch {
		case !probed:
			got.Reason = classify.NoControl
		case got.Result != classify.Fail, !c.probed && c.result == classify.Fail:
		case c.result == classify.Fail && (!c.Cross() || controlled && basis.passes(c.Src) && basis.passes(c.Dst)):
		case !controlled:
			got = classify.Cell{Reason: classify.NoControl}
		case !lossless || c.result != classify.Pass:
			got = classify.Cell{Reason: classify.OneFlow}
		}
		m.Cells[c.Src][c.Dst] = got
	}
	return m
}

func controlsPass(results map[classify.Pair]classify.Cell, p classify.Pair) bool {
	return results[classify.Pair{Src: p.Src, Dst: p.Src}].Result == classify.Pass &&
		results[classify.Pair{Src: p.Dst, Dst: p.Dst}].Result == classify.Pass
}

// persist probes cells again, in other flows, while their result is not the basis's.
func (pr *Prober) persist(ctx context.Context, l link, basis *matrixState, cells []classify.Pair) map[classify.Pair]classify.Cell {
	const flows, tries = 3, 8
	results, lost := map[classify.Pair]classify.Cell{}, map[classify.Pair]int{}
	for try := 0; try < tries && len(cells) > 0 && ctx.Err() == nil; try++ {
		var probes []probe.Probe
		for _, p := range cells {
			probes = append(probes, probe.Probe{Pair: p, Flow: basis.cells[basis.index(p)].flow + probe.Flow(try), Class: pr.Class})
		}
		cells = nil
		busy := false
		for p, c := range pr.try(ctx, l, probes) {
			known := basis.cells[basis.index(p)].result
			if c.Result == classify.Fail {
				lost[p]++
				if known == classify.Pass && lost[p] < flows {
					c = classify.Cell{Reason: classify.OneFlow}
				}
			}
			results[p] = c
			if c.Reason == classify.Disturbed || c.Reason == classify.OneFlow {
				cells, busy = append(cells, p), busy || c.Reason == classify.Disturbed
			}
		}
		if busy { // other nodes hold the peer's connections
			Sleep(ctx, pr.Timeout/2)
		}
	}
	return results
}
