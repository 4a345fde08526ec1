package classify_test

import (
	"strings"
	"testing"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

// lossless gives every rail PFC on priority 3 and DCQCN, and the jobs DSCP 26. It then makes a change.
func lossless(change func(*Evidence)) func(*Evidence) {
	return func(e *Evidence) {
		e.Classes = []Class{{TClass: 106}}
		everyRail(&e.Node, func(r *Rail) {
			r.QoS = QoS{
				PFC: new(Priorities(8)), Trust: TrustDSCP, SlowsDown: new(Priorities(255)), Notifies: new(Priorities(255)), CNPDSCP: new(48),
			}
			for dscp := range 64 {
				r.QoS.DSCPPriorities = append(r.QoS.DSCPPriorities, dscp/8)
			}
		})
		change(e)
	}
}

func onRail1(change func(*Rail)) func(*Evidence) {
	return lossless(func(e *Evidence) { change(&e.Node.Rails[1]) })
}

// tried gives each failing cell ten trials, in so many of which class 0 passed.
func tried(p Peer, onlyControl int) Peer {
	for at, c := range p.Matrices[1].All {
		if c.Result == Fail {
			p.ClassTrials = append(p.ClassTrials, ClassTrial{
				Src: at.Src, Dst: at.Dst, Class: Class{TClass: 106}, Tries: 10, OnlyControl: onlyControl,
			})
		}
	}
	return p
}

func classesAndSettings() []situation {
	both, asIs := []Peer{near("b", full), near("c", full)}, lossless(func(*Evidence) {})
	rewriting := near("b", full)
	rewriting.Rewrites = []Rewrite{{Src: 0, Dst: 1, Probes: 2, Sent: 106, Arrived: 2}, {Src: 1, Dst: 2, Probes: 2, Sent: 106, Arrived: 2}}
	const ownPort = "+.+ ... +.+"
	return []situation{
		{"lossless", both, asIs, FullMesh, nil},
		{"the spines drop the class", []Peer{tried(near("b", diagonal), 10)}, asIs, RailOnly, []string{"critical class_dropped unknown"}},
		{"class 0 does not cross either", []Peer{tried(near("b", diagonal), 0)}, asIs, RailOnly, nil},
		{
			"a leaf drops the class",
			[]Peer{tried(seeing(near("b", ownPort), "c", ownPort), 10), tried(near("c", ownPort), 10)},
			asIs, FullMesh,
			[]string{"critical class_dropped leaf 10.1.0.1 1"},
		},
		{"the class is rewritten", []Peer{rewriting}, asIs, FullMesh, []string{"warning class_rewritten unknown 1"}},
		{
			"jobs use class 0", both, lossless(func(e *Evidence) { e.Classes = []Class{{}} }), FullMesh,
			[]string{"warning class_not_lossless host a"},
		},
		{"lossy by design", both, lossless(func(e *Evidence) { everyRail(&e.Node, func(r *Rail) { *r.QoS.PFC = 0 }) }), FullMesh, nil},
		{"one rail has no PFC", both, onRail1(func(r *Rail) { *r.QoS.PFC = 0 }), FullMesh, []string{"warning qos_differs host a 1"}},
		{"one rail cannot be read", both, onRail1(func(r *Rail) { r.QoS = QoS{} }), FullMesh, nil},
		{
			"one rail trusts PCP", both, onRail1(func(r *Rail) { r.QoS.Trust, r.QoS.DSCPPriorities = TrustPCP, nil }), FullMesh,
			[]string{"warning class_not_lossless host a 1"},
		},
		{
			"notifications are paused", both, onRail1(func(r *Rail) { *r.QoS.CNPDSCP = 26 }), FullMesh,
			[]string{"warning cnp_on_paused_priority host a 1"},
		},
		{
			"DCQCN is off", both, onRail1(func(r *Rail) { *r.QoS.SlowsDown = 0xf7 }), FullMesh,
			[]string{"warning congestion_control_off host a 1"},
		},
	}
}

func linksAndOrders() []situation {
	both := []Peer{near("b", full), near("c", full)}
	link := func(e LinkEvents) func(*Evidence) { return onRail1(func(r *Rail) { r.Link = e }) }
	order := func(o Order) func(*Evidence) { return func(e *Evidence) { e.Order = o } }
	return []situation{
		{"two drops, one burst of errors and some pauses", both, link(LinkEvents{Drops: 2, UncorrectedRises: 1, Paused: .4}), FullMesh, nil},
		{"three drops", both, link(LinkEvents{Drops: 3, UncorrectedRises: 2}), FullMesh, []string{"critical link_flapping nic a 1"}},
		{
			"errors keep rising", both, link(LinkEvents{Uncorrected: 2, UncorrectedRises: 2}), FullMesh,
			[]string{"warning uncorrected_errors nic a 1"},
		},
		{"paused", both, link(LinkEvents{Paused: .9}), FullMesh, []string{"warning pause_storm nic a 1"}},
		{"a storm by the firmware's word", both, link(LinkEvents{Storms: 1}), FullMesh, []string{"warning pause_storm nic a 1"}},
		{"saturated", both, link(LinkEvents{Saturated: []string{"symbol_error"}}), FullMesh, []string{"warning counter_saturated nic a 1"}},
		{
			"advisories", both, onRail1(func(r *Rail) {
				r.FirmwareAdvisory, r.GPUDirectAdvisory = Advisory{Warning, "Bad."}, Advisory{Info, "Far."}
			}), FullMesh,
			[]string{"warning firmware_advisory host a 1", "info gpudirect_in_doubt host a 1"},
		},
		{"as ordered", both, order(Order{Rails: 3, RateGbps: 400, MTU: 9000, Firmware: []string{"28.4", "28.39"}}), FullMesh, nil},
		{"later firmware will do", both, order(Order{Firmware: []string{">=28.38.2000"}}), FullMesh, nil},
		{
			"not as ordered", both, order(Order{Rails: 4, RateGbps: 800, MTU: 4200, Firmware: []string{"28.3", ">=28.39.1003"}}), FullMesh,
			[]string{
				"critical rails_unexpected host a", "warning firmware_unexpected nic a", "warning mtu_unexpected host a",
				"warning rate_unexpected nic a",
			},
		},
		{
			"the order takes the place of the siblings", both, func(e *Evidence) { e.Order.RateGbps, e.Node.Rails[1].RateGbps = 400, 200 },
			FullMesh,
			[]string{"warning rate_unexpected nic a 1"},
		},
	}
}

func TestAFindingOnAPortSaysWhatItsCountersShow(t *testing.T) {
	for want, events := range map[string]LinkEvents{
		"paused by the switch for 99% of the last minute.": {Paused: .99}, "Its pauses are not known.": {Counted: true},
		"no error in the last 15 minutes, and no pause in the last minute.": {Counted: true, PausesRead: true},
		"for seconds.": {},
	} {
		found := situation{change: onRail1(func(r *Rail) { r.Stalled, r.Link = true, events })}.report().Findings
		if len(found) != 1 || !strings.HasSuffix(found[0].Summary, want) {
			t.Errorf("%+v", found)
		}
	}
}
