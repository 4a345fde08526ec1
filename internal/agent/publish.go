package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// publish classifies what is known, and makes the result visible.
func (a *Agent) publish() {
	evidence, previous := a.evidence(), a.status.Load()
	before := a.report.Findings
	// A suspect that is kept for its own sake must have stood the test of time. Any
	// router of a faulty tier will do, so those are kept from the start.
	evidence.Previous.Findings = slices.DeleteFunc(slices.Clone(before), func(f classify.Finding) bool {
		return f.Tier != classify.TierSpine && !a.steady.shows(f)
	})
	for _, f := range previous.Findings { // and through a round that misses the fault
		if f.Tier == classify.TierSpine && !slices.ContainsFunc(before, func(b classify.Finding) bool { return b.Kind == f.Kind && b.Suspect != "" }) {
			evidence.Previous.Findings = append(evidence.Previous.Findings, f)
		}
	}
	a.report = classify.Classify(evidence)
	if a.report.Verdict != evidence.Previous.Verdict && a.report.Verdict.Conclusive() {
		a.confirming = backOff{}
	}
	for _, symptom := range [][]classify.Kind{
		{classify.KindSpineDrops, classify.KindPathLossy}, {classify.KindLargeLost},
	} {
		shows := func(f classify.Finding) bool { return slices.Contains(symptom, f.Kind) }
		if slices.ContainsFunc(a.report.Findings, shows) && !slices.ContainsFunc(before, shows) {
			a.tracing.alert()
		}
	}
	a.tracing.assign(a.rails, a.errands())
	a.advertise()

	s := a.newStatus()
	s.Verdict, s.Confirmed, s.Planes = a.report.Verdict, a.report.Confirmed, a.report.Planes
	s.Peers, s.Topology, s.Changed = a.report.Peers, a.report.Topology, previous.Changed
	s.Findings = a.steady.update(a.report.Findings, s.Time, a.beat())
	s.Totals, s.Evidence = a.copyTotals(), evidence
	s.Evidence.Previous = classify.Report{}
	for _, p := range evidence.Peers {
		for _, m := range p.Matrices {
			s.Matrices = append(s.Matrices, snapshot.Matrix{Peer: p.Name, Shape: m.Shape(), Matrix: m})
		}
	}
	if s.Verdict != previous.Verdict {
		s.Changed = snapshot.Change{At: s.Time, From: previous.Verdict}
	}
	a.logChanges(previous, s)
	a.status.Store(s)
}

func (a *Agent) newStatus() *snapshot.Status {
	s := &snapshot.Status{
		Version: snapshot.Version, Node: a.Name, Simulated: a.Simulated, Time: time.Now(), Interval: a.Interval,
		Expect: a.Expect, Rails: a.advert.Load().Rails, GPUs: a.inventory.GPUs,
	}
	for _, nic := range a.inventory.NICs {
		if !slices.ContainsFunc(a.rails, func(r snapshot.Rail) bool { return r.Name() == nic.Name() }) {
			if nic.Excluded == "" {
				nic.Excluded = "was no rail when the process started"
			}
			s.Excluded = append(s.Excluded, nic)
		}
	}
	return s
}

func (a *Agent) evidence() classify.Evidence {
	e := classify.Evidence{
		Node: snapshot.Node(a.Name, a.withGateways()), Expect: a.Expect, Previous: a.report,
		Traces: a.tracing.all(), LargestPacket: a.sizing.largest,
	}
	table := a.inventory.Neighbours
	e.Node.Neighbours, e.Node.NeighbourLimit, e.Node.NeighbourSetting = table.Entries, table.Limit, table.Setting
	e.Node.Obstacles, e.Node.Lag = a.obstacles, a.lag()
	if a.listError != nil {
		e.PeerListError = snapshot.Text(a.listError.Error(), 300)
	}
	// A node that comes back at a new address must not be listed at its old one too.
	for _, down := range []bool{false, true} {
		for _, r := range a.remotes {
			known := slices.ContainsFunc(e.Peers, func(p classify.Peer) bool { return p.Name == r.name() })
			if r.down() == down && !known {
				e.Peers = append(e.Peers, a.peerEvidence(r))
			}
		}
	}
	slices.SortFunc(e.Peers, func(p, q classify.Peer) int { return strings.Compare(p.Name, q.Name) })
	return e
}

func (a *Agent) peerEvidence(r *remote) classify.Peer {
	p := classify.Peer{Node: classify.Node{Name: r.name()}, Unmatched: r.unmatched, RCFailures: r.second.failures}
	if r.err != nil {
		p.APIError = snapshot.Text(r.err.Error(), 200)
	}
	if r.advert == nil {
		return p
	}
	if !r.down() {
		p.Node = snapshot.Node(r.advert.Name, r.advert.Rails)
		p.Lag = r.advert.Lag
	}
	if time.Since(r.fetched) < 2*a.beat() {
		p.View = r.advert.View
	} else {
		for i := range p.Rails {
			p.Rails[i].GatewayAnswer = classify.Unknown
		}
	}
	for _, m := range a.methods {
		s, ud := r.sheets[m.Name()], r.sheets[classify.UD]
		switch {
		case r.unmatched:
			unknown := classify.NewMatrix(m.Name(), len(a.rails), len(r.advert.Rails))
			for pair := range unknown.All {
				unknown.Cells[pair.Src][pair.Dst].Reason = classify.RailsUnmatched
			}
			p.Matrices = append(p.Matrices, unknown)
		case s != nil && m.Name() == classify.RC:
			p.Matrices = append(p.Matrices, s.matrix(rcLife))
		case s != nil:
			p.Matrices = append(p.Matrices, s.matrix(a.expiry()))
		case m.Name() == classify.RC && ud != nil:
			p.Matrices = append(p.Matrices, r.second.matrix(ud))
		}
	}
	return p
}

func (a *Agent) copyTotals() snapshot.Totals {
	t := a.totals
	t.Probes = map[classify.Method][]snapshot.RailTotals{}
	for _, m := range a.methods {
		t.Probes[m.Name()] = make([]snapshot.RailTotals, len(a.rails))
		copy(t.Probes[m.Name()], a.totals.Probes[m.Name()])
	}
	if acceptor, ok := a.method(classify.RC).(probe.Acceptor); ok {
		t.RCFailures = make([]uint64, len(a.rails))
		for rail, failures := range acceptor.Failures() {
			if rail < len(a.rails) {
				t.RCFailures[rail] = failures
			}
		}
	}
	return t
}

func (a *Agent) logChanges(before, after *snapshot.Status) {
	if before.Verdict != after.Verdict || before.Confirmed != after.Confirmed {
		_ = level.Info(a.Logger).Log("msg", "verdict", "verdict", after.Verdict, "confirmed", after.Confirmed, "was", before.Verdict)
	}
	report := func(message string, these, others []classify.Finding) {
		for _, f := range these {
			key := f.Key()
			if slices.ContainsFunc(others, func(o classify.Finding) bool { return o.Key() == key }) {
				continue
			}
			logger := level.Info(a.Logger)
			if message == "finding" && f.Severity.AtLeast(classify.Warning) {
				logger = level.Warn(a.Logger)
			}
			_ = logger.Log("msg", message, "kind", f.Kind, "severity", f.Severity, "tier", f.Tier, "suspect", f.Suspect, "rail", key.Rail, "summary", f.Summary)
		}
	}
	report("finding", after.Findings, before.Findings)
	report("finding cleared", before.Findings, after.Findings)
}
