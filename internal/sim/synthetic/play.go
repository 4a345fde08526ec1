package synthetic

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

const (
	interval = 5 * time.Second
	timeout  = time.Second
	peers    = 3
	// answerTime is how long a busy reader waits for a node's answer, and so by how much it may misjudge that node's clock.
	answerTime = time.Second
)

// A Pause is a time in which a node's exporter does not run. After it, the exporter goes on or restarts.
type Pause struct {
	Node       int
	Start, End time.Duration
	Restarts   bool
}

func (c *Clos) paused(node int, at time.Duration) (Pause, bool) {
	k := slices.IndexFunc(c.Pauses, func(p Pause) bool { return p.Node == node && p.Start <= at && at < p.End })
	if k < 0 {
		return Pause{}, false
	}
	return c.Pauses[k], true
}

// A Player runs the nodes of a fleet through time, which counts from their start.
type Player struct {
	*Clos
	began time.Time
	// rings holds each node's peers.
	rings [peers][]int
	nodes []*node
	// queues is set if any fault marks or delays.
	queues bool
}

// Play returns a player whose nodes start at a time.
func (c *Clos) Play(began time.Time) *Player {
	p, random := &Player{Clos: c, began: began, nodes: make([]*node, c.Nodes())}, rand.New(rand.NewPCG(c.Seed, 1))
	p.queues = slices.ContainsFunc(c.Faults, func(f Fault) bool { return f.Marks > 0 || f.Delay > 0 })
	for ring := range p.rings {
		order := random.Perm(c.Nodes())
		if ring == 0 {
			slices.Sort(order)
		}
		p.rings[ring] = make([]int, len(order))
		for i, n := range order {
			p.rings[ring][n] = order[(i+1)%len(order)]
		}
	}
	return p
}

// Evidence runs a node up to a time, and returns what it then has since a revision. It is nil while the node pauses.
// Calls for different nodes may overlap.
func (p *Player) Evidence(n int, at time.Duration, since snapshot.Cursor) *snapshot.Evidence {
	if p.nodes[n] == nil {
		p.nodes[n] = p.start(n)
	}
	p.nodes[n].runUntil(at)
	if _, paused := p.paused(n, at); paused {
		return nil
	}
	return p.nodes[n].evidence(at, since)
}

// Reading runs all nodes up to a time, and reads them.
func (p *Player) Reading(at time.Duration) *snapshot.FleetReading { return p.read(at, true) }

// Reading returns the evidence of nodes that have run for so long. The seed gives the time of day,
// as that decides where the periods of the past begin.
func (c *Clos) Reading(length time.Duration) *snapshot.FleetReading {
	const secondsApart = 37 // a prime, so seeds spread over every period
	began := time.Date(2026, time.January, 1, 0, 0, int(c.Seed*secondsApart%86400), 0, time.UTC)
	return c.Play(began).read(length, false)
}

// read forgets each node after its turn unless it is to go on, as its log is far larger than its evidence.
func (p *Player) read(at time.Duration, goOn bool) *snapshot.FleetReading {
	r := &snapshot.FleetReading{Time: p.began.Add(at)}
	for n := range p.Nodes() {
		if e := p.Evidence(n, at, snapshot.Cursor{}); e != nil {
			e.Flows.Align(r.Time.Add(-answerTime), r.Time)
			r.Nodes = append(r.Nodes, e)
		} else {
			r.Silent = append(r.Silent, snapshot.SilentNode{Name: p.NameOf(n), Error: "it does not answer"})
		}
		if !goOn {
			p.nodes[n] = nil
		}
	}
	return r
}
