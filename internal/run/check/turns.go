package check

import (
	"context"
	"time"

	"github.com/railscope/railscope/internal/fabric/bandwidth"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file is each node's part in a thorough check: it asks the leader what to measure, until there is nothing more.

// A company is the nodes that measure together.
type company interface {
	Barrier(context.Context) error
	Consult(ctx context.Context, own *snapshot.Evidence, decide func([]*snapshot.Evidence) map[string]flows.Orders) (flows.Orders, error)
}

// solo is a node that is its own leader.
type solo struct{}

func (solo) Barrier(context.Context) error { return nil }

func (solo) Consult(
	ctx context.Context, own *snapshot.Evidence, decide func([]*snapshot.Evidence) map[string]flows.Orders,
) (flows.Orders, error) {
	return decide([]*snapshot.Evidence{own})[own.Node], ctx.Err()
}

func (c Config) directorOf(others company) *director {
	const mostTurns = 6 // of traces, which leaves half of the time for probes
	d := &director{records: c.Records, goal: c.Goal, mostTraces: mostTurns * tracesPerTurn}
	if _, isAlone := others.(solo); isAlone { // one node's traces make no map
		d.mostTraces = 0
	}
	return d
}

// bound ends while the first probes are still remembered.
func bound(ctx context.Context, a *agent.Agent, others company, lead *director) {
	const mostIntervals, mostTurns = flows.MemoryIntervals * 2 / 3, 20
	end, turns := time.Now().Add(mostIntervals*a.Timeout), 0
	decide := func(nodes []*snapshot.Evidence) map[string]flows.Orders {
		turns++
		if turns > mostTurns || time.Now().After(end) {
			return nil
		}
		return lead.bound(nodes)
	}
	for {
		orders, err := others.Consult(ctx, a.SoFar(), decide)
		if err != nil || !orders.More {
			return
		}
		a.Follow(ctx, orders)
	}
}

func load(ctx context.Context, a *agent.Agent, others company, lead *director) {
	for range bandwidth.MostTurns {
		orders, err := others.Consult(ctx, a.SoFar(), lead.load)
		if err != nil || !orders.More {
			return
		}
		for slot := 0; slot < orders.Slots && others.Barrier(ctx) == nil; slot++ {
			for _, order := range orders.Loads {
				if order.Slot == slot {
					a.Load(ctx, order)
				}
			}
		}
	}
}
