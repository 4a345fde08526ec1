package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

func reachOf(paths *topology.Paths, f classify.Finding) topology.Reach {
	if len(f.Parts()) > 0 {
		return paths.OfFinding(f, nil)
	}
	affected, _ := peer.Hosts(f.Affected) // a list that is none stands for all
	return paths.OfFinding(f, affected)
}

// For returns a result with only what touches some nodes, or the paths between them.
func For(whole *snapshot.Fleet, asked []string) *snapshot.Fleet {
	f, paths, nodes := *whole, topology.PathsOf(whole), namesIn(whole, asked)
	kept := setOf(nodes)
	f.Nodes = slices.DeleteFunc(slices.Clone(f.Nodes), func(n snapshot.FleetNode) bool { return !kept[n.Name] })
	f.Ports = slices.DeleteFunc(slices.Clone(f.Ports), func(p snapshot.Port) bool { return !kept[p.Node] })
	f.Findings = slices.DeleteFunc(slices.Clone(f.Findings), func(finding classify.Finding) bool {
		return !reachOf(paths, finding).Touches(nodes)
	})
	f.For = &snapshot.Scope{Nodes: natural.HostList(nodes), Answer: snapshot.No, Coverage: paths.Coverage(nodes)}
	unread := len(f.Nodes) < len(nodes) || slices.ContainsFunc(f.Nodes, func(n snapshot.FleetNode) bool { return n.Error != "" })
	f.Unmeasured = f.Unmeasured && slices.ContainsFunc(f.Nodes, func(n snapshot.FleetNode) bool { return n.Unmeasured })
	f.Episodes = slices.DeleteFunc(slices.Clone(f.Episodes), func(e snapshot.Episode) bool {
		return !reachOf(paths, e.Finding).Touches(nodes)
	})
	if unread || f.Condition().Incomplete || !f.Verdict.Conclusive() || f.For.Coverage.Ports.Measured < f.For.Coverage.Ports.All {
		f.For.Answer = snapshot.NotKnown
	}
	f.For.Judged, f.Notes = paths.Judged(nodes), slices.Concat(f.Notes, beyond(whole.Findings, paths, nodes))
	for _, finding := range f.Findings {
		elsewhere := func(p classify.Part) bool { return !paths.Of(p).Touches(nodes) }
		switch {
		case !decides(finding):
		case finding.Kind == classify.KindNodeUnreachable, slices.ContainsFunc(finding.Candidates, elsewhere):
			f.For.Answer = f.For.Answer.Or(snapshot.NotKnown)
		default:
			f.For.Answer = snapshot.Yes
		}
	}
	if f.Verdict.Below(f.Expect) {
		f.For.Answer = snapshot.Yes
	}
	if f.For.Answer == snapshot.No && f.For.Coverage.LossBound > snapshot.LoosestBound {
		Doubt(&f, "Some ports or links have carried so few probes that heavy loss is not ruled out. Ask again in a minute.")
	}
	settle(&f)
	return &f
}

// beyond notes the faults that have some of the nodes among their affected ones, and that traffic among those does not meet.
func beyond(findings []classify.Finding, paths *topology.Paths, nodes []string) (notes []string) {
	for _, f := range findings {
		if reach := reachOf(paths, f); f.Severity.AtLeast(classify.Warning) && reach.Affects(nodes) && !reach.Touches(nodes) {
			notes = append(notes, fmt.Sprintf("These nodes are affected by %s at %s, but only in their traffic to other nodes.",
				f.Kind, cmp.Or(f.Place(), "one of several parts")))
		}
	}
	return notes
}

// decidingCapacity is the share of a leaf's uplinks from which their loss slows a job by more than its runs differ anyway.
const decidingCapacity = 1.0 / 8

// decides reports whether a finding can make the network guilty. One that every job meets does not tell why this one failed.
func decides(f classify.Finding) bool {
	if entry, _ := f.Kind.Entry(); f.Severity != classify.Warning || entry.Standing {
		return f.Severity == classify.Critical
	}
	return f.CapacityLost == 0 || f.CapacityLost >= decidingCapacity
}

// Doubt keeps a scope's answer from being no, and says why.
func Doubt(f *snapshot.Fleet, why string) {
	f.For.Answer, f.Notes = f.For.Answer.Or(snapshot.NotKnown), append(slices.Clip(f.Notes), why)
	settle(f)
}

// settle takes a scope's health from its answer where no fault is sure, so that the two agree.
func settle(f *snapshot.Fleet) {
	condition := f.Condition()
	if f.For.Answer != snapshot.Yes {
		condition = classify.Condition{Incomplete: f.For.Answer == snapshot.NotKnown}
	}
	f.Health = condition.Health()
	if f.For.Answer == snapshot.Yes && f.For.Log != nil && f.For.Log.Decides { // a job has died of it
		f.Health = classify.HealthFailed
	}
}

// namesIn returns the fleet's names for some hosts, in any case. A scheduler's have no domain, and a node's may have one.
func namesIn(f *snapshot.Fleet, hosts []string) []string {
	full := map[string]string{}
	for _, n := range f.Nodes {
		short, _, _ := strings.Cut(n.Name, ".")
		for _, alias := range []string{n.Host, short, n.Name} {
			full[strings.ToLower(alias)] = n.Name
		}
	}
	for _, n := range f.Nodes {
		full[n.Name] = n.Name
	}
	names := slices.Clone(hosts)
	for i, host := range hosts {
		names[i] = cmp.Or(full[host], full[strings.ToLower(host)], host)
	}
	return names
}
