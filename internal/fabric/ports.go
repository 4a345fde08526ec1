package fabric

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// markCulprits notes the ports, switches and links that are known to lose probes.
func (m *fabricMap) markCulprits(findings []classify.Finding) {
	named := map[string]bool{}
	for _, f := range findings {
		if f.Culprit != nil && (f.LossRatio > 0 || f.Severity == classify.Critical) {
			named[f.Culprit.String()] = true
		}
	}
	if len(named) == 0 {
		return
	}
	for _, d := range m.switches {
		d.culprit = named[d.id]
		for k, upper := range d.above {
			d.uplinks[k].culprit = named[classify.Part{Type: classify.PartLink, Switches: []string{d.id, upper.id}}.String()]
		}
	}
	for _, p := range m.ports {
		p.culprit = p.leaf.culprit || named[(&part{node: p.node, port: p}).id().String()] || named[(&part{node: p.node}).id().String()]
	}
}

func (f *flow) mayCrossACulprit() bool {
	switch c := f.cell; {
	case c.src.culprit || c.dst.culprit:
		return true
	case c.src.leaf == c.dst.leaf:
		return false
	case c.Hops == threeTiers:
		return c.src.leaf.culpritAbove(f.between[0], f.between[1]) || c.dst.leaf.culpritAbove(f.between[2], f.between[1])
	default:
		return c.src.leaf.culpritAbove(f.between[0]) || c.dst.leaf.culpritAbove(f.between[0])
	}
}

// culpritAbove follows a way up, on which nil stands for any switch.
func (d *device) culpritAbove(way ...*device) bool {
	for k, upper := range d.above {
		if len(way) > 0 && (way[0] == nil || way[0] == upper) && (d.uplinks[k].culprit || upper.culprit || upper.culpritAbove(way[1:]...)) {
			return true
		}
	}
	return false
}

// ownProbes counts the long window's small probes through a port or a link. Flows
// that lose probes at a culprit count against the culprit alone.
func ownProbes(groups [2]group, culprit bool) (sum snapshot.Losses) {
	for i := range groups {
		sum[0] += groups[i].probes[snapshot.Long]
		for _, f := range groups[i].lossy {
			if culprit || !f.mayCrossACulprit() {
				sum = sum.Add(f.Small[snapshot.Long])
			}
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
		row := snapshot.Port{Node: p.node, Rail: p.rail, Result: snapshot.PortPasses, PortFacts: p.PortFacts, Probes: ownProbes(p.flows, p.culprit)}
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
