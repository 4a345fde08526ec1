package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

// A design is the reach that the fabric is built to have, with the pace at which it is probed.
type design struct {
	classify.Judgement
	interval time.Duration
	// classes holds the jobs' class of each node once, the commonest first.
	classes []classify.Class
	// inClass0 holds the pairs of rails between which class 0 passes where the jobs' class does not.
	inClass0 map[classify.Pair]bool
	// direct is set if there is no switch. Only the two ends of a cable are then probed.
	direct bool
	// miscabled holds the ports that hang on another rail's leaf.
	miscabled []*topology.Port
}

func (c *Case) designOf() design {
	d := design{Judgement: c.vote(), interval: c.interval(), classes: c.jobsClasses(), inClass0: map[classify.Pair]bool{}}
	d.direct = c.Direct || slices.ContainsFunc(c.nodes, func(n *snapshot.Evidence) bool { return classify.HasNoSwitch(n.Findings) })
	if d.Verdict != classify.FullMesh {
		d.miscabled = c.Map.Miscabled()
	}
	for _, s := range c.Map.Sessions {
		for _, b := range s.Series[flows.ClassTrials] {
			for _, r := range b.Runs {
				for flow := int(r.First); r.Lost > 0 && flow < r.End(); flow++ {
					d.inClass0[s.Pair(s.Cell(flow))] = true
				}
			}
		}
	}
	return d
}

// vote returns the verdict of most conclusive nodes.
func (c *Case) vote() (usual classify.Judgement) {
	votes, most, voters := map[string]int{}, 0, 0
	for _, n := range c.nodes {
		if !n.Verdict.Conclusive() || n.Flows == nil || c.Self != "" && n.Node != c.Self {
			continue
		}
		key := fmt.Sprint(n.Verdict, n.Planes)
		votes[key]++
		voters++
		if votes[key] > most {
			usual, most = classify.Judgement{Verdict: n.Verdict, Planes: n.Planes}, votes[key]
		}
	}
	if 2*most <= voters {
		return classify.Judgement{Verdict: classify.Inconclusive}
	}
	return usual
}

func (c *Case) jobsClasses() (classes []classify.Class) {
	counts := map[classify.Class]int{}
	for _, n := range c.nodes {
		if len(n.Classes) == 0 {
			continue
		}
		if counts[n.Classes[0]] == 0 {
			classes = append(classes, n.Classes[0])
		}
		counts[n.Classes[0]]++
	}
	slices.SortStableFunc(classes, func(a, b classify.Class) int { return counts[b] - counts[a] })
	return classes
}

func (d *design) carries(p classify.Pair) bool { return d.direct || d.Carries(p) || d.inClass0[p] }

// joins reports whether the fabric is built to carry the flows between two ports. A port on another rail's leaf
// is cut off from its own rail by design, and what it loses that way says nothing against any switch.
func (d *design) joins(src, dst *topology.Port) bool {
	return d.carries(classify.Pair{Src: src.Rail, Dst: dst.Rail}) && d.carries(classify.Pair{Src: d.railAt(src), Dst: d.railAt(dst)})
}

func (d *design) railAt(p *topology.Port) int {
	if slices.Contains(d.miscabled, p) {
		return p.Leaf.Rail
	}
	return p.Rail
}
