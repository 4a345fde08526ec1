package classify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

// ring returns nodes n0 and up, of which each probes the next few. measure gives each pair's peer.
func ring(nodes, peers int, measure func(from, to int, name string) Peer) (all []Evidence) {
	for from := range nodes {
		e := Evidence{Node: host(fmt.Sprint("n", from))}
		for step := 1; step <= peers; step++ {
			to := (from + step) % nodes
			e.Peers = append(e.Peers, measure(from, to, fmt.Sprint("n", to)))
		}
		all = append(all, e)
	}
	return all
}

func TestTheVerdictOfACluster(t *testing.T) {
	for name, c := range map[string]struct {
		nodes   int
		odd     func(from, to int) bool
		rows    string
		verdict Verdict
		want    []string
	}{
		"one odd pair": {
			8, func(from, to int) bool { return from == 2 && to == 3 }, diagonal, FullMesh, []string{"warning peers_disagree unknown"},
		},
		"one odd node": {
			8, func(from, to int) bool { return from == 2 || to == 2 }, diagonal, FullMesh, []string{"warning peer_set_aside unknown n2"},
		},
		"two odd nodes": {
			12, func(from, to int) bool { return from%6 == 2 || to%6 == 2 }, diagonal, FullMesh,
			[]string{"warning peer_set_aside unknown n2", "warning peer_set_aside unknown n8"},
		},
		"two halves apart": {
			8, func(from, to int) bool { return from/4 != to/4 }, diagonal, Inconclusive, []string{"warning peers_disagree unknown"},
		},
	} {
		all, _ := Combine(ring(c.nodes, 3, func(from, to int, name string) Peer {
			if c.odd(from, to) {
				return near(name, c.rows)
			}
			return near(name, full)
		}))
		if diff := cmp.Diff(c.want, keys(all.Findings)); diff != "" || all.Verdict != c.verdict {
			t.Errorf("%s: verdict %s; findings (-want +got):\n%s", name, all.Verdict, diff)
		}
		if name == "one odd pair" && !strings.Contains(fmt.Sprint(all.Findings[0].Candidates), "host n2 host n3") {
			t.Errorf("the candidates are %v", all.Findings[0].Candidates)
		}
	}
}

func TestNodesWithOtherPlanesDisagree(t *testing.T) {
	all, _ := Combine(ring(2, 1, func(from, _ int, name string) Peer {
		return near(name, []string{twoPlanes, "+.+. .+.+ +.+. .+.+"}[from])
	}))
	if got := keys(all.Findings); all.Verdict != Inconclusive || !slices.Equal(got, []string{"warning peers_disagree unknown"}) {
		t.Errorf("%s, %v", all.Verdict, got)
	}
}

func TestTwoFaultsOnOneRailAreTwoFindings(t *testing.T) {
	pair := func(from string, peer Peer) Evidence { return Evidence{Node: host(from), Peers: []Peer{peer}} }
	const ourPort = "+++ ... +++"
	all, _ := Combine([]Evidence{
		pair("a", near("b", ourPort)),
		// Each of these has no neighbour to clear its leaf.
		pair("c", far("d", ourPort)), pair("e", far("f", ourPort)),
		// This one sees the port of a, and cannot name it.
		pair("g", Peer{Node: host("a"), Matrices: []Matrix{grid(UD, "+.+ +.+ +.+")}}),
		// Two leaves of one rail are two leaves, whatever their addresses.
		{Node: host("h"), Peers: []Peer{near("i", "+.+ ... +.+"), near("j", "+.+ ... +.+")}},
		{Node: host("k"), Peers: []Peer{near("l", "+.+ ... +.+"), near("m", "+.+ ... +.+")}},
	})
	var got []string
	for _, f := range all.Findings {
		got = append(got, fmt.Sprint(f.Kind, " ", f.Parts()[0], ", seen by ", f.SeenBy))
	}
	want := []string{
		"leaf_dead leaf-r1-h, seen by [h]", "leaf_dead leaf-r1-k, seen by [k]",
		"path_dead c rail 1, seen by [c]", "path_dead e rail 1, seen by [e]", "port_dead a rail 1, seen by [a g]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMergeJoinsOneFaultOnly(t *testing.T) {
	unplaced := func(summary string, nodes ...string) Finding {
		f := NewFinding(KindPathDead, summary)
		if nodes != nil {
			f.Candidates = []Part{}
		}
		for _, node := range nodes {
			f.Candidates = append(f.Candidates, Part{Type: PartHost, Node: node})
		}
		return f
	}
	for want, findings := range map[string][]Finding{
		"x y":    {unplaced("x"), unplaced("y"), unplaced("x")},
		"ab bc":  {unplaced("ab", "a", "b"), unplaced("bc", "b", "c")},
		"narrow": {unplaced("wide", "a", "b", "c"), unplaced("narrow", "b", "a")},
	} {
		var got []string
		for _, f := range Merge(findings) {
			got = append(got, f.Summary)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Whatever the peers' views say, a same-rail cell that fails is never left without a word,
// and nor is any cell of a full mesh.
func TestAFailingCellAlwaysHasAFinding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := func() string {
			cells := []byte(full)
			for range rapid.IntRange(0, 3).Draw(t, "faults") {
				src, dst := rapid.IntRange(-1, 2).Draw(t, "src"), rapid.IntRange(-1, 2).Draw(t, "dst")
				for p := range grid(UD, full).All {
					if (src < 0 || src == p.Src) && (dst < 0 || dst == p.Dst) {
						cells[4*p.Src+p.Dst] = '.'
					}
				}
			}
			return string(cells)
		}
		e := Evidence{Node: host("a")}
		for _, name := range []string{"b", "c"} {
			p := rapid.SampledFrom([]func(string, string) Peer{near, far}).Draw(t, "place")(name, rows())
			p = seeing(p, rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "third"), rows())
			p.ViewOutdated = rapid.Bool().Draw(t, "outdated")
			e.Peers = append(e.Peers, p)
		}
		report := Classify(e)
		for i, p := range e.Peers {
			for at, c := range p.Matrices[1].All {
				expected := !at.Cross() || report.Peers[i].Verdict == FullMesh
				if c.Result == Fail && expected && !slices.ContainsFunc(report.Findings, func(f Finding) bool {
					ourPort := f.Culprit != nil && f.Culprit.String() == fmt.Sprint("a rail ", at.Src)
					return f.Severity.AtLeast(Warning) && (ourPort || slices.Contains(f.Against, p.Name))
				}) {
					t.Fatalf("%v against %s fails, with %v", at, p.Name, keys(report.Findings))
				}
			}
		}
	})
}
