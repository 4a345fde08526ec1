package diff

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func healthy() *snapshot.Result {
	r := &snapshot.Result{Status: snapshot.Status{Verdict: classify.FullMesh}, Settings: []snapshot.Setting{{Name: "peer.count", Value: "3"}}}
	for i, id := range []string{"leaf-a", "leaf-b", "spine-1", "spine-2"} {
		r.Switches = append(r.Switches, snapshot.FleetSwitch{ID: id, Addresses: []netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, byte(i)})}})
	}
	for _, spine := range []string{"spine-1", "spine-2"} {
		r.Links = append(r.Links, snapshot.FleetLink{Switches: [2]string{"leaf-a", spine}, Traces: 30})
	}
	for n := range 24 {
		r.Ports = append(r.Ports, snapshot.Port{
			Node: fmt.Sprint("n", n/2), Rail: n % 2, Leaf: "leaf-a", Probes: snapshot.Losses{6000, 1}, RTT: 5 * time.Microsecond,
			PortFacts: snapshot.PortFacts{State: classify.Up, Firmware: "1.0", MTU: 9000, RateGbps: 400},
		})
	}
	return r
}

func TestDifferences(t *testing.T) {
	deadPort := func(r *snapshot.Result) {
		f := classify.NewFinding(classify.KindPortDead, "")
		f.Culprit, f.LossRatio = &classify.Part{Type: classify.PartPort, Node: "n0", Rail: new(1)}, 1
		r.Findings, r.Ports[3].Probes[1] = []classify.Finding{f}, 500
	}
	for want, change := range map[string]func(before, after *snapshot.Result){
		"": func(_, r *snapshot.Result) {
			r.Ports[0].Probes[1], r.Ports[1].RTT, r.Ports[2].Firmware = 6, 14*time.Microsecond, ""
			r.Switches[2].ID, r.Links[0].Switches[1] = "spine-0", "spine-0"
		},
		"{worse finding n0 rail 1  critical port_dead}":  func(_, r *snapshot.Result) { deadPort(r) },
		"{better finding n0 rail 1 critical port_dead }": func(r, _ *snapshot.Result) { deadPort(r) },
		"{worse verdict  full_mesh rail_only}":           func(_, r *snapshot.Result) { r.Verdict = classify.RailOnly },
		"{worse loss n0 rail 0 0.017% 0.5%}":             func(_, r *snapshot.Result) { r.Ports[0].Probes[1] = 30 },
		"{worse latency n0 rail 1 5µs 40µs}":             func(_, r *snapshot.Result) { r.Ports[1].RTT = 40 * time.Microsecond },
		"{worse link leaf-a to spine-2 in use }":         func(_, r *snapshot.Result) { r.Links = r.Links[:1] },
		"{changed cabling n1 rail 0 leaf-a leaf-b}":      func(_, r *snapshot.Result) { r.Ports[2].Leaf = "leaf-b" },
		"{worse mtu n0 rail 0 9000 1500} {changed --peer.count  3 4}": func(_, r *snapshot.Result) {
			r.Ports[0].MTU, r.Settings[0].Value = 1500, "4"
		},
		"{changed node n11 measured }": func(_, r *snapshot.Result) { r.Ports = r.Ports[:22] },
		"{changed firmware n2 rail 0; n[0-1] rails 0,1 1.0 1.1}": func(_, r *snapshot.Result) {
			for i := range 5 {
				r.Ports[i].Firmware = "1.1"
			}
		},
	} {
		before, after := healthy(), healthy()
		change(before, after)
		d := Compare(before, after)
		if got := strings.TrimSuffix(fmt.Sprint(d.Differences)[1:], "]"); got != want || d.Worse != strings.HasPrefix(want, "{worse") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALinkThatAShortRunDidNotTraceIsNotGone(t *testing.T) {
	after := healthy()
	after.Links = after.Links[:1]
	after.Links[0].Traces = 5
	if len(Compare(healthy(), after).Differences) > 0 {
		t.Error(Compare(healthy(), after).Differences)
	}
}

func TestAFaultThatWasNotLookedAtAgainIsNotBetter(t *testing.T) {
	dead := classify.NewFinding(classify.KindLinkDead, "")
	dead.Culprit = new(classify.LinkPart("leaf-a", "spine-2"))
	up := []snapshot.FleetCable{{State: snapshot.CableUp, Probes: snapshot.Losses{100, 0}}}
	for name, c := range map[string]struct {
		change func(*snapshot.Result)
		want   string
	}{
		"it is repaired":         {func(r *snapshot.Result) { r.Links[1].Cables = up }, "better"},
		"its nodes are left out": {func(r *snapshot.Result) { r.Links[0].Cables, r.Links[1].Switches[0] = up, "leaf-b" }, "not measured"},
		"all nodes are down":     {func(r *snapshot.Result) { *r = snapshot.Result{} }, "not measured"},
	} {
		before, after := healthy(), healthy()
		before.Findings = []classify.Finding{dead}
		c.change(after)
		d := Compare(before, after)
		one := d.Differences[slices.IndexFunc(d.Differences, func(o snapshot.Difference) bool { return o.What == "finding" })]
		if !strings.Contains(fmt.Sprint(one), c.want) || d.Unmeasured != (c.want != "better") {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestFaultsThatRemainAreListedUnderAnyID(t *testing.T) {
	before, after := healthy(), healthy()
	for r, id := range map[*snapshot.Result]string{before: "leaf-a", after: "leaf-c"} {
		f := classify.NewFinding(classify.KindLeafLossy, "")
		f.Culprit = new(classify.SwitchPart(id))
		r.Findings, r.Links, r.Switches[0] = []classify.Finding{f}, nil, snapshot.FleetSwitch{ID: id}
		for i := range r.Ports {
			r.Ports[i].Leaf = id
		}
	}
	if d := Compare(before, after); len(d.Differences) > 0 || len(d.Remaining) != 1 {
		t.Errorf("%+v", d)
	}
}
