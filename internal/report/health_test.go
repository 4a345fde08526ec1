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
		"Health: ok\nNo findings.": {Verdict: classify.FullMesh, Confirmed: true},
		"Health: failed (1 critical fault)\n": {
			Verdict: classify.FullMesh, Confirmed: true, Findings: []classify.Finding{dead},
		},
		"Health: failed\nEach rail reaches only the same rail on other nodes.": {Verdict: classify.RailOnly, Expect: classify.FullMesh},
		"Health: unknown\nProbes are being lost, and a fault may be starting.": {Verdict: classify.FullMesh, Pending: true},
		"Health: unknown\nProbing has stopped, so nothing is known.":           {Verdict: classify.Inconclusive, Stale: true},
	} {
		s.Health, s.Interval = s.Condition().Health(), time.Second
		result := &snapshot.Result{Status: s}
		for _, text := range []string{Brief.Status(&s), Brief.Result(result), Brief.Inventory(&s)} {
			if !strings.HasPrefix(text, want+"\n") {
				t.Errorf("got %q, want %q", text, want)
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
		if s.Stale != strings.Contains(strings.Join(strings.Fields(Brief.Status(&s)), " "), "This status is stale") {
			t.Errorf("stale is %t in\n%s", s.Stale, Brief.Status(&s))
		}
	}
}
