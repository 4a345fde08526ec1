package measure

import (
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A setting is one value of one knob, on its way to a result.
type setting struct {
	link
	knob  classify.Knob
	class probe.Class
	size  int
	classify.Trial
	// localDrops is both ends' count of their own drops, as the last controls showed it.
	localDrops uint32
}

// failingCell returns a cell that ud has seen the network drop, with working controls.
func (pr *Prober) failingCell() (*Peer, classify.Pair, bool) {
	for _, peer := range pr.Peers {
		if ud := peer.matrices[classify.UD]; ud != nil && peer.Live() {
			for _, c := range ud.cells {
				if c.Cross() && c.confirmedDown && ud.passes(c.Src) && ud.passes(c.Dst) {
					return peer, c.Pair, true
				}
			}
		}
	}
	return nil, classify.Pair{}, false
}

// Sweep tries every setting on one cross-rail cell that the network drops, between same-rail
// controls with the same setting. It calls starting first, if there is such a cell.
func (pr *Prober) Sweep(ctx context.Context, starting func()) (sweeps []classify.Sweep) {
	peer, cell, ok := pr.failingCell()
	if !ok || ctx.Err() != nil {
		return nil
	}
	starting()
	all := pr.settings(pr.linkTo(peer, pr.method(classify.UD)), cell)
	// A value whose controls fail gets a second chance, and a disturbed one a third.
	for try, open := 0, all; try < 3 && len(open) > 0; try++ {
		pr.probeControls(ctx, open, cell)
		controlled := slices.DeleteFunc(slices.Clone(open), func(s *setting) bool { return s.Control != classify.Pass })
		pr.probeCross(ctx, controlled, cell)
		pr.probeControls(ctx, controlled, cell)
		open = slices.DeleteFunc(slices.Clone(open), func(s *setting) bool {
			return s.Control == classify.Pass && s.Cross != classify.Unknown || s.Control == classify.Fail && try > 0
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	for _, s := range all {
		if len(sweeps) == 0 || sweeps[len(sweeps)-1].Knob != s.knob {
			sweeps = append(sweeps, classify.Sweep{Knob: s.knob, Peer: peer.Name(), Src: cell.Src, Dst: cell.Dst})
		}
		sweeps[len(sweeps)-1].Trials = append(sweeps[len(sweeps)-1].Trials, s.Trial)
	}
	return sweeps
}

func (pr *Prober) settings(l link, cell classify.Pair) (all []*setting) {
	add := func(knob classify.Knob, value int) *setting {
		all = append(all, &setting{link: l, knob: knob, class: pr.Class, Trial: classify.Trial{Value: value}})
		return all[len(all)-1]
	}
	src := l.local[cell.Src]
	levels := 8
	if src.Transport == snapshot.InfiniBand {
		levels = 16
	}
	for sl := range levels {
		add(classify.ServiceLevel, sl).class.SL = uint8(sl)
	}
	for mtu := 256; mtu <= fullSize(classify.UD, &src, &l.remote.Rails[cell.Dst]); mtu *= 2 {
		add(classify.PathMTU, mtu).size = mtu
	}
	if src.Transport != snapshot.RoCE {
		return all
	}
	for dscp := range 64 {
		add(classify.TrafficClass, 4*dscp).class.TClass = uint8(4 * dscp)
	}
	// A job gives one index to every NIC, so only those that all four ports have are of use.
	for _, g := range src.GIDs {
		local, ours := withGID(l.local, cell, g)
		advert, theirs := *l.remote, false
		advert.Rails, theirs = withGID(advert.Rails, cell, g)
		if ours && theirs {
			s := add(classify.GIDIndex, g.Index)
			s.local, s.remote = local, &advert
		}
	}
	return all
}

func withGID(rails []snapshot.Rail, cell classify.Pair, like snapshot.GID) ([]snapshot.Rail, bool) {
	rails = slices.Clone(rails)
	for _, rail := range []int{cell.Src, cell.Dst} {
		k := slices.IndexFunc(rails[rail].GIDs, func(g snapshot.GID) bool {
			return g.Index == like.Index && g.GID.Is4In6() == like.GID.Is4In6()
		})
		if k < 0 {
			return nil, false
		}
		rails[rail] = rails[rail].With(rails[rail].GIDs[k])
	}
	return rails, true
}

// sendEach probes the cells with each setting, and returns each setting's batch once all have had their time.
func (pr *Prober) sendEach(
	ctx context.Context, settings []*setting, flows int, cells ...classify.Pair,
) (batches []*probe.Batch, stalled bool) {
	for _, s := range settings {
		var probes []probe.Probe
		for _, cell := range cells {
			probes = append(probes, flowsOf(cell, flows, s.class)...)
		}
		for i := range probes {
			probes[i].Size = s.size
		}
		b, _ := s.batch(probes)
		s.method.Send(ctx, b)
		batches = append(batches, b)
		Sleep(ctx, 2*time.Millisecond) // lets the queues drain
	}
	stalled = await(ctx, batches, pr.Timeout) > pr.Timeout/2
	for _, b := range batches {
		b.Close()
	}
	return batches, stalled
}

func (pr *Prober) probeControls(ctx context.Context, settings []*setting, cell classify.Pair) {
	controls := []classify.Pair{{Src: cell.Src, Dst: cell.Src}, {Src: cell.Dst, Dst: cell.Dst}}
	batches, stalled := pr.sendEach(ctx, settings, 2, controls...)
	for k, s := range settings {
		echoed, localDrops := map[classify.Pair]bool{}, uint32(0)
		for i, o := range batches[k].Outcomes(0) {
			if o.Result == classify.Pass {
				echoed[batches[k].Probes[i].Pair], localDrops = true, max(localDrops, o.LocalDrops.Count)
			}
		}
		switch {
		case len(echoed) == len(controls):
			s.Control = classify.Pass
		case stalled:
			s.Control = classify.Unknown
		default:
			s.Control = classify.Fail
		}
		localDrops += pr.Hub.LocalDrops(classify.UD).Count
		if s.Cross == classify.Fail && (localDrops != s.localDrops || s.Control != classify.Pass) {
			s.Cross = classify.Unknown
		}
		s.localDrops = localDrops
	}
}

func (pr *Prober) probeCross(ctx context.Context, settings []*setting, cell classify.Pair) {
	batches, stalled := pr.sendEach(ctx, settings, flowsToFail, cell)
	for k, s := range settings {
		count := map[classify.Result]int{}
		for _, o := range batches[k].Outcomes(pr.Timeout / 2) {
			count[o.Result]++
		}
		switch {
		case count[classify.Pass] > 0:
			s.Cross = classify.Pass
		case count[classify.Fail] == len(batches[k].Probes) && !stalled: // with no probes, there is no route
			s.Cross = classify.Fail
		}
	}
}
