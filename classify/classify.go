package classify

import "slices"

// Report is one node's conclusion.
type Report struct {
	Judgement
	// Findings are sorted worst first.
	Findings []Finding    `json:"findings"`
	Peers    []PeerReport `json:"peers,omitempty"`
	Topology Topology     `json:"topology,omitzero"`
	// Leaves holds the id that the findings give the leaf of each of the node's rails.
	Leaves []string `json:"-"`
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

// Classify gives the verdict across all peers, and every finding.
func Classify(e Evidence) Report { return newAnalysis(e, nil).report() }

func (a *analysis) report() Report {
	for _, find := range rules() {
		found := find(a) // which may change what was found before
		a.found = append(a.found, found...)
	}
	for i := range a.found {
		a.found[i].SeenBy = []string{a.Node.Name}
	}
	findings := WithoutExplained(Merge(a.found))
	report := Report{Judgement: a.Judgement, Findings: findings, Topology: a.topology(), View: a.view(findings)}
	for rail := range a.Node.Rails {
		report.Leaves = append(report.Leaves, component{kind: leafComponent, leaf: a.wiring.leafOf(a.Node.Name, rail)}.part().String())
	}
	for _, w := range a.peers {
		report.Peers = append(report.Peers, PeerReport{Name: w.Name, Verdict: w.Verdict, SetAside: w.setAside})
	}
	return report
}

func (a *analysis) view(findings []Finding) View {
	v := View{Verdict: a.Verdict}
	for _, w := range a.peers {
		shared := slices.DeleteFunc([]Matrix{matrixOf(w.Matrices, UDP), w.rdma.m}, func(m Matrix) bool { return m.Cells == nil })
		if len(shared) > 0 {
			v.Links = append(v.Links, Link{Peer: w.Name, Matrices: shared})
		}
	}
	for _, f := range findings {
		ownLeaf := f.Tier == TierLeaf && f.Suspect == addressText(a.Node.rail(f.rail()).Gateway)
		if ownLeaf || f.Suspect == a.Node.Name {
			v.Findings = append(v.Findings, f.labelsAndWords())
		}
	}
	return v
}

// labelsAndWords leaves out what means something only to the node that made the
// finding: each node has its own ids for switches.
func (f Finding) labelsAndWords() Finding {
	f.Culprit, f.Candidates, f.Culprits, f.SeenBy, f.Against = nil, nil, nil, nil, nil
	return f
}
