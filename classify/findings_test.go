package classify_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	. "github.com/railscope/railscope/classify" //nolint:revive // the tables are all its words
)

// host returns a healthy node with three rails.
func host(name string) Node {
	n := Node{Name: name}
	for rail := range 3 {
		n.Rails = append(n.Rails, Rail{
			State: Up, Model: "cx7", Firmware: "28.39.1002", MTU: 9000, RateGbps: 400, PCIeWidth: 16, PCIeSpeed: 32, GIDIndex: new(3),
			Gateway: netip.MustParseAddr(fmt.Sprintf("10.%d.0.1", rail)),
		})
	}
	return n
}

// layers returns both layers of one pattern, with this many routers on the same rail.
func layers(rows string, routers int) []Matrix {
	ip := grid(UDP, rows)
	for p := range ip.All {
		ip.Cells[p.Src][p.Dst].Hops = 4
		if !p.Cross() {
			ip.Cells[p.Src][p.Dst].Hops = routers + 1
		}
	}
	return []Matrix{ip, grid(UD, rows)}
}

func near(name, rows string) Peer { return Peer{Node: host(name), Matrices: layers(rows, 1)} }
func far(name, rows string) Peer  { return Peer{Node: host(name), Matrices: layers(rows, 3)} }

func seeing(p Peer, other, rows string) Peer {
	p.View.Links = append(p.View.Links, Link{Peer: other, Matrices: layers(rows, 1)})
	p.View.Verdict = Judge(layers(rows, 1)...).Verdict
	return p
}

func because(p Peer, reason Reason) Peer {
	for _, m := range p.Matrices {
		for at, c := range m.All {
			if c.Result == Fail {
				m.Cells[at.Src][at.Dst].Reason = reason
			}
		}
	}
	return p
}

func withAddress(p Peer, rail int) Peer {
	p.Rails[rail].Address = netip.MustParseAddr("192.0.2.1")
	return p
}

// bridged has no router on the way of any cell that passes, and knows none of the others.
func bridged(p Peer) Peer {
	for at, c := range p.Matrices[0].All {
		p.Matrices[0].Cells[at.Src][at.Dst].Hops = 0
		if c.Result == Pass {
			p.Matrices[0].Cells[at.Src][at.Dst].Hops = 1
		}
	}
	return p
}

func keys(findings []Finding) (lines []string) {
	for _, f := range findings {
		k := f.Key()
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(k.Severity, k.Kind, k.Tier, k.Suspect, k.Rail)), " "))
	}
	return lines
}

const full, diagonal, hole, silent = "+++ +++ +++", "+.. .+. ..+", "+.. ... ..+", "... ... ..."

func everyRail(n *Node, change func(*Rail)) {
	for i := range n.Rails {
		change(&n.Rails[i])
	}
}

// A situation is what node a knows, with what it must conclude.
type situation struct {
	name    string
	peers   []Peer
	change  func(*Evidence)
	verdict Verdict
	want    []string
}

func (s situation) report() Report {
	e := Evidence{Node: host("a"), Peers: s.peers}
	if s.change != nil {
		s.change(&e)
	}
	return Classify(e)
}

func situations() []situation {
	return slices.Concat(probed(), hostFacts(), onInfiniBand(), lossAndDelay(), classesAndSettings(), linksAndOrders())
}

