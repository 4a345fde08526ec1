package classify

import "fmt"

// railStates reports rails that carry nothing, here and at our peers.
func (a *analysis) railStates() (findings []Finding) {
	for _, n := range a.nodes() {
		for number := range n.Rails {
			f, ok := a.railState(n, number)
			if !ok {
				continue
			}
			a.accountForPort(n.Name, number)
			if n.Name != a.Node.Name {
				f = f.against(n.Name)
			}
			findings = append(findings, f)
		}
	}
	return findings
}

func (a *analysis) railState(n Node, number int) (Finding, bool) {
	about := func(kind Kind, words string) Finding { return NewFinding(kind, railName(n, number)+" "+words) }
	var f Finding
	switch n.Rails[number].State {
	case Initializing:
		f = about(KindNoManager, "has its link, and is still Initializing: no subnet manager has configured it.")
		f.Rail = &number
		return f, true
	case Down:
		if leaf, ok := a.leafDown(n, number); ok {
			return leaf, true
		}
		f = about(KindRailDown, "is down.")
	case Missing:
		f = about(KindRailMissing, "is missing.")
	case NoAddress:
		f = about(KindNoGID, "is up, but has no usable address: RoCE needs a RoCE v2 GID that the other rails can reach.")
		if n.Rails[number].ForeignGIDs {
			f = about(KindNoGID, "has addresses only in other network namespaces, such as those of pods, so it cannot be probed from here.")
			f.Severity = Warning
		}
	case Unreadable:
		f = about(KindRailUnreadable, "does not answer reads of its sysfs files.")
	default:
		return f, false
	}
	return f.onNode(n.Name, &number), true
}

// leafDown blames the leaf when the same rail lost its link on every node that we
// know to share it.
func (a *analysis) leafDown(n Node, rail int) (Finding, bool) {
	if f, ok := a.adopt(n.Name, rail, KindLeafDead); ok {
		return f, true
	}
	shared := a.wiring.leafOf(n.Name, rail)
	var members []string
	for _, other := range a.nodes() {
		if a.wiring.leafOf(other.Name, rail) != shared {
			continue
		}
		if other.rail(rail).State != Down {
			return Finding{}, false
		}
		members = append(members, other.Name)
	}
	f := NewFinding(KindLeafDead, fmt.Sprintf("Rail %d has lost its link on %s, which share one leaf.", rail, list(members, "and")))
	f.Suspect, f.Rail, f.Culprit = addressText(n.rail(rail).Gateway), &rail, new(component{kind: leafComponent, leaf: shared}.part())
	f.NextStep = "Check that the leaf has power and is running."
	return f, len(members) > 1
}
