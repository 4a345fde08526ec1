package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/railscope/railscope/internal/formats/mori"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run/diff"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/textfile"
)

const (
	runFile    = "run.json"
	reportFile = "report.html"
	// Reports are for passing on, so the umask decides who may read them.
	fileMode, folderMode = 0o666, 0o777
)

// Store is the folder that one run has claimed.
type Store struct{ Folder string }

// Claim takes the folder, or a new one inside it if it holds an earlier run.
func Claim(out string, run *snapshot.Run) (*Store, error) {
	content, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	return claim(out, runFile, content)
}

// SaveReport writes a report that belongs to no run, in the same way.
func SaveReport(out, html string) (*Store, error) { return claim(out, reportFile, []byte(html)) }

func claim(out, name string, content []byte) (_ *Store, err error) {
	for folder, n := out, 2; err == nil; folder, n = filepath.Join(out, fmt.Sprint("run-", n)), n+1 {
		if err = os.MkdirAll(folder, folderMode); err != nil || holdsRun(folder) {
			continue
		}
		if err = textfile.Create(filepath.Join(folder, name), content, fileMode); err == nil {
			return &Store{folder}, nil
		} else if errors.Is(err, fs.ErrExist) { // another was quicker
			err = nil
		}
	}
	return nil, fmt.Errorf("--out: %w", err)
}

func holdsRun(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == runFile || e.Name() == reportFile || mori.Wanted(e.Name())
	})
}

// Abandon gives the folder up.
func (s *Store) Abandon() {
	if s != nil {
		_ = os.Remove(filepath.Join(s.Folder, runFile))
	}
}

// SaveEvidence writes run.json.
func (s *Store) SaveEvidence(run *snapshot.Run) error {
	content, err := json.Marshal(run)
	if err != nil {
		return err
	}
	return textfile.Write(filepath.Join(s.Folder, runFile), append(content, '\n'), fileMode)
}

// Save writes the run with its report.
func (s *Store) Save(run *snapshot.Run, result *snapshot.Result) error {
	files := reports(run, result)
	if run.Source != snapshot.FleetSource {
		maps.Copy(files, mori.Export(run))
	}
	if err := s.SaveEvidence(run); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return WriteFiles(s.Folder, files)
}

func reports(run *snapshot.Run, result *snapshot.Result) map[string]string {
	return map[string]string{
		reportFile: report.HTML(run, result), "ports.csv": report.CSV(result), "cables.csv": report.CablesCSV(result),
		"junit.xml": report.JUnit(result),
	}
}

// WriteFiles puts files into the folder of --out, each in one step.
func WriteFiles(folder string, files map[string]string) error {
	err := os.MkdirAll(folder, folderMode)
	for name, content := range files {
		if err == nil {
			err = textfile.Write(filepath.Join(folder, name), []byte(content), fileMode)
		}
	}
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// Pages returns the report of one run, or those of several with an index, by file name.
func Pages(runs []Saved, results []*snapshot.Result) map[string]string {
	if len(runs) == 1 {
		return reports(runs[0].Run, results[0])
	}
	var compared []report.Compared
	var before *snapshot.Result
	for i, saved := range runs {
		one := report.Compared{Run: saved.Run, Result: results[i]}
		if before != nil {
			one.Changes = diff.Compare(before, one.Result)
		}
		compared, before = append(compared, one), one.Result
	}
	return report.Folder(compared)
}
