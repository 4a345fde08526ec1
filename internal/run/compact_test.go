package run

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestTheRunOfALargeClusterOpens(t *testing.T) {
	const nodes, neighbours = 4096, 4096
	state := snapshot.HostState{
		Addresses:  []string{"10.0.0.1/24 dev rail0"},
		Neighbours: slices.Repeat([]string{"fd00:0:0:1000::1000 dev rail0 lladdr 02:00:00:00:00:01 nud 0x4"}, neighbours),
	}
	saved := &snapshot.Run{Version: snapshot.RunVersion, Source: snapshot.Railscope}
	for i := range nodes {
		// In a file that a person has saved, these quotation marks would be taken for JSON's own.
		saved.Nodes = append(saved.Nodes, snapshot.NodeRun{
			Evidence: classify.Evidence{Node: classify.Node{Name: fmt.Sprint("“gpu”", i)}}, Before: state, After: state,
		})
	}
	Compact(saved)
	store, err := Claim(t.TempDir(), saved)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(store.Folder, runFile)); err != nil || info.Size() > 80<<20 {
		t.Fatalf("the file: %v, %v", info, err)
	}
	runs, err := Load([]string{store.Folder})
	if err != nil || !reflect.DeepEqual(runs[0].Run, saved) {
		t.Fatalf("it does not open whole: %v", err)
	}
	last := runs[0].Nodes[nodes-1].After
	if want := []string{"neighbours: only 131 of 4096 are kept in a run of this size"}; !slices.Equal(last.Errors, want) ||
		len(last.Addresses) != 1 {
		t.Errorf("it keeps %v, and says %q", last.Addresses, last.Errors)
	}
}

func TestCompactingChangesNoConclusion(t *testing.T) {
	runs, err := Load([]string{savedRun})
	if err != nil {
		t.Fatal(err)
	}
	before := Conclude(runs[0].Run, "")
	Compact(runs[0].Run)
	if diff := cmp.Diff(before.Findings, Conclude(runs[0].Run, "").Findings); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}
