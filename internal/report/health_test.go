package report

import (
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestEveryOutputLeadsWithTheHealth(t *testing.T) {
	dead := classify.NewFinding(classify.KindPortDead, "The port is dead.")
	for want, s := range map[string]snapshot.Status{
		"Health: ok (full_mesh, confirmed)": {Verdict: classify.FullMesh, Confirmed: true},
		"Health: failed (full_mesh, confirmed; 1 critical finding)": {
			Verdict: classify.FullMesh, Confirmed: true, Findings: []classify.Finding{dead},
		},
		"Health: failed (rail_only, where full_mesh is expected)": {Verdict: classify.RailOnly, Expect: classify.FullMesh},
		"Health: unknown (full_mesh; a fault may be starting)":    {Verdict: classify.FullMesh, Pending: true},
		"Health: unknown (stale)":                                 {Verdict: classify.Inconclusive, Stale: true},
	} {
		s.Health, s.Interval = s.Condition().Health(), time.Second
		result := &snapshot.Result{Status: s}
		for _, text := range []string{Text(&s), Result(result), Inventory(&s)} {
			if first, _, _ := strings.Cut(text, "\n"); first != want {
				t.Errorf("got %q, want %q", first, want)
			}
		}
		var page strings.Builder
		if err := NewPage().Write(&page, &s, Site{}); err != nil {
			t.Fatal(err)
		}
		for _, html := range []string{page.String(), HTML(&snapshot.Run{}, result), AuditHTML(&snapshot.Audit{Health: s.Health})} {
			if !strings.Contains(html, "<title>"+string(s.Health)+" ") || !strings.Contains(html, " Health: "+string(s.Health)+"</strong>") {
				t.Errorf("the title or the headline is not %s in\n%s", s.Health, html)
			}
		}
		if s.Stale != strings.Contains(Text(&s), "This status is stale") {
			t.Errorf("stale is %t in\n%s", s.Stale, Text(&s))
		}
	}
}
