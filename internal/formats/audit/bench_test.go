package audit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkCommand runs bin/railscope audit, for its whole time and peak memory.
func BenchmarkCommand(b *testing.B) {
	for _, groups := range []int{64, 640} {
		b.Run(fmt.Sprint(groups*32*8, "_adapters"), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "topology")
			if err := os.WriteFile(path, []byte(fatTree(groups, 32, 8, byRail).plain()), 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				// A child starts with its parent's peak, so GNU time stands between.
				cmd := exec.CommandContext(b.Context(), "/usr/bin/time", "--format", "peak %M", "../../../bin/railscope", "audit", "--out",
					filepath.Dir(path), path)
				out, _ := cmd.CombinedOutput()
				var peak float64
				if _, err := fmt.Sscan(string(out[strings.LastIndex(string(out), "peak ")+5:]), &peak); err != nil ||
					!strings.Contains(string(out), "is rail-aligned") {
					b.Fatalf("%v: %.2000s", err, out)
				}
				b.ReportMetric(peak/1000, "MB")
			}
		})
	}
}
