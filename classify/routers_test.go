package classify_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

const fourRails = "++++ ++++ ++++ ++++"

// traced returns three traces from rail 0 to each of the rails, by routers that are "" where none answers.
func traced(peer string, packet Packet, arrived Result, rails []int, routers ...string) (traces []Trace) {
	var hops []netip.Addr
	for _, router := range routers {
		address, _ := netip.ParseAddr(router)
		hops = append(hops, address)
	}
	for _, rail := range rails {
		for range 3 {
			traces = append(traces, Trace{Peer: peer, Dst: rail, Packet: packet, Hops: hops, Arrived: arrived})
		}
	}
	return traces
}

func inAnotherPod(name string) Peer {
	return measured(near(name, fourRails), func(_ Pair, c *Cell) { c.Hops, c.Lost = 6, 40 })
}

func TestARouterIsNamedOnlyWhenNothingAfterItCouldBeTheCause(t *testing.T) {
	const leaf, good, bad, beyond = "10.0.0.1", "10.200.0.1", "10.201.0.1", "10.220.0.1"
	all := []int{1, 2, 3}
	lossy, clean := measured(near("b", fourRails), losing(Pair.Cross)), measured(near("b", fourRails), func(Pair, *Cell) {})
	working := traced("b", Ordinary, Pass, all, leaf, good, "10.1.1.1")
	filtered := Peer{Node: host("b"), Matrices: []Matrix{clean.Matrices[0], grid(UD, "+... .+.. ..+. ...+")}}
	for name, c := range map[string]struct {
		peers  []Peer
		traces []Trace
		want   string
	}{
		"a spine loses flows to every leaf": {
			[]Peer{lossy}, traced("b", Ordinary, Fail, all, leaf, bad, ""), "critical spine_drops_flows spine " + bad,
		},
		"it loses them to one leaf": {[]Peer{lossy}, traced("b", Ordinary, Fail, all[:1], leaf, bad, ""), ""},
		"they get past it":          {[]Peer{lossy}, traced("b", Ordinary, Fail, all, leaf, bad, "10.1.1.1"), ""},
		"it is silent":              {[]Peer{lossy}, traced("b", Ordinary, Fail, all, leaf, "", ""), ""},
		"a core is silent":          {[]Peer{clean, inAnotherPod("c")}, traced("c", Ordinary, Fail, all, leaf, bad, "", "", ""), ""},
		"a core loses flows to one pod": {
			[]Peer{clean, inAnotherPod("c")},
			append(traced("c", Ordinary, Fail, all, leaf, bad, beyond, "", ""),
				traced("c", Ordinary, Pass, all, leaf, good, "10.221.0.1", "", "")...),
			"",
		},
		"RoCE ends at the spines": {
			[]Peer{filtered}, traced("b", RoCE, Unknown, all, leaf, good, ""), "info roce_filtered spine " + good,
		},
		"RoCE ends at the leaf, or on the way into a spine": {
			[]Peer{filtered}, traced("b", RoCE, Unknown, all, leaf, "", ""), "info roce_filtered unknown",
		},
	} {
		us := host("a")
		us.Rails = append(us.Rails, us.Rails[0])
		findings := Classify(Evidence{Node: us, Peers: c.peers, Traces: append(c.traces, working...)}).Findings
		if diff := cmp.Diff(c.want, strings.Join(keys(findings), "; ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		for _, f := range findings {
			if (f.Suspect == "") != (f.Culprit == nil) || len(f.Parts()) == 0 {
				t.Errorf("%s: the suspect is %q, and the parts are %v", name, f.Suspect, f.Parts())
			}
		}
	}
}
