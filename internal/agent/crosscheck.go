package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A link is one method between two sets of rails.
type link struct {
	hub    *probe.Hub
	peer   *probe.Peer
	method probe.Method
	local  []snapshot.Rail
	remote *snapshot.Advert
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
		if p.Route, cell = l.hub.Check(l.method.Name(), &l.local[p.Src], &l.remote.Rails[p.Dst]); cell.Reason == "" {
			sendable = append(sendable, p)
		} else {
			given[p.Pair] = cell
		}
	}
	return l.peer.NewBatch(l.method.Name(), l.local, l.remote, sendable), given
}

// try sends the probes, waits for their echoes, and returns the best result of each cell.
func (a *Agent) try(ctx context.Context, l link, probes []probe.Probe) map[classify.Pair]classify.Cell {
	b, results := l.batch(probes)
	defer b.Close()
	l.method.Send(ctx, b)
	if name := l.method.Name(); name != classify.RC && name != classify.CM { // those wait themselves
		await(ctx, []*probe.Batch{b}, a.Timeout)
	}
	for i, o := range b.Outcomes(0) {
		if p := b.Probes[i].Pair; results[p].Result != classify.Pass && (o.Result == classify.Pass || ctx.Err() == nil) {
			results[p] = classify.Cell{Result: o.Result, Reason: o.Reason, RTT: o.RTT}
		}
	}
	return results
}

// crossCheck runs rc, cm and icmp on every cell, and tries the management NIC.
func (a *Agent) crossCheck(ctx context.Context, remotes []*remote) {
	own := a.openAnnex(ctx)
	var icmp probe.Method
	var pings map[int]snapshot.Endpoint
	if a.method(classify.UDP) != nil {
		icmp = a.NewMethod(a.Hub, classify.ICMP)
	}
	if icmp != nil {
		defer icmp.Close()
		var obstacles []classify.Obstacle
		pings, obstacles = icmp.Sync(ctx, a.rails)
		a.survey.skip(classify.ICMP, obstacles)
	}
	a.survey.skip(classify.CM, own.obstacles)

	var running sync.WaitGroup
	for _, r := range remotes {
		run := func(m probe.Method, basis *sheet, ours, theirs map[int]snapshot.Endpoint) {
			advert := *r.advert
			advert.Rails = withEndpoints(advert.Rails, m.Name(), theirs)
			if matrix := a.everyCell(ctx, link{a.Hub, r.Peer, m, withEndpoints(a.rails, m.Name(), ours), &advert}, basis); ctx.Err() == nil {
				a.survey.mu.Lock()
				defer a.survey.mu.Unlock()
				a.survey.matrices[r.name()] = append(a.survey.matrices[r.name()], matrix)
			}
		}
		rdma := cmp.Or(r.sheets[classify.RC], r.sheets[classify.UD])
		if rc := a.method(classify.RC); rc != nil && rdma != nil && r.sheets[classify.RC] == nil {
			running.Go(func() { run(rc, rdma, nil, nil) })
		}
		if len(pings) > 0 {
			running.Go(func() { run(icmp, r.sheets[classify.UDP], pings, pings) })
		}
		running.Go(func() {
			theirs := a.annexOf(ctx, r)
			a.tryManagement(ctx, r, own, theirs)
			if len(own.CM) > 0 && len(theirs.CM) > 0 && rdma != nil {
				run(own.cm, rdma, own.CM, theirs.CM)
			} else if len(own.CM) > 0 {
				a.survey.skip(classify.CM, []classify.Obstacle{{Error: r.name() + " does not listen for it"}})
			}
		})
	}
	running.Wait()
}

// annexOf returns an empty annex for a peer that will not open one.
func (a *Agent) annexOf(ctx context.Context, r *remote) snapshot.Annex {
	annex, _ := a.Client.Annex(ctx, r.Address, snapshot.AnnexRequest{Version: snapshot.Version, Token: r.advert.Token})
	return annex
}

func (s *survey) skip(method classify.Method, obstacles []classify.Obstacle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(obstacles) > 0 {
		s.skipped[method] = obstacles[0].Error
	}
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
func (a *Agent) everyCell(ctx context.Context, l link, basis *sheet) classify.Matrix {
	var controls, cross []classify.Pair
	for _, c := range basis.cells {
		if c.Cross() {
			cross = append(cross, c.Pair)
		} else {
			controls = append(controls, c.Pair)
		}
	}
	results := a.persist(ctx, l, basis, controls)
	if slices.ContainsFunc(controls, func(p classify.Pair) bool { return results[p].Result == classify.Pass }) {
		maps.Copy(results, a.persist(ctx, l, basis, cross))
	}
	after := results
	if slices.ContainsFunc(cross, func(p classify.Pair) bool { return results[p].Result == classify.Fail }) {
		after = a.persist(ctx, l, basis, controls)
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
	return results[classify.Pair{Src: p.Src, Dst: p.Src}].Result == classify.Pass && results[classify.Pair{Src: p.Dst, Dst: p.Dst}].Result == classify.Pass
}

// persist probes cells again, in other flows, while their result is not the basis's.
func (a *Agent) persist(ctx context.Context, l link, basis *sheet, cells []classify.Pair) map[classify.Pair]classify.Cell {
	const flows, tries = 3, 8
	results, lost := map[classify.Pair]classify.Cell{}, map[classify.Pair]int{}
	for try := 0; try < tries && len(cells) > 0 && ctx.Err() == nil; try++ {
		var probes []probe.Probe
		for _, p := range cells {
			probes = append(probes, probe.Probe{Pair: p, Flow: basis.cells[basis.index(p)].flow + probe.Flow(try), Class: a.Class})
		}
		cells = nil
		busy := false
		for p, c := range a.try(ctx, l, probes) {
			known := basis.cells[basis.index(p)].result
			if c.Result == classify.Fail {
				if lost[p]++; known == classify.Pass && lost[p] < flows {
					c = classify.Cell{Reason: classify.OneFlow}
				}
			}
			if results[p] = c; c.Reason == classify.Disturbed || c.Reason == classify.OneFlow {
				cells, busy = append(cells, p), busy || c.Reason == classify.Disturbed
			}
		}
		if busy { // other nodes hold the peer's connections
			sleep(ctx, a.Timeout/2)
		}
	}
	return results
}

// managementLink returns the link between two management NICs. The caller closes its peer.
func managementLink(r *remote, own annex, theirs snapshot.Annex, method probe.Method) (link, bool) {
	if method == nil || own.Management == nil || theirs.Management == nil {
		return link{}, false
	}
	return link{own.hub, own.hub.NewPeer(r.Address), method, own.Management.Rails, theirs.Management}, true
}

func (a *Agent) tryManagement(ctx context.Context, r *remote, own annex, theirs snapshot.Annex) {
	l, ok := managementLink(r, own, theirs, own.ud)
	if !ok {
		return
	}
	defer l.peer.Close()
	result := a.try(ctx, l, flowsOf(classify.Pair{}, flowsToFail, probe.Class{}))[classify.Pair{}].Result
	if result != classify.Pass { // the first try may have gone on finding the neighbour
		result = a.try(ctx, l, flowsOf(classify.Pair{}, flowsToFail, probe.Class{}))[classify.Pair{}].Result
	}
	a.survey.mu.Lock()
	defer a.survey.mu.Unlock()
	a.survey.management[r.name()] = result
}

func flowsOf(cell classify.Pair, count int, class probe.Class) []probe.Probe {
	probes := make([]probe.Probe, count)
	for i := range probes {
		probes[i] = probe.Probe{Pair: cell, Flow: probe.Flow(i), Class: class}
	}
	return probes
}
