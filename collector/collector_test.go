package collector_test

import (
	"context"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/node/host"
	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

var update = flag.Bool("update", false, "rewrite the golden files and docs/metrics.md")

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s is stale; run make generate (-old +new):\n%s", path, diff)
	}
}

// source returns a node with RoCE rails, against peers on a rail-only fabric.
func source(t testing.TB, tree hosttest.Tree, peers int) (collector.Source, *snapshot.Status) {
	t.Helper()
	scanner, err := host.NewScanner(host.Config{Sysfs: tree.Root}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &snapshot.Status{
		Node: "gpu1", Time: time.Now(), Interval: 5 * time.Second, Verdict: classify.RailOnly, Confirmed: true, Expect: classify.FullMesh,
		Changed: snapshot.Change{At: time.Unix(1e9, 0)},
		Totals:  snapshot.Totals{Rounds: 7, PeersKnown: peers, Probes: map[classify.Method][]snapshot.RailTotals{}},
		Findings: []classify.Finding{
			{Kind: classify.KindPortDead, Severity: classify.Critical, Tier: classify.TierNIC, Suspect: "a \"b\"", Rail: new(0)},
		},
		Health: classify.HealthFailed,
	}
	for i, nic := range scanner.Scan(t.Context()).NICs {
		s.Rails = append(s.Rails, snapshot.Rail{Number: i, NIC: nic, Status: nic.Condition()})
		s.Totals.RCFailures = append(s.Totals.RCFailures, 0)
	}
	for _, method := range []classify.Method{classify.UDP, classify.UD, classify.RC} {
		s.Totals.Probes[method] = make([]snapshot.RailTotals, len(s.Rails))
		s.Totals.Probes[method][0].CrossRail = snapshot.Tally{Sent: 4, Lost: 3}
		s.Totals.Probes[method][0].RTT.Observe(100 * time.Microsecond)
		for peer := range peers {
			m := classify.NewMatrix(method, len(s.Rails), len(s.Rails))
			for p := range m.All {
				m.Cells[p.Src][p.Dst].Result = classify.Pass
				if p.Cross() || peer == 1 && p.Src == 0 {
					m.Cells[p.Src][p.Dst].Result = classify.Fail
				}
			}
			s.Matrices = append(s.Matrices, snapshot.Matrix{Peer: fmt.Sprint("gpu", 2+peer), Shape: m.Shape(), Matrix: m})
		}
	}
	counters := host.NewCounters(tree.Root)
	t.Cleanup(counters.Close)
	return collector.Source{Status: func() *snapshot.Status { return s },
		Counters: func(ctx context.Context, rails []snapshot.Rail) ([]snapshot.Counters, bool) {
			counters.AddRises(ctx, rails)
			return counters.Read(ctx, rails)
		}}, s
}

func unplaced(rail int, node string) classify.Finding {
	f := classify.NewFinding(classify.KindPathDead, "")
	f.Rail, f.Candidates = &rail, []classify.Part{
		{Type: classify.PartPort, Node: node, Rail: &rail},
		{Type: classify.PartSwitch, Switches: []string{fmt.Sprintf("leaf-r%d-%s", rail, node)}},
	}
	return f
}

func TestGoldenMetrics(t *testing.T) {
	// Fake time fixes the round's age, and keeps a slow machine within the deadline.
	synctest.Test(t, func(t *testing.T) {
		tree, devices := hosttest.Node(t, 2)
		devices[0].Set("counters/port_xmit_data", "1", "counters/port_rcv_data", "2", "counters/port_xmit_packets", "3",
			"counters/port_rcv_packets", "4", "counters/link_downed", "255", "hw_counters/packet_seq_err", "5")
		tree.Write(devices[0].Dir, "fw_ver", "1.117.5-a-58")
		tree.Write(devices[1].Dir, "fw_ver", "N/A")
		devices[1].Set("state", "1: DOWN", "phys_state", "2: Polling")
		from, status := source(t, tree, 2)
		// Two faults with the same labels.
		status.Evidence.Node = classify.Node{Name: "gpu1", Rails: []classify.Rail{{}, {Gateway: netip.MustParseAddr("10.101.1.1")}}}
		flaps := unplaced(1, "gpu8")
		flaps.Kind = classify.KindFlapping
		status.Findings = append(status.Findings, unplaced(1, "gpu1"), unplaced(1, "gpu7"), flaps)
		status.Rails[1].Local, status.Classes = fullLink(), []classify.Class{{TClass: 106, TClassFrom: "--probe.tclass"}}
		status.Totals.Classes = []snapshot.ClassTally{{Tally: snapshot.Tally{Sent: 9, Lost: 1}}}
		c := collector.New(from)
		var names []string
		for _, m := range collector.Reference() {
			names = append(names, m.Name)
		}
		// One rail stands in for InfiniBand too.
		status.Rails[0].Transport = snapshot.InfiniBand
		status.Rails[0].Subnet = snapshot.Subnet{
			GUID: "0x1", Prefix: "0xfe80", LID: 4, SMLID: 1, PKeys: []snapshot.PKey{{Key: 1}, {Key: 1}, {Key: 0x7fff, Full: true}},
		}
		audit, err := collector.Textfile(&snapshot.Audit{
			Time: time.Unix(1e9, 0), Health: classify.HealthFailed, Findings: status.Findings[:1],
			Managers: []snapshot.Manager{{LID: 1, State: "master"}},
			Features: []snapshot.Feature{{Name: "shield", State: snapshot.On}, {Name: "adaptive_routing", State: snapshot.Uncertain}},
			Fabric: &snapshot.Fabric{
				Complete: true, Layout: snapshot.RailAligned, LIDs: 1, LIDLimit: 4,
				Switches: []snapshot.Switch{{Name: "l", Tier: 1, Uplinks: 2, Oversubscription: 1.5}},
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		golden(t, "../testdata/audit-metrics.txt", audit)
		text, err := testutil.CollectAndFormat(c, expfmt.TypeTextPlain, names...)
		if err != nil {
			t.Fatal(err)
		}
		golden(t, "../testdata/metrics.txt", string(text))
		for _, name := range names {
			if !strings.Contains(string(text)+audit, "# TYPE "+name+" ") {
				t.Errorf("%s is not in the golden file", name)
			}
		}
		if problems, err := testutil.CollectAndLint(c); err != nil || len(problems) > 0 {
			t.Errorf("lint: %v, %v", problems, err)
		}
	})
}

func TestTheBusiestEightRailNodeStaysWithinItsSeries(t *testing.T) {
	countSeries(t, "Ethernet")
	countSeries(t, "InfiniBand")
}

// fullLink has every series that a link can have.
func fullLink() snapshot.Local {
	link := snapshot.Link{
		Counts: map[snapshot.LinkCount]uint64{}, FEC: "rs", BitErrorRatio: new(1e-9), Celsius: new(60.0),
		Reporters: []snapshot.HealthReporter{{Name: "fw"}},
		Events:    classify.LinkEvents{DownReason: "no cable"},
	}
	for _, name := range []snapshot.LinkCount{
		snapshot.LinkDrops, snapshot.BadFrames, snapshot.Discards, snapshot.CorrectedBits, snapshot.CorrectedBlocks,
		snapshot.Uncorrected, snapshot.PauseStorms, snapshot.GlobalPauses, snapshot.PCIeCorrectable, snapshot.PCIeUncorrectable,
	} {
		link.Counts[name] = 1
	}
	for priority := range 8 {
		link.Pauses = append(link.Pauses, snapshot.Pause{Priority: priority, Received: new(uint64(1)), Sent: new(uint64(1))})
	}
	return snapshot.Local{Link: link, QoS: classify.QoS{PFC: new(classify.Priorities(8))}, GPUDirect: snapshot.GPUDirect{Memory: "dma_buf"}}
}

func countSeries(t *testing.T, linkLayer string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		tree, devices := hosttest.Node(t, 8)
		for _, d := range devices {
			tree.Write(d.Dir, "fw_ver", "232.0.219.1")
			d.Counters()
			for stuck, names := range map[string]string{
				"15":  "local_link_integrity_errors excessive_buffer_overrun_errors",
				"255": "link_downed link_error_recovery port_xmit_constraint_errors port_rcv_constraint_errors",
				"65535": "symbol_error port_rcv_errors port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_discards " +
					"VL15_dropped",
			} {
				for name := range strings.FieldsSeq(names) {
					d.Set("counters/"+name, stuck)
				}
			}
			for n := range 60 {
				d.Set(fmt.Sprint("hw_counters/vendor", n), "0", fmt.Sprint("pkeys/", n), fmt.Sprint(1+n), "link_layer", linkLayer, "lid", "0x2",
					"sm_lid", "0x1")
			}
		}
		from, s := source(t, tree, 3)
		for i := range s.Rails {
			if linkLayer == "Ethernet" {
				s.Rails[i].Local = fullLink()
			}
		}
		for tclass := range uint8(4) {
			s.Classes = append(s.Classes, classify.Class{TClass: tclass})
			s.Totals.Classes = append(s.Totals.Classes, snapshot.ClassTally{TClass: tclass})
		}
		for n := range 16 {
			s.Findings = append(s.Findings, unplaced(n%8, fmt.Sprint(n)))
		}
		for n := range 200 {
			s.Findings = append(s.Findings, classify.Finding{Kind: classify.KindPortLossy, Suspect: fmt.Sprint(n)})
		}
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(collector.New(from), collectors.NewGoCollector(),
			collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		families, err := registry.Gather()
		series := 0
		for _, family := range families {
			for _, m := range family.GetMetric() {
				series++
				if m.GetHistogram() != nil || m.GetSummary() != nil {
					series += 2 + len(m.GetHistogram().GetBucket()) + len(m.GetSummary().GetQuantile())
				}
			}
		}
		t.Log(series, "series")
		if err != nil || series > 1500 || series < 1300 {
			t.Errorf("%d series: %v", series, err)
		}
	})
}

func TestReference(t *testing.T) {
	text := `# Metrics

<!-- Written by "make generate" from package collector. -->

Beside these, a node exports ` + "`railscope_build_info`" + ` and the usual ` + "`go_*` and `process_*`" + ` metrics.
A value that cannot be read is absent, never 0. With three peers, an 8-rail node exports at most
1,500 series, whatever the size of the cluster. So loss and latency are per rail, the detail of each
cell is in ` + "`/api/v1/status`" + `, and at most 48 vendor counters a port (32 on InfiniBand) are exported, errors first.
The ` + "`railscope_audit_*`" + ` metrics, with ` + "`railscope_finding`" + `, are those of [an audit](subnets.md#set-it-up).

| Metric | Type | Labels | Meaning |
| --- | --- | --- | --- |
`
	for _, m := range collector.Reference() {
		text += fmt.Sprintf("| `%s` | %s | %s | %s |\n", m.Name, m.Type, strings.Join(m.Labels, ", "), m.Help)
	}
	golden(t, "../docs/metrics.md", text)
}

// BenchmarkScrape is the collector's part of a scrape of an 8-rail node, whose traffic and congestion counters keep rising.
func BenchmarkScrape(b *testing.B) {
	tree, devices := hosttest.Node(b, 8)
	for _, d := range devices {
		d.Counters()
	}
	from, s := source(b, tree, 3)
	reading, _ := from.Counters(b.Context(), s.Rails)
	from.Counters = func(context.Context, []snapshot.Rail) ([]snapshot.Counters, bool) {
		for _, port := range reading {
			for i := range port.Vendor {
				if port.Vendor[i].Class == snapshot.OtherCounter || port.Vendor[i].Class == snapshot.CongestionCounter {
					port.Vendor[i].Value++
				}
			}
		}
		return reading, true
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector.New(from))
	for b.Loop() {
		if _, err := registry.Gather(); err != nil {
			b.Fatal(err)
		}
	}
}
