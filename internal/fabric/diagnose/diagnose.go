// Package diagnose turns evidence into findings, for a node, a check, a report and the fleet alike. It has the
// flows located, and joins what they show with what nodes have read from their hosts and matrices. It is pure.
package diagnose

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/bandwidth"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A Case is evidence with its map, whose switches can still be given names.
type Case struct {
	// Self is set where one node judges for itself. The other nodes' flows then only help to place its own losses.
	Self string
	// Final is set for a check. It has no later diagnosis to wait for, and its nodes stop at different times.
	Final bool
	// Direct is set if the nodes are known to be cabled to each other with no switch.
	Direct bool
	// Goal is a check's.
	Goal snapshot.Goal

	Map     *topology.Map
	memory  *topology.Memory
	reading *snapshot.FleetReading
	nodes   []*snapshot.Evidence
	// mapped is the time of the reading that the map was made from.
	mapped time.Time
}

// Open maps a reading. The memory of earlier ones may be nil.
func Open(r *snapshot.FleetReading, memory *topology.Memory) *Case {
	nodes := byName(r.Nodes)
	memory = memory.Following(r.Captures, r.Time)
	return &Case{Map: topology.New(nodes, r.Records, memory), memory: memory, reading: r, nodes: nodes, mapped: r.Time}
}

func byName(nodes []*snapshot.Evidence) []*snapshot.Evidence {
	return slices.SortedFunc(slices.Values(nodes), func(a, b *snapshot.Evidence) int { return natural.Compare(a.Node, b.Node) })
}

// Reopen takes the map of an earlier case over if the reading still fits it, and else is Open. The earlier case may be nil, and is spent.
func Reopen(earlier *Case, r *snapshot.FleetReading, memory *topology.Memory) *Case {
	const keptFor = time.Minute // old paths expire, and the memory and the siblings add to a map
	if earlier != nil && r.Time.Sub(earlier.mapped).Abs() < keptFor && r.Captures == nil && !earlier.stillMapping() {
		if nodes := byName(r.Nodes); earlier.Map.Refresh(nodes, memory) {
			return &Case{Map: earlier.Map, memory: memory, reading: r, nodes: nodes, mapped: earlier.mapped}
		}
	}
	return Open(r, memory)
}

// A Diagnosis is what a case comes to, before any hold-down.
type Diagnosis struct {
	*Case
	design design
	clock  *clock
	// pods holds the leaves of each, where there are several.
	pods [][]*topology.Switch
	// partial is set if the map is too patchy to name a part above the leaves.
	partial bool
	// mapping is set while many nodes have only just begun to trace, and misled once traces have been found not to follow probes.
	mapping, misled bool
	// returned holds the withdrawals that have lately ended.
	withdrawn, returned []topology.Withdrawal
	// small is the evidence of the small probes, and faults what all the flows show.
	// udp is that of the udp flows beside RDMA flows which cannot be traced, or nil.
	small, udp *model
	faults     []*fault
	// ofFlows are the faults' sightings, and ofReading the findings about the reading itself.
	ofFlows   []track.Sighting
	ofReading []classify.Finding
	// absent holds the nodes that have no fresh evidence, and unmeasured those of them that answer.
	absent, unmeasured map[string]bool
	// slowHosts holds the nodes that delay probes on all rails, and queuedEverywhere is set if most links mark or delay them.
	slowHosts        map[string]bool
	queuedEverywhere bool
	loads            *bandwidth.Survey
	// These are from InfiniBand's captures. The doubts are about the captures themselves, and are among ofCaptures too.
	ofCaptures, doubts []classify.Finding
	troubles           []*trouble
}

// Diagnose finds the faults that the flows show. It can be called once.
func (c *Case) Diagnose() *Diagnosis {
	d := &Diagnosis{Case: c, design: c.designOf(), absent: map[string]bool{}, unmeasured: map[string]bool{}, slowHosts: map[string]bool{}}
	d.clock = newClock(flows.Scale{Now: flows.At(c.reading.Time), Interval: d.design.interval}, c.skew())
	d.partial, d.mapping = d.partialMap(), c.stillMapping()
	c.Map.Remove(c.reading.Removed)
	d.readCounters()
	d.pods = c.Map.Pods()
	d.locate()
	d.findWithdrawals()
	d.loads = bandwidth.New(c.Map, c.nodes, c.Goal.Gbps)
	d.ofFlows = d.sightingsOfFlows()
	for _, w := range d.withdrawn {
		switch first := w.Candidates[0]; {
		case !first.Captured():
			d.ofFlows = append(d.ofFlows, track.Sighting{Finding: d.withdrawalFinding(w), Settled: true})
		case first.Presence() == nil || !first.Presence().Flaps():
			d.ofCaptures = append(d.ofCaptures, d.withdrawalFinding(w))
		}
	}
	// Several cables of one link that only its siblings suggest cannot be told apart.
	d.ofCaptures = slices.CompactFunc(d.ofCaptures, func(a, b classify.Finding) bool { return a.Key() == b.Key() })
	d.ofCaptures = append(d.ofCaptures, d.findingsOfCaptures()...)
	if c.Self == "" {
		d.ofReading = classify.Merge(slices.Concat(c.reading.Findings, d.absentNodes(), drift(c.nodes)))
	}
	d.ofReading = append(d.ofReading, d.slowLoads()...)
	return d
}

