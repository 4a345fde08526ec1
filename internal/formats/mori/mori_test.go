package mori

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func samples(t *testing.T) (files []File) {
	t.Helper()
	paths, _ := filepath.Glob("../../../testdata/mori/rail-only/*")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, File{Path: path, Text: string(text)})
	}
	return files
}

func TestTheFilesOfARunAreOneNodesEvidence(t *testing.T) {
	run, err := Read(samples(t))
	if err != nil {
		t.Fatal(err)
	}
	e := run.Nodes[0].Evidence
	if len(run.Nodes) != 1 || e.Node.Name != "gpu-a.lab" || len(e.Node.Rails) != 4 || len(e.Peers) != 1 || e.Peers[0].Name != "gpu-b.lab" {
		t.Fatalf("the run is %+v", run)
	}
	if verdict := classify.Classify(e).Verdict; verdict != classify.RDMARailOnly {
		t.Errorf("the verdict is %s", verdict)
	}
}

func TestAnExportIsInMorisFormat(t *testing.T) {
	const path = "testdata/export.txt"
	run, err := Read(samples(t))
	if err != nil {
		t.Fatal(err)
	}
	exported := Export(run)
	var all strings.Builder
	var files []File
	for _, name := range slices.Sorted(maps.Keys(exported)) {
		all.WriteString("-- " + name + " --\n" + exported[name])
		files = append(files, File{Path: name, Text: exported[name]})
	}
	if *update {
		if err := os.WriteFile(path, []byte(all.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), all.String()); diff != "" {
		t.Errorf("%s is stale; run make generate (-old +new):\n%s", path, diff)
	}
	again, err := Read(files)
	if err != nil {
		t.Fatal(err)
	}
	// An export has the rows of udp, and these files have only those of ping.
	if verdict := classify.Classify(again.Nodes[0].Evidence).Verdict; verdict != classify.RailOnly {
		t.Errorf("read again, the verdict is %s", verdict)
	}
}

func TestAnErrorNamesItsFileAndLine(t *testing.T) {
	_, err := Read([]File{{Path: "addrs.n", Text: "0 a b 4 3 10.0.0.1\n1 a b 4 3 10.0.0\n"}})
	if err == nil || !strings.HasPrefix(err.Error(), "addrs.n:2: ") {
		t.Errorf("got %v", err)
	}
}

func TestWhichFilesOfAFolderAreRead(t *testing.T) {
	for name, want := range map[string]bool{"result.txt": true, "matrix.txt": true, "addrs.gpu1": true, "notes.txt": false} {
		if Wanted(name) != want {
			t.Errorf("%s is wanted: %t", name, !want)
		}
	}
}
