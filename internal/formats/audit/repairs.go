package audit

import (
	"fmt"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// instruct says how each adapter is put right, and returns their findings. Two that are each on the other's leaf are one swap.
func instruct(all []snapshot.Miscabled) (findings []classify.Finding) {
	cable := func(m *snapshot.Miscabled) string {
		return fmt.Sprintf("%s port %d (from %s %s)", m.Leaf, m.Port, m.Host, m.Adapter)
	}
	waiting := map[[2]string][]*snapshot.Miscabled{}
	for i := range all {
		m := &all[i]
		way, back := [2]string{m.Leaf, m.BelongsOn}, [2]string{m.BelongsOn, m.Leaf}
		if others := waiting[back]; len(others) > 0 {
			m.Instruction = fmt.Sprintf("Swap the cables in %s and %s.", cable(others[0]), cable(m))
			others[0].Instruction, waiting[back] = m.Instruction, others[1:]
		} else {
			m.Instruction = fmt.Sprintf("Move the cable in %s to a free port of %s.", cable(m), m.BelongsOn)
			waiting[way] = append(waiting[way], m)
		}
	}
	for _, m := range all {
		f := classify.NewFinding(classify.KindMiscabled,
			fmt.Sprintf("%s, %s, is on leaf %s port %d, belongs on leaf %s.", m.Host, m.Adapter, m.Leaf, m.Port, m.BelongsOn))
		f.NextStep = m.Instruction + " Leave it if a host numbers its adapters differently on purpose."
		findings = append(findings, onHost(f, m.Host, &m.Rail))
	}
	return findings
}
