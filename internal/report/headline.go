package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A top is how a page begins. Its words, its colour and the page's title all follow the health.
type top struct {
	badgeView
	Verdict classify.Verdict
	Tags    []string
	// Headline says in one line whether all is fine. Reach is the verdict's sentence, unless the headline is.
	Title, Headline, Reach string
}

func faultsOf(findings []classify.Finding) []classify.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f classify.Finding) bool { return !f.Severity.AtLeast(classify.Warning) })
}

// topOf takes the headline for when nothing is wrong.
func topOf(s *snapshot.Status, fine string) top {
	t, faults := top{badgeView: badge(s.Health), Verdict: s.Verdict, Reach: reach(s)}, faultsOf(s.Findings)
	for _, tag := range []struct {
		words string
		holds bool
	}{{"confirmed", s.Confirmed}, {"stale", s.Stale}, {"a fault may be starting", s.Pending}} {
		if tag.holds {
			t.Tags = append(t.Tags, tag.words)
		}
	}
	brief := string(s.Verdict)
	switch {
	case s.Stale:
		t.Headline, t.Reach, brief = "Probing has stopped, so nothing is known.", "", "stale"
	case s.Verdict.Below(s.Expect), len(faults) == 0 && s.Verdict != classify.FullMesh && s.Verdict != "":
		t.Headline, t.Reach = s.Verdict.Sentence(), ""
	case len(faults) == 1:
		t.Headline, brief = "1 fault: "+faultName(faults[0])+".", faultName(faults[0])
	case len(faults) > 1:
		t.Headline, brief = fmt.Sprintf("%d faults. The worst is %s.", len(faults), faultName(faults[0])), plural(len(faults), "fault")
	case s.Mapping:
		t.Headline, t.Reach = "No fault is known, and the fabric is still being mapped.", ""
	case s.Unmeasured:
		t.Headline, t.Reach = "No fault is known, and not all is measured.", ""
	case s.Health == classify.HealthUnknown:
		t.Headline, t.Reach = "No fault is known, and it is too early to say that there is none.", ""
	case s.Health != classify.HealthOK:
		t.Headline = "The fabric is not as it was designed."
	default:
		t.Headline = fine
	}
	t.Title = fmt.Sprint(s.Health, " · ", brief)
	return t
}

// reach returns the verdict's sentence, which must not read as an all-clear beside a fault.
func reach(s *snapshot.Status) string {
	if s.Verdict == classify.FullMesh && len(faultsOf(s.Findings)) > 0 {
		return "Where no fault is in the way, RDMA crosses rails."
	}
	return s.Verdict.Sentence()
}

func faultName(f classify.Finding) string {
	if part := partName(f); part != "" {
		return fmt.Sprintf("%s at %s", f.Kind, part)
	}
	return string(f.Kind)
}

// partName is empty where no part is singled out.
func partName(f classify.Finding) string {
	switch {
	case f.Rail == nil:
		return f.Suspect
	case f.Suspect == "":
		return fmt.Sprint("rail ", *f.Rail)
	default:
		return strings.TrimSpace(fmt.Sprintf("%s, rail %d", f.Suspect, *f.Rail))
	}
}
