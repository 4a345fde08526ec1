package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file has marks and delays located as losses are, and says which queues are more than a job's.

const (
	// A part is congested from leastMarked of its probes on, or if most of its flows are delayed.
	leastMarked, leastDelayed = 0.05, 0.5
	// A warning needs farAbove times the share of nearly all siblings, for standingFor.
	farAbove, standingFor = 4, 2 * time.Minute
	// queueIntervals is the time that is looked at. Jobs come and go, and their old queues would only make work.
	queueIntervals = 72
	// mostQueued probes are located. Where there are more, a share of the sessions stands for all.
	mostQueued = 100_000
)

func (d *Diagnosis) locateQueues() {
	for kind, leastRate := range []float64{leastMarked, leastDelayed} {
		series := []flows.Kind{flows.Marked, flows.Slow}[kind]
		if d.Self != "" || !d.anyLost(series) { // one node cannot tell its own delay from the fabric's
			continue
		}
		mo := d.gatherQueues(series)
		// Where jobs have marks set everywhere, only what stands out is placed.
		mo.background = mo.usualShare()
		if farAbove*mo.background < 1 {
			d.solve(mo, max(leastRate, farAbove*mo.background), nil)
		} else {
			d.queuedEverywhere = true
		}
	}
}

func (d *Diagnosis) gatherQueues(series flows.Kind) *model {
	g, lately := d.newGatherer(classify.Queued), d.clock.span(d.clock.ago(queueIntervals), len(d.clock.bins)-1)
	g.series = series
	queued := 0
	for _, s := range d.Map.Sessions {
		_, count := s.Series[series].Count(lately.Shift(-s.From.Flows.Skew), func(int) bool { return true })
		queued += count
	}
	for i, s := range d.Map.Sessions {
		if s.BesideRDMA || i%(1+queued/mostQueued) != 0 || s.Floor == 0 {
			continue
		}
		count := flaggedAsLost
		if series == flows.Slow {
			count = delayedAsLost
		}
		g.session = s
		old := func(b flows.Burst) bool { return !b.Shift(s.From.Flows.Skew).Overlaps(lately) }
		g.add(slices.DeleteFunc(arrivals(s.Peer, series, count), old))
	}
	return g.model
}

// A counter says what a flow's arrivals of one burst count as, given how many of them a series has, and has as lost.
type counter func(arrived, listed, lost int) (sent, asLost int)

func flaggedAsLost(arrived, listed, _ int) (sent, asLost int) { return arrived, min(arrived, listed) }

// delayedAsLost makes one sample of a burst, as its probes have one queue in common. Slow echoes count only once they are confirmed.
func delayedAsLost(arrived, slow, confirmed int) (sent, asLost int) {
	switch {
	case confirmed > 0:
		return 1, 1
	case slow >= arrived:
		return 0, 0
	default:
		return 1, 0
	}
}

// arrivals returns the small probes that arrived, with those of another series counted as lost.
func arrivals(p *flows.Peer, kind flows.Kind, count counter) (series flows.Series) {
	others, listed := p.Series[kind], make([]snapshot.Losses, p.Cells()*flows.Ways)
	for _, b := range p.Series[flows.Small] {
		clear(listed)
		for ; len(others) > 0 && others[0].From <= b.To; others = others[1:] {
			for _, r := range others[0].Runs {
				for flow := int(r.First); flow < r.End(); flow++ {
					listed[flow] = listed[flow].Add(snapshot.Losses{int(r.Sent), int(r.Lost)})
				}
			}
		}
		counted := flows.Burst{Span: b.Span}
		for _, r := range b.Runs {
			for flow, arrived := int(r.First), int(r.Sent-r.Lost); arrived > 0 && flow < r.End(); flow++ {
				if sent, lost := count(arrived, listed[flow].Sent(), listed[flow].Lost()); sent > 0 {
					counted.Runs = counted.Runs.Append(flow, sent, lost)
				}
			}
		}
		series = append(series, counted)
	}
	return series
}

// usualShare returns the share of a flow's probes that count as lost, on the lower quartile of the links.
// One congested spine raises all ports, and one congested leaf all spines, but neither raises most links by much.
func (mo *model) usualShare() float64 {
	all := mo.links
	if len(all) == 0 {
		all = mo.ports
	}
	var shares []float64
	for i := range all {
		if share, known := meanShare(both(&all[i]), mo.clock.exact); known {
			shares = append(shares, share)
		}
	}
	if shares == nil {
		return 0
	}
	slices.Sort(shares)
	return shares[len(shares)/4]
}

