//go:build accuracy

package fabric

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
)

// Rules are developed on seeds below two million.
var (
	fleets    = flag.Int("fleets", 500, "how many fleets to make up")
	firstSeed = flag.Uint64("seed", 2_000_000, "the seed of the first")
)

// drawFault returns a part's true name.
func (c *clos) drawFault() string {
	n, rail, s := c.random.IntN(c.groups*c.size), c.random.IntN(c.rails), c.random.IntN(c.spines)
	spine, core := fmt.Sprintf("spine%ds%d", n/c.size*c.pods/c.groups, s), fmt.Sprint("core", s)
	parts := []string{fmt.Sprintf("n%dr%d", n, rail), c.leaf(n, rail), c.leaf(n, rail) + " " + spine, spine, core, spine + " " + core}
	return parts[c.random.IntN(4+2*min(c.pods-1, 1))]
}

// TestAccuracy scores the search on made-up evidence, and lists each fleet in which it names a wrong part.
func TestAccuracy(t *testing.T) {
	counts := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*fleets); seed++ {
		c := newClos(seed, 1+int(seed%3)/2)
		c.groups, c.spines, c.background = 2*(1+c.random.IntN(3)), 2<<c.random.IntN(3), []float64{0, 1e-4, 5e-4}[c.random.IntN(3)]
		c.answers = []string{"in", "in", "in", "loopback", "loopback", "back", "never"}[c.random.IntN(7)]
		for range 1 + c.random.IntN(3) {
			c.loss[c.drawFault()] = []float64{1, 1, .2, .03}[c.random.IntN(4)]
		}
		f, results := Classify(Input{Nodes: c.evidence()}), map[string]string{}
		for _, finding := range f.Findings {
			for _, p := range finding.Parts() {
				switch name := c.trueName(f, p); {
				case finding.Culprit == nil && results[name] == "":
					results[name] = "among the candidates"
				case finding.Culprit != nil && c.loss[name] > 0:
					results[name] = "named"
				case finding.Culprit != nil:
					counts["wrong parts"]++
					t.Logf("seed %d, %d groups, %d spines, answers %s, %v: %s", seed, c.groups, c.spines, c.answers, c.loss, c.describe(f))
				}
			}
		}
		for name := range c.loss {
			counts[fmt.Sprint("answers ", c.answers, ": ", cmp.Or(results[name], "vague or missed"))]++
		}
	}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		t.Log(what, counts[what])
	}
	if counts["wrong parts"] > *fleets/50 {
		t.Errorf("%d parts are named wrongly", counts["wrong parts"])
	}
}
