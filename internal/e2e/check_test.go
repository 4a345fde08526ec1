//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// TestCheck runs one lab at a time, as a check keeps each guest's core busy.
func TestCheck(t *testing.T) {
	t.Run("IPv4", func(t *testing.T) {
		newLab(t, softRoCE, 4, 4, 2).run(t, []situation{
			{"full mesh", testCheckFullMesh},
			{"bandwidth", testCheckBandwidth},
			{"RoCE filter", testCheckRoCEFilter},
			{"another GID", testCheckOtherGID},
			{"a node of each release", testReleases},
		})
	})
	t.Run("IPv6", func(t *testing.T) {
		newLab(t, softRoCE, 5, 6, 2).run(t, []situation{{"rail-only", testCheckRailOnly}, {"one DSCP", testCheckOneDSCP}})
	})
}

// An outcome is how one railscope check ended.
type outcome struct {
	snapshot.Result
	status, stderr string
	printed        bool
	took           time.Duration
}

func (g *guest) check(flags string) (o outcome, err error) {
	began := time.Now()
	out, err := g.shell(fmt.Sprintf("set +e; %s check --format json %s 2>/tmp/err; echo \"@$?@\"; cat /tmp/err", g.railscope(), flags))
	parts := strings.SplitN(out, "@", 3)
	if err != nil || len(parts) != 3 {
		return o, fmt.Errorf("check %s: %s: %w", flags, out, err)
	}
	o.status, o.stderr, o.printed, o.took = parts[1], parts[2], parts[0] != "", time.Since(began)
	if o.printed {
		err = json.Unmarshal([]byte(parts[0]), &o.Result)
	}
	return o, err
}

// checkPeers runs a check on node1 against the exporters, its own among them.
func (l *lab) checkPeers(t *testing.T, flags string) outcome {
	t.Helper()
	o, err := l.nodes[0].check("--peer node[1-2] " + flags)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("--peer took %.1f s", o.took.Seconds())
	return o
}

// checkTogether runs a check on every node, and returns node1's outcome.
func (l *lab) checkTogether(t *testing.T, flags string) outcome {
	t.Helper()
	outcomes, errs := make([]outcome, len(l.nodes)), make([]error, len(l.nodes))
	var running sync.WaitGroup
	for i, g := range l.nodes {
		running.Go(func() {
			outcomes[i], errs[i] = g.check(fmt.Sprintf("--rendezvous /shared/meet --nodes %d %s", len(l.nodes), flags))
		})
	}
	running.Wait()
	if errors.Join(errs...) != nil {
		t.Fatal(errs)
	}
	for _, o := range outcomes[1:] {
		if o.printed || o.status != outcomes[0].status {
			t.Errorf("another node printed (%t), or exited with %s and not %s: %s", o.printed, o.status, outcomes[0].status, o.stderr)
		}
	}
	t.Logf("--rendezvous took %.1f s", outcomes[0].took.Seconds())
	return outcomes[0]
}

// sweepTogether is checkTogether with the exporters stopped. A guest's one emulated
// core is too slow for a sweep beside an exporter that probes a broken fabric.
func (l *lab) sweepTogether(t *testing.T, flags string) outcome {
	t.Helper()
	for _, g := range l.nodes {
		g.stop(t)
	}
	defer l.start(t)
	return l.checkTogether(t, flags)
}

// is checks the status, the confirmed verdict, and the shape of each method at each layer.
func (o outcome) is(t *testing.T, status string, verdict classify.Verdict, ip, rdma classify.Shape) {
	t.Helper()
	if o.status != status || o.Verdict != verdict || !o.Confirmed || o.Partial || len(o.Matrices) != 5*len(o.Nodes) {
		t.Errorf("status %s, %s, confirmed %t, %d matrices: %s\n%v\n%v", o.status, o.Verdict, o.Confirmed, len(o.Matrices), o.stderr,
			o.Findings, o.Questions)
	}
	for _, m := range o.Matrices {
		want, unknown := ip, map[classify.Reason]int{}
		if m.Method.RDMA() {
			want = rdma
		}
		for _, c := range m.All {
			if c.Result == classify.Unknown {
				unknown[c.Reason]++
			}
		}
		if m.Shape != want || len(unknown) > 0 {
			t.Errorf("%s from %s is %s, with these cells unknown: %v", m.Method, m.Node, m.Shape, unknown)
		}
	}
}

