package measure

import (
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
)

func TestAHopCountIsForgottenOnlyWhenItsPortHasMoved(t *testing.T) {
	// Each step gives the cells of two rails that pass, by rows. The result is the cells that keep a count.
	for name, test := range map[string]struct {
		steps []string
		want  string
	}{
		"a port dies":                        {[]string{"+..+", "+..."}, "+..+"},
		"a dead port beside a repaired rail": {[]string{"+...", "...+"}, "+..+"},
		"rails cross for a while":            {[]string{"+..+", "++++", "+..+"}, "++++"},
		"cables are swapped":                 {[]string{"+..+", "....", ".++."}, ".++."},
		"and swapped back":                   {[]string{"+..+", ".++.", "+..+", "...."}, "+..+"},
	} {
		m := &matrixState{rows: 2, columns: 2, cells: make([]cell, 4)}
		for second, step := range test.steps {
			for k := range m.cells {
				c := &m.cells[k]
				c.Pair, c.result = classify.Pair{Src: k / m.columns, Dst: k % m.columns}, classify.Fail
				if step[k] == '+' {
					c.result = classify.Pass
					c.hops.see(2, time.Unix(int64(second), 0))
				}
			}
			m.forgetOldHops()
		}
		got := []byte("....")
		for k, c := range m.cells {
			if c.hops.count > 0 {
				got[k] = '+'
			}
		}
		if string(got) != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
