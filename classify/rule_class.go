package classify

import (
	"fmt"
	"slices"
)

// A trialSum adds up trials of one class.
type trialSum struct {
	ClassTrial
	peers []string
	cells []Pair
}

// decisive is true when the class alone is lost. Loss at random spares the control only in a quarter of the tries, at most.
func (s trialSum) decisive() bool {
	const leastTries = 8
	return s.Tries >= leastTries && 5*s.OnlyControl >= 4*s.Tries
}

func (a *analysis) sumTrials(class Class, wanted func(peer string, t ClassTrial) bool) (sum trialSum) {
	for _, w := range a.peers {
		for _, t := range w.ClassTrials {
			if t.Class.TClass == class.TClass && t.Class.SL == class.SL && wanted(w.Name, t) {
				sum.Class, sum.Control, sum.Tries, sum.OnlyControl = t.Class, t.Control, sum.Tries+t.Tries, sum.OnlyControl+t.OnlyControl
				sum.peers, sum.cells = append(sum.peers, w.Name), append(sum.cells, Pair{t.Src, t.Dst})
			}
		}
	}
	return sum
}

func (s trialSum) sentence() string {
	return fmt.Sprintf("Only %s is lost: in %d of %d tries, %s passed on the same path.", s.Class, s.OnlyControl, s.Tries, s.Control)
}

// droppedClasses gives the findings of lost probes their own kind where a control passes, and reports a dropped class that has none.
// It runs last, as the other rules place such a fault like any other.
func (a *analysis) droppedClasses() (findings []Finding) {
	mostlyControl := func(_ string, t ClassTrial) bool { return 2*t.OnlyControl > t.Tries }
	for i, class := range a.Classes {
		sum := a.sumTrials(class, mostlyControl)
		if !sum.decisive() || i == 0 && a.blameClass(class) {
			continue
		}
		f := NewFinding(KindClassDropped, sum.sentence()).against(sum.peers...).among(SwitchPart(AnyLeaf), SwitchPart(AnySpine))
		f.Derived = i > 0 // no matrix and no flow is of that class
		if rails := railsInEvery(sum.cells); len(rails) == 1 {
			f.Rail = &rails[0]
		}
		findings = append(findings, f)
	}
	return findings
}

// blameClass reports whether any finding of lost probes turns out to be one of the class.
func (a *analysis) blameClass(class Class) (found bool) {
	placed := []Kind{KindNodeIsolated, KindPortDead, KindLeafDead, KindRailIsolated, KindSpineDrops, KindPathDead, KindRoCEFiltered}
	symptoms := []Kind{KindRagged, KindNothingEchoes, KindPeersDisagree, KindPeerSetAside, KindSettingCrosses}
	var kept []Finding
	for _, f := range WithoutExplained(a.found) {
		sum := a.sumTrials(class, func(peer string, t ClassTrial) bool {
			return (f.Rail == nil || t.Src == *f.Rail || t.Dst == *f.Rail) && (f.Against == nil || slices.Contains(f.Against, peer))
		})
		switch {
		case sum.decisive() && slices.Contains(symptoms, f.Kind):
			continue
		case sum.decisive() && slices.Contains(placed, f.Kind):
			as := NewFinding(KindClassDropped, f.Summary+" "+sum.sentence())
			f.Kind, f.Severity, f.Summary, f.NextStep, found = as.Kind, as.Severity, as.Summary, as.NextStep, true
		}
		kept = append(kept, f)
	}
	a.found = kept
	return found
}

func railsInEvery(cells []Pair) []int {
	return slices.DeleteFunc(distinct([]int{cells[0].Src, cells[0].Dst}), func(rail int) bool {
		return slices.ContainsFunc(cells, func(p Pair) bool { return p.Src != rail && p.Dst != rail })
	})
}

// rewrittenClass reports that probes arrive in another class. It takes the fleet to say where.
func (a *analysis) rewrittenClass() []Finding {
	const leastProbes, oneRouter = 3, 2
	var last Rewrite
	var peers []string
	var cells []Pair
	probes, withinLeaf := 0, false
	for _, w := range a.peers {
		ip := matrixOf(w.Matrices, UDP)
		for _, r := range w.Rewrites {
			last, probes, peers, cells = r, probes+r.Probes, append(peers, w.Name), append(cells, Pair{r.Src, r.Dst})
			withinLeaf = withinLeaf || ip.At(r.Src, r.Dst).Hops <= oneRouter
		}
	}
	if probes < leastProbes {
		return nil
	}
	f := NewFinding(KindClassRewritten, fmt.Sprintf("Something on the way to %s %s. That has happened to %d probes lately.",
		firstFew(distinct(peers)), last, probes))
	if rails := railsInEvery(cells); len(rails) == 1 {
		f.Rail = &rails[0]
	}
	f = f.against(peers...).among(SwitchPart(AnyLeaf), SwitchPart(AnySpine))
	if withinLeaf {
		f = f.among(HostPart(a.Node.Name), SwitchPart(AnyLeaf))
	}
	return []Finding{f}
}
