package report_test

import (
	"flag"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/run/diff"
	"github.com/railscope/railscope/internal/snapshot"
)

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if flag.Lookup("update").Value.String() == "true" {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is stale; run make generate (-old +new):\n%s", path, diff)
	}
}

// words returns what a page says, with a line for each of its own. The end-to-end tests see to how it looks.
func words(page string) string {
	page = regexp.MustCompile(`(?s)<style.*?</style>|<script.*?</script>|<svg.*?</svg>`).ReplaceAllString(page, "")
	var text strings.Builder
	for line := range strings.Lines(regexp.MustCompile(`(?s)<.*?>`).ReplaceAllString(page, " ")) {
		if fields := strings.Fields(html.UnescapeString(line)); len(fields) > 0 {
			text.WriteString(strings.Join(fields, " ") + "\n")
		}
	}
	return text.String()
}

func load(t *testing.T, folder string) (*snapshot.Run, *snapshot.Result) {
	t.Helper()
	runs, err := run.Load([]string{"../../testdata/" + folder})
	if err != nil {
		t.Fatal(err)
	}
	return runs[0].Run, run.Conclude(runs[0].Run, "")
}

func TestACheckInEachFormat(t *testing.T) {
	saved, result := load(t, "runs/version-1-check")
	golden(t, "check.txt", report.Brief.Result(result))
	golden(t, "check-verbose.txt", report.Verbose.Result(result))
	golden(t, "check.csv", report.CSV(result))
	golden(t, "check.xml", report.JUnit(result))
	golden(t, "check-page.txt", words(report.HTML(saved, result)))
}

func TestARailOnlyFabricHasItsSweepsAndAdvice(t *testing.T) {
	saved, result := load(t, "runs/version-1")
	golden(t, "rail-only.txt", report.Brief.Result(result))
	golden(t, "rail-only-verbose.txt", report.Verbose.Result(result))
	golden(t, "rail-only-page.txt", words(report.HTML(saved, result)))
	golden(t, "inventory.txt", report.Verbose.Inventory(&result.Status))
}

func TestAFleet(t *testing.T) {
	saved, _ := load(t, "runs/version-1-fleet")
	fleet := diagnose.Reading(saved.Fleet)
	golden(t, "fleet.txt", report.Brief.Fleet(fleet))
	var page strings.Builder
	if err := report.NewPage().WriteFleet(&page, fleet, snapshot.Search{}, report.Site{}); err != nil {
		t.Fatal(err)
	}
	golden(t, "fleet-page.txt", words(page.String()))
}

func TestSeveralRuns(t *testing.T) {
	checkRun, check := load(t, "runs/version-1-check")
	railOnlyRun, railOnly := load(t, "runs/version-1")
	changes := diff.Compare(railOnly, check)
	golden(t, "diff.txt", report.Brief.Diff(changes))
	golden(t, "diff-page.txt", words(report.DiffPage(changes)))
	pages := report.Folder([]report.Compared{{Run: railOnlyRun, Result: railOnly}, {Run: checkRun, Result: check, Changes: changes}})
	golden(t, "index-page.txt", words(pages["index.html"]))
}

func TestAPageDatesTheHealthAndTheVerdictApart(t *testing.T) {
	at := func(hour int) time.Time { return time.Date(2026, time.March, 1, hour, 0, 0, 0, time.UTC) }
	s := &snapshot.Status{Node: "a", Time: at(9), Health: classify.HealthFailed, Verdict: classify.FullMesh}
	s.Changed.At, s.Changed.From = at(1), classify.RailOnly
	s.Events = []snapshot.Event{{Time: at(8), Type: snapshot.HealthChanged, Health: classify.HealthFailed}}
	var page strings.Builder
	if err := report.NewPage().Write(&page, s, report.Site{}); err != nil {
		t.Fatal(err)
	}
	want := regexp.MustCompile(`health has been failed since 2026-03-01 08:00.*verdict changed from rail_only at 2026-03-01 01:00`)
	if got := words(page.String()); !want.MatchString(got) {
		t.Error(got)
	}
}
