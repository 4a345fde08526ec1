package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file writes the map as a cabling plan.

// A plannedRow is one cable. An end that has no Switch is a host's.
type plannedRow struct {
	ends  [2]classify.End
	label string
}

func plannedRows(f *snapshot.Fleet) (rows []plannedRow) {
	switches := map[string]snapshot.FleetSwitch{}
	for _, s := range f.Switches {
		switches[s.ID] = s
	}
	for _, p := range f.Ports {
		if p.Leaf == "" {
			continue
		}
		leaf := switches[p.Leaf]
		row := plannedRow{label: p.Label, ends: [2]classify.End{
			{Name: p.Node, Port: cmp.Or(p.Device, p.Netdev, fmt.Sprint("rail ", p.Rail))},
			{Switch: p.Leaf, Name: leaf.Name, Rack: leaf.Rack, Port: cmp.Or(p.LLDP.Port, p.Socket)},
		}}
		if len(p.Ends) == 2 {
			row.ends[0].Rack, row.ends[1].Port = p.Ends[0].Rack, cmp.Or(row.ends[1].Port, p.Ends[1].Port)
		}
		rows = append(rows, row)
	}
	for _, l := range f.Links {
		for _, c := range l.Cables {
			rows = append(rows, plannedRow{c.Ends, c.Label})
		}
	}
	return rows
}

// PlanCSV returns our own table, with a question mark for a port that is not known.
func PlanCSV(f *snapshot.Fleet) string {
	rows := [][]string{{
		"a_device", "a_port", "a_rack", "a_address", "a_type", "z_device", "z_port", "z_rack", "z_address", "z_type", "label",
	}}
	for _, c := range plannedRows(f) {
		var row []string
		for _, end := range c.ends {
			row = append(row, cmp.Or(end.Name, end.Switch), cmp.Or(end.Port, "?"), end.Rack, address(end.Address),
				deviceType(end))
		}
		rows = append(rows, append(row, c.label))
	}
	return csvOf(rows)
}

// PlanDOT returns a graph for Graphviz, in the form of PTM's topology.dot.
func PlanDOT(f *snapshot.Fleet) string {
	var b strings.Builder
	quote := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
	b.WriteString("graph railscope {\n")
	for _, c := range plannedRows(f) {
		var ends []string
		for _, end := range c.ends {
			text := quote(cmp.Or(end.Name, end.Switch))
			if end.Port != "" {
				text += ":" + quote(end.Port)
			}
			ends = append(ends, text)
		}
		fmt.Fprintf(&b, "  %s;\n", strings.Join(ends, " -- "))
	}
	return b.String() + "}\n"
}

func deviceType(end classify.End) string {
	if end.Switch == "" {
		return "host"
	}
	return "switch"
}
