package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// publish classifies what is known, and makes the result visible.
func (a *Agent) publish() {
	s, previous := a.newStatus(), a.status.Load()
	s.Evidence = a.evidence(s.Rails)
	a.classify(s.Evidence)
	a.prober.ChooseTraces()
	a.advertise()

	s.Verdict, s.Confirmed, s.Planes = a.report.Verdict, a.report.Confirmed, a.report.Planes
	s.Peers, s.Topology, s.Changed, s.Totals = a.report.Peers, a.report.Topology, previous.Changed, a.copyTotals()
	if s.Verdict != previous.Verdict {
		s.Changed = snapshot.Change{At: s.Time, From: previous.Verdict}
	}
	a.widest = classify.Widest(a.widest, s.Verdict)
	s.Matrices, s.PeerPages = snapshot.Matrices(s.Evidence), map[string]string{}
	for _, p := range a.prober.Peers {
		s.PeerPages[p.Name()] = "//" + p.Address + "/" // peers use TLS if we do
	}
	s.Unmeasured = a.prober.Watchdog.Stalling()
	tracked := a.tracker.Update(a.moment(s))
	s.Findings, s.Held, s.Pending, s.Episodes = tracked.Shown, tracked.Held, tracked.Pending, tracked.Episodes
	s.EpisodesSince = tracked.Since
	// The watchdog can miss several stalls in a row, so the doubt lasts as long as their episode.
	if slices.ContainsFunc(s.Findings, func(f classify.Finding) bool { return f.Kind == classify.KindNodeStalled }) {
		s.Unmeasured = true
	}
	s.Shared = slices.DeleteFunc(tracked.Undated, func(f classify.Finding) bool { // a fleet judges these for itself
		return f.Kind == classify.KindNodeStalled || f.Kind == classify.KindReachLost
	})
	s.Health = s.Condition().Health()
	a.recordChanges(previous, s, &tracked)
	a.status.Store(s)
}

// classify replaces the report on the host and the matrices.
func (a *Agent) classify(evidence classify.Evidence) {
	evidence.Previous = a.report
	a.report = classify.Classify(evidence)
	if a.report.Verdict != evidence.Previous.Verdict && a.report.Verdict.Conclusive() {
		a.prober.VerdictChanged()
	}
}

// moment joins the report with what the flows have last shown, and has the tracer look into what is new.
func (a *Agent) moment(s *snapshot.Status) track.Moment {
	m := a.neighbours.diagnosis.Moment(diagnose.Own{
		Findings: a.report.Findings, SizeSentence: s.Evidence.LargestPacketSentence(), Verdict: s.Verdict, Expect: s.Expect,
		Widest: a.widest,
	})
	m.Time, m.Interval, m.Absent = s.Time, a.prober.RoundTime(), map[string]bool{a.Name: s.Unmeasured}
	if s.Unmeasured {
		f := classify.NewFinding(classify.KindNodeStalled,
			"The exporter on "+a.Name+" is stalled again and again, so nothing is known of the ports there.")
		f.Suspect = a.Name
		m.Sightings = append(m.Sightings, track.Sighting{Finding: f})
	}
	a.markOwnLeaves(m.Sightings)
	before := a.findings
	a.findings = nil
	for _, sighting := range m.Sightings {
		if !sighting.Over && !sighting.Doubtful {
			a.findings = append(a.findings, sighting.Finding)
		}
	}
	// These may change no cell, and traces from before they began would mislead.
	for _, symptom := range [][]classify.Kind{{classify.KindSpineDrops, classify.KindPathDead, classify.KindPathLossy},
		{classify.KindLargeLost}} {
		shows := func(f classify.Finding) bool { return slices.Contains(symptom, f.Kind) }
		if a.has(shows) && !slices.ContainsFunc(before, shows) {
			a.prober.Tracer.FabricChanged()
		}
	}
	return m
}

// markOwnLeaves does so as each finding is made, since a leaf's id changes with the peers.
func (a *Agent) markOwnLeaves(sightings []track.Sighting) {
	var onTheMap []string
	if d := a.neighbours.diagnosis; d != nil {
		onTheMap = d.Map.LeavesOf(a.Name)
	}
	for i := range sightings {
		f := &sightings[i].Finding
		f.OwnLeaves = map[string]int{}
		for _, p := range f.Parts() {
			for _, id := range p.Switches {
				if rail := max(slices.Index(onTheMap, id), slices.Index(a.report.Leaves, id)); rail >= 0 {
					f.OwnLeaves[id] = rail
				}
			}
		}
	}
}

func (a *Agent) newStatus() *snapshot.Status {
	host := a.host.Load()
	return &snapshot.Status{
		Version: snapshot.Version, Node: a.Name, Simulated: a.Simulated, Time: time.Now(), Interval: a.Interval,
		Expect: a.Expect, Classes: host.classes, Rails: a.withGateways(), Excluded: host.excluded, GPUs: host.gpus,
	}
}

func (a *Agent) evidence(rails []snapshot.Rail) classify.Evidence {
	e := classify.Evidence{
		Node: snapshot.Node(a.Name, rails), Expect: a.Expect, Traces: a.prober.Tracer.Traces(), LargestPacket: a.prober.LargestPacket(),
	}
	host := a.host.Load()
	e.Classes, e.Order, e.SharedNames = host.classes, a.Order, a.sharedNames()
	e.Node.Neighbours = host.neighbours.Entries
	e.Node.NeighbourLimit = host.neighbours.Limit
	e.Node.NeighbourSetting = host.neighbours.Setting
	e.Node.Obstacles, e.Node.RailGuess, e.Node.Lag = host.obstacles, host.railGuess, a.prober.Lag()
	if a.listError != nil {
		e.PeerListError = sanitize.Text(a.listError.Error(), 300)
	}
	// A node that comes back at a new address must not be listed at its old one too.
	for _, down := range []bool{false, true} {
		for _, p := range a.prober.Peers {
			if p.Down() == down && !slices.ContainsFunc(e.Peers, func(listed classify.Peer) bool { return listed.Name == p.Name() }) {
				e.Peers = append(e.Peers, a.prober.Evidence(p))
			}
		}
	}
	slices.SortFunc(e.Peers, func(p, q classify.Peer) int { return strings.Compare(p.Name, q.Name) })
	return e
}

func (a *Agent) copyTotals() snapshot.Totals {
	t := a.totals
	t.Probes, t.Classes = a.prober.Totals(), a.prober.ClassTotals()
	if acceptor := a.acceptor(); acceptor != nil {
		t.RCFailures = make([]uint64, len(a.prober.Rails))
		for rail, failures := range acceptor.Failures() {
			if rail < len(t.RCFailures) {
				t.RCFailures[rail] = failures
			}
		}
	}
	return t
}
