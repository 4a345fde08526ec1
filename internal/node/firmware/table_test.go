package firmware

import (
	"strings"
	"testing"
	"unicode"

	"github.com/railscope/railscope/internal/snapshot"
)

func TestAdvisories(t *testing.T) {
	table, err := Load("sep=;\nOur firmware, by driver\nSeverity;Driver;From;Below;Reason\nok;bnxt;232.0.219;232.0.220\n\n# ours\n" +
		"critical;mt4129;;28.39;It hangs, at times\n")
	if err != nil {
		t.Fatal(err)
	}
	for nic, want := range map[string]string{
		"bnxt_en 231.0.153.0": "warning", "bnxt_en 232.0.155.5": "warning", "bnxt_en 232.0.219.0/pkg": "", "bnxt_en 235.2.85.9": "info",
		"bnxt_en 235.2.86.0": "",
		"ionic 1.117.1-a-63": "warning", "ionic 1.117.5-a-44": "info", "ionic 1.117.5-a-45": "", "ionic N/A": "",
		"mlx5_core 28.38.1900": "critical", "mlx5_core 28.39.1002": "",
	} {
		driver, version, _ := strings.Cut(nic, " ")
		if got := table.Advisory(&snapshot.NIC{Driver: driver, Firmware: version,
			Model: map[string]string{"mlx5_core": "MT4129"}[driver]}); string(got.Severity) != want {
			t.Errorf("%s: %+v", nic, got)
		}
	}
}

func TestABadRowIsNamed(t *testing.T) {
	const heading = "driver,from,below,severity\n"
	for text, want := range map[string]string{
		"bnxt,1,2,info": "line 1 is not the heading", heading + "bnxt,new,,info": "line 2: from and below",
		heading + "\nbnxt,2,1,info": "line 3: from must be lower",
		heading + "bnxt,1,2,bad":    `line 2: the severity "bad"`, heading + ",1,2,info": "line 2: it names no driver",
	} {
		if _, err := Load(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(builtIn)
	f.Add("Severity;Driver;From;Below;Reason\ncritical;mlx5;;28.39;It hangs\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Load(text)
		if reason := table.Advisory(&snapshot.NIC{Driver: "mlx5_core", Firmware: "28.38.1"}).Reason; err == nil &&
			strings.ContainsFunc(reason, unicode.IsControl) {
			t.Errorf("the reason is %q", reason)
		}
	})
}