func probed() []situation {
	return []situation{
		{"healthy", []Peer{near("b", full), near("c", full)}, nil, FullMesh, nil},
		{"peers disagree", []Peer{near("b", full), near("c", diagonal)}, nil, Inconclusive, []string{"warning peers_disagree unknown"}},
		{"an inconclusive peer has no say", []Peer{near("b", diagonal), near("c", "??? ??? ???")}, nil, RailOnly, nil},
		{
			"a peer without routes is set aside",
			[]Peer{near("b", full), because(near("c", diagonal), PeerNoRoute)},
			nil, FullMesh,
			[]string{"warning no_route host c", "warning peer_set_aside host c"},
		},
		{
			"a third node sets a peer aside",
			[]Peer{near("b", full), seeing(near("c", diagonal), "b", diagonal)},
			nil, FullMesh,
			[]string{"warning peer_set_aside unknown c"},
		},
		{
			"one address on two nodes", []Peer{near("b", full), withAddress(near("c", "+.+ +.+ +.+"), 1)},
			func(e *Evidence) { e.Peers[0] = withAddress(e.Peers[0], 1) }, FullMesh, []string{"critical address_shared host 192.0.2.1 1"},
		},
		{
			"our own address on a peer", []Peer{withAddress(because(near("b", "+.+ +.+ +.+"), WrongEgress), 1)},
			func(e *Evidence) { e.Node.Rails[1].Address = e.Peers[0].Rails[1].Address }, FullMesh,
			[]string{"critical address_shared host 192.0.2.1 1"},
		},
		{
			"a peer's NICs are in another order, and rails have no routes between them",
			[]Peer{because(near("b", diagonal), NoRoute), because(near("c", ".+. +.. ..+"), NoRoute)}, nil, RailOnly,
			[]string{"critical rails_swapped nic c 0", "critical rails_swapped nic c 1", "info no_route host a"},
		},
		{
			"cables and no switch",
			[]Peer{bridged(because(near("b", ".+. ... ..."), NoRoute)), bridged(because(near("c", "... +.. ..."), NoRoute))},
			nil, Inconclusive, []string{"info no_switch unknown"},
		},
		{
			"all rails in one network, with Linux's defaults", []Peer{bridged(near("b", full))},
			func(e *Evidence) { everyRail(&e.Node, func(r *Rail) { r.AnswersAnyARP = true }) }, FullMesh, []string{"warning arp_flux host a"},
		},
		{
			"routed rails, with Linux's defaults", []Peer{near("b", full)},
			func(e *Evidence) { everyRail(&e.Node, func(r *Rail) { r.AnswersAnyARP = true }) }, FullMesh, nil,
		},
		{"no routes by design", []Peer{because(near("b", diagonal), NoRoute)}, nil, RailOnly, []string{"info no_route host a"}},
		{
			"no routes against the design",
			[]Peer{because(near("b", diagonal), WrongEgress)},
			func(e *Evidence) { e.Expect = FullMesh }, RailOnly,
			[]string{"critical wrong_egress host a"},
		},
		{"our port", []Peer{near("b", "+++ ... +++")}, nil, FullMesh, []string{"critical port_dead nic a 1"}},
		{"the leaf", []Peer{near("b", "+.+ ... +.+"), near("c", "+.+ ... +.+")}, nil, FullMesh, []string{"critical leaf_dead leaf 10.1.0.1 1"}},
		{
			"two ports", []Peer{near("b", "... ++. ++."), near("c", "... +++ +++")}, nil, FullMesh,
			[]string{"critical port_dead nic a 0", "critical port_dead nic b 2"},
		},
		{"a far peer clears no leaf", []Peer{far("b", "+++ ... +++")}, nil, FullMesh, []string{"critical path_dead unknown 1"}},
		{"uplinks", []Peer{near("b", "++. ++. ..+")}, nil, FullMesh, []string{"critical rail_isolated leaf 10.2.0.1 2"}},
		{"two nodes cannot tell whose port", []Peer{near("b", hole)}, nil, RailOnly, []string{"critical path_dead unknown 1"}},
		{
			"a gateway's answer can",
			[]Peer{near("b", hole)},
			func(e *Evidence) { e.Node.Rails[1].GatewayAnswer, e.Peers[0].Rails[1].GatewayAnswer = Pass, Fail },
			RailOnly,
			[]string{"critical port_dead nic b 1"},
		},
		{
			"a gateway that has fallen silent to both names the leaf",
			[]Peer{near("b", hole)},
			func(e *Evidence) {
				for _, r := range []*Rail{&e.Node.Rails[1], &e.Peers[0].Rails[1]} {
					r.GatewayAnswer, r.GatewayHeard = Fail, true
				}
			},
			RailOnly,
			[]string{"critical leaf_dead leaf 10.1.0.1 1"},
		},
		{
			"one that never answered names nothing",
			[]Peer{near("b", hole)},
			func(e *Evidence) { e.Node.Rails[1].GatewayAnswer, e.Peers[0].Rails[1].GatewayAnswer = Fail, Fail },
			RailOnly,
			[]string{"critical path_dead unknown 1"},
		},
		{
			"ARP flux is no dead port",
			[]Peer{near("b", "+.+ +.+ +.+")},
			func(e *Evidence) {
				e.Peers[0].View.Findings = []Finding{
					{
						Kind: KindARPFlux, Severity: Warning, Tier: TierHost, Suspect: "b", Rail: new(1), Summary: "ARP flux.",
						NextStep: "Set arp_ignore.",
					},
				}
			},
			FullMesh,
			[]string{"critical arp_flux host b 1"},
		},
		{
			"a third node tells whose port", []Peer{seeing(near("b", hole), "c", diagonal), near("c", hole)}, nil, RailOnly,
			[]string{"critical port_dead nic a 1"},
		},
		{"no rule", []Peer{near("b", "+++ ++. +++")}, nil, Inconclusive, []string{"warning ragged_unexplained unknown"}},
		{"nothing echoes", []Peer{near("b", "... ... ...")}, nil, Inconclusive, []string{"warning nothing_echoes unknown"}},
		{
			"a link down on every node of a leaf",
			[]Peer{because(near("b", "+.+ ... +.+"), RailDown)},
			func(e *Evidence) { e.Node.Rails[1].State, e.Peers[0].Rails[1].State = Down, Down },
			FullMesh,
			[]string{"critical leaf_dead leaf 10.1.0.1 1"},
		},
		{
			"a down port's old values are ignored", nil,
			func(e *Evidence) { e.Node.Rails[1].State, e.Node.Rails[1].RateGbps = Down, 10 },
			Inconclusive,
			[]string{"critical rail_down nic a 1"},
		},
		{
			"siblings differ", nil,
			func(e *Evidence) {
				r := &e.Node.Rails[2]
				r.MTU, r.RateGbps, r.PCIeWidth, r.GIDIndex, r.Firmware = 1500, 200, 8, new(5), "28.38.9999"
			},
			Inconclusive,
			[]string{
				"warning firmware_differs nic a 2", "warning gid_index_differs host a 2", "warning mtu_differs host a 2",
				"warning pcie_link_differs nic a 2", "warning rate_differs nic a 2",
			},
		},
		{
			"unreadable firmware is not old", nil, func(e *Evidence) { e.Node.Rails[0].Firmware, e.Node.Rails[1].Firmware = "N/A", "0.0.0.0" },
			Inconclusive, nil,
		},
		{
			"firmware of another model", nil, func(e *Evidence) { e.Node.Rails[0].Model, e.Node.Rails[0].Firmware = "bf3", "22.39.1002" },
			Inconclusive, nil,
		},
		{
			"we differ from our peers",
			[]Peer{near("b", full), near("c", full)},
			func(e *Evidence) { everyRail(&e.Node, func(r *Rail) { r.GIDIndex, r.Firmware = new(1), "28.40.1" }) },
			FullMesh,
			[]string{"warning firmware_differs nic a", "warning gid_index_differs host a"},
		},
		{
			"one peer cannot say whose GID index is odd",
			[]Peer{near("b", full)},
			func(e *Evidence) { everyRail(&e.Node, func(r *Rail) { r.GIDIndex = new(1) }) },
			FullMesh,
			[]string{"warning gid_index_differs unknown"},
		},
		{
			"peers that do not answer",
			[]Peer{near("b", full), {Node: Node{Name: "c"}}},
			func(e *Evidence) { e.Peers[0].APIError, e.Peers[1].APIError = "timeout", "refused" },
			FullMesh,
			[]string{"warning management_unreachable unknown", "info peer_unreachable unknown c"},
		},
		{"a peer with no working rail", []Peer{near("b", silent), near("c", full)}, nil, FullMesh, []string{"critical node_isolated host b"}},
		{"the same under other leaves", []Peer{far("b", silent), near("c", full)}, nil, FullMesh, []string{"critical node_isolated host b"}},
		{
			"a rail that is dead for all says nothing against one node",
			[]Peer{near("b", ".. .."), near("c", "+. ..")},
			func(e *Evidence) {
				e.Node.Rails, e.Peers[0].Rails, e.Peers[1].Rails = e.Node.Rails[:2], e.Peers[0].Rails[:2], e.Peers[1].Rails[:2]
			},
			Inconclusive,
			[]string{"critical path_dead unknown 1", "critical port_dead nic b 0"},
		},
		{
			"no working rail here",
			[]Peer{seeing(near("b", silent), "c", full), near("c", silent)},
			nil, Inconclusive,
			[]string{"critical node_isolated host a"},
		},
		{
			"a silent peer that reaches others is not isolated",
			[]Peer{seeing(far("b", silent), "d", full), near("c", full)},
			nil, FullMesh,
			[]string{"warning nothing_echoes unknown"},
		},
		{
			"nor is one behind spines that carry nothing", []Peer{far("b", silent), near("c", diagonal)}, nil, RailOnly,
			[]string{"warning nothing_echoes unknown"},
		},
		{
			"a view from before the fault clears nothing",
			[]Peer{outdated(seeing(near("b", "+.+ +.+ +.+"), "c", full)), outdated(seeing(near("c", full), "b", full))},
			nil, FullMesh,
			[]string{"critical port_dead nic b 1"},
		},
		{
			"and turns no dead leaf into our dead port",
			[]Peer{outdated(seeing(near("b", "+.+ ... +.+"), "c", full)), outdated(seeing(near("c", "+.+ ... +.+"), "b", full))},
			nil, FullMesh,
			[]string{"critical leaf_dead leaf 10.1.0.1 1"},
		},
		{
			"cells that a fresh view contradicts still have a finding",
			[]Peer{seeing(near("b", "+.+ +.+ +.+"), "c", full), near("c", full)},
			nil, FullMesh,
			[]string{"warning ragged_unexplained unknown"},
		},
		{"the same planes", []Peer{near("b", twoPlanes), near("c", twoPlanes)}, nil, Planes, nil},
		{
			"other planes", []Peer{near("b", twoPlanes), near("c", "+.+. .+.+ +.+. .+.+")}, nil, Inconclusive,
			[]string{"warning peers_disagree unknown"},
		},
		{
			"IP alone fails", []Peer{{Node: host("b"), Matrices: []Matrix{grid(UDP, "+++ ++. +++"), grid(UD, full)}}}, nil, FullMesh,
			[]string{"warning ragged_unexplained unknown"},
		},
		{"without RDMA, IP gives the design", []Peer{{Node: host("b"), Matrices: layers(diagonal, 1)[:1]}}, nil, Inconclusive, nil},
		{
			"and its faults are named",
			[]Peer{{Node: host("b"), Matrices: layers("++. ++. ..+", 1)[:1]}},
			nil, Inconclusive,
			[]string{"critical rail_isolated leaf 10.2.0.1 2"},
		},
		{
			"rc differs", []Peer{{Node: host("b"), Matrices: append(layers(full, 1), grid(RC, diagonal))}}, nil, Inconclusive,
			[]string{"warning methods_disagree unknown"},
		},
		{
			"RoCE is filtered", []Peer{{Node: host("b"), Matrices: []Matrix{grid(UDP, full), grid(UD, diagonal)}}}, nil, RDMARailOnly,
			[]string{"info roce_filtered unknown"},
		},
		{
			"another class crosses",
			[]Peer{near("b", diagonal)},
			func(e *Evidence) {
				e.Sweeps = []Sweep{{Knob: TrafficClass, Peer: "b", Dst: 1, Trials: []Trial{{Value: 104, Control: Pass, Cross: Pass}}}}
			},
			RailOnly,
			[]string{"info setting_crosses_rails unknown"},
		},
		{
			"our strict rp_filter",
			[]Peer{because(Peer{Node: host("b"), Matrices: []Matrix{grid(UDP, diagonal), grid(UD, full)}}, ReversePath)},
			nil, FullMesh,
			[]string{"warning strict_rp_filter host a"},
		},
		{
			"swapped cables",
			[]Peer{near("b", ".+. +.. ..+"), near("c", diagonal)},
			func(e *Evidence) { e.Peers[0].Matrices = []Matrix{grid(UD, ".+. +.. ..+")} },
			RailOnly,
			[]string{"critical rails_swapped nic b 0", "critical rails_swapped nic b 1"},
		},
	}
}

