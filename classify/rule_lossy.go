package classify

import (
	"fmt"
	"slices"
)

const (
	// backgroundLoss is the loss that a healthy path may show. Less than about
	// four times this is left to alerts on the probe counters.
	backgroundLoss = 0.005
	leastLoss      = 0.02
	// flowsPerPath caps the weight of a path through the spines: its probes
	// repeat a few flows, and each flow always takes the same spine.
	flowsPerPath = 16
)

// lossyParts names what loses some of the probes on cells that still pass.
func (a *analysis) lossyParts() (findings []Finding) {
	if !a.ownLoss(func(c Cell) int { return c.Lost }) {
		return nil
	}
	samples := a.samples(func(c Cell) (int, int) { return c.Sent, c.Lost })
	for _, s := range locateLoss(samples) {
		if s.loss >= leastLoss && slices.ContainsFunc(s.paths, func(p path) bool { return p.own && p.cell.Lost+p.ipCell.Lost > 0 }) {
			findings = append(findings, a.lossFindings(s)...)
		}
	}
	return findings
}

// locateLoss explains the samples. A spine that drops whole flows costs each path another
// share, which can pass for faults anywhere. Where there is a sign of that, the
// spines alone must explain the paths through them, and any other fault must show
// on the paths that stay under one leaf.
func locateLoss(samples []sample) []fault {
	found := explainLoss(samples, backgroundLoss)
	uplinks := 0
	upper := slices.ContainsFunc(found, func(s fault) bool {
		if s.involves(uplinkComponent) {
			uplinks++
		}
		return s.involves(upperComponent) || uplinks > 1 || len(found) > 1 && s.involves(uplinkComponent) || s.worseAbove()
	})
	if !upper {
		return found
	}
	below := explainLoss(slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.climbs() }), backgroundLoss)
	// One lossy leaf, with nothing to tell it from the spines above it, is one fault.
	if len(found) == 1 && len(below) == 0 && found[0].involves(upperComponent) {
		return found
	}
	var above []sample
	for _, s := range samples {
		if s.climbs() {
			for _, b := range below {
				if b.covers(s.path) { // take out what the fault below costs
					s.lost = max(0, s.sent-(s.sent-s.lost)/(1-min(b.loss+0.1, 0.9)))
				}
			}
			s.parts = slices.DeleteFunc(slices.Clone(s.parts), func(p component) bool { return p.kind != upperComponent })
			above = append(above, s)
		}
	}
	spines := explainLoss(above, backgroundLoss)
	// Unless the spines also beat the leaves in a fair contest, those stay candidates.
	if !slices.ContainsFunc(found, func(s fault) bool { return s.aboveTheLeaves() }) {
		for k := range spines {
			for _, s := range found {
				spines[k].candidates = append(spines[k].candidates, s.candidates...)
			}
			slices.SortFunc(spines[k].candidates, component.compare)
			spines[k].candidates = slices.Compact(spines[k].candidates)
		}
	}
	return append(spines, below...)
}

// worseAbove reports whether a port's or leaf's paths lose far more when they climb.
func (s fault) worseAbove() bool {
	var sent, lost [2]float64
	for _, p := range s.paths {
		tier := 0
		if p.climbs() {
			tier = 1
		}
		sent[tier], lost[tier] = sent[tier]+float64(p.cell.Sent), lost[tier]+float64(p.cell.Lost)
	}
	return min(sent[0], sent[1]) >= 30 && lost[1]/sent[1] > lost[0]/sent[0]+0.2
}

// ownLoss reports whether we lost enough probes ourselves to look into it.
func (a *analysis) ownLoss(lost func(Cell) int) bool {
	total := 0
	return a.ownCell(func(_ Pair, c Cell) bool {
		total += lost(c)
		return total >= 3
	})
}

// samples adds up both layers of every passing path.
func (a *analysis) samples(count func(Cell) (sent, lost int)) (samples []sample) {
	for _, p := range a.allPaths() {
		sent, lost := count(p.cell)
		if p.main.Method != UDP && !p.ipOnly && p.ipCell.Result == Pass {
			ipSent, ipLost := count(p.ipCell)
			sent, lost = sent+ipSent, lost+ipLost
		}
		if p.cell.Result != Pass || sent <= 0 || lost < 0 || lost > sent {
			continue
		}
		s := sample{path: p, sent: float64(sent), lost: float64(lost)}
		if p.climbs() {
			// Little loss cannot come from a few unlucky flows, and keeps more weight.
			weight := min(1, flowsPerPath/s.sent/max(0.125, min(1, 4*s.lost/s.sent)))
			s.sent, s.lost = s.sent*weight, s.lost*weight
		}
		samples = append(samples, s)
	}
	return samples
}

