package run

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestASavedFleetReadsAsItDid(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{{Part: c.Parts(synthetic.Uplink)[0], Loss: 1, Start: 2 * time.Minute}}
	saved := &snapshot.Run{Version: snapshot.RunVersion, Source: snapshot.FleetSource, Fleet: c.Reading(3 * time.Minute)}
	saved.Fleet.Time, saved.Fleet.Nodes[0].Rails[0].LLDP.Switch = saved.Fleet.Time.UTC(), "<b>leaf"
	content, _ := json.Marshal(saved)
	loaded, err := parseRun("run.json", string(content))
	if err != nil {
		t.Fatal(err)
	}
	result := Conclude(loaded, "")
	direct := report.Verbose.Fleet(diagnose.Reading(saved.Fleet))
	if diff := cmp.Diff(direct, report.Verbose.Fleet(result.Fleet())); diff != "" || len(result.Findings) != 1 {
		t.Errorf("%d findings; (-fresh +saved):\n%s", len(result.Findings), diff)
	}
	if page := report.HTML(loaded, result); !strings.Contains(page, "The link from &lt;b&gt;leaf to") {
		t.Error(page)
	}
	for _, bad := range []string{`"fleet":null`, `"fleet":{"nodes":[null]}`,
		`"fleet":{"nodes":[{"version":1,"node":"a","cells":[{"dst":-1}]}]}`} {
		if _, err := parseRun("run.json", `{"version":1,"source":"fleet",`+bad+"}"); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}
