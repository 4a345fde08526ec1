package classify_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

func TestMain(m *testing.M) {
	// The same cases in every run, unless the command line says otherwise.
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000")
	os.Exit(m.Run())
}

func grid(method Method, rows string) Matrix { return draw(method, strings.Fields(rows)...) }

func TestOneMatrix(t *testing.T) {
	for _, c := range []struct {
		name, rows string
		shape      Shape
		verdict    Verdict
	}{
		{"full", "+++ +++ +++", ShapeFull, FullMesh},
		{"diagonal", "+.. .+. ..+", ShapeDiagonal, RailOnly},
		{"two rails apart", "+. .+", ShapeDiagonal, RailOnly},
		{"single rail", "+", ShapeFull, FullMesh},
		{"single dead rail", ".", ShapeDead, Inconclusive},
		{"dead", "... ... ...", ShapeDead, Inconclusive},
		{"nothing known", "?? ??", ShapeUnknown, Inconclusive},
		{"controls alone", "+? ?+", ShapeUnknown, Inconclusive},
		{"no controls", "?. .?", ShapeUnknown, Inconclusive},
		{"one control", "+. ..", ShapeRagged, Inconclusive},
		{"planes", "++.. ++.. ..++ ..++", ShapeRagged, Planes},
		{"interleaved planes", "+.+. .+.+ +.+. .+.+", ShapeRagged, Planes},
		{"planes with a sick NIC", "++.. ++.. ..++ ....", ShapeRagged, Planes},
		{"planes with a dead leaf", "++.. ++.. ..+. ....", ShapeRagged, Inconclusive},
		{"one plane gone", "++.. ++.. .... ....", ShapeRagged, Inconclusive},
		{"a rail of each plane gone", "+... .... ..+. ....", ShapeRagged, Inconclusive},
		{"mesh with our NIC dead", "+++ ... +++", ShapeRagged, FullMesh},
		{"mesh with their NIC dead", "+.+ +.+ +.+", ShapeRagged, FullMesh},
		{"rail-only with a dead NIC", "+.. ... ..+", ShapeRagged, RailOnly},
		{"one isolated rail", "++. ++. ..+", ShapeRagged, FullMesh},
		{"a rail that sends to no other", "+++ +++ ..+", ShapeRagged, FullMesh},
		{"two isolated rails", "++.. ++.. ..+. ...+", ShapeRagged, Inconclusive},
		{"one stray failure", "++++ ++.+ ++++ ++++", ShapeRagged, Inconclusive},
		{"one stray pass", "++.. .+.. ..+. ...+", ShapeRagged, Inconclusive},
		{"swapped cables", ".+... +.... ..+.. ...+. ....+", ShapeRagged, RailOnly},
		{"a chain of passes", "++? ?++ ??+", ShapeFull, FullMesh},
		{"each pair once", "+.. ?+. ??+", ShapeDiagonal, RailOnly},
		{"a pair never tried", "+.? .+. ?.+", ShapeUnknown, Inconclusive},
		{"two failing rails beside an unknown one", "+.? .+? ???", ShapeUnknown, Inconclusive},
		{"wider than tall", "++++ ++++", ShapeFull, FullMesh},
		{"taller than wide", "+. .+ .. ..", ShapeDiagonal, RailOnly},
		{"one rail against many", "++++", ShapeUnknown, Inconclusive},
	} {
		m := grid(UD, c.rows)
		if shape, verdict := m.Shape(), Judge(m).Verdict; shape != c.shape || verdict != c.verdict {
			t.Errorf("%s: got %s and %s, want %s and %s", c.name, shape, verdict, c.shape, c.verdict)
		}
	}
}

func TestLayersAndMethods(t *testing.T) {
	const full, diagonal = "++ ++", "+. .+"
	for _, c := range []struct {
		name      string
		matrices  []Matrix
		verdict   Verdict
		confirmed bool
	}{
		{"nothing", nil, Inconclusive, false},
		{"IP alone", []Matrix{grid(UDP, diagonal)}, Inconclusive, false},
		{"RDMA decides", []Matrix{grid(UDP, diagonal), grid(UD, full)}, FullMesh, false},
		{"IP crosses", []Matrix{grid(UDP, full), grid(UD, diagonal)}, RDMARailOnly, false},
		{"IP has no controls", []Matrix{grid(UDP, ".. .."), grid(UD, diagonal)}, RailOnly, false},
		{"ICMP decides nothing", []Matrix{grid(ICMP, full), grid(UD, diagonal)}, RailOnly, false},
		{"two methods", []Matrix{grid(UD, diagonal), grid(CM, "+. ?+")}, RailOnly, true},
		{"second method without a control", []Matrix{grid(UD, diagonal), grid(RC, "+. ?.")}, RailOnly, false},
		{"controls confirm nothing", []Matrix{grid(UD, full), grid(RC, "+? ?+")}, FullMesh, false},
		{"single rail", []Matrix{grid(UD, "+"), grid(RC, "+")}, FullMesh, true},
		{"contradiction", []Matrix{grid(UD, diagonal), grid(RC, "++ ?+")}, Inconclusive, false},
		{"rc in place of ud", []Matrix{grid(UD, "?? ??"), grid(RC, diagonal)}, RailOnly, false},
		{"ragged rows", []Matrix{{Method: UD, Cells: [][]Cell{{{Result: Pass}, {Result: Fail}}, nil}}}, Inconclusive, false},
	} {
		if got := Judge(c.matrices...); got.Verdict != c.verdict || got.Confirmed != c.confirmed {
			t.Errorf("%s: got %+v, want %s, confirmed %t", c.name, got, c.verdict, c.confirmed)
		}
	}
}