const twoPlanes = "++.. ++.. ..++ ..++"

func outdated(p Peer) Peer {
	p.ViewOutdated = true
	return p
}

func hostFacts() []situation {
	rail := func(name string, change func(*Rail), want ...string) situation {
		return situation{name, nil, func(e *Evidence) { change(&e.Node.Rails[1]) }, Inconclusive, want}
	}
	node := func(name string, change func(*Node), want ...string) situation {
		return situation{name, nil, func(e *Evidence) { change(&e.Node) }, Inconclusive, want}
	}
	allPCIe := func(width, best int, speed float64) func(*Node) {
		return func(n *Node) {
			everyRail(n, func(r *Rail) { r.PCIeWidth, r.PCIeBestWidth, r.PCIeSpeed, r.PCIeBestSpeed = width, best, speed, 32 })
		}
	}
	return []situation{
		rail("a NIC is gone", func(r *Rail) { r.State = Missing }, "critical rail_missing nic a 1"),
		rail("a port does not transmit", func(r *Rail) { r.Stalled = true }, "critical port_stalled nic a 1"),
		rail("only pods have addresses", func(r *Rail) { r.State, r.ForeignGIDs = NoAddress, true }, "warning no_usable_gid host a 1"),
		rail("a NIC hangs", func(r *Rail) { r.State = Unreadable }, "warning rail_unreadable nic a 1"),
		rail("no address", func(r *Rail) { r.State = NoAddress }, "critical no_usable_gid host a 1"),
		rail("two addresses", func(r *Rail) { r.GIDChoices = 2 }, "info gid_ambiguous host a 1"),
		rail("half a bond", func(r *Rail) { r.BondDown = []string{"eth3"} }, "warning bond_degraded nic a 1"),
		rail("no counters", func(r *Rail) { r.CountersHidden = true }, "info counters_not_visible host a 1"),
		rail("one narrow PCIe link is one finding", func(r *Rail) { r.PCIeWidth, r.PCIeBestWidth = 8, 16 },
			"warning pcie_link_differs nic a 1"),
		node("every NIC at x8 of x16", allPCIe(8, 16, 32), "warning pcie_link_degraded nic a"),
		node("every NIC a generation slow", allPCIe(16, 16, 16), "warning pcie_link_degraded nic a"),
		node("every NIC in an x8 slot", allPCIe(8, 8, 32)),
		node("a guess", func(n *Node) { n.RailGuess = "why" }, "info rails_guessed host a"),
		node("no rails", func(n *Node) { n.Rails = nil }, "info no_rails host a"),
		node("no library", func(n *Node) { n.Obstacles = []Obstacle{{Method: UD, Cause: NoLibrary, Error: "not found"}} },
			"warning probe_unavailable host a 0"),
		node("many neighbours", func(n *Node) { n.Neighbours, n.NeighbourLimit = 900, 1024 }, "warning neighbour_table_full host a"),
		{"a shared name", nil, func(e *Evidence) { e.SharedNames = []string{"b"} }, Inconclusive, []string{"warning name_shared host b"}},
		{"a broken list", nil, func(e *Evidence) { e.PeerListError = "cut off" }, Inconclusive, []string{"warning peer_list_stale host"}},
		{
			"a peer lacks a rail", []Peer{{Node: Node{Name: "b", Rails: host("b").Rails[:2]}, Unmatched: true}}, nil, Inconclusive,
			[]string{"warning rails_unmatched host b"},
		},
	}
}

