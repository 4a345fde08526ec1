//go:build compat

package compat

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/run"
)

// expectOpens checks that a saved run loses no value on its way in, and gives what the release reads from it.
func expectOpens(t *testing.T, released, current build, folder string) {
	t.Helper()
	runs, err := run.Load([]string{folder})
	if err != nil {
		t.Fatal(err)
	}
	again, err := json.Marshal(runs[0].Run)
	if err != nil {
		t.Fatal(err)
	}
	expectKept(t, "saved value", values(t, build{folder}.read(t, "run.json")), values(t, string(again)))

	before, _ := released.run(t, "report", "--format", "json", folder)
	after, _ := current.run(t, "report", "--format", "json", folder)
	promised := values(t, before)
	// Sentences may be reworded, and the settings for jobs follow what their libraries advise.
	maps.DeleteFunc(promised, func(path, value string) bool {
		return strings.Contains(value, " ") || strings.HasPrefix(path, ".advice.settings[")
	})
	expectKept(t, "reported value", promised, values(t, after))
}

func TestSavedRuns(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		folders, _ := filepath.Glob(released.root + "/testdata/runs/*")
		if len(folders) == 0 {
			t.Fatal("the release has no saved run")
		}
		for _, folder := range folders {
			expectOpens(t, released, current, folder)
		}
	})
}