// swept checks that every knob is ruled out, but for one that works with these values.
func (o outcome) swept(t *testing.T, knob classify.Knob, values ...int) {
	t.Helper()
	if len(o.Sweeps) != 4*len(o.Nodes) {
		t.Errorf("there are %d sweeps", len(o.Sweeps))
	}
	for _, s := range o.Sweeps {
		if s.Knob == knob && !slices.Equal(s.Values(classify.Pass), values) || s.Knob != knob && s.Outcome != classify.RuledOut {
			t.Errorf("%s: %s", s.Node, s.Summary)
		}
	}
}

func (o outcome) advises(t *testing.T, name, value string) {
	t.Helper()
	if !slices.Contains(o.Advice.Settings, snapshot.Setting{Name: name, Value: value}) {
		t.Errorf("%s=%s is not among %v", name, value, o.Advice.Settings)
	}
}

func testCheckFullMesh(t *testing.T, l *lab) {
	l.forbid(t, anyWarning+"|"+notFullMesh)
	for _, g := range l.nodes {
		g.run(t, "rdma link add mgmt type rxe netdev eth0")
		g.rounds(t, 2)
	}
	for _, o := range []outcome{l.checkPeers(t, "--fabric.expect full_mesh"), l.checkTogether(t, "--out /shared/mesh")} {
		o.is(t, "0", classify.FullMesh, classify.ShapeFull, classify.ShapeFull)
		o.advises(t, "NCCL_IB_HCA", "=rxe0:1,rxe1:1,rxe2:1,rxe3:1,rxe4:1,rxe5:1,rxe6:1,rxe7:1")
		o.advises(t, "MORI_RDMA_DEVICES", "rxe0,rxe1,rxe2,rxe3,rxe4,rxe5,rxe6,rxe7")
		if slices.ContainsFunc(o.Advice.Settings, func(s snapshot.Setting) bool { return s.Name == "NCCL_IB_GID_INDEX" }) {
			t.Error("NCCL is told a GID index")
		}
		o.advises(t, "MORI_IB_GID_INDEX", fmt.Sprint(*o.Rails[0].GIDIndex))
		if a := o.Advice; !strings.Contains(a.Management, "is an RDMA mesh") || len(a.Affinity) != labRails || len(a.Limits) != 2 ||
			len(o.Sweeps)+len(o.Questions) > 0 {
			t.Errorf("the advice is %+v, and the questions are %v", a, o.Questions)
		}
	}
	var run snapshot.Run
	if content, err := os.ReadFile(filepath.Join(l.shared, "mesh/run.json")); err != nil || json.Unmarshal(content, &run) != nil ||
		len(run.Nodes) != 2 {
		t.Fatalf("run.json has %d nodes: %v", len(run.Nodes), err)
	}
	for _, n := range run.Nodes {
		routes, rules := strings.Join(n.Before.Routes, "\n"), strings.Join(n.After.Rules, "\n")
		sent := n.After.Interfaces["eth8"]["tx_packets"] - n.Before.Interfaces["eth8"]["tx_packets"]
		if !strings.Contains(routes, "dev eth8 table 107") || !strings.Contains(rules, "oif eth8 lookup 107") ||
			len(n.After.Neighbours) < labRails || sent < 5*labRails {
			t.Errorf("eth8 sent %d packets, and the host's state is\n%s\n%s\n%v", sent, routes, rules, n.After.Neighbours)
		}
	}
}

func testCheckBandwidth(t *testing.T, l *lab) {
	sh(t, "tc -n %s qdisc add dev %s root tbf rate 3mbit burst 10k limit 4m", l.leaf(6), l.port(2, 6))
	defer sh(t, "tc -n %s qdisc del dev %s root", l.leaf(6), l.port(2, 6))
	// Probes of full size are UD, and the first packet of an RC message has opcode 0.
	sh(t, "ip netns exec %s nft 'add table ip seen; add set ip seen ports { type inet_service; flags dynamic; }; "+
		"add chain ip seen c { type filter hook forward priority 0; }; add rule ip seen c iifname %s udp dport 4791 @th,64,8 0 add @ports { "+
		"udp sport }'", l.leaf(0), l.port(1, 0))
	o := l.checkTogether(t, "--bandwidth")
	if ports := sh(t, "ip netns exec %s nft list set ip seen ports", l.leaf(0)); strings.Count(ports, ",") < 3 {
		t.Errorf("the streams of rail 0 came from too few ports: %s", ports)
	}
	t.Logf("%+v", o.Bandwidth)
	flagged := slices.ContainsFunc(o.Findings, func(f classify.Finding) bool { return f.Kind == classify.KindBandwidthLow && *f.Rail == 6 })
	if len(o.Bandwidth) != 2 || !flagged || o.status != "1" {
		t.Fatalf("status %s: %v", o.status, o.Findings)
	}
	if b := o.Bandwidth[0]; slices.Min(b.Rails) <= 0 || b.Rails[6] > 0.0033 || b.Total <= 0 || b.Management <= 0 {
		t.Errorf("the rates are %+v, through a limit of 3 Mb/s on rail 6", b)
	}
}

