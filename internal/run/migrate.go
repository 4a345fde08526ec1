package run

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file opens version 1 of run.json. Its flows have counts for three windows, and the ages of their first and last losses.

// runV1 holds the keys that version 2 does not have. Its lists are in the order of the run's.
type runV1 struct {
	Nodes []struct {
		Flows evidenceV1 `json:"flows"`
	} `json:"nodes"`
	Fleet struct {
		Nodes   []evidenceV1 `json:"nodes"`
		Cabling []switchV1   `json:"cabling"`
	} `json:"fleet"`
}

// switchV1 is one of an InfiniBand capture, with the GUIDs of the adapter ports on it and of the switches above it.
type switchV1 struct {
	GUID  string        `json:"guid"`
	Name  string        `json:"name"`
	Tier  classify.Tier `json:"tier"`
	Ports []string      `json:"ports"`
	Above []string      `json:"above"`
}

// capturesOf returns one with no time and no port numbers.
func capturesOf(switches []switchV1) *snapshot.Captures {
	var t snapshot.Topology
	levels := map[classify.Tier]int{classify.TierLeaf: 1, classify.TierSpine: 2, classify.TierCore: 3}
	for _, s := range switches {
		t.Switches = append(t.Switches, snapshot.CapturedSwitch{GUID: s.GUID, Name: s.Name, Level: levels[s.Tier]})
		for _, port := range s.Ports {
			t.Cables = append(t.Cables, snapshot.CapturedCable{Ends: [2]snapshot.Socket{{GUID: port}, {GUID: s.GUID}}, Host: port})
		}
		for _, upper := range s.Above {
			t.Cables = append(t.Cables, snapshot.CapturedCable{Ends: [2]snapshot.Socket{{GUID: s.GUID}, {GUID: upper}}})
		}
	}
	return &snapshot.Captures{Topologies: []snapshot.Topology{t}}
}

type evidenceV1 struct {
	Cells []cellV1 `json:"cells"`
	// Rewrites holds the same flows, with a probe counted as lost when it arrived in another class.
	Rewrites []cellV1 `json:"rewrites"`
}

type cellV1 struct {
	Peer  string   `json:"peer"`
	Src   int      `json:"src"`
	Dst   int      `json:"dst"`
	Hops  int      `json:"hops"`
	Flows []flowV1 `json:"flows"`
	// IP and ClassTrials are of the short window.
	IP          lossesV1         `json:"ip"`
	ClassTrials lossesV1         `json:"class_trials"`
	Rewrite     classify.Rewrite `json:"rewrite"`

	// rewritten is set where the flows are those of Rewrites.
	rewritten bool
}

// lossesV1 is how many were sent, and how many lost.
type lossesV1 [2]int32

const windows = 3

type flowV1 struct {
	// Count is set where it sums up several flows that have no loss and no trace.
	Count   int32             `json:"count"`
	Small   [windows]lossesV1 `json:"small"`
	Large   [windows]lossesV1 `json:"large"`
	Path    []netip.Addr      `json:"path"`
	Reached int32             `json:"reached"`
	// Of the bursts that lost a probe after the flow had come back, these lost all, and some.
	Outages       int16 `json:"outages"`
	PartialLosses int16 `json:"partial_losses"`
	// These are 0 for never.
	LastLoss     snapshot.Age          `json:"last_loss"`
	LastArrival  snapshot.Age          `json:"last_arrival"`
	Traced       snapshot.Age          `json:"traced"`
	EarliestLoss [windows]snapshot.Age `json:"earliest_loss"`
}

func (f *flowV1) lost() bool { return f.Small[0][1]+f.Small[1][1]+f.Small[2][1] > 0 }

var errCellV1 = errors.New("a node's flows are refused: a cell's rails or counts are out of range")

// migrate gives a run of version 1 timed flows.
func migrate(run *snapshot.Run, old *runV1) error {
	run.Version = snapshot.RunVersion
	for i, n := range run.Nodes {
		if n.Flows == nil {
			continue
		}
		if err := old.Nodes[i].Flows.migrate(n.Flows, run.Started, cmp.Or(run.Ended, run.Started)); err != nil {
			return err
		}
	}
	if run.Fleet != nil && old.Fleet.Cabling != nil {
		run.Fleet.Captures = capturesOf(old.Fleet.Cabling)
	}
	for i := 0; run.Fleet != nil && i < len(run.Fleet.Nodes); i++ {
		if run.Fleet.Nodes[i] == nil {
			continue
		}
		if err := old.Fleet.Nodes[i].migrate(run.Fleet.Nodes[i], time.Time{}, run.Fleet.Time); err != nil {
			return err
		}
	}
	return nil
}

