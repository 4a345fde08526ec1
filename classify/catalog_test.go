package classify_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

// Packages audit and diagnose have the same test for their own kinds.
func TestEveryKindIsProduced(t *testing.T) {
	// These take flows, loads, or a router's traces.
	produced := map[Kind]bool{
		KindPortLossy: true, KindLeafLossy: true, KindPathLossy: true, KindLargeLost: true, KindSpineDrops: true, KindBandwidthLow: true,
		KindReachLost: true, // has a test of its own
	}
	for _, s := range situations() {
		for _, f := range s.report().Findings {
			produced[f.Kind] = true
		}
	}
	audit, _ := KindMiscabled.Entry()
	fleet, _ := KindLinkDead.Entry()
	for _, e := range Catalog() {
		if e.Topic != audit.Topic && e.Topic != fleet.Topic && !produced[e.Kind] {
			t.Errorf("no situation of TestFindings gives %s", e.Kind)
		}
	}
}

func TestFindingsAreAsTheCatalogueSays(t *testing.T) {
	for _, s := range situations() {
		for _, f := range s.report().Findings {
			e, _ := f.Kind.Entry()
			for what, holds := range map[string]bool{
				"a severity of its entry":        slices.Contains(e.Severities, f.Severity),
				"a tier of its entry":            slices.Contains(e.Tiers, f.Tier),
				"its words":                      f.Summary != "" && f.NextStep != "" && !strings.Contains(f.Summary, "%!"),
				"who saw it":                     slices.Equal(f.SeenBy, []string{"a"}),
				"either a culprit or candidates": f.Culprit == nil || f.Candidates == nil,
				"the culprit that its suspect is": f.Suspect == "" || f.Kind == KindPeerUnreachable || f.Kind == KindNameShared ||
					len(f.Parts()) > 0,
				"candidates, with no tier to blame": f.Tier != TierUnknown || !strings.HasPrefix(string(f.Kind), "path_") || len(f.Candidates) > 1,
			} {
				if !holds {
					t.Errorf("%s: %s lacks %s", s.name, f.Kind, what)
				}
			}
		}
	}
}

func TestEveryKindHasOneWholeEntry(t *testing.T) {
	var declared, listed []Kind
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "Kind") {
				name, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				declared = append(declared, Kind(name))
			}
		}
	}
	for _, e := range Catalog() {
		listed = append(listed, e.Kind)
		if len(e.Severities) == 0 || len(e.Tiers) == 0 || e.Owner == "" || e.Meaning == "" || e.NextStep == "" {
			t.Errorf("the entry of %s is not whole", e.Kind)
		}
	}
	slices.Sort(declared)
	if !slices.Equal(declared, slices.Sorted(slices.Values(listed))) {
		t.Errorf("declared: %v\nlisted: %v", declared, listed)
	}
}
