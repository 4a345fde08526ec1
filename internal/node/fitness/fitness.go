// Package fitness answers whether one node should be given jobs. It fails a node that cannot use all of its rails, whoever is at fault.
package fitness

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/snapshot"
)

// FaultsOf returns the present and recent findings that name a node or one of its leaves. stalled is set if its exporter lately has.
func FaultsOf(s *snapshot.Status, now time.Time, stalled bool) *snapshot.OwnFaults {
	own := &snapshot.OwnFaults{
		Version: snapshot.Version, Node: s.Node, Verdict: s.Verdict, Stale: s.Stale || s.Unmeasured, Faults: []snapshot.OwnFault{},
	}
	for _, r := range s.Rails {
		if r.Status == classify.Up {
			own.Rails++
		}
	}
	add := func(f classify.Finding, shown bool, ended snapshot.Age) {
		ours := slices.DeleteFunc(slices.Clone(f.Parts()), func(p classify.Part) bool { return p.Node != s.Node && ownLeaf(f, p) == "" })
		if len(ours) == 0 || !harmsJobs(f.Kind) || isFabricWide(f, s) {
			return
		}
		// Loss on all rails at once is also what a node shows that is too busy to answer.
		busy := stalled && f.Rail == nil && (f.Kind == classify.KindFlapping || f.Kind == classify.KindNodeLossy)
		fault := snapshot.OwnFault{
			Kind: f.Kind, Severity: f.Severity, Rail: f.Rail, Unsure: !shown || len(ours) < len(f.Candidates) || busy,
			Began: snapshot.AgeOf(now.Sub(cmp.Or(f.Since, now))), Ended: ended,
		}
		if leaf := ownLeaf(f, ours[0]); leaf != "" && len(f.Parts()) == 1 {
			fault.Rail, fault.Leaf = new(f.OwnLeaves[leaf]), leaf
		}
		if fault.Rail != nil && *fault.Rail < len(s.Rails) {
			fault.Device = s.Rails[*fault.Rail].Name()
		}
		own.Faults = append(own.Faults, fault)
	}
	for _, f := range s.Findings {
		add(f, true, 0)
	}
	for _, f := range s.Held {
		add(f, false, 0)
	}
	for _, e := range slices.Backward(s.Episodes) {
		if !e.Ended.IsZero() {
			add(e.Finding, true, snapshot.AgeOf(now.Sub(e.Ended)))
		}
	}
	return own
}

// ownLeaf returns a part's id if it is one of the node's leaves. The finding that a leaf has no way up names all of its uplinks.
func ownLeaf(f classify.Finding, p classify.Part) string {
	if p.Type != classify.PartSwitch && f.Kind != classify.KindRailIsolated || len(p.Switches) == 0 {
		return ""
	}
	if _, own := f.OwnLeaves[p.Switches[0]]; !own {
		return ""
	}
	return p.Switches[0]
}

// isFabricWide reports whether a finding on a leaf is a setting that the node's other leaves have too. No node would be left.
func isFabricWide(f classify.Finding, s *snapshot.Status) bool {
	filters := []classify.Kind{classify.KindClassDropped, classify.KindClassRewritten, classify.KindLargeLost, classify.KindRoCEFiltered}
	if len(f.OwnLeaves) == 0 || !slices.Contains(filters, f.Kind) {
		return false
	}
	leaves := map[string]int{}
	for _, other := range slices.Concat(s.Findings, s.Held, []classify.Finding{f}) {
		if other.Kind == f.Kind {
			maps.Copy(leaves, other.OwnLeaves)
		}
	}
	return len(leaves) > 1 && 2*len(leaves) > len(s.Rails)
}

// harmsJobs leaves out what only hinders the exporter, or what a busy CPU can cause.
func harmsJobs(kind classify.Kind) bool {
	e, _ := kind.Entry()
	return e.Owner != classify.OwnerCluster &&
		!slices.Contains([]classify.Kind{
			classify.KindProbeUnavailable, classify.KindSlowPath, classify.KindPeerSetAside, classify.KindRailsUnmatched,
		}, kind)
}

// Policy says which faults make a node unfit.
type Policy struct {
	Severity classify.Severity
	Ignore   []classify.Kind
	// Fail is how long a fault must have lasted, and Recover how long it must have been gone.
	Fail, Recover time.Duration
}

// Judge returns the answer, with one line on why.
func (p Policy) Judge(own *snapshot.OwnFaults) (exit.Status, string) {
	var doubt string
	for _, f := range own.Faults {
		what := string(f.Kind)
		if f.Rail != nil {
			what += fmt.Sprintf(" rail %d %s", *f.Rail, f.Device)
		}
		if f.Leaf != "" {
			what += " at " + f.Leaf
		}
		switch lasted := (f.Began - f.Ended).Duration(); {
		case !f.Severity.AtLeast(p.Severity), slices.Contains(p.Ignore, f.Kind):
		case f.Ended > 0 && !f.Unsure && lasted >= p.Fail && f.Ended.Duration() < p.Recover:
			return exit.Problem, Line("FAIL", what+", gone for only "+brief(f.Ended))
		case f.Ended > 0:
		case f.Unsure || lasted < p.Fail:
			doubt = cmp.Or(doubt, "perhaps "+what)
		default:
			return exit.Problem, Line("FAIL", what+" for "+brief(f.Began))
		}
	}
	switch {
	case doubt != "":
		return exit.Inconclusive, Line("UNKNOWN", doubt)
	case own.Stale:
		return exit.Inconclusive, Line("UNKNOWN", "the exporter has stopped probing")
	case !own.Verdict.Conclusive():
		return exit.Inconclusive, Line("UNKNOWN", "the exporter has no verdict")
	default:
		return exit.Passed, Line("OK", fmt.Sprintf("%d rails up, no fault of this node", own.Rails))
	}
}

func brief(age snapshot.Age) string { return age.Duration().Round(time.Second).String() }

// Line returns at most 80 bytes that mean nothing to a shell, as schedulers cut the line and some evaluate it.
func Line(answer, why string) string {
	const most = 79 // and the end of the line
	line := regexp.MustCompile(`[^A-Za-z0-9_.,:/=+-]+`).ReplaceAllString(answer+" "+why, " ")
	return regexp.MustCompile(` $`).ReplaceAllString(line[:min(len(line), most)], "")
}
