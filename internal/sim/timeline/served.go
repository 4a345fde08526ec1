package timeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// DrawSoak returns what the lab's soak does: one part after another breaks, soon after the repair of the last.
func DrawSoak(seed uint64, length time.Duration) Timeline {
	const holdTimer = 30 * time.Second // BGP's, of which a third may have passed
	random, t := rand.New(rand.NewPCG(seed, 8)), Timeline{synthetic.Small(seed, 1)}
	t.Resilient = random.IntN(2) == 0
	for at := warmUp; at < length; {
		f := pick(random, []synthetic.Fault{
			{Part: synthetic.Part{Kind: synthetic.Port}, Loss: 1},
			{Part: synthetic.Part{Kind: synthetic.Port}, Loss: .05},
			{Part: synthetic.Part{Kind: synthetic.Uplink}, Loss: 1, Routed: true, HoldTime: between(random, 2*holdTimer/3, holdTimer)},
			{Part: synthetic.Part{Kind: synthetic.Uplink}, Loss: .05, OneWay: true},
			{Part: synthetic.Part{Kind: synthetic.Spine}, Loss: 1, Routed: true, HoldTime: between(random, 0, time.Second)},
		}...)
		f.Part = pick(random, t.Parts(f.Kind)...)
		f.Start, f.End = at, at+f.HoldTime+between(random, 5*time.Second, 45*time.Second)
		t.Faults = append(t.Faults, f)
		at = f.End + between(random, 5*time.Second, 40*time.Second)
	}
	return t
}

// Serve makes up the evidence, and scores each reading of a service that follows it. It needs the time of synctest.
func (t Timeline) Serve(ctx context.Context, length time.Duration) *Score {
	const every = 5 * time.Second // the command's default
	score, began := newScore(t), time.Now()
	player := t.Clos.Play(began)
	var names []string
	for n := range t.Nodes() {
		names = append(names, t.NameOf(n))
	}
	fetch := func(_ context.Context, name string, since snapshot.Cursor) (*snapshot.Evidence, error) {
		if e := player.Evidence(slices.Index(names, name), time.Since(began), since); e != nil {
			return e, nil
		}
		return nil, errors.New("it does not answer")
	}
	service := &fleet.Watcher{Reader: fleet.Reader{Fetch: fetch}, Addresses: func() []string { return names }, Every: every}
	for at := warmUp; at <= length; at += every {
		time.Sleep(at - time.Since(began))
		service.Update(ctx)
		f := service.Latest()
		score.add(at, f, func(p classify.Part) string { return t.TrueName(f, p) })
	}
	return score
}
