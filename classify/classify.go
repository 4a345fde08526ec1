package classify

import "slices"

// Report is one node's conclusion.
type Report struct {
	Judgement
	// Findings are sorted worst first.
	Findings []Finding    `json:"findings"`
	Peers    []PeerReport `json:"peers,omitempty"`
	Topology Topology     `json:"topology,omitzero"`
	// View is the part of the evidence and findings that the node shares.
	View View `json:"-"`
}

// PeerReport is the verdict against one peer.
type PeerReport struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// SetAside is true when the peer differs through a fault of its own.
	SetAside bool `json:"set_aside,omitempty"`
}

// An inquiry is the evidence with what has been concluded from it so far.
type inquiry struct {
	Evidence
	peers []witness
	Judgement
	// agreed is the reading of a peer that the verdict rests on.
	agreed reading
	links  []link
	// group names, for each node, one node of those that share its leaves.
	group map[string]string
	swaps []swap
	// paths is built on first use: a healthy fabric needs none.
	paths []path
}

type witness struct {
	Peer
	judgement
	setAside bool
}

// Classify gives the verdict across all peers, and every finding.
func Classify(e Evidence) Report {
	q := &inquiry{Evidence: e}
	for _, p := range e.Peers {
		q.peers = append(q.peers, witness{Peer: p, judgement: judge(p.Matrices)})
	}
	findings := q.agree()
	q.survey()

	for _, rule := range []func() []Finding{
		q.obstacles, q.railStates, q.railOddities, q.drift, q.neighbourTable,
		q.peerStates, q.hostRouting, q.subnetFaults, q.swappedRails,
		q.deadParts, q.lossyParts, q.roceFilter, q.largePackets, q.slowParts,
		q.workingSettings, q.narrowRails,
	} {
		findings = append(findings, rule()...)
	}
	findings = Merge(append(findings, q.unexplained(findings)...))

	report := Report{Judgement: q.Judgement, Findings: findings, Topology: q.topology(), View: q.view(findings)}
	for _, w := range q.peers {
		report.Peers = append(report.Peers, PeerReport{Name: w.Name, Verdict: w.Verdict, SetAside: w.setAside})
	}
	return report
}

func (q *inquiry) view(findings []Finding) View {
	v := View{Verdict: q.Verdict}
	for _, w := range q.peers {
		shared := slices.DeleteFunc([]Matrix{matrixOf(w.Matrices, UDP), w.rdma.m}, func(m Matrix) bool { return m.Cells == nil })
		if len(shared) > 0 {
			v.Links = append(v.Links, Link{Peer: w.Name, Matrices: shared})
		}
	}
	for _, f := range findings {
		ownLeaf := f.Tier == TierLeaf && f.Suspect == addressText(q.Node.rail(f.rail()).Gateway)
		if ownLeaf || f.Suspect == q.Node.Name {
			v.Findings = append(v.Findings, f)
		}
	}
	return v
}

// designSeverity grades a finding that explains why rails do not cross. Where
// that is the design, it is no fault.
func (q *inquiry) designSeverity() Severity {
	switch {
	case q.Verdict.Below(q.Expect):
		return Critical
	case q.Verdict.Below(FullMesh), !q.Verdict.Conclusive() && q.Expect != FullMesh:
		return Info
	default:
		return Warning
	}
}

// node returns the facts about ourselves or a peer. Of a peer's peer we know the name alone.
func (q *inquiry) node(name string) Node {
	if name == q.Node.Name {
		return q.Node
	}
	for _, w := range q.peers {
		if w.Name == name {
			return w.Node
		}
	}
	return Node{Name: name}
}

// nodes returns ourselves and every peer whose rails we know.
func (q *inquiry) nodes() []Node {
	nodes := []Node{q.Node}
	for _, w := range q.peers {
		if len(w.Rails) > 0 && !w.Unmatched {
			nodes = append(nodes, w.Node)
		}
	}
	return nodes
}
