package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file puts a fault into words. A finding points into no map, as it may outlive its reading.

func (f *fault) kind() classify.Kind {
	switch {
	case f.model.symptom == classify.LargeLost:
		return classify.KindLargeLost
	case f.model.symptom == classify.ClassRewritten:
		return classify.KindClassRewritten
	case f.model.symptom == classify.Queued:
		return classify.KindCongested
	case f.flaps:
		return classify.KindFlapping
	case f.dead() && f.dropsOnlyTheClass():
		return classify.KindClassDropped
	}
	lossy, dead := classify.KindSpineLossy, classify.KindSpineDrops
	switch tier := f.part().tier; {
	case !f.named():
		lossy, dead = classify.KindPathLossy, classify.KindPathDead
	case tier == classify.TierHost:
		lossy, dead = classify.KindNodeLossy, classify.KindNodeIsolated
	case tier == classify.TierNIC:
		lossy, dead = classify.KindPortLossy, classify.KindPortDead
	case tier == classify.TierLeaf:
		lossy, dead = classify.KindLeafLossy, classify.KindLeafDead
	case tier == classify.TierLink:
		lossy, dead = classify.KindLinkLossy, classify.KindLinkDead
	}
	if f.dead() {
		return dead
	}
	return lossy
}

func (d *Diagnosis) finding(f *fault) classify.Finding {
	found := classify.NewFinding(f.kind(), "")
	found.Since = f.during.From.UTC().Truncate(time.Second)
	what, ends := d.describe(f, &found), f.ends()
	evidence := fmt.Sprintf("the losses of %d flows among %d nodes", len(f.Flows), len(ends))
	if !f.model.symptom.Loses() {
		evidence = fmt.Sprintf("the %d flows among %d nodes that arrive so", len(f.Flows), len(ends))
	}
	switch {
	case f.byTraces:
		d.blame(&found, f.part())
		found.Summary = fmt.Sprintf("%s %s. Traces take other paths than probes here, and stop there since the start of %s.%s",
			f.part().subject(), what, evidence, f.part().ends())
	case f.byCounters:
		d.blame(&found, f.part())
		found.Summary = fmt.Sprintf("%s %s. Of the parts that would account for %s, it alone has errors.%s%s", f.part().subject(), what,
			evidence, f.counted(), f.part().ends())
	case f.named():
		d.blame(&found, f.part())
		subject := f.part().subject()
		if f.unusual {
			subject = "One of several cables in " + strings.ToLower(subject[:1]) + subject[1:]
		}
		found.Summary = fmt.Sprintf("%s %s%s. No other part accounts for %s.%s%s", subject, what, f.direction(), evidence,
			f.part().ends(), f.part().counters()+f.counted())
	default:
		found.Tier, found.Candidates, found.Rail = classify.TierUnknown, f.ids(), f.commonRail()
		found.Summary = fmt.Sprintf("Something %s, and several parts would account for %s.", what, evidence)
		if f.misled {
			found.Summary += " Traces do not follow these flows, so they cannot tell which."
		}
		if found.Unplaced() {
			found.NextStep = "Read the drop and error counters of the candidates, or take them out of service one at a time."
		}
	}
	if d.Self != "" {
		found.SeenBy, found.Against = []string{d.Self}, f.peersOf(d.Self)
	}
	return found
}

// describe returns what a fault does, and sets the finding's loss ratio, with any severity or next step of its own.
func (d *Diagnosis) describe(f *fault, found *classify.Finding) string {
	const highest = 99 // percent; more would read as all
	found.LossRatio = f.main.Rate
	if f.dead() {
		found.LossRatio = 1
	}
	switch {
	case found.Kind == classify.KindClassRewritten:
		found.LossRatio = 0
		return f.model.lossy[f.Flows[0].ID].session.Rewrite.String()
	case found.Kind == classify.KindCongested:
		return d.describeQueue(f, found)
	case found.Kind == classify.KindLargeLost:
		if !f.dead() {
			found.Severity = classify.Warning
		}
		return "loses packets of full size, and passes small ones"
	case found.Kind == classify.KindClassDropped:
		return "passes class 0, and nothing in " + append(slices.Clip(d.design.classes), classify.Class{})[0].String()
	case f.flaps:
		found.LossRatio = min(f.meanLoss, 1)
		if f.worstLoss < classify.CriticalLoss {
			found.Severity = classify.Warning
		}
		if f.worstLoss < outageRate {
			return fmt.Sprintf("loses up to %.2g%% of probes for some seconds, again and again", 100*f.worstLoss)
		}
		return fmt.Sprintf("keeps stopping and coming back, and so loses about %.2g%% of probes", min(highest, 100*found.LossRatio))
	case !f.dead():
		if found.LossRatio >= classify.CriticalLoss {
			found.Severity = classify.Critical
		}
		return fmt.Sprintf("loses about %.2g%% of probes", min(highest, 100*found.LossRatio))
	case !f.byTraces && f.passesUDP():
		found.NextStep = "Look at " + classify.ThePart + " for a filter on UDP port 4791, or for a queue of the RoCE priority that is stuck."
		return "passes plain UDP and no RoCE"
	case found.Kind == classify.KindSpineDrops:
		found.NextStep = "Take the switch out of ECMP. Until then, jobs hang at random, as each connection keeps to one path."
	}
	return "passes nothing"
}

