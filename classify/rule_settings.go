package classify

import (
	"fmt"
	"strings"
)

// workingSettings reports the settings with which a cell passes that still fails without them.
func (a *analysis) workingSettings() []Finding {
	var sentences, knobs []string
	var last Sweep
	for _, s := range a.Sweeps {
		if s.Outcome() == Works && a.peer(s.Peer).rdma.m.fails(s.Src, s.Dst) {
			sentences, knobs, last = append(sentences, s.Sentence()), append(knobs, s.Knob.Words()), s
		}
	}
	if len(sentences) == 0 {
		return nil
	}
	f := NewFinding(KindSettingCrosses, fmt.Sprintf("%s That was measured from rail %d of %s to rail %d of %s.",
		strings.Join(sentences, " "), last.Src, a.Node.Name, last.Dst, last.Peer)).against(last.Peer)
	f.Severity = a.designSeverity()
	f.NextStep = fmt.Sprintf("Run the check again with that %s to see the whole matrix, and give it to the jobs and the exporter.",
		list(knobs, "or"))
	return []Finding{f}
}