func onInfiniBand() []situation {
	peer := func(name, rows string, reason Reason) Peer {
		return because(Peer{Node: host(name), Matrices: []Matrix{grid(UD, rows)}}, reason)
	}
	subnet := func(s Subnet) func(*Evidence) { return func(e *Evidence) { e.Node.Rails[1].Subnet = s } }
	const theirs, ours = "+.+ +.+ +.+", "+++ ... +++"
	return []situation{
		{
			"no manager", nil, func(e *Evidence) { e.Node.Rails[1].State = Initializing }, Inconclusive,
			[]string{"critical no_subnet_manager subnet 1"},
		},
		{"a restless master", nil, subnet(Subnet{ManagerChanges: 3}), Inconclusive, []string{"warning master_keeps_changing subnet"}},
		{"symbol errors", nil, subnet(Subnet{SymbolErrors: 9}), Inconclusive, []string{"warning symbol_errors nic a 1"}},
		{
			"two masters",
			[]Peer{peer("b", full, "")},
			func(e *Evidence) { e.Node.Rails[0].Subnet.ManagerLID, e.Peers[0].Rails[0].Subnet.ManagerLID = 1, 2 },
			FullMesh,
			[]string{"critical masters_differ subnet"},
		},
		{"another tenant", []Peer{peer("b", silent, NoSharedPKey)}, nil, Inconclusive, []string{"critical no_shared_pkey subnet"}},
		{"limited members", []Peer{peer("b", silent, LimitedMembers)}, nil, Inconclusive, []string{"critical limited_members subnet"}},
		{
			"a peer's rail in another subnet", []Peer{peer("b", theirs, OtherSubnet), peer("c", full, "")}, nil, FullMesh,
			[]string{"critical other_subnet nic b 1"},
		},
		{
			"our rail in another subnet",
			[]Peer{seeing(peer("b", ours, OtherSubnet), "c", full), peer("c", ours, OtherSubnet)},
			nil, FullMesh,
			[]string{"critical other_subnet nic a 1"},
		},
		{"two nodes cannot tell whose", []Peer{peer("b", ours, OtherSubnet)}, nil, FullMesh, []string{"critical other_subnet subnet 1"}},
		{
			"one rail of every node in another subnet", []Peer{peer("b", "++. ++. ..+", OtherSubnet)}, nil, FullMesh,
			[]string{"warning other_subnet subnet"},
		},
		{"a subnet for each rail is a design", []Peer{peer("b", diagonal, OtherSubnet)}, nil, RailOnly, nil},
	}
}

