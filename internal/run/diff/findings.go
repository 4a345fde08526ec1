package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file compares the findings. What was not looked at again is not known to be fixed.

type findingKey struct {
	kind  classify.Kind
	where string
}

// withIDs returns a part with the ids of the later run.
func withIDs(p classify.Part, ids map[string]string) classify.Part {
	p.Switches = slices.Clone(p.Switches)
	for i, id := range p.Switches {
		p.Switches[i] = cmp.Or(ids[id], id)
	}
	return p
}

func index(findings []classify.Finding, ids map[string]string) (order []findingKey, all map[findingKey]classify.Finding) {
	all = map[findingKey]classify.Finding{}
	for _, f := range findings {
		k := findingKey{f.Kind, f.Suspect}
		if f.Culprit != nil {
			k.where = withIDs(*f.Culprit, ids).String()
		} else if f.Culprits != nil {
			k.where = f.Affected
		}
		if _, twice := all[k]; !twice {
			order, all[k] = append(order, k), f
		}
	}
	return order, all
}

func (c *comparison) findings() {
	words := func(f classify.Finding) string { return strings.TrimSpace(string(f.Severity) + " " + string(f.Kind)) }
	oldOrder, old := index(c.before.Findings, c.ids)
	order, now := index(c.after.Findings, nil)
	for _, k := range order {
		was, is := old[k], now[k]
		isFault := is.Severity.AtLeast(classify.Warning)
		worse := isFault && !was.Severity.AtLeast(is.Severity)
		c.add(trendOf(worse, !is.Severity.AtLeast(was.Severity)), "finding", k.where, words(was), words(is))
		if worse {
			c.worse = append(c.worse, is)
		} else if isFault {
			c.remaining = append(c.remaining, is)
		}
	}
	measured := measuredIn(c.after)
	for _, k := range oldOrder {
		switch _, still := now[k]; {
		case still:
		case c.namedAgain(old[k]): // as a dead link that has been shut
			c.add(snapshot.Changed, "finding", k.where, words(old[k]), "")
		case c.lookedAgain(old[k], measured):
			c.add(snapshot.Better, "finding", k.where, words(old[k]), "")
		default:
			c.add(snapshot.Changed, "finding", k.where, words(old[k]), snapshot.NotMeasured)
			c.unmeasured = c.unmeasured || old[k].Severity.AtLeast(classify.Warning)
		}
	}
}

// namedAgain reports whether the later run has another fault that a finding's part is, or may be, to blame for.
func (c *comparison) namedAgain(f classify.Finding) bool {
	return f.Culprit != nil && slices.ContainsFunc(c.worse, func(other classify.Finding) bool {
		return withIDs(*f.Culprit, c.ids).Within(other.Parts())
	})
}

// measuredIn returns the words of the parts that have carried probes in a run.
func measuredIn(r *snapshot.Result) map[string]bool {
	measured := map[string]bool{}
	for _, p := range r.Ports {
		// A port that is down has been looked at too.
		if p.Probes.Sent() > 0 && !p.Stale || p.State == classify.Down {
			measured[classify.PortPart(p.Node, p.Rail).String()], measured[classify.HostPart(p.Node).String()] = true, true
			measured[p.Leaf], measured[classify.AnyLeaf] = true, true
		}
	}
	for _, l := range r.Links {
		for _, cable := range l.Cables {
			if cable.State != snapshot.CableUp || cable.Probes.Sent() == 0 || l.Stale {
				continue
			}
			link := classify.LinkPart(l.Switches[0], l.Switches[1])
			one := classify.Part{Type: classify.PartLink, Switches: link.Switches, Ends: cable.Ends[:], Parallel: true}
			measured[link.String()], measured[one.String()], measured[l.Switches[1]] = true, true, true
		}
	}
	return measured
}

func (c *comparison) lookedAgain(f classify.Finding, measured map[string]bool) bool {
	if !c.after.Verdict.Conclusive() && len(measured) == 0 {
		return false
	}
	onNodes := func(leaf string) bool {
		return !slices.ContainsFunc(c.before.Ports, func(p snapshot.Port) bool {
			return (leaf == "" || p.Leaf == leaf) && !measured[classify.HostPart(p.Node).String()]
		})
	}
	return !slices.ContainsFunc(f.Parts(), func(p classify.Part) bool {
		switch {
		case measured[withIDs(p, c.ids).String()]:
			return false
		case p.Node != "":
			return p.Rail != nil || !slices.Contains(nodesOf(c.after), p.Node)
		case len(p.Switches) == 0, f.Culprit != nil && len(c.after.Links) > 0:
			return true
		// Where no map has the part, the same nodes will have sent the same way again.
		case strings.HasPrefix(p.Switches[0], "leaf-"):
			return !onNodes(p.Switches[0])
		default:
			return !onNodes("")
		}
	})
}
