package fitness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestANodeFailsOnceItHasLackedARailForAWhile(t *testing.T) {
	now := time.Unix(1e9, 0)
	on := func(kind classify.Kind, node string, age time.Duration) classify.Finding {
		f := classify.NewFinding(kind, "")
		f.Rail, f.Culprit, f.Since = new(0), &classify.Part{Type: classify.PartPort, Node: node, Rail: new(0)}, now.Add(-age)
		return f
	}
	cleared := func(f classify.Finding, ago time.Duration) snapshot.Status {
		return snapshot.Status{Episodes: []snapshot.Episode{{Finding: f, Ended: now.Add(-ago)}}}
	}
	showing := func(f ...classify.Finding) snapshot.Status { return snapshot.Status{Findings: f} }
	const ok, long = "0 OK 1 rails up, no fault of this node", time.Hour
	leaf, unplaced := classify.NewFinding(classify.KindLeafDead, ""), on(classify.KindPathDead, "a", long)
	leaf.Culprit = &classify.Part{Type: classify.PartSwitch, Switches: []string{"leaf-r0-a"}}
	unplaced.Culprit, unplaced.Candidates = nil, []classify.Part{*unplaced.Culprit, *leaf.Culprit}
	ownLeaf := leaf
	ownLeaf.OwnLeaves, ownLeaf.Since = map[string]int{"leaf-r0-a": 0}, now.Add(-long)
	either, uplink := unplaced, ownLeaf
	either.OwnLeaves = ownLeaf.OwnLeaves
	uplink.Kind, uplink.Culprit = classify.KindLinkDead, new(classify.LinkPart("leaf-r0-a", "spine-10.0.0.1"))
	filter, otherFilter := ownLeaf, ownLeaf
	filter.Kind, otherFilter.Kind = classify.KindClassDropped, classify.KindClassDropped
	otherFilter.Culprit, otherFilter.OwnLeaves = new(classify.SwitchPart("leaf-r1-a")), map[string]int{"leaf-r1-a": 1}
	starved := on(classify.KindFlapping, "a", long)
	starved.Rail, starved.Culprit = nil, &classify.Part{Type: classify.PartHost, Node: "a"}
	for name, test := range map[string]struct {
		snapshot.Status
		held []classify.Finding
		want string
	}{
		"its dead port":          {showing(on(classify.KindPortDead, "a", long)), nil, "1 FAIL port_dead rail 0 mlx5_0 for 1h0m0s"},
		"its leaf":               {showing(ownLeaf), nil, "1 FAIL leaf_dead rail 0 mlx5_0 at leaf-r0-a for 1h0m0s"},
		"its port or its leaf":   {showing(either), nil, "1 FAIL path_dead rail 0 mlx5_0 for 1h0m0s"},
		"an uplink of its leaf":  {showing(uplink), nil, ok},
		"a filter on its leaf":   {showing(filter), nil, "1 FAIL class_dropped rail 0 mlx5_0 at leaf-r0-a for 1h0m0s"},
		"a filter on all leaves": {showing(filter, otherFilter), nil, ok},
		"all its rails flap":     {showing(starved), nil, "1 FAIL flapping for 1h0m0s"},
		"a peer's, a leaf":       {showing(on(classify.KindPortDead, "b", long), leaf), nil, ok},
		"a warning":              {showing(on(classify.KindPortLossy, "a", long)), nil, ok},
		"an ignored kind":        {showing(on(classify.KindLinkFlapping, "a", long)), nil, ok},
		"a young fault":          {showing(on(classify.KindPortDead, "a", 29*time.Second)), nil, "3 UNKNOWN perhaps port_dead rail 0 mlx5_0"},
		"one that is held": {
			showing(), []classify.Finding{on(classify.KindPortDead, "a", 0)}, "3 UNKNOWN perhaps port_dead rail 0 mlx5_0",
		},
		"its port or a leaf": {showing(unplaced), nil, "3 UNKNOWN perhaps path_dead rail 0 mlx5_0"},
		"just repaired": {
			cleared(on(classify.KindRailDown, "a", long), time.Minute), nil, "1 FAIL rail_down rail 0 mlx5_0, gone for only 1m0s",
		},
		"long repaired":        {cleared(on(classify.KindRailDown, "a", long), 2*time.Minute), nil, ok},
		"a moment's fault":     {cleared(on(classify.KindRailDown, "a", 30*time.Second), 10*time.Second), nil, ok},
		"a starved CPU":        {showing(starved), nil, "3 UNKNOWN perhaps flapping"},
		"one that was starved": {cleared(starved, time.Second), nil, ok},
		"stale":                {snapshot.Status{Stale: true}, nil, "3 UNKNOWN the exporter has stopped probing"},
	} {
		s := &test.Status
		s.Node, s.Verdict, s.Rails = "a", classify.FullMesh, []snapshot.Rail{{Status: classify.Up, NIC: snapshot.NIC{Device: "mlx5_0"}}}
		s.Held = test.held
		policy := Policy{
			Severity: classify.Critical, Ignore: []classify.Kind{classify.KindLinkFlapping}, Fail: 30 * time.Second, Recover: 2 * time.Minute,
		}
		if status, line := policy.Judge(FaultsOf(s, now, strings.Contains(name, "starved"))); fmt.Sprint(status, " ", line) != test.want {
			t.Errorf("%s: %d %s", name, status, line)
		}
	}
}

func TestALineIsShortAndMeansNothingToAShell(t *testing.T) {
	if line := Line("FAIL", "a'b\"$(c)`d`\né;"+strings.Repeat("x", 200)); len(line) != 79 || !strings.HasPrefix(line, "FAIL a b c d xxx") {
		t.Error(line)
	}
}