// measured fills in every passing cell's figures, and lets change alter them.
func measured(p Peer, change func(Pair, *Cell)) Peer {
	for _, m := range p.Matrices {
		for at := range m.All {
			c := &m.Cells[at.Src][at.Dst]
			c.Sent, c.LargeSent, c.RTT = 100, 3, 10*time.Microsecond
			change(at, c)
		}
	}
	return p
}

func losing(where func(Pair) bool) func(Pair, *Cell) {
	return func(p Pair, c *Cell) {
		if where(p) {
			c.Lost = 40
		}
	}
}

func lossAndDelay() []situation {
	both := func(change func(Pair, *Cell)) []Peer {
		return []Peer{measured(near("b", full), change), measured(near("c", full), change)}
	}
	ourRail1 := func(change func(*Cell)) []Peer {
		return both(func(p Pair, c *Cell) {
			if p.Src == 1 {
				change(c)
			}
		})
	}
	return []situation{
		{"a slow port", ourRail1(func(c *Cell) { c.RTT = 2 * time.Millisecond }), nil, FullMesh, []string{"warning rtt_outlier nic a 1"}},
		{"loss is left to the flows", both(losing(Pair.Cross)), nil, FullMesh, nil},
	}
}

func TestFindings(t *testing.T) {
	for _, c := range situations() {
		report := c.report()
		if diff := cmp.Diff(c.want, keys(report.Findings)); diff != "" || report.Verdict != c.verdict {
			t.Errorf("%s: verdict %s, want %s; findings (-want +got):\n%s", c.name, report.Verdict, c.verdict, diff)
		}
	}
}

