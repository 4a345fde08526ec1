package report

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A repair is one instruction, with a drawing of its one or two cables.
type repair struct {
	Instruction string
	Drawing     drawing
}

func repairsOf(a *snapshot.Audit) (repairs []repair) {
	const most = 24
	for _, f := range a.Fabrics() {
		for _, m := range f.Miscabled {
			if len(repairs) < most && !slices.ContainsFunc(repairs, func(r repair) bool { return r.Instruction == m.Instruction }) {
				cables := slices.DeleteFunc(slices.Clone(f.Miscabled), func(o snapshot.Miscabled) bool { return o.Instruction != m.Instruction })
				repairs = append(repairs, repair{m.Instruction, cableDiagram(cables)})
			}
		}
	}
	return repairs
}

// cableDiagram puts each adapter under the leaf that it is on.
func cableDiagram(cables []snapshot.Miscabled) drawing {
	const width, step, adapterY = 146, 154, 104
	d := drawing{Title: cables[0].Instruction}
	var leaves, adapters []box
	for i, m := range cables {
		leaves = append(leaves, d.add(newBox(2+i*step, 2, width, switchHeight, "switch", m.Leaf, fmt.Sprint("port ", m.Port))))
		adapters = append(adapters, d.add(newBox(2+i*step, adapterY, width, switchHeight, "suspect", m.Host,
			fmt.Sprintf("%s, rail %d", m.Adapter, m.Rail))))
		d.join(leaves[i], adapters[i], "fails", "The cable as it is")
	}
	if len(cables) == 1 {
		leaves = append(leaves, d.add(newBox(2+step, 2, width, switchHeight, "switch", cables[0].BelongsOn, "a free port")))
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