// blame names a part as the culprit.
func (d *Diagnosis) blame(found *classify.Finding, p part) {
	found.Tier, found.Culprit, found.Rail = p.tier, new(p.id()), p.rail()
	switch {
	case p.node != "":
		found.Suspect = p.node
	case p.upper != nil:
		found.Suspect = d.suspect(p.lower) + " to " + d.suspect(p.upper)
		if p.cable != nil && p.cable.Addresses[0].IsValid() {
			found.Suspect += " at " + p.cable.Addresses[0].String()
		} else if p.cable != nil && p.cable.Ports[0] != "" {
			found.Suspect += " at port " + p.cable.Ports[0]
		}
	default:
		found.Suspect = d.suspect(p.lower)
	}
	if p.tier == classify.TierLeaf && found.LossRatio > 0 && d.Self == "" {
		found.NextStep += " Until then, drain " + natural.HostList(p.lower.Nodes()) + "."
	}
}

// suspect returns a switch's short name. A node's ids mean little to others, so it gives an address.
func (d *Diagnosis) suspect(s *topology.Switch) string {
	if d.Self == "" {
		return s.Label()
	}
	var gateways []string
	for _, p := range s.Ports {
		if p.Gateway.IsValid() && p.Node == d.Self {
			return p.Gateway.String()
		} else if p.Gateway.IsValid() {
			gateways = append(gateways, p.Gateway.String())
		}
	}
	switch {
	case gateways != nil:
		return gateways[0]
	case len(s.Addresses) > 0:
		return s.Addresses[0].String()
	default:
		return s.ID
	}
}

func (p part) rail() *int {
	switch {
	case p.port != nil:
		return new(p.port.Rail)
	case p.lower != nil && p.lower.Tier == classify.TierLeaf && (p.lower.Captured == nil || p.lower.Ports != nil):
		return new(p.lower.Rail)
	default:
		return nil
	}
}

// commonRail returns the rail that all candidates are on, if there is one.
func (f *fault) commonRail() *int {
	rail := f.part().rail()
	for _, p := range f.candidates {
		if rail == nil || p.rail() == nil || *p.rail() != *rail {
			return nil
		}
	}
	return rail
}

// ids returns the candidates in an order that does not change with their scores.
func (f *fault) ids() (ids []classify.Part) {
	for _, p := range f.candidates {
		ids = append(ids, p.id())
	}
	slices.SortFunc(ids, func(a, b classify.Part) int { return natural.Compare(a.String(), b.String()) })
	return ids
}

// ends returns the nodes at either end of the fault's flows.
func (f *fault) ends() []string {
	nodes := map[string]bool{}
	for w := range f.ways {
		nodes[w.src.Node], nodes[w.dst.Node] = true, true
	}
	return slices.Collect(maps.Keys(nodes))
}