func TestAVerdictStaysConfirmedWhileItLasts(t *testing.T) {
	e := Evidence{Node: host("a"), Peers: []Peer{near("b", "+.. .+. ..+")}}
	for previous, want := range map[Verdict]bool{RailOnly: true, FullMesh: false} {
		e.Previous.Judgement = Judgement{Verdict: previous, Confirmed: true}
		if got := Classify(e).Confirmed; got != want {
			t.Errorf("after a confirmed %s, confirmed is %t", previous, got)
		}
	}
}

func TestParseFirmware(t *testing.T) {
	for text, want := range map[string]Firmware{
		"28.39.1002": {28, 39, 1002}, "1.117.5-a-45": {1, 117, 5, 45}, "232.0.219.0/pkg 232.1.132.8": {232, 0, 219, 0}, "1.57": {1, 57},
		"22.39.1002 (MT_0000000359)": {22, 39, 1002}, "N/A": nil, "0.0.0.0": nil, "": nil, "99999999999999999999.1": nil,
	} {
		if got := ParseFirmware(text); !slices.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", text, got, want)
		}
	}
}

func TestDecodePlan(t *testing.T) {
	node := func(name string, addresses ...string) Node {
		n := Node{Name: name}
		for _, a := range addresses {
			n.Rails = append(n.Rails, Rail{Address: netip.MustParseAddr(a)})
		}
		return n
	}
	for name, c := range map[string]struct {
		nodes []Node
		want  *Plan
	}{
		"IPv4, with a node that breaks the plan": {
			[]Node{node("a", "10.100.1.2", "10.101.1.2"), node("b", "10.100.2.2", "10.101.2.2"), node("c", "10.100.3.2", "10.101.9.2")},
			&Plan{Derived: true, RailBytes: []int{1}, NodeBytes: []int{2}, Exceptions: []string{"c"}},
		},
		"IPv6, with the rail added to the group": {
			[]Node{
				node("a", "fd77:500:2500:7::1", "fd77:200:2200:7::1"), node("b", "fd77:500:2500:9::1", "fd77:200:2200:9::1"),
				node("c", "fd77:500:7500:3::1", "fd77:200:7200:3::1"),
			},
			&Plan{
				Derived: true, RailBytes: []int{2, 4}, GroupBytes: []int{4}, NodeBytes: []int{7},
				Groups: map[string]string{"a": "25", "b": "25", "c": "75"},
			},
		},
		"no plan":  {[]Node{node("a", "10.0.0.7", "10.0.0.91"), node("b", "10.0.0.33", "10.0.0.4")}, nil},
		"one node": {[]Node{node("a", "10.100.1.2", "10.101.1.2")}, nil},
	} {
		if diff := cmp.Diff(c.want, DecodePlan(c.nodes)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