func (a *analysis) lossFindings(s fault) []Finding {
	lost := a.lostFlows(s)
	if len(lost) >= enoughFlows || s.aboveTheLeaves() {
		a.accountForUnluckyCells(s)
	}
	if routers := a.droppingRouters(s); len(routers) > 0 {
		return routerFindings(s, routers)
	}
	first := s.candidates[0]
	var f Finding
	switch s.tier() {
	case TierNIC:
		f = NewFinding(KindPortLossy, fmt.Sprintf("%s loses %s of round trips, while paths that avoid it do not.%s",
			railName(a.node(first.group), first.rail), percent(s.loss), s.direction()))
	case TierLeaf:
		f = NewFinding(KindLeafLossy, fmt.Sprintf("%s of round trips through %s are lost, between %s alike.", percent(s.loss), first, s.ends()))
	case TierSpine, TierCore:
		f = NewFinding(KindSpineDrops, fmt.Sprintf("%s of round trips through %s are lost, and traceroute has not singled one out.%s", percent(s.loss), first, lastSeen(lost)))
	default:
		if before, ok := a.namedBefore(s, KindPortLossy, KindLeafLossy, KindSpineDrops); ok {
			return []Finding{before}
		}
		if named, ok := a.namedByPeer(s, KindPortLossy, KindLeafLossy); ok {
			return []Finding{named}
		}
		f = NewFinding(KindPathLossy, fmt.Sprintf("%s of round trips are lost between %s. The fault is in %s.%s", percent(s.loss), s.ends(), list(s.candidates, "or"), lastSeen(lost)))
		if f.NextStep = s.experiment(); len(lost) >= enoughFlows {
			f.Severity = Critical // a job's connection in such a flow hangs
		}
	}
	return []Finding{a.blame(f, s)}
}

// accountForUnluckyCells takes in the failing cells that cross a fault which drops whole
// flows: now and then, all of one cell's flows go that way.
func (a *analysis) accountForUnluckyCells(s fault) {
	for _, p := range a.allPaths() {
		if p.own && p.climbs() && s.covers(p) {
			a.accounted[peerCell{p.to, p.Pair}] = true
		}
	}
}

// lastSeen says where lost flows ended, which is a lead and clears nothing.
func lastSeen(lost []Trace) string {
	if len(lost) < enoughFlows {
		return ""
	}
	var routers []string
	for _, t := range lost {
		if t.lastHop() >= 0 {
			routers = append(routers, t.Hops[t.lastHop()].String())
		}
	}
	return " Some flows never arrive" + known(len(routers) > 0, ", and were last seen at "+firstFew(distinct(routers))) + "."
}

// droppingRouters returns the routers that drop a fault's flows, as one of our rails sees them.
func (a *analysis) droppingRouters(s fault) (routers []router) {
	if !s.involves(upperComponent) {
		return nil
	}
	before := a.routersNamedBefore(KindSpineDrops)
	for rail := range a.Node.Rails {
		if !slices.ContainsFunc(s.paths, func(p path) bool { return p.own && p.Src == rail }) {
			continue
		}
		dead := a.deadRouters(rail)
		named := slices.ContainsFunc(dead, func(r router) bool { return slices.Contains(before, r) })
		if len(dead) > len(routers) || len(dead) == len(routers) && named {
			routers = dead
		}
	}
	// Another rail's address for a router is no news, so a name stays until its router is seen to work.
	if standing := slices.DeleteFunc(before, a.carries); len(standing) >= max(1, len(routers)) {
		return standing
	}
	return routers
}

func routerFindings(s fault, routers []router) (findings []Finding) {
	for _, r := range routers {
		f := r.blame(NewFinding(KindSpineDrops, "").against(s.peers()...))
		f.Summary = fmt.Sprintf("%s of round trips through the %ss are lost. Flows that go by %s never arrive, wherever they are going, while those by others do.",
			percent(s.loss), f.Tier, r.address)
		f.NextStep = fmt.Sprintf("Drain that %s. It may answer other leaves from other addresses.", f.Tier)
		findings = append(findings, f)
	}
	return findings
}
