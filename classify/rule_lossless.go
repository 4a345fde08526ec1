package classify

import (
	"fmt"
	"maps"
	"slices"
)

// eachRail returns one finding for the working rails of this node that have a problem,
// with the words for the first of them.
func (a *analysis) eachRail(kind Kind, problem func(Rail) string) []Finding {
	var rails []int
	for number, r := range a.Node.Rails {
		if r.State == Up && problem(r) != "" {
			rails = append(rails, number)
		}
	}
	if rails == nil {
		return nil
	}
	summary := fmt.Sprintf("On %s of %s, %s", railList(rails), a.Node.Name, problem(a.Node.Rails[rails[0]]))
	return []Finding{NewFinding(kind, summary).onNode(a.Node.Name, onlyRail(rails))}
}

func (a *analysis) jobsClass() Class {
	if len(a.Classes) == 0 {
		return Class{}
	}
	return a.Classes[0]
}

// losslessSettings reports what keeps the jobs' class from being lossless. A port with PFC on no priority is lossy by design.
func (a *analysis) losslessSettings() []Finding {
	class := a.jobsClass()
	return slices.Concat(
		a.classNotLossless(class),
		a.eachRail(KindCNPPaused, func(r Rail) string {
			q := r.QoS
			if q.PFC == nil || q.CNPDSCP == nil || *q.CNPDSCP >= len(q.DSCPPriorities) || !q.PFC.Has(q.DSCPPriorities[*q.CNPDSCP]) {
				return ""
			}
			return fmt.Sprintf("congestion notifications have DSCP %d, and so priority %d, which PFC pauses.", *q.CNPDSCP,
				q.DSCPPriorities[*q.CNPDSCP])
		}),
		a.eachRail(KindCongestionControlOff, func(r Rail) string {
			switch priority, _ := r.QoS.priority(class); {
			case r.QoS.SlowsDown != nil && !r.QoS.SlowsDown.Has(priority):
				return fmt.Sprintf("the NIC does not slow down on priority %d, that of the jobs' %s, when it is told of congestion.", priority,
					class)
			case r.QoS.Notifies != nil && !r.QoS.Notifies.Has(priority):
				return fmt.Sprintf("the NIC tells no sender of congestion on priority %d, that of the jobs' %s.", priority, class)
			default:
				return ""
			}
		}),
	)
}

// classNotLossless is information where the class is a guess. Jobs are then in class 0, unless their own scripts set another.
func (a *analysis) classNotLossless(class Class) []Finding {
	misses := func(class Class, whose string) []Finding {
		return a.eachRail(KindClassNotLossless, func(r Rail) string {
			priority, sure := r.QoS.priority(class)
			if !sure || r.QoS.PFC == nil || *r.QoS.PFC == 0 || r.QoS.PFC.Has(priority) {
				return ""
			}
			return fmt.Sprintf("%s %s lands on priority %d, and PFC is on %s only. The port trusts %s.", whose, class, priority, r.QoS.PFC,
				r.QoS.Trust)
		})
	}
	findings := misses(class, "the jobs'")
	if findings == nil && class.Guessed {
		findings = misses(Class{}, "nothing sets NCCL_IB_TC for jobs. Unless they do so themselves, their")
		for i := range findings {
			findings[i].Severity = Info
		}
	}
	return findings
}

// qosAmongRails reports each rail whose settings differ from its siblings', unless what is wrong with them has been found.
func (a *analysis) qosAmongRails() (findings []Finding) {
	n, class := a.Node, a.jobsClass()
	railsWith := map[string]map[string][]int{} // by setting and value
	for number, r := range n.Rails {
		for name, value := range r.QoS.Settings(class) {
			if railsWith[name] == nil {
				railsWith[name] = map[string][]int{}
			}
			if r.State == Up {
				railsWith[name][value] = append(railsWith[name][value], number)
			}
		}
	}
	named := func(rail *int) bool {
		return slices.ContainsFunc(slices.Concat(a.found, findings), func(f Finding) bool {
			ofQoS := slices.Contains([]Kind{KindQoSDiffers, KindClassNotLossless, KindCNPPaused, KindCongestionControlOff}, f.Kind)
			return ofQoS && f.Severity != Info && f.rail() == Finding{Rail: rail}.rail()
		})
	}
	for _, name := range slices.Sorted(maps.Keys(railsWith)) {
		rails := railsWith[name]
		values := slices.Sorted(maps.Keys(rails))
		slices.SortStableFunc(values, func(x, y string) int { return len(rails[y]) - len(rails[x]) })
		for i := 1; i < len(values); i++ {
			odd, usual := rails[values[i]], rails[values[0]]
			rail := onlyRail(odd)
			if len(odd) == len(usual) { // either may be the wrong one
				rail = nil
			}
			if summary := fmt.Sprintf("%s has %s %s on %s, and %s on %s.", n.Name, name, values[i], railList(odd), values[0],
				railList(usual)); !named(rail) {
				findings = append(findings, NewFinding(KindQoSDiffers, summary).onNode(n.Name, rail))
			}
		}
	}
	return findings
}
