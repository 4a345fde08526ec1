package run

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

func faultsOf(t *testing.T, folder string) (*snapshot.Run, string) {
	t.Helper()
	runs, err := Load([]string{folder})
	if err != nil {
		t.Fatal(err)
	}
	r := Conclude(runs[0].Run, "")
	words := []string{fmt.Sprintf("%s, %d nodes, %d links", r.Health, len(r.Nodes), len(r.Links))}
	for _, f := range r.Findings {
		words = append(words, fmt.Sprint(f.Kind, " ", f.Culprit))
	}
	return runs[0].Run, strings.Join(words, "; ")
}

// Those of version 1 are what release 96027e0 saved of the simulator, and what it named. Those of
// version 2 are readings of the lab's Linux routers. Never rewrite these files.
func TestAStoredRunNamesTheSameFaults(t *testing.T) {
	const linkAndPort = "failed, 6 nodes, 12 links; link_dead link leaf-r2-node1 to spine-10.201.0.1; port_lossy node5 rail 1"
	for folder, want := range map[string]string{
		"version-1-check":    linkAndPort,
		"version-1-fleet":    linkAndPort,
		"version-1-flapping": "failed, 6 nodes, 24 links; flapping node2 rail 3",
		"version-2-link":     "failed, 32 nodes, 64 links; link_dead link leaf-r2-gpu009 to spine-10.200.0.7",
		// A core that has just been repaired carries the same flows as its two links.
		"version-2-core":  "failed, 32 nodes, 72 links; spine_drops_flows core-10.200.0.131",
		"version-2-blips": "failed, 16 nodes, 64 links; flapping gpu006 rail 3", // its nodes probed in step, so each blip met one round
		"version-2-class": "failed, 9 nodes, 48 links; link_flapping gpu008 rail 3; class_rewritten spine-10.200.0.5",
	} {
		run, got := faultsOf(t, "../../testdata/runs/"+folder)
		if got != want {
			t.Errorf("%s gives %q", folder, got)
		}
		store, err := Claim(t.TempDir(), run)
		if err == nil {
			err = store.SaveEvidence(run)
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, again := faultsOf(t, store.Folder); again != want || run.Version != snapshot.RunVersion {
			t.Errorf("saved as version %d, %s gives %q", run.Version, folder, again)
		}
	}
}

// Version 1 has only a flapping part's mean loss, which says nothing of how much each outage lost.
func TestAPartOfVersion1ThatSeldomStopsIsCritical(t *testing.T) {
	text, err := os.ReadFile("../../testdata/runs/version-1-flapping/run.json")
	if err != nil {
		t.Fatal(err)
	}
	counts := regexp.MustCompile(`"small":\[\[\d+,\d+\],\[\d+,[1-9]\d*\],\[\d+,\d+\]\]`)
	saved, err := parseRun("run.json", counts.ReplaceAllString(string(text), `"small":[[26,2],[83,7],[83,7]]`))
	if err != nil {
		t.Fatal(err)
	}
	f := Conclude(saved, "").Findings
	if len(f) != 1 || f[0].Kind != classify.KindFlapping || f[0].LossRatio >= classify.CriticalLoss || f[0].Severity != classify.Critical {
		t.Errorf("the findings are %+v", f)
	}
}

func TestNoNodeOfTheLabNamesASoundPartFromItsOwnView(t *testing.T) {
	run, _ := faultsOf(t, "../../testdata/runs/version-2-link")
	found := 0
	for _, self := range run.Fleet.Nodes {
		view := *run.Fleet
		view.Nodes = slices.DeleteFunc(slices.Clone(view.Nodes), func(n *snapshot.Evidence) bool {
			return n != self && !slices.ContainsFunc(self.Flows.Peers, func(p flows.Peer) bool { return p.Name == n.Node })
		})
		c := diagnose.Open(&view, nil)
		c.Self = self.Node
		for _, f := range c.Diagnose().Once(diagnose.Own{}).Findings {
			found++
			// The dead link joins rail 2 of gpu009 to gpu016 with the spine whose addresses are 7 modulo 8.
			var node, address int
			if _, err := fmt.Sscanf(fmt.Sprint(f.Culprit), "link leaf-r2-gpu%d to spine-10.200.0.%d", &node, &address); f.Culprit != nil &&
				(err != nil || node < 9 || node > 16 || address%8 != 7) {
				t.Errorf("%s names %s", self.Node, f.Culprit)
			}
		}
	}
	if found < 8 {
		t.Errorf("the nodes have only %d findings", found)
	}
}

func TestTheCablingOfVersion1IsKept(t *testing.T) {
	const old = `{"version": 1, "source": "%s", "nodes": [], "fleet": {"time": "2026-01-01T00:00:00Z", "nodes": [
		{"version": 1, "node": "a", "verdict": "full_mesh", "rails": [{"status": "up", "port_guid": "0xa"}]}], "cabling": [
		{"guid": "0x1", "name": "lower", "tier": "leaf", "ports": ["0xa", "0xb"], "above": ["0x2"]},
		{"guid": "0x2", "name": "upper", "tier": "spine"}]}}`
	saved, err := parseRun("run.json", fmt.Sprintf(old, snapshot.FleetSource))
	if err != nil {
		t.Fatal(err)
	}
	r := Conclude(saved, "")
	if len(r.Switches) != 2 || r.Switches[1].Name != "upper" || len(r.Links) != 1 || r.Nodes[0].Leaves[0] != r.Switches[0].ID ||
		r.Health != classify.HealthOK {
		t.Errorf("%s: %+v", r.Health, r)
	}
}
