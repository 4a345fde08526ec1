package report

import (
	"fmt"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// drawRepairs gives each card that has cables to move their drawing.
func drawRepairs(a *snapshot.Audit, all []card) {
	byInstruction, instructions := map[string][]snapshot.Miscabled{}, map[string]string{}
	for _, f := range a.Fabrics() {
		for _, m := range f.Miscabled {
			byInstruction[m.Instruction] = append(byInstruction[m.Instruction], m)
			instructions[classify.PortPart(m.Host, m.Rail).String()] = m.Instruction
		}
	}
	for i, c := range all {
		if c.Kind == classify.KindMiscabled && c.Culprit != nil && instructions[c.Culprit.String()] != "" {
			all[i].Repair = new(cableDiagram(byInstruction[instructions[c.Culprit.String()]]))
		}
	}
}

// cableDiagram puts each adapter under the leaf that it is on.
func cableDiagram(cables []snapshot.Miscabled) drawing {
	const width, step, adapterY = 146, 154, 104
	d := drawing{Title: cables[0].Instruction}
	var leaves, adapters []box
	labels := withoutDomains([]string{cables[0].Leaf, cables[0].BelongsOn})
	for i, m := range cables {
		leaves = append(leaves, d.add(newBox(2+i*step, 2, width, switchHeight, "switch", labels[m.Leaf], fmt.Sprint("port ", m.Port))))
		adapters = append(adapters, d.add(newBox(2+i*step, adapterY, width, switchHeight, "suspect", m.Host,
			fmt.Sprintf("%s, rail %d", m.Adapter, m.Rail))))
		d.join(leaves[i], adapters[i], "fails", "The cable as it is")
	}
	if len(cables) == 1 {
		leaves = append(leaves, d.add(newBox(2+step, 2, width, switchHeight, "switch", labels[cables[0].BelongsOn], "a free port")))
	}
	for i, adapter := range adapters {
		d.Lines = append(d.Lines, line{
			leaves[1-i].X + width/2, 2 + switchHeight, adapter.X + width/2, adapterY, "passes", "The cable as it should be",
		})
	}
	return d
}

// oncePerRepair shows the findings on two swapped cables as one, so that the swap is not done twice.
func oncePerRepair(findings []classify.Finding) (shown []classify.Finding) {
	places := map[string]int{}
	for _, f := range findings {
		if k, seen := places[f.NextStep]; seen && f.Kind == classify.KindMiscabled {
			shown[k].Summary += " " + f.Summary
			continue
		}
		places[f.NextStep], shown = len(shown), append(shown, f)
	}
	return shown
}
