package agent

import (
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
)

// sizing searches for the largest packet that passes a cell which loses full-size
// ones. It sends one ladder of sizes a round, and reads it in the next.
type sizing struct {
	ladder *probe.Batch
	// passes and fails bracket the answer, as payloads.
	passes, fails int
	// largest is the answer, as an IP packet.
	largest int
	found   time.Time
}

func (a *Agent) searchSize(ctx context.Context) {
	const steps, copies, again = 20, 3, 5 * time.Minute
	z := &a.sizing
	if z.ladder != nil && !z.read(a.Timeout) {
		return
	}
	r, s, c := a.narrowCell()
	if c == nil {
		*z = sizing{}
		return
	}
	name := s.method.Name()
	if z.fails-z.passes == 1 {
		z.largest, z.found = probe.PacketSize(name, a.rails[c.Src].Address, z.passes), time.Now()
		z.passes, z.fails = 0, 0
	}
	if time.Since(z.found) < again {
		return
	}
	if z.fails == 0 {
		z.passes = probe.HeaderSize
		z.fails = min(a.rails[c.Src].Endpoints[name].MTU, r.advert.Rails[c.Dst].Endpoints[name].MTU)
	}
	var probes []probe.Probe
	stride := (z.fails-z.passes)/steps + 1
	for size := z.passes + stride; size < z.fails; size += stride {
		for range copies {
			p := c.next(a.Class)
			p.Size = size
			probes = append(probes, p)
		}
	}
	z.ladder = r.NewBatch(name, a.rails, r.advert, probes)
	s.method.Send(ctx, z.ladder)
}

// read narrows the bracket, once the ladder has had its time.
func (z *sizing) read(patience time.Duration) bool {
	outcomes := z.ladder.Outcomes(patience)
	if slices.ContainsFunc(outcomes, func(o probe.Outcome) bool { return o.Result == classify.Unknown && !o.Sent.IsZero() }) {
		return false
	}
	for i, o := range outcomes {
		if o.Result == classify.Pass {
			z.passes = max(z.passes, z.ladder.Probes[i].Size)
		}
	}
	for i, o := range outcomes {
		if size := z.ladder.Probes[i].Size; o.Result == classify.Fail && size > z.passes {
			z.fails = min(z.fails, size)
		}
	}
	z.ladder.Close()
	z.ladder = nil
	return true
}

// narrowCell returns a passing cell that has lost its last few large probes.
func (a *Agent) narrowCell() (*remote, *sheet, *cell) {
	if !slices.ContainsFunc(a.report.Findings, func(f classify.Finding) bool { return f.Kind == classify.KindLargeLost }) {
		return nil, nil, nil
	}
	for _, method := range []classify.Method{classify.UDP, classify.UD} {
		for _, r := range a.remotes {
			s := r.sheets[method]
			if s == nil || s.rows != len(a.rails) || s.columns != len(r.advert.Rails) {
				continue
			}
			for k := range s.cells {
				if c := &s.cells[k]; c.probed && c.result == classify.Pass && s.losesLarge(k) {
					return r, s, c
				}
			}
		}
	}
	return nil, nil, nil
}

// losesLarge reports whether the cell lost its latest two large probes.
func (h *history) losesLarge(cell int) bool {
	lost := 0
	for _, r := range slices.Backward(h.rounds) {
		t := r.cells[cell]
		if lost += int(t.largeLost); t.largeLost < t.largeSent || lost >= 2 {
			return lost >= 2
		}
	}
	return false
}