// migrate takes the time from which the node has counted, if that is known, and that of its counts.
func (old evidenceV1) migrate(e *snapshot.Evidence, began, at time.Time) error {
	const usualInterval = 5 * time.Second
	if e.Interval < time.Millisecond {
		e.Interval = usualInterval
	}
	scale := flows.Scale{Now: max(0, flows.At(at)), Interval: e.Interval}
	e.Flows = &flows.Report{Time: scale.Now, Until: scale.Now}
	if old.Cells != nil { // the flows show these better than the node's few peers did
		ofLoss := []classify.Kind{
			classify.KindPortLossy, classify.KindNodeLossy, classify.KindLeafLossy, classify.KindPathLossy,
			classify.KindSpineDrops, classify.KindLargeLost, classify.KindFlapping,
		}
		e.Findings = slices.DeleteFunc(e.Findings, func(f classify.Finding) bool { return slices.Contains(ofLoss, f.Kind) })
	}
	if slices.ContainsFunc(old.Cells, cellV1.impossible) || slices.ContainsFunc(old.Rewrites, cellV1.impossible) {
		return errCellV1
	}
	cells := old.withRewrites()
	slices.SortStableFunc(cells, func(a, b cellV1) int { return cmp.Compare(a.Peer, b.Peer) })
	for len(cells) > 0 {
		count := 1
		for count < len(cells) && cells[count].Peer == cells[0].Peer {
			count++
		}
		e.Flows.Peers, cells = append(e.Flows.Peers, migratePeer(cells[:count], scale, at.Sub(began))), cells[count:]
	}
	return nil
}

func (c cellV1) impossible() bool {
	outOfRange := func(t lossesV1) bool { return t[1] < 0 || t[1] > t[0] }
	return min(c.Src, c.Dst) < 0 || max(c.Src, c.Dst) >= snapshot.MaxRails || outOfRange(c.IP) || outOfRange(c.ClassTrials) ||
		slices.ContainsFunc(c.Flows, func(f flowV1) bool {
			return min(f.Count, f.Reached) < 0 || min(f.LastLoss, f.LastArrival, f.Traced, slices.Min(f.EarliestLoss[:])) < 0 ||
				slices.ContainsFunc(f.Small[:], outOfRange) || slices.ContainsFunc(f.Large[:], outOfRange)
		})
}

// withRewrites takes a cell from Rewrites if it has had any, and has lost nothing. The two lists do not say which flow is which.
func (old evidenceV1) withRewrites() []cellV1 {
	lost := func(c cellV1) bool { return slices.ContainsFunc(c.Flows, func(f flowV1) bool { return f.lost() }) }
	for _, r := range old.Rewrites {
		k := slices.IndexFunc(old.Cells, func(c cellV1) bool { return c.Peer == r.Peer && c.Src == r.Src && c.Dst == r.Dst })
		if k >= 0 && lost(r) && !lost(old.Cells[k]) {
			r.rewritten = true
			old.Cells[k] = r
		}
	}
	return old.Cells
}

func migratePeer(cells []cellV1, scale flows.Scale, length time.Duration) flows.Peer {
	p := flows.Peer{Name: cells[0].Peer}
	for _, c := range cells {
		p.Rows, p.Columns = max(p.Rows, c.Src+1), max(p.Columns, c.Dst+1)
		p.Rewrite = cmp.Or(c.Rewrite, p.Rewrite)
	}
	p.Hops = make([]int, p.Cells())
	slices.SortStableFunc(cells, func(a, b cellV1) int { return cmp.Or(a.Src-b.Src, a.Dst-b.Dst) })
	cells = slices.CompactFunc(cells, func(a, b cellV1) bool { return a.Src == b.Src && a.Dst == b.Dst })
	all := spreaders{scale: scale}
	for way := range flows.Ways {
		for i := range cells {
			c := &cells[i]
			cell := c.Src*p.Columns + c.Dst
			p.Hops[cell] = c.Hops
			f, exists := c.way(way)
			if !exists {
				continue
			}
			flow := p.Flow(cell, way)
			f.spread(&all, flow, c.rewritten, length)
			c.spreadControls(&all, flow, way)
			if f.Path != nil {
				p.Paths = append(p.Paths, flows.Path{
					Flow: flow, Routers: f.Path, Traced: scale.Now.Add(-f.Traced.Duration()), Reached: int(f.Reached),
				})
			}
		}
	}
	p.Series = all.series()
	return p
}