func testCheckRoCEFilter(t *testing.T, l *lab) {
	l.inject(t, l.roceFilter())
	for _, o := range []outcome{l.checkPeers(t, "--fabric.expect full_mesh"),
		l.sweepTogether(t, "--fabric.expect full_mesh --out /shared/filter")} {
		o.is(t, "1", classify.RDMARailOnly, classify.ShapeFull, classify.ShapeDiagonal)
		o.swept(t, "")
		o.advises(t, "NCCL_CROSS_NIC", "0")
		o.advises(t, "NCCL_PXN_DISABLE", "0")
		if len(o.Findings) != 1 || o.Findings[0].Kind != classify.KindRoCEFiltered || o.Findings[0].Tier != classify.TierSpine {
			t.Errorf("the findings are %v", o.Findings)
		}
	}
	// The saved run, and what mori's generator is given, read the same on another machine.
	saved := filepath.Join(l.shared, "filter")
	for _, path := range []string{saved, saved + "/result.txt"} {
		if out := sh(t, "%s report --fabric.expect rdma_rail_only %s", binary, path); !strings.Contains(out, "Verdict: rdma_rail_only") {
			t.Errorf("%s reads as\n%s", path, out)
		}
	}
	sh(t, "rm -rf %[1]s/../run; cp -r %s %[1]s/../run", cacheDir(), saved)
}

func testCheckRailOnly(t *testing.T, l *lab) {
	l.inject(t, l.nothingUpward())
	for _, o := range []outcome{l.checkPeers(t, "--fabric.expect rail_only"), l.checkTogether(t, "")} {
		o.is(t, "0", classify.RailOnly, classify.ShapeDiagonal, classify.ShapeDiagonal)
		o.swept(t, "")
	}
}

func testCheckOneDSCP(t *testing.T, l *lab) {
	l.inject(t, l.onSpines(fmt.Sprintf("udp dport 4791 %s dscp != 37", map[int]string{4: "ip", 6: "ip6"}[l.family])))
	for _, o := range []outcome{l.checkPeers(t, ""), l.checkTogether(t, "")} {
		o.is(t, "0", classify.RDMARailOnly, classify.ShapeFull, classify.ShapeDiagonal)
		o.swept(t, classify.TrafficClass, 148)
		o.advises(t, "NCCL_IB_TC", "148")
	}
	l.checkPeers(t, "--probe.tclass 148").is(t, "0", classify.FullMesh, classify.ShapeFull, classify.ShapeFull)
}

// testCheckOtherGID gives every rail a second address, which alone the spines let RoCE come from.
func testCheckOtherGID(t *testing.T, l *lab) {
	for _, g := range l.nodes {
		var add, remove []string
		for rail := range labRails {
			address := fmt.Sprintf("%s dev %s", l.onLink(100+rail, g.number, 130), netdev(rail))
			add, remove = append(add, "address add "+address), append(remove, "address delete "+address)
		}
		g.run(t, "%s", g.ip(add...))
		defer g.run(t, "%s", g.ip(remove...))
	}
	l.inject(t, l.onSpines("udp dport 4791 ip saddr & 0.0.0.255 != 0.0.0.130"))
	o := l.sweepTogether(t, "")
	o.swept(t, classify.GIDIndex, o.Rails[0].GIDs[1].Index)
	o.advises(t, "MORI_IB_GID_INDEX", fmt.Sprint(o.Rails[0].GIDs[1].Index))
}

// testReleases has an older build probe and answer with every method.
func testReleases(t *testing.T, l *lab) {
	released, _ := filepath.Glob(root + "/.cache/releases/*/bin/railscope")
	if len(released) == 0 {
		t.Fatal("no release is built")
	}
	l.forbid(t, anyRailOnly)
	g := l.nodes[1]
	for _, program := range released {
		g.stop(t)
		sh(t, "install -m 755 %s %s/released", program, l.shared)
		g.run(t, "cp /shared/released /released")
		g.program = "/released"
		g.start(t, "")
		l.rounds(t, 2)
		l.await(t, patience, healthy()...)
		// The older one gives no proof that it is on the rails, and so is granted no connection.
		l.nodes[0].await(t, patience, confirmed())
	}
	g.program = ""
	g.start(t, "")
}
