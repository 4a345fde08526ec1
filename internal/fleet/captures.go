package fleet

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/railscope/railscope/internal/formats/audit"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// CaptureFiles are the files and folders that a host which may query a subnet writes.
type CaptureFiles struct {
	paths []string
	plan  []snapshot.PlannedCable

	captures *snapshot.Captures
	// read holds the files as they were before the last try, and err what became of it.
	read []fs.FileInfo
	err  error
}

// OpenCaptures reads them for the first time. The plan may be nil.
func OpenCaptures(paths []string, plan []snapshot.PlannedCable) (*CaptureFiles, error) {
	c := &CaptureFiles{paths: paths, plan: plan}
	c.read = c.list()
	c.err = c.load()
	return c, c.err
}

// list leaves out what cannot be read, which load then reports.
func (c *CaptureFiles) list() (files []fs.FileInfo) {
	for _, path := range c.paths {
		_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(name); err == nil && (info.Mode().IsRegular() || info.IsDir()) { // a pipe can be read only once
				files = append(files, info)
			}
			return nil
		})
	}
	return files
}

func (c *CaptureFiles) load() error {
	auditor := audit.Auditor{Plan: c.plan}
	for _, path := range c.paths {
		if err := auditor.Read(path, os.Stdin); err != nil {
			return err
		}
	}
	captures, err := auditor.Captures()
	if err == nil {
		c.captures = captures
	}
	return err
}

// Latest reads the files again if any has changed. While they cannot be read, it gives what they last held, and says so.
func (c *CaptureFiles) Latest() *snapshot.Captures {
	const longestError = 300
	unchanged := func(a, b fs.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
	}
	if files := c.list(); !slices.EqualFunc(files, c.read, unchanged) {
		c.read, c.err = files, c.load()
	}
	if c.err == nil {
		return c.captures
	}
	last := *c.captures
	last.Error = sanitize.Text(c.err.Error(), longestError)
	return &last
}
