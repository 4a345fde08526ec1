package fabric

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// allProbes counts the long window's small probes of some groups.
func allProbes(groups [2]group) (sum snapshot.Losses) {
	for i := range groups {
		sum[0] += groups[i].probes[snapshot.Long]
		for _, f := range groups[i].lossy {
			sum = sum.Add(f.Small[snapshot.Long])
		}
	}
	return sum
}

// describePorts returns a row for each port, with the worst of the findings on it, its host or its leaf.
func (m *fabricMap) describePorts(findings []classify.Finding) []snapshot.Port {
	on := map[string][]classify.Finding{}
	for _, f := range findings {
		for _, p := range f.Parts() {
			if f.Severity.AtLeast(classify.Warning) {
				on[p.String()] = append(on[p.String()], f)
			}
		}
	}
	rows := make([]snapshot.Port, 0, len(m.ports))
	for _, p := range m.ports {
		row := snapshot.Port{Node: p.node, Rail: p.rail, Result: snapshot.PortPasses, PortFacts: p.PortFacts, Probes: allProbes(p.flows)}
		if p.leaf.known() {
			row.Leaf = p.leaf.id
		}
		if row.Probes.Sent() == 0 {
			row.Result = snapshot.PortNotMeasured
		}
		if len(on) > 0 {
			judge(&row, slices.Concat(on[(&part{node: p.node, port: p}).id().String()], on[(&part{node: p.node}).id().String()], on[row.Leaf]))
		}
		if p.State != classify.Absent {
			rows = append(rows, row)
		}
	}
	return rows
}

// judge does not fail a port for being one of several candidates.
func judge(row *snapshot.Port, findings []classify.Finding) {
	for _, f := range findings {
		if row.Findings = append(row.Findings, f.Kind); f.Severity == classify.Critical && f.Culprit != nil {
			row.Result = snapshot.PortFails
		} else if row.Result != snapshot.PortFails {
			row.Result = snapshot.PortWarns
		}
	}
}
