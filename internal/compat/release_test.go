//go:build compat

package compat

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A build is a source tree with its binary: a release's, or today's.
type build struct{ root string }

func today(t *testing.T) build {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return build{root}
}

func (b build) binary() string { return filepath.Join(b.root, "bin/railscope") }

func eachRelease(t *testing.T, test func(t *testing.T, released, current build)) {
	t.Helper()
	current := today(t)
	roots, _ := filepath.Glob(filepath.Join(current.root, ".cache/releases/*"))
	if len(roots) == 0 {
		t.Fatal("no release is built: run make compat")
	}
	for _, root := range roots {
		t.Run(filepath.Base(root), func(t *testing.T) { test(t, build{root}, current) })
	}
}

// run returns a command's standard output and exit status.
func (b build) run(t *testing.T, args ...string) (string, int) {
	t.Helper()
	var stdout bytes.Buffer
	cmd := exec.CommandContext(t.Context(), b.binary(), args...)
	cmd.Stdout = &stdout
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Error(err)
	}
	return stdout.String(), cmd.ProcessState.ExitCode()
}

func (b build) read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(b.root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// expectKept fails for each released entry that is gone or has changed.
func expectKept(t *testing.T, what string, released, current map[string]string) {
	t.Helper()
	if len(released) == 0 {
		t.Fatalf("the release has no %s, so this test no longer reads it rightly", what)
	}
	for name, was := range released {
		if now, ok := current[name]; !ok {
			t.Errorf("the %s %s is gone", what, name)
		} else if now != was {
			t.Errorf("the %s %s was %q, and is now %q", what, name, was, now)
		}
	}
}
