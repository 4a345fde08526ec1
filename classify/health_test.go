package classify_test

import (
	"testing"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

func TestHealth(t *testing.T) {
	with := func(severity Severity) []Finding { return []Finding{{Severity: Info}, {Severity: severity}} }
	for name, c := range map[string]struct {
		Condition
		want Health
	}{
		"a full mesh":                     {Condition{Verdict: FullMesh, Findings: with(Info)}, HealthOK},
		"a full mesh with a dead port":    {Condition{Verdict: FullMesh, Expect: FullMesh, Findings: with(Critical)}, HealthFailed},
		"a warning":                       {Condition{Verdict: FullMesh, Findings: with(Warning)}, HealthDegraded},
		"rail-only by design":             {Condition{Verdict: RailOnly, Expect: RailOnly}, HealthOK},
		"rail-only, with no design given": {Condition{Verdict: RailOnly}, HealthOK},
		"less than the design":            {Condition{Verdict: Planes, Expect: FullMesh}, HealthFailed},
		"another design":                  {Condition{Verdict: FullMesh, Expect: RailOnly}, HealthDegraded},
		"no verdict":                      {Condition{Verdict: Inconclusive, Expect: FullMesh}, HealthUnknown},
		"no verdict, and a fault":         {Condition{Verdict: Inconclusive, Findings: with(Critical)}, HealthFailed},
		"a partial run":                   {Condition{Verdict: FullMesh, Incomplete: true}, HealthUnknown},
		"a partial run with a fault":      {Condition{Verdict: FullMesh, Incomplete: true, Findings: with(Warning)}, HealthDegraded},
		"an inventory":                    {Condition{Expect: FullMesh}, HealthOK},
	} {
		if got := c.Health(); got != c.want {
			t.Errorf("%s is %s, not %s", name, got, c.want)
		}
	}
}