// way returns one flow of a cell, with its share of the counts if it is among several that are summed up.
func (c *cellV1) way(way int) (flowV1, bool) {
	for _, f := range c.Flows {
		count := int(max(1, min(f.Count, flows.Ways)))
		if way >= count {
			way -= count
			continue
		}
		for w := 0; w < windows && count > 1; w++ {
			// Each takes its turn, so the probes of a short window go to the first few.
			f.Small[w][0] = int32((int(f.Small[w][0]) + count - 1 - way) / count)
			f.Large[w][0] = int32((int(f.Large[w][0]) + count - 1 - way) / count)
		}
		return f, true
	}
	return flowV1{}, false
}

// spreadControls gives a cell's udp probes and class trials to its first flow that has lately lost a probe.
func (c *cellV1) spreadControls(all *spreaders, flow, way int) {
	if slices.IndexFunc(c.Flows, func(f flowV1) bool { return f.Small[0][1] > 0 }) != way {
		return
	}
	lately := ages{0, 2 * all.scale.Interval}
	for kind, count := range map[flows.Kind]lossesV1{flows.IP: c.IP, flows.ClassTrials: c.ClassTrials} {
		all.of(kind).add(flow, int(count[1]), true, lately, 0)
		all.of(kind).add(flow, int(count[0]-count[1]), false, lately, 0)
	}
}

func (f *flowV1) spread(all *spreaders, flow int, rewritten bool, length time.Duration) {
	atLastLoss := ages{f.LastLoss.Duration(), f.LastLoss.Duration() + all.scale.Interval}
	all.of(flows.Outages).add(flow, int(f.Outages), true, atLastLoss, 1)
	all.of(flows.Outages).add(flow, int(f.PartialLosses), false, atLastLoss, 1)
	// A window began an interval late, as a round was counted when the next began.
	edges := [windows + 1]time.Duration{0, 7, 37, flows.MemoryIntervals}
	for kind, counts := range map[flows.Kind][windows]lossesV1{flows.Small: f.Small, flows.Large: f.Large} {
		var newer lossesV1
		for w, count := range counts {
			band := ages{0, length}.within(ages{edges[w] * all.scale.Interval, edges[w+1] * all.scale.Interval})
			lost := max(0, int(count[1]-newer[1]))
			passed := max(0, int(count[0]-newer[0])-lost)
			losing := band.within(ages{f.LastLoss.Duration(), f.EarliestLoss[w].Duration()})
			if rewritten {
				all.of(flows.Rewritten).add(flow, lost, true, losing, phaseOf(flow))
			}
			all.of(kind).add(flow, lost, !rewritten, losing, phaseOf(flow))
			all.of(kind).add(flow, passed, false, band.within(f.passing(band, passed)), phaseOf(flow))
			newer = lossesV1{max(newer[0], count[0]), max(newer[1], count[1])}
		}
	}
}

// passing returns when a flow's probes of one band arrived. If they are many, they are the repeats that follow a loss.
func (f *flowV1) passing(band ages, passed int) ages {
	const usual = flows.MemoryIntervals / flows.Ways
	during := ages{f.LastArrival.Duration(), band.oldest}
	if first := slices.Max(f.EarliestLoss[:]).Duration(); passed > usual && first > max(band.newest, during.newest) {
		during.oldest = first
	}
	return during
}

// within returns the part of a stretch that lies within another, or else its nearest end.
func (a ages) within(o ages) ages {
	newest := min(max(a.newest, o.newest), a.oldest)
	return ages{newest, max(newest, min(a.oldest, o.oldest))}
}
