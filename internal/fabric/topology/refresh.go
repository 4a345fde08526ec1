package topology

import (
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file keeps a map from one reading to the next, for as long as the evidence shows nothing new of the fabric.

// Refresh gives the map later evidence, in the place of making it anew.
// If it returns false, the evidence does not fit, and the map is spoilt.
func (m *Map) Refresh(nodes []*snapshot.Evidence, memory *Memory) bool {
	inDoubt := m.Unpinned || m.blurred || m.tangled
	if inDoubt || memory == nil || memory.Subnets != nil || !slices.EqualFunc(m.nodes, nodes, placedAlike) {
		return false
	}
	addresses, links, misfits, unnumbered := len(m.addresses), len(m.Links), m.misfits, m.unnumbered
	m.memory, m.misfits = memory, 0
	m.forgetTraces()
	for _, n := range nodes {
		for rail, facts := range n.Rails {
			p := m.ByNode[n.Node][rail]
			facts.Socket = p.Socket // it may have been dropped as a bridge's
			p.PortFacts = facts
		}
	}
	m.listSessions(nodes)
	m.listCellsAndTraces()
	if len(m.addresses) > addresses {
		return false
	}
	m.dropStrays()
	m.findLinks()
	if len(m.Links) > links || m.misfits > misfits || m.unnumbered != unnumbered {
		return false
	}
	m.followTraces()
	return !m.Unpinned
}

// placedAlike reports whether two reports of a node agree in all that places its ports, but for its traces.
func placedAlike(a, b *snapshot.Evidence) bool {
	samePort := func(p, q snapshot.PortFacts) bool {
		return p.Gateway == q.Gateway && p.LLDP == q.LLDP && p.Socket == q.Socket && p.Device == q.Device && p.Netdev == q.Netdev
	}
	samePeer := func(p, q flows.Peer) bool {
		return p.Name == q.Name && p.Rows == q.Rows && slices.Equal(p.Hops, q.Hops)
	}
	if a.Node != b.Node || a.Flows == nil || b.Flows == nil {
		return a.Node == b.Node && a.Flows == b.Flows && len(a.Rails)+len(b.Rails) == 0
	}
	return slices.EqualFunc(a.Rails, b.Rails, samePort) && slices.EqualFunc(a.Flows.Peers, b.Flows.Peers, samePeer)
}

func (m *Map) forgetTraces() {
	for _, s := range m.Switches {
		s.use, s.changes = use{}, nil
	}
	for _, l := range m.Links {
		l.Traces = 0
		for _, c := range l.Cables {
			c.use, c.State = use{}, snapshot.CableUnknown
		}
	}
}