// meanShare counts each flow once, from a bin on, as those that are hit are probed more often.
func meanShare(groups []*locate.Group, from int) (share float64, known bool) {
	count := 0
	for _, g := range groups {
		for bin := from; bin < len(g.Clean); bin++ {
			count += int(g.Clean[bin].Last)
		}
		for _, f := range g.Lossy {
			if k := slices.IndexFunc(f.Samples, func(s locate.Sample) bool { return int(s.Bin) >= from }); k >= 0 {
				share += float64(f.Samples[k].Lost) / float64(f.Samples[k].Lost+f.Samples[k].Passed)
				count++
			}
		}
	}
	return share / float64(max(1, count)), count > 0
}

// foldQueues leaves one fault of a part that both marks and delays probes. A host that is slow on all rails has no queue in the fabric.
func (d *Diagnosis) foldQueues() {
	for _, f := range d.faults {
		if f.model.series == flows.Slow && f.part().tier == classify.TierHost {
			f.accounted = true
			d.slowHosts[f.part().node] = d.slowHosts[f.part().node] || f.Sure && !f.Over
		}
	}
	for _, f := range d.faults {
		f.accounted = f.accounted || f.model.series == flows.Marked && slices.ContainsFunc(d.faults, func(other *fault) bool {
			return other.model.series == flows.Slow && !other.accounted && other.Sure && other.named() && f.mayBe(other.part()) &&
				other.during.Overlaps(f.during)
		})
	}
}

// stands reports whether a queue has been far above its siblings' for minutes.
func (d *Diagnosis) stands(f *fault) bool {
	const oneIn = 4 // of its siblings may be as congested
	p := f.part()
	if f.model.symptom != classify.Queued || f.during.To.Sub(f.during.From) < standingFor || p.tier == classify.TierHost {
		return false
	}
	var alike []part
	for _, o := range d.faults {
		asCongested := o.model == f.model && !o.Over && o.Sure && farAbove*o.main.Rate > f.main.Rate
		if asCongested && p.isSiblingOf(o.part()) && !slices.Contains(alike, o.part()) {
			alike = append(alike, o.part())
		}
	}
	return oneIn*len(alike) <= d.siblingsOf(p)
}

// isSiblingOf holds for the ports of one node or one leaf, the uplinks of one switch, and the switches of one tier.
func (p part) isSiblingOf(other part) bool {
	switch {
	case p == other || p.tier != other.tier:
		return false
	case p.port != nil:
		return p.node == other.node || p.port.Leaf == other.port.Leaf
	default:
		return p.upper == nil || p.lower == other.lower
	}
}

func (d *Diagnosis) siblingsOf(p part) int {
	switch {
	case p.port != nil:
		return min(len(p.port.Leaf.Ports), len(d.Map.ByNode[p.node])) - 1
	case p.upper != nil:
		return len(p.lower.Above) - 1
	default:
		return len(slices.DeleteFunc(slices.Clone(d.Map.Switches), func(s *topology.Switch) bool { return s.Tier != p.tier })) - 1
	}
}

func (d *Diagnosis) describeQueue(f *fault, found *classify.Finding) string {
	found.LossRatio = 0
	what := fmt.Sprintf("marks about %.0f%% of probes as congested", 100*f.main.Rate)
	if f.model.series == flows.Slow {
		var delays []time.Duration
		for w := range f.ways {
			delays = append(delays, w.session.Delay)
		}
		slices.Sort(delays)
		what = fmt.Sprintf("holds probes in a queue, so that their fastest round trip takes about %.0f ms",
			delays[len(delays)/2].Seconds()*1000)
	}
	if d.stands(f) {
		found.Severity = classify.Warning
		what += ", and has stood far above its siblings for minutes"
	}
	return what
}

// seesQueues reports whether a node's own delay leaves room to see the fabric's, against most of its peers.
func (d *Diagnosis) seesQueues(n *snapshot.Evidence) (sees, measured bool) {
	lead := 0
	for i := 0; n.Flows != nil && i < len(n.Flows.Peers); i++ {
		if floor := n.Flows.Peers[i].Floor; floor > flows.LongestFloor {
			lead, measured = lead-1, true
		} else if floor > 0 {
			lead, measured = lead+1, true
		}
	}
	return lead > 0 && !d.slowHosts[n.Node], measured
}

func (d *Diagnosis) queueNotes() (notes []string) {
	var blind []string
	for _, n := range d.nodes {
		if sees, measured := d.seesQueues(n); measured && !sees && d.Self == "" {
			blind = append(blind, n.Node)
		}
	}
	if blind != nil {
		notes = append(notes, "The hosts' own delay is too large to judge queues on "+natural.HostList(blind)+".")
	}
	if d.queuedEverywhere {
		notes = append(notes, "Probes are marked or delayed on most links, as under heavy jobs, so no one congested part stands out.")
	}
	return notes
}
