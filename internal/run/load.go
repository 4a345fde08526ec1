package run

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/formats/mori"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/boundedjson"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

const (
	// maxRun is some twenty times the run of 4,096 nodes.
	maxRun = 8 << 30
	// maxText is for a file that another program has saved, which is held in memory whole.
	maxText = 512 << 20
	// longestText is for any one string of a run.
	longestText = 2000
)

// Saved is a run, with the path that it came from.
type Saved struct {
	Name string
	*snapshot.Run
}

// Load reads our runs and mori's, from files and folders. mori's files from one
// folder are one run.
func Load(paths []string) (runs []Saved, err error) {
	loose := map[string][]mori.File{}
	for _, path := range paths {
		files, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if run, err := streamRun(file); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			} else if run != nil {
				runs = append(runs, Saved{path, run})
				continue
			}
			text, err := textfile.ReadFile(file, maxText)
			if err != nil {
				return nil, err
			}
			folder := filepath.Dir(file)
			switch {
			case strings.HasPrefix(strings.TrimSpace(text), "{"):
				run, err := parseRun(file, text)
				if err != nil {
					return nil, err
				}
				runs = append(runs, Saved{path, run})
			case len(text) > mori.MaxSize:
				return nil, fmt.Errorf("%s: it is not a run.json, and mori's files are read up to %d MiB", file, mori.MaxSize>>20)
			case !slices.ContainsFunc(loose[folder], func(f mori.File) bool { return f.Path == file }):
				loose[folder] = append(loose[folder], mori.File{Path: file, Text: text})
				if len(loose[folder]) == 1 {
					runs = append(runs, Saved{Name: folder})
				}
			}
		}
	}
	for i, saved := range runs {
		if saved.Run == nil {
			if runs[i].Run, err = mori.Read(loose[saved.Name]); err != nil {
				return nil, err
			}
		}
	}
	return runs, nil
}

// filesAt returns a file, or those of a run folder. Beside run.json, the others only repeat it.
func filesAt(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{filepath.Clean(path)}, err
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if e.Name() == runFile {
			return []string{filepath.Join(path, runFile)}, nil
		}
		if mori.Wanted(e.Name()) && !e.IsDir() && e.Name()[0] != '.' {
			files = append(files, filepath.Join(path, e.Name()))
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s: the folder has no run.json, result.txt, matrix.txt or addrs file", path)
	}
	return files, err
}

// streamRun reads a run.json that is as we wrote it. It returns nil for a file that is to be read as text.
func streamRun(path string) (*snapshot.Run, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	if info.Size() > maxRun {
		return nil, fmt.Errorf("it is over the limit of %d GiB", maxRun>>30)
	}
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	run, err := decodeRun(file, int(info.Size()))
	// Read as text, a file with too many objects would only take their memory again.
	if err != nil && !errors.Is(err, boundedjson.ErrTooMany) && info.Size() <= maxText {
		return nil, nil
	}
	return run, err
}

func parseRun(path, text string) (*snapshot.Run, error) {
	run, err := decodeRun(strings.NewReader(text), len(text))
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, 1+strings.Count(text[:min(boundedjson.Offset(err), len(text))], "\n"), err)
	}
	return run, nil
}

// decodeRun returns a run of any version as one of the present.
func decodeRun(from io.ReadSeeker, size int) (*snapshot.Run, error) {
	budget := 2<<20 + 12*size
	var run snapshot.Run
	switch err := boundedjson.Read(from, &run, budget); {
	case run.Version > snapshot.RunVersion:
		return nil, fmt.Errorf("it has version %d, and this release reads up to %d", run.Version, snapshot.RunVersion)
	case err != nil:
		return nil, err
	case run.Version < 1 || run.Source == "":
		return nil, errors.New("it is JSON, but not a run.json of railscope check --out or fleet --out")
	}
	if err := vetRun(&run); err != nil || run.Version == snapshot.RunVersion {
		return &run, err
	}
	var old runV1
	if _, err := from.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	if err := boundedjson.Read(from, &old, budget); err != nil {
		return nil, err
	}
	sanitize.All(&old, longestText)
	if err := migrate(&run, &old); err != nil {
		return nil, err
	}
	return &run, vetCaptures(&run)
}

// vetRun refuses sizes that no check writes, and makes all text harmless.
func vetRun(run *snapshot.Run) error {
	sanitize.All(run, longestText)
	if run.Source == snapshot.FleetSource && run.Fleet == nil {
		return errors.New("it is a fleet's run, and holds no reading")
	}
	var flows []*snapshot.Evidence
	for _, n := range run.Nodes {
		if n.Flows != nil {
			flows = append(flows, n.Flows)
		}
		flows = append(flows, n.Neighbours...)
	}
	if run.Fleet != nil {
		flows = append(flows, run.Fleet.Nodes...)
	}
	for _, e := range flows {
		if err := nodeapi.VetEvidence(e); err != nil {
			return fmt.Errorf("a node's flows are refused: %w", err)
		}
	}
	for _, n := range run.Nodes {
		e := n.Evidence
		if len(n.Rails) != len(e.Node.Rails) || len(n.Rails) > snapshot.MaxRails || len(e.Peers) > 1024 {
			return fmt.Errorf("the rails or peers of %s are out of range", e.Node.Name)
		}
		if e.Node.Name == "" && run.Source == snapshot.Railscope {
			return errors.New("a node has no name")
		}
		for _, p := range e.Peers {
			matrices := p.Matrices
			for _, l := range p.View.Links {
				matrices = slices.Concat(matrices, l.Matrices)
			}
			if len(p.Rails) > snapshot.MaxRails || slices.ContainsFunc(matrices, func(m classify.Matrix) bool {
				rows, columns := m.Size()
				return max(rows, columns) > snapshot.MaxRails
			}) {
				return fmt.Errorf("a matrix of %s has over %d rails", e.Node.Name, snapshot.MaxRails)
			}
		}
	}
	return vetCaptures(run)
}

func vetCaptures(run *snapshot.Run) error {
	if run.Fleet == nil {
		return subnet.VetCaptures(run.Records.Captures)
	}
	return subnet.VetCaptures(run.Fleet.Captures)
}

// Amend puts the names and the plan that are given in the place of those that the run was saved with.
func (s Saved) Amend(given snapshot.Records) {
	own := &s.Records
	if s.Fleet != nil {
		own = &s.Fleet.Records
	}
	if given.Names != nil {
		own.Names = given.Names
	}
	if given.Plan != nil {
		own.Plan = given.Plan
	}
}