// stillMapping is false where a few nodes have restarted, as the others' traces then hold the map together.
func (c *Case) stillMapping() bool {
	const oneIn = 3
	mapping := 0
	for _, n := range c.nodes {
		if n.Flows != nil && n.Flows.Mapping {
			mapping++
		}
	}
	return !c.Final && mapping > 0 && oneIn*mapping >= len(c.nodes)
}

// Memory returns what the next reading is to know of the map.
func (d *Diagnosis) Memory() *topology.Memory {
	if d.mapping || d.partial {
		return d.memory
	}
	return d.Map.Remember(d.reading.Time, slices.Concat(d.withdrawn, d.returned))
}

// Located reports whether the flows show a fault, or have lately.
func (d *Diagnosis) Located() bool { return len(d.faults) > 0 }

// Own is what a node, or a check, has found from hosts and matrices.
type Own struct {
	Findings []classify.Finding
	// SizeSentence says which size of packet passes, where large ones are lost.
	SizeSentence string
	// Verdict and Expect are a running node's, which are newer than its diagnosis.
	Verdict, Expect classify.Verdict
	// Widest is the verdict with most reach that a node or a fleet has had.
	Widest classify.Verdict
}

// Moment returns all findings, for the tracker. A nil diagnosis has only the own ones.
func (d *Diagnosis) Moment(own Own) track.Moment {
	m := track.Moment{Sightings: sightingsOf(own.Findings)}
	if d != nil {
		m = track.Moment{Time: d.reading.Time, Interval: d.design.interval, Absent: d.absent, Sightings: d.sightings(own)}
	}
	if d != nil && own.Verdict == "" {
		own.Verdict, own.Expect = d.design.Verdict, d.reading.Expect
	}
	var present []classify.Finding
	for i, s := range m.Sightings {
		m.Sightings[i].NextStep = s.PlacedNextStep()
		if !s.Over && own.Verdict.Below(classify.FullMesh) {
			present = append(present, s.Finding)
		}
	}
	// It is held down in a fleet too, as the nodes hold down the findings that would give its cause.
	if f, lost := classify.ReachLost(own.Verdict, own.Expect, own.Widest, present); lost {
		m.Sightings = append(m.Sightings, track.Sighting{Finding: f})
	}
	return m
}

func sightingsOf(findings []classify.Finding) (sightings []track.Sighting) {
	for _, f := range findings {
		sightings = append(sightings, track.Sighting{Finding: f, Witnesses: witnessesOf(f)})
	}
	return sightings
}

func (d *Diagnosis) sightings(own Own) []track.Sighting {
	kept := d.join(own.Findings)
	all := sightingsOf(kept)
	for _, f := range d.ofReading {
		all = append(all, track.Sighting{Finding: f})
	}
	for _, s := range d.ofFlows {
		if s.Kind == classify.KindLargeLost {
			s.Summary += own.SizeSentence
		}
		if !slices.ContainsFunc(kept, s.ExplainedByFunc()) {
			all = append(all, s)
		}
	}
	all = d.withCaptures(all)
	d.setAffected(all)
	// Only a node holds back what has no dates: a fleet gets that from the nodes.
	for i, s := range all {
		all[i].Settled = d.Final || d.Self == "" && s.LastLoss.IsZero()
	}
	return all
}

// join returns the findings of hosts and matrices that the flows do not account for, each fault's once.
func (d *Diagnosis) join(own []classify.Finding) []classify.Finding {
	if d.Self != "" {
		return d.unaccounted(own)
	}
	kept := d.unaccounted(d.withSharedAddresses(foldFilters(classify.WorstOfEach(d.withTheNodes(own)))))
	if !d.design.direct {
		kept = d.addMiscabled(d.foldDownLeaves(kept))
	}
	return d.withEnds(foldAlike(append(kept, d.planDifferences()...)))
}

// Once returns the result of a diagnosis that has none before it and none after it.
func (d *Diagnosis) Once(own Own) *snapshot.Fleet {
	m := d.Moment(own)
	for i, s := range m.Sightings {
		m.Sightings[i].Settled = s.Settled || s.LastLoss.IsZero()
	}
	tracked := new(track.Tracker).Update(m)
	tracked.Episodes, tracked.Since = nil, time.Time{}
	return d.Fleet(tracked)
}

// Reading diagnoses one reading of a fleet.
func Reading(r *snapshot.FleetReading) *snapshot.Fleet { return Open(r, nil).Diagnose().Once(Own{}) }

// witnessesOf returns the nodes that a finding cannot be seen without.
func witnessesOf(f classify.Finding) []string {
	if f.Culprit != nil && f.Culprit.Node != "" {
		return []string{f.Culprit.Node}
	}
	return f.SeenBy
}
