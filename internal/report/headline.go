package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A top is how a page begins. Its words, its colour and the page's title all follow the health.
type top struct {
	badgeView
	Tags []string
	// Headline says in one line whether all is fine. Reach is the verdict's sentence, unless the headline is.
	Title, Headline, Reach string
}

func faultsOf(findings []classify.Finding) []classify.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f classify.Finding) bool { return !f.Severity.AtLeast(classify.Warning) })
}

// topOf takes the headline for when nothing is wrong.
func topOf(s *snapshot.Status, fine string) top {
	t, faults := top{badgeView: badge(s.Health), Reach: reach(s)}, faultsOf(s.Findings)
	if s.Pending && len(faults) > 0 {
		t.Tags = append(t.Tags, "another fault may be starting")
	}
	brief := string(s.Verdict)
	switch {
	case s.Stale:
		t.Headline, t.Reach, brief = "Probing has stopped, so nothing is known.", "", "stale"
	case s.Verdict.Below(s.Expect), len(faults) == 0 && s.Verdict != classify.FullMesh && s.Verdict != "" && !s.Mapping:
		t.Headline, t.Reach = s.Verdict.Sentence(), ""
	case len(faults) == 1:
		t.Headline, brief = gist(faults[0]), faultName(faults[0])
	case len(faults) > 1:
		t.Headline, brief = fmt.Sprintf("%d faults. The worst: %s", len(faults), gist(faults[0])), plural(len(faults), "fault")
	case s.Pending:
		t.Headline, t.Reach = "Probes are being lost, and a fault may be starting.", ""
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
	if part := f.Place(); part != "" {
		return fmt.Sprintf("%s at %s", f.Kind, part)
	}
	return string(f.Kind)
}

// gist returns the first sentence of a finding, which says what is wrong and where.
func gist(f classify.Finding) string {
	first, _, _ := strings.Cut(f.Summary, ". ")
	if long := natural.Brief(f.Affected, longestList); long != f.Affected {
		first = strings.ReplaceAll(first, f.Affected, long)
	}
	return strings.TrimSuffix(first, ".") + "."
}
