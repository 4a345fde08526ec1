//go:build compat

package compat

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
)

// keys returns each key of a JSON document that the manual shows, by its path.
func keys(t *testing.T, document, manual string) map[string]string {
	t.Helper()
	all := map[string]string{}
	var walk func(path string, raw json.RawMessage)
	walk = func(path string, raw json.RawMessage) {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if json.Unmarshal(raw, &object) != nil && json.Unmarshal(raw, &list) != nil {
			return
		}
		for key, value := range object {
			if strings.Contains(manual, "`"+key+"`") {
				all[path+"."+key] = ""
				walk(path+"."+key, value)
			}
		}
		for _, value := range list {
			walk(path+"[]", value)
		}
	}
	walk("", json.RawMessage(document))
	return all
}

// A conclusion is what a run comes to, without its words.
type conclusion struct {
	Health, Verdict string
	Findings        []struct {
		Kind, Severity, Tier string
		LossRatio            float64 `json:"loss_ratio"`
		Culprit              *struct {
			Type, Node string
			Rail       *int
			Switches   []string
		}
	}
}

// expectOpens checks that both builds come to the same from a saved run.
func expectOpens(t *testing.T, released, current build, folder string) {
	t.Helper()
	before, _ := released.run(t, "report", "--format", "json", folder)
	after, _ := current.run(t, "report", "--format", "json", folder)
	expectKept(t, "JSON key", keys(t, before, released.manual(t)), keys(t, after, released.manual(t)))
	var was, is conclusion
	if json.Unmarshal([]byte(before), &was) != nil || json.Unmarshal([]byte(after), &is) != nil {
		t.Fatalf("%s gives no JSON", folder)
	}
	// The changelog has the step for loss that is now critical. The figures themselves are estimates, and may differ.
	for i, f := range was.Findings {
		if strings.HasSuffix(f.Kind, "_lossy") && f.LossRatio >= classify.CriticalLoss {
			was.Findings[i].Severity, was.Health = string(classify.Critical), string(classify.HealthFailed)
		}
		was.Findings[i].LossRatio = 0
	}
	for i := range is.Findings {
		is.Findings[i].LossRatio = 0
	}
	if diff := cmp.Diff(was, is); diff != "" {
		t.Errorf("%s (-release +today):\n%s", folder, diff)
	}
}

func TestSavedRuns(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		folders, _ := filepath.Glob(current.root + "/testdata/runs/version-1*")
		if len(folders) == 0 {
			t.Fatal("there is no saved run")
		}
		for _, folder := range folders {
			expectOpens(t, released, current, folder)
		}
	})
}
