package classify

import (
	"fmt"
	"slices"
)

// decideVerdict sets the node's verdict: the one that all conclusive peers give, once
// those that differ through a fault of their own are set aside.
func (a *analysis) decideVerdict() []Finding {
	a.Verdict = Inconclusive
	var findings []Finding
	if !unanimous(a.voters()) {
		findings = a.setAside()
	}
	voters := a.voters()
	switch {
	case !unanimous(voters):
		return append(findings, a.disagreement(voters))
	case len(voters) == 0:
		a.design = a.designByIP()
		return findings
	}
	a.Judgement, a.design = voters[0].Judgement, voters[0].rdma
	a.Confirmed = slices.ContainsFunc(voters, func(w peerResult) bool { return w.Confirmed }) ||
		a.Previous.Confirmed && a.Previous.Verdict == a.Verdict
	return findings
}

func (a *analysis) voters() []peerResult {
	return slices.DeleteFunc(slices.Clone(a.peers), func(w peerResult) bool { return w.setAside || !w.Verdict.Conclusive() })
}

func unanimous(voters []peerResult) bool {
	for i, w := range voters {
		if slices.ContainsFunc(voters[:i], func(o peerResult) bool { return !w.agrees(o.Judgement) }) {
			return false
		}
	}
	return true
}

// agrees reports whether two judgements can be of one fabric. A rail that works towards
// one peer only is in the planes of that one alone.
func (j Judgement) agrees(other Judgement) bool {
	ours, theirs := reading{groups: j.Planes}, reading{groups: other.Planes}
	shared := slices.DeleteFunc(slices.Concat(j.Planes...), func(rail int) bool { return theirs.plane(rail) < 0 })
	for _, x := range shared {
		for _, y := range shared {
			if (ours.plane(x) == ours.plane(y)) != (theirs.plane(x) == theirs.plane(y)) {
				return false
			}
		}
	}
	return j.Verdict == other.Verdict
}

// words writes the verdict, with its planes.
func (j Judgement) words() string {
	if j.Planes == nil {
		return string(j.Verdict)
	}
	return fmt.Sprint(j.Verdict, " ", j.Planes)
}

func (a *analysis) disagreement(voters []peerResult) Finding {
	var says, names []string
	var parts []Part
	for _, w := range voters {
		says, names = append(says, w.words()+" against "+w.Name), append(names, w.Name)
		parts = append(parts, HostPart(w.Name))
	}
	return NewFinding(KindPeersDisagree, fmt.Sprintf("%s measures %s.", a.Node.Name, list(says, "and"))).
		against(names...).among(append(parts, SwitchPart(AnyLeaf), SwitchPart(AnySpine))...)
}

// designByIP says which rails are joined where no RDMA passes at all. That gives
// no verdict, but it does say which failing cells are faults.
func (a *analysis) designByIP() (design reading) {
	var voters []peerResult
	for _, w := range a.peers {
		if w.rdma.m.anyPass() {
			return reading{}
		}
		r := read(matrixOf(w.Matrices, UDP))
		w.Judgement = (Judgement{Verdict: r.reach})
		if r.reach == Planes {
			w.Planes = r.groups
		}
		if r.reach.Conclusive() && !w.reportsRoutingFault() {
			design, voters = r, append(voters, w)
		}
	}
	if !unanimous(voters) {
		return reading{}
	}
	return design
}

func (a *analysis) setAside() (findings []Finding) {
	voters := a.voters()
	for i := range a.peers {
		w := &a.peers[i]
		k := slices.IndexFunc(voters, func(o peerResult) bool {
			return w.Verdict.Below(o.Verdict) || w.Verdict == RailOnly && o.Verdict == RDMARailOnly
		})
		if k < 0 {
			continue
		}
		tier, why := w.ownFault(voters[k], a.Node.Name)
		if why == "" {
			continue
		}
		w.setAside = true
		f := NewFinding(KindPeerSetAside, fmt.Sprintf("The fabric is %s against %s but %s against %s, %s, so its verdict is set aside.",
			voters[k].Verdict, voters[k].Name, w.Verdict, w.Name, why)).onNode(w.Name, nil).against(w.Name)
		f.NextStep = fmt.Sprintf("Open the status page of %s, and compare its routes and leaf ports with those of %s.", w.Name, voters[k].Name)
		f.Tier = tier
		if !w.Verdict.Below(voters[k].Verdict) {
			f.Severity = Info // RDMA has the same reach either way
		}
		findings = append(findings, f)
	}
	return findings
}

// ownFault says why a peer with less reach than another is itself to blame.
func (w peerResult) ownFault(better peerResult, us string) (Tier, string) {
	for _, m := range w.Matrices {
		for p, c := range m.All {
			if p.Cross() && c.Result == Fail && c.Reason.theirs() {
				return TierHost, "whose own routing stops the echoes"
			}
		}
	}
	if w.reportsRoutingFault() {
		return TierHost, "which reports a fault in its own routing"
	}
	// With a third node, the peer shows that it has the same trouble without us.
	if w.View.Verdict == w.Verdict && slices.ContainsFunc(w.View.Links, func(l Link) bool {
		return l.Peer == better.Name && l.Peer != us && Judge(l.Matrices...).Verdict == w.Verdict
	}) {
		return TierUnknown, "which has as little reach to every node that it probes"
	}
	return "", ""
}
