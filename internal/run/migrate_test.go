package run

import (
	"fmt"
	"strings"
	"testing"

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

// Those of version 1 are what release 96027e0 saved, and what it named. Never rewrite these files.
func TestAStoredRunNamesTheSameFaults(t *testing.T) {
	const linkAndPort = "failed, 6 nodes, 12 links; link_dead link leaf-r2-node1 to spine-10.201.0.1; port_lossy node5 rail 1"
	for folder, want := range map[string]string{
		"version-1-check":    linkAndPort,
		"version-1-fleet":    linkAndPort,
		"version-1-flapping": "failed, 6 nodes, 24 links; flapping node2 rail 3",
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
