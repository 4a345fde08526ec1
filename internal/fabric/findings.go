package fabric

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/text/natural"
)

// kind returns the kind of a fault.
func (f fault) kind() classify.Kind {
	kinds := map[classify.Tier][2]classify.Kind{
		classify.TierHost:  {classify.KindNodeLossy, classify.KindNodeIsolated},
		classify.TierNIC:   {classify.KindPortLossy, classify.KindPortDead},
		classify.TierLeaf:  {classify.KindLeafLossy, classify.KindLeafDead},
		classify.TierLink:  {classify.KindLinkLossy, classify.KindLinkDead},
		classify.TierSpine: {classify.KindSpineLossy, classify.KindSpineDrops},
		classify.TierCore:  {classify.KindSpineLossy, classify.KindSpineDrops},
	}[f.tier]
	if !f.named() {
		kinds = [2]classify.Kind{classify.KindPathLossy, classify.KindPathDead}
	}
	switch {
	case f.view.large():
		return classify.KindLargeLost
	case f.classOnly:
		return classify.KindClassDropped
	case f.dead:
		return kinds[1]
	case f.recurs && f.named():
		return classify.KindFlapping
	default:
		return kinds[0]
	}
}

func (f fault) finding(now time.Time, jobs classify.Class) classify.Finding {
	found := classify.NewFinding(f.kind(), "")
	found.Since, found.LossRatio = now.Add(-f.began).Truncate(time.Second), f.lossRatio()
	what := fmt.Sprintf("loses about %.2g%% of probes", min(99, 100*found.LossRatio))
	switch onlyRoCE := f.dead && f.passesUDP(); {
	case found.Kind == classify.KindClassDropped:
		what, found.LossRatio = "passes class 0, and nothing in "+jobs.String(), 1
	case onlyRoCE:
		what, found.LossRatio = "passes plain UDP and no RoCE", 1
		found.NextStep = "Look there for a filter on UDP port 4791, or for a queue of the RoCE priority that is stuck."
	case f.dead:
		if what, found.LossRatio = "passes nothing", 1; found.Kind == classify.KindSpineDrops {
			found.NextStep = "Take the switch out of ECMP. Until then, jobs hang at random, as each connection keeps to one path."
		}
	case f.view.large():
		what = "loses packets of full size, and passes small ones"
	case f.recurs:
		what = "keeps stopping and coming back, and so " + what
	}
	evidence := fmt.Sprintf("the losses of %d flows among %d nodes", f.losses, len(f.nodes))
	if found.Affected = natural.HostList(f.affected()); !f.named() {
		found.Tier, found.Candidates = classify.TierUnknown, new(classify.List[classify.Part](f.ids()))
		found.Summary = fmt.Sprintf("Something %s, and several parts would account for %s.", what, evidence)
		found.NextStep = "Read the drop and error counters of the candidates, or take them out of service one at a time."
		return found
	}
	found.Tier, found.Culprit, found.Suspect = f.tier, new(f.id()), f.suspect()
	found.Summary = fmt.Sprintf("%s %s%s. No other part accounts for %s.", f.subject(), what, f.direction(), evidence)
	switch {
	case f.port != nil:
		found.Rail = &f.port.rail
		found.Summary = strings.TrimSpace(found.Summary + f.port.cable() + " " + f.port.Counters)
	case f.lower != nil && f.lower.tier == classify.TierLeaf:
		found.Rail = &f.lower.rail
	}
	if f.tier == classify.TierLeaf {
		found.NextStep += " Until then, drain " + found.Affected + "."
	}
	return found
}

// cable returns a sentence on where a port is plugged in, with a space before it, if its leaf has a name.
func (p *port) cable() string {
	switch {
	case p.LLDP.Switch != "" && p.LLDP.Port != "":
		return fmt.Sprintf(" Its cable goes to port %s of %s.", p.LLDP.Port, p.LLDP.Switch)
	case p.leaf.name != "":
		return fmt.Sprintf(" Its cable goes to %s.", p.leaf.name)
	default:
		return ""
	}
}

func (f fault) ids() (ids []classify.Part) {
	var parts []*part
	for _, p := range f.candidates() {
		if !slices.ContainsFunc(parts, p.same) {
			parts, ids = append(parts, p), append(ids, p.id())
		}
	}
	return ids
}

// lossRatio counts the probes that surely cross the part, in the directions in which it loses. The fitted rate is coarser.
func (f fault) lossRatio() float64 {
	sent, lost := 0, 0
	for way, side := range f.sides {
		for _, t := range side {
			if t.share < 1 || f.rates[way] == 0 {
				continue
			}
			sent += int(t.probes[f.view.viewIndex])
			for _, flow := range t.lossy {
				sent, lost = sent+f.view.of(&flow.Flow).Sent(), lost+f.view.of(&flow.Flow).Lost()
			}
		}
	}
	// Far from the fit, the count holds the losses of another fault.
	if ratio := float64(lost) / float64(sent); ratio > f.rate()/2 && ratio < 2*f.rate() {
		return ratio
	}
	return f.rate()
}

// passesUDP reports whether the cells that lose RDMA probes have lost no udp probes, though many must have crossed the part.
func (f fault) passesUDP() bool {
	const enough = 20
	cells, crossed, lost := map[*cell]bool{}, 0.0, 0
	for flow := range f.view.losing(f.fit) {
		share := 1.0
		if f.node == "" && f.tier != classify.TierLeaf { // udp flows take their own paths
			if share /= float64(max(2, len(flow.cell.src.leaf.above))); flow.between[1] != nil && flow.between[0] != nil {
				share /= float64(max(1, len(flow.between[0].above)))
			}
		}
		if !cells[flow.cell] {
			cells[flow.cell], crossed, lost = true, crossed+share*float64(flow.cell.IP.Sent()), lost+flow.cell.IP.Lost()
		}
	}
	return !f.vague && crossed >= enough && float64(lost) <= crossed/enough
}

// affected returns the nodes at or under the part. Above the leaves, it is those whose flows it has hit.
func (f fault) affected() (nodes []string) {
	switch {
	case f.rivals != nil:
	case f.node != "":
		return []string{f.node}
	case f.lower != nil:
		for _, p := range f.lower.ports {
			nodes = append(nodes, p.node)
		}
	}
	if nodes == nil {
		return slices.Collect(maps.Keys(f.nodes))
	}
	return nodes
}

func (p *part) suspect() string {
	switch {
	case p.upper != nil:
		return p.lower.label() + " to " + p.upper.label()
	case p.lower != nil:
		return p.lower.label()
	default:
		return p.node
	}
}

func (p *part) subject() string {
	switch {
	case p.port != nil:
		return fmt.Sprintf("Rail %d of %s", p.port.rail, p.node)
	case p.upper != nil:
		return "The link from " + p.suspect()
	case p.lower != nil:
		return "The switch " + p.suspect()
	default:
		return "Every rail of " + p.node
	}
}

// direction is given only for a dead part, as slight loss often misses one direction by chance.
func (f fault) direction() string {
	if !f.dead || min(f.rates[0], f.rates[1]) > 0 || len(f.sides[0]) == 0 || len(f.sides[1]) == 0 {
		return ""
	}
	words := [2]string{" outwards", " inwards"}
	if f.upper != nil {
		words = [2]string{" upwards", " downwards"}
	}
	if f.rates[upward] > 0 {
		return words[upward]
	}
	return words[downward]
}