// fabrics draws designs with a few faults, since random cells are nearly always inconclusive.
func fabrics() *rapid.Generator[Matrix] {
	return rapid.Custom(func(t *rapid.T) Matrix {
		n := rapid.IntRange(1, 8).Draw(t, "rails")
		planes := rapid.SampledFrom([]int{1, 2, n}).Draw(t, "planes")
		some := func(name string) int { return rapid.IntRange(-2*n, n-1).Draw(t, name) }
		row, column, isolated, stray := some("dead row"), some("dead column"), some("isolated"), Pair{some("src"), some("dst")}
		m := NewMatrix(UD, n, n)
		for p := range m.All {
			passes := p.Src%planes == p.Dst%planes && p.Src != row && p.Dst != column && (!p.Cross() || p.Src != isolated && p.Dst != isolated)
			m.Cells[p.Src][p.Dst].Result = Fail
			if passes != (p == stray) {
				m.Cells[p.Src][p.Dst].Result = Pass
			}
		}
		return m
	})
}

func blurred(t *rapid.T, m Matrix) Matrix {
	share := rapid.IntRange(0, 9).Draw(t, "share")
	out := NewMatrix(m.Method, len(m.Cells), len(m.Cells))
	for p, c := range m.All {
		if rapid.IntRange(0, 9).Draw(t, "keep") >= share {
			out.Cells[p.Src][p.Dst] = c
		}
	}
	return out
}

func TestRelabellingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := blurred(t, fabrics().Draw(t, "matrix"))
		order := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7}[:len(m.Cells)]).Draw(t, "order")
		relabelled := NewMatrix(UD, len(order), len(order))
		for p, c := range m.All {
			relabelled.Cells[order[p.Src]][order[p.Dst]] = c
		}
		if a, b := Judge(m).Verdict, Judge(relabelled).Verdict; a != b || m.Shape() != relabelled.Shape() {
			t.Fatalf("%s, %s became %s, %s", a, m.Shape(), b, relabelled.Shape())
		}
	})
}

func TestUnknownCellsNeverReverseAVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := fabrics().Draw(t, "matrix")
		before, after := Judge(m).Verdict, Judge(blurred(t, m)).Verdict
		if before == FullMesh && after == RailOnly || before == RailOnly && after == FullMesh {
			t.Fatalf("%s became %s", before, after)
		}
	})
}

func TestNoRailOnlyWithoutControls(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := blurred(t, fabrics().Draw(t, "matrix"))
		controlled := false
		for p, c := range m.All {
			controlled = controlled || p.Cross() && c.Result == Fail && m.At(p.Src, p.Src).Result == Pass && m.At(p.Dst, p.Dst).Result == Pass
		}
		if verdict := Judge(m).Verdict; verdict.Below(FullMesh) && !controlled {
			t.Fatalf("%s with no controlled failure", verdict)
		}
	})
}

// TestEverySmallMatrix checks on all 3×3 matrices what the property tests sample.
func TestEverySmallMatrix(t *testing.T) {
	const cells = 9
	decode := func(failing, known int) Matrix {
		m := NewMatrix(UD, 3, 3)
		for k := range cells {
			if known>>k&1 == 1 {
				m.Cells[k/3][k%3].Result = []Result{Pass, Fail}[failing>>k&1]
			}
		}
		return m
	}
	verdicts := map[[2]int]Verdict{}
	for known := range 1 << cells {
		for failing := known; ; failing = (failing - 1) & known {
			verdicts[[2]int{failing, known}] = Judge(decode(failing, known)).Verdict
			if failing == 0 {
				break
			}
		}
	}
	for key, before := range verdicts {
		for known := key[1]; known > 0 && before.Conclusive(); known = (known - 1) & key[1] {
			if after := verdicts[[2]int{key[0] & known, known}]; after.Conclusive() && after != before {
				t.Fatalf("%v is %s, and %v is %s", decode(key[0], key[1]), before, decode(key[0], known), after)
			}
		}
	}
}