// peersOf returns those against which a node has measured the fault itself.
func (f *fault) peersOf(node string) []string {
	peers := map[string]bool{}
	for w := range f.ways {
		if w.session.From.Node == node {
			peers[w.session.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(peers))
}

func (p part) subject() string {
	switch {
	case p.port != nil:
		return fmt.Sprintf("Rail %d of %s", p.port.Rail, p.node)
	case p.cable != nil:
		return fmt.Sprintf("One of the %d cables from %s to %s", len(p.cable.Link.Cables), p.lower.Label(), p.upper.Label())
	case p.upper != nil:
		return "The link from " + p.lower.Label() + " to " + p.upper.Label()
	case p.lower != nil:
		return "The switch " + p.lower.Label()
	default:
		return "Every rail of " + p.node
	}
}

// ends returns a sentence on where to find the part's cable, with a space before it.
func (p part) ends() string {
	switch cable := p.id().Cable(); {
	case cable != "":
		return " It is the cable " + cable + "."
	case p.port != nil && p.port.Leaf.Name != "":
		return fmt.Sprintf(" Its cable goes to %s.", p.port.Leaf.Name)
	default:
		return ""
	}
}

// counters returns a sentence on what a port's show, with a space before it.
func (p part) counters() string {
	if p.port == nil || p.port.Counters == "" {
		return ""
	}
	return " " + p.port.Counters
}

// direction is given only for a heavy loss, as a slight one often misses one direction by chance.
func (f *fault) direction() string {
	const enoughFlows = 20
	up, down := " outwards", " inwards"
	if f.part().upper != nil {
		up, down = " upwards", " downwards"
	}
	for _, other := range f.Faults {
		if other.Mode != f.main.Mode && other.End >= f.main.Start {
			return ""
		}
	}
	switch {
	case f.model.symptom != classify.SmallLost, f.unusual, !f.dead() && len(f.Flows) < enoughFlows, f.Part() != f.main.Part:
		return ""
	case f.main.Mode == upwardOnly:
		return up
	case f.main.Mode == downwardOnly:
		return down
	default:
		return ""
	}
}

// count adds up a series of the sessions that have lost to the fault, over its time, in the flows that are wanted of each way.
func (f *fault) count(kind flows.Kind, wanted func(w *way) []int) (sent, lost int) {
	const enoughSessions = 16 // more would only take time
	chosen := map[*topology.Session][]bool{}
	for w := range f.ways {
		if len(w.session.Series[kind]) == 0 || chosen[w.session] == nil && len(chosen) >= enoughSessions {
			continue
		}
		if chosen[w.session] == nil {
			chosen[w.session] = make([]bool, w.session.Cells()*flows.Ways)
		}
		for _, flow := range wanted(w) {
			chosen[w.session][flow] = true
		}
	}
	during := f.model.clock.span(max(f.main.Start, f.model.clock.exact), f.main.End)
	for s, numbers := range chosen {
		these, those := s.Series[kind].Count(during.Shift(-s.From.Flows.Skew), func(flow int) bool { return numbers[flow] })
		sent, lost = sent+these, lost+those
	}
	return sent, lost
}

// dropsOnlyTheClass reports whether class 0 passes in the flows that the part loses.
func (f *fault) dropsOnlyTheClass() bool {
	const leastTries, leastShare = 8, 0.8 // loss at random spares the control in a quarter of the tries at most
	tries, onlyTheClass := f.count(flows.ClassTrials, func(w *way) []int { return []int{w.flow} })
	return tries >= leastTries && float64(onlyTheClass) >= leastShare*float64(tries)
}

// passesUDP reports whether the cells that lose RDMA probes have lost next to no udp probes, though many must have crossed the part.
func (f *fault) passesUDP() bool {
	const enough = 20
	sent, lost := f.count(flows.IP, func(w *way) (ofCell []int) {
		for way := range flows.Ways {
			ofCell = append(ofCell, w.session.Flow(w.session.Cell(w.flow), way))
		}
		return ofCell
	})
	crossed, p := float64(sent), f.part()
	if w := f.model.lossy[f.Flows[0].ID]; p.node == "" && p.tier != classify.TierLeaf { // udp flows take their own paths
		crossed /= float64(max(2, len(w.src.Leaf.Above)))
		if w.high && w.route[0] != nil {
			crossed /= float64(max(1, len(w.route[0].Above)))
		}
	}
	return !p.unmapped && crossed >= enough && float64(lost) <= crossed/enough
}

// foldRewrites makes one finding of many parts that rewrite the class, as that is then the fabric's policy.
func foldRewrites(sightings []track.Sighting) []track.Sighting {
	const many = 8
	rewrites := func(s track.Sighting) bool { return s.Kind == classify.KindClassRewritten && !s.Over && !s.Doubtful }
	all := slices.DeleteFunc(slices.Clone(sightings), func(s track.Sighting) bool { return !rewrites(s) })
	if len(all) <= many {
		return sightings
	}
	one := slices.MinFunc(all, func(a, b track.Sighting) int { return a.Since.Compare(b.Since) })
	policy := classify.NewFinding(classify.KindClassRewritten, fmt.Sprintf("%s So do %d other parts.", one.Summary, len(all)-1))
	policy.Since = one.Since
	policy.Candidates = []classify.Part{classify.SwitchPart(classify.AnyLeaf), classify.SwitchPart(classify.AnySpine)}
	return append(slices.DeleteFunc(sightings, rewrites), track.Sighting{Finding: policy, LastLoss: one.LastLoss})
}
