package measure

import (
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

// A sizeSearch looks for the largest packet that passes every path of a cell which loses
// full-size ones. A packet that gets through shows nothing of the other paths, so it takes
// turns between two steps, one a round:
//
//  1. Try one size on many flows. If none loses it, that is the answer.
//  2. On a flow that does, try a ladder of sizes until the largest that passes is known.
type sizeSearch struct {
	peer   *Peer
	matrix *matrixState
	cell   *cell
	// sent is the step that awaits its echoes.
	sent *probe.Batch
	// passes is the payload to try on all flows. While fails is set, the two
	// bracket the answer for one flow.
	passes, fails int
	flow          probe.Flow

	// largest is the last answer, as an IP packet.
	largest int
	found   time.Time
}

// sizeCopies of each probe keep a stray loss from passing for a limit.
const sizeCopies = 3

// LargestPacket returns the largest IP packet that passes where full-size ones are lost, or 0.
func (pr *Prober) LargestPacket() int { return pr.size.largest }

// SearchSize takes the next step while large packets are lost, and else forgets the answer.
func (pr *Prober) SearchSize(ctx context.Context, largeLost bool) {
	const again = 5 * time.Minute
	z := &pr.size
	if z.sent != nil && !z.read(pr.Timeout) {
		return
	}
	if !largeLost {
		*z = sizeSearch{}
		return
	}
	if z.cell != nil && (!slices.Contains(pr.Peers, z.peer) || !z.matrix.fits(pr.Rails, z.peer) || !z.cell.probed ||
		z.cell.result != classify.Pass) {
		z.cell = nil
	}
	if z.cell == nil && (time.Since(z.found) < again || !pr.chooseNarrowCell()) {
		return
	}
	var probes []probe.Probe
	add := func(p probe.Probe, size, copies int) {
		p.Size = size
		probes = append(probes, slices.Repeat([]probe.Probe{p}, copies)...)
	}
	if z.fails == 0 {
		for range probe.Ways {
			p := z.cell.next(pr.Class)
			add(p, 0, 1) // the flow's control
			add(p, z.passes, sizeCopies)
		}
	} else {
		const rungs = 20
		stride := (z.fails-z.passes)/rungs + 1
		for size := z.passes + stride; size < z.fails; size += stride {
			add(z.cell.probeIn(z.flow, pr.Class), size, sizeCopies)
		}
	}
	z.sent = z.peer.session.NewBatch(z.matrix.method.Name(), pr.Rails, z.peer.Advert, probes)
	z.matrix.method.Send(ctx, z.sent)
}

// chooseNarrowCell starts a search on a passing cell that has lost its last few large probes.
func (pr *Prober) chooseNarrowCell() bool {
	for _, method := range pr.Methods {
		for _, peer := range pr.Peers {
			m := peer.matrices[method.Name()]
			if !m.fits(pr.Rails, peer) {
				continue
			}
			for k := range m.cells {
				if c := &m.cells[k]; c.probed && c.result == classify.Pass && m.losesLarge(k) {
					z := &pr.size
					z.peer, z.matrix, z.cell = peer, m, c
					z.passes, z.fails = fullSize(method.Name(), &pr.Rails[c.Src], &peer.Advert.Rails[c.Dst]), 0
					return true
				}
			}
		}
	}
	return false
}

// read takes in the step's echoes, once they have had their time.
func (z *sizeSearch) read(patience time.Duration) bool {
	b, outcomes := z.sent, z.sent.Outcomes(patience)
	if slices.ContainsFunc(outcomes, func(o probe.Outcome) bool { return o.Result == classify.Unknown && !o.Sent.IsZero() }) {
		return false
	}
	b.Close()
	z.sent = nil
	if z.fails == 0 {
		z.readFlows(b, outcomes)
	} else {
		z.readLadder(b, outcomes)
	}
	return true
}

func (z *sizeSearch) readFlows(b *probe.Batch, outcomes []probe.Outcome) {
	notLost := func(o probe.Outcome) bool { return o.Result != classify.Fail }
	passed := false
	for i := 0; i < len(outcomes); i += 1 + sizeCopies {
		sized := outcomes[i+1 : i+1+sizeCopies]
		if outcomes[i].Result == classify.Pass && !slices.ContainsFunc(sized, notLost) {
			z.flow, z.passes, z.fails = b.Probes[i].Flow, probe.HeaderSize, z.passes
			return
		}
		passed = passed || sized[0].Result == classify.Pass
	}
	if src, dst := b.Ends(0); passed && z.passes < fullSize(b.Method, src, dst) {
		z.largest, z.found = probe.PacketSize(b.Method, src.Address, z.passes), time.Now()
	}
	z.cell = nil
}

func (z *sizeSearch) readLadder(b *probe.Batch, outcomes []probe.Outcome) {
	for i, o := range outcomes {
		if o.Result == classify.Pass {
			z.passes = max(z.passes, b.Probes[i].Size)
		}
	}
	for i, o := range outcomes {
		if size := b.Probes[i].Size; o.Result == classify.Fail && size > z.passes {
			z.fails = min(z.fails, size)
		}
	}
	if z.fails-z.passes <= 1 {
		z.fails = 0
	}
}
