//go:build accuracy

package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"text/tabwriter"

	"github.com/railscope/railscope/classify"
)

// Rules are developed on seeds below two million. The published figures are from the default, which
// must move on whenever a rule has been changed for what its clusters showed.
var (
	clusters  = flag.Int("clusters", 200, "how many clusters to simulate")
	firstSeed = flag.Int("seed", 2_006_000, "the seed of the first")
	explain   = flag.Bool("explain", false, "describe each cluster that has a false verdict, a false alarm or a wrong suspect")
)

// A table counts outcomes by row and column.
type table map[string]map[string]int

func (t table) add(row, column string) {
	if t[row] == nil {
		t[row] = map[string]int{}
	}
	t[row][column]++
	t[row]["all"]++
}

func (t table) print(corner string, columns ...string) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(w, "\n", corner, "\tall\t")
	for _, column := range columns {
		fmt.Fprint(w, column, "\t")
	}
	for _, row := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprint(w, "\n", row, "\t", t[row]["all"], "\t")
		for _, column := range columns {
			fmt.Fprintf(w, "%d (%.1f%%)\t", t[row][column], 100*float64(t[row][column])/float64(t[row]["all"]))
		}
	}
	fmt.Fprintln(w)
	_ = w.Flush()
}

func simulate(t *testing.T) []*trial {
	t.Helper()
	trials := make([]*trial, *clusters)
	var next atomic.Int64
	t.Run("simulate", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("worker", func(t *testing.T) {
				t.Parallel()
				for i := int(next.Add(1)) - 1; i < len(trials); i = int(next.Add(1)) - 1 {
					trials[i] = draw(*firstSeed + i)
					synctest.Test(t, func(*testing.T) { trials[i].run() })
				}
			})
		}
	})
	return trials
}

// TestAccuracy scores every injected fault, and fails only on a false verdict.
func TestAccuracy(t *testing.T) {
	verdicts, faults, totals, errors := table{}, table{}, table{}, table{}
	for _, c := range simulate(t) {
		verdicts.add(string(c.reach(0, c.Nodes-1, c.faults)), string(c.verdict))
		for _, fault := range c.faults {
			answer := c.answer(fault)
			faults.add(label(fault), answer)
			totals.add(fmt.Sprint(len(c.faults), " at once"), answer)
			totals.add("every fault", answer)
		}
		note := func(what string, happened bool) {
			answer := "no"
			if happened {
				answer = "yes"
			}
			errors.add(what, answer)
		}
		note("clusters with a false rail-only verdict", c.falseRailOnly)
		note("clusters with a false full mesh", c.falseMesh)
		note("clusters in which any node names a wrong suspect", len(c.wrong) > 0)
		for node := range c.Nodes {
			note("nodes that name a wrong suspect", len(c.wrong[node]) > 0)
		}
		alarm := len(c.faults) == 0 && c.worst.AtLeast(classify.Warning)
		if len(c.faults) == 0 {
			note("healthy clusters with a warning", alarm)
		}
		if *explain && (alarm || c.falseRailOnly || c.falseMesh || len(c.wrong) > 0) {
			fmt.Println(c)
		}
		if c.falseRailOnly || c.falseMesh {
			t.Errorf("seed %d has a false verdict", c.Seed)
		}
	}
	answers := []string{namedByAll, namedBySome, amongCandidates, unplaced, missed, misnamed}
	verdicts.print("true reach \\ verdict", "full_mesh", "planes", "rdma_rail_only", "rail_only", "inconclusive")
	faults.print("fault", answers...)
	totals.print("faults", answers...)
	errors.print("at any moment", "yes")
}
