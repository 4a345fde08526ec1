package classify

import (
	"fmt"
	"slices"
)

// agree sets the node's verdict: the one that all conclusive peers give, once
// those that differ through a fault of their own are set aside.
func (q *inquiry) agree() []Finding {
	q.Verdict = Inconclusive
	var findings []Finding
	if !unanimous(q.voters()) {
		findings = q.setAside()
	}
	voters := q.voters()
	if !unanimous(voters) {
		var says []string
		for _, w := range voters {
			says = append(says, fmt.Sprintf("%s against %s", w.Verdict, w.Name))
		}
		return append(findings, Finding{
			Kind: KindPeersDisagree, Severity: Warning, Tier: TierUnknown,
			Summary:  fmt.Sprintf("%s measures %s.", q.Node.Name, list(says, "and")),
			NextStep: "Probe one of those peers from another: that shows whether they, or the switches between, differ.",
		})
	}
	if len(voters) == 0 {
		return findings
	}
	q.Judgement, q.agreed = voters[0].Judgement, voters[0].rdma
	q.Confirmed = slices.ContainsFunc(voters, func(w witness) bool { return w.Confirmed }) ||
		q.Previous.Confirmed && q.Previous.Verdict == q.Verdict
	return findings
}

func (q *inquiry) voters() []witness {
	return slices.DeleteFunc(slices.Clone(q.peers), func(w witness) bool { return w.setAside || !w.Verdict.Conclusive() })
}

func unanimous(voters []witness) bool {
	return !slices.ContainsFunc(voters, func(w witness) bool { return w.Verdict != voters[0].Verdict })
}

func (q *inquiry) setAside() (findings []Finding) {
	voters := q.voters()
	for i := range q.peers {
		w := &q.peers[i]
		k := slices.IndexFunc(voters, func(o witness) bool {
			return w.Verdict.Below(o.Verdict) || w.Verdict == RailOnly && o.Verdict == RDMARailOnly
		})
		if k < 0 {
			continue
		}
		tier, why := w.ownFault(voters[k], q.Node.Name)
		if why == "" {
			continue
		}
		w.setAside = true
		severity := Warning
		if !w.Verdict.Below(voters[k].Verdict) {
			severity = Info // RDMA has the same reach either way
		}
		findings = append(findings, Finding{
			Kind: KindPeerSetAside, Severity: severity, Tier: tier, Suspect: w.Name,
			Summary: fmt.Sprintf("The fabric is %s against %s but %s against %s, %s, so its verdict is set aside.",
				voters[k].Verdict, voters[k].Name, w.Verdict, w.Name, why),
			NextStep: fmt.Sprintf("Open the status page of %s, and compare its routes and leaf ports with those of %s.", w.Name, voters[k].Name),
		})
	}
	return findings
}

// ownFault says why a peer with less reach than another is itself to blame.
func (w witness) ownFault(better witness, us string) (Tier, string) {
	for _, m := range w.Matrices {
		for p, c := range m.All {
			if p.Cross() && c.Result == Fail && c.Reason.theirs() {
				return TierHost, "whose own routing stops the echoes"
			}
		}
	}
	if slices.ContainsFunc(w.View.Findings, func(f Finding) bool { return f.Kind.blocksOnHost() }) {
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
