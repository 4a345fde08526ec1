package classify_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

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
		if ip.Cells[p.Src][p.Dst].Hops = 4; !p.Cross() {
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

func keys(findings []Finding) (lines []string) {
	for _, f := range findings {
		k := f.Key()
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(k.Severity, k.Kind, k.Tier, k.Suspect, k.Rail)), " "))
	}
	return lines
}

func TestFindings(t *testing.T) {
	const full, diagonal, hole = "+++ +++ +++", "+.. .+. ..+", "+.. ... ..+"
	everyRail := func(n *Node, change func(*Rail)) {
		for i := range n.Rails {
			change(&n.Rails[i])
		}
	}
	for _, c := range []struct {
		name    string
		peers   []Peer
		change  func(*Evidence)
		verdict Verdict
		want    []string
	}{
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
		{"no routes by design", []Peer{because(near("b", diagonal), NoRoute)}, nil, RailOnly, []string{"info no_route host a"}},
		{
			"no routes against the design",
			[]Peer{because(near("b", diagonal), WrongEgress)},
			func(e *Evidence) { e.Expect = FullMesh }, RailOnly,
			[]string{"critical wrong_egress host a"},
		},
		{"our port", []Peer{near("b", "+++ ... +++")}, nil, FullMesh, []string{"critical port_dead nic a 1"}},
		{"the leaf", []Peer{near("b", "+.+ ... +.+"), near("c", "+.+ ... +.+")}, nil, FullMesh, []string{"critical leaf_dead leaf 10.1.0.1 1"}},
		{"two ports", []Peer{near("b", "... ++. ++."), near("c", "... +++ +++")}, nil, FullMesh, []string{"critical port_dead nic a 0", "critical port_dead nic b 2"}},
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
				e.Peers[0].View.Findings = []Finding{{Kind: KindARPFlux, Severity: Warning, Tier: TierHost, Suspect: "b", Rail: new(1)}}
			},
			FullMesh, nil,
		},
		{"a third node tells whose port", []Peer{seeing(near("b", hole), "c", diagonal), near("c", hole)}, nil, RailOnly, []string{"critical port_dead nic a 1"}},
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
		{"unreadable firmware is not old", nil, func(e *Evidence) { e.Node.Rails[0].Firmware, e.Node.Rails[1].Firmware = "N/A", "0.0.0.0" }, Inconclusive, nil},
		{"firmware of another model", nil, func(e *Evidence) { e.Node.Rails[0].Model, e.Node.Rails[0].Firmware = "bf3", "22.39.1002" }, Inconclusive, nil},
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
	} {
		e := Evidence{Node: host("a"), Peers: c.peers}
		if c.change != nil {
			c.change(&e)
		}
		report := Classify(e)
		if diff := cmp.Diff(c.want, keys(report.Findings)); diff != "" || report.Verdict != c.verdict {
			t.Errorf("%s: verdict %s, want %s; findings (-want +got):\n%s", c.name, report.Verdict, c.verdict, diff)
		}
		if slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Summary == "" || f.NextStep == "" || strings.Contains(f.Summary, "%!") }) {
			t.Errorf("%s: a finding lacks its words: %+v", c.name, report.Findings)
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
			&Plan{Derived: true, RailBytes: []int{2, 4}, GroupBytes: []int{4}, NodeBytes: []int{7}, Groups: map[string]string{"a": "25", "b": "25", "c": "75"}},
		},
		"no plan":  {[]Node{node("a", "10.0.0.7", "10.0.0.91"), node("b", "10.0.0.33", "10.0.0.4")}, nil},
		"one node": {[]Node{node("a", "10.100.1.2", "10.101.1.2")}, nil},
	} {
		if diff := cmp.Diff(c.want, DecodePlan(c.nodes)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEveryKindIsDocumented(t *testing.T) {
	docs, err := os.ReadFile("../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), "kinds.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING && !strings.Contains(string(docs), "| `"+strings.Trim(literal.Value, `"`)+"` |") {
			t.Errorf("docs/findings.md has no row for %s", literal.Value)
		}
	}
}
