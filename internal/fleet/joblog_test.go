package fleet

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/formats/joblog"
	"github.com/railscope/railscope/internal/snapshot"
)

// eightNodes knows n1 to n8, in two groups with two rails. Rail r of node n is 10.r.0.n, and its management port 172.16.0.n.
func eightNodes(verdict classify.Verdict) *Directory {
	f, reading := &snapshot.Fleet{Verdict: verdict}, &snapshot.FleetReading{}
	for n := byte(1); n <= 8; n++ {
		node := snapshot.FleetNode{Name: fmt.Sprint("n", n, ".example")}
		for rail := range byte(2) {
			leaf := fmt.Sprintf("leaf%d%d", (n-1)/4, rail)
			node.Leaves, f.Switches = append(node.Leaves, leaf), append(f.Switches, snapshot.FleetSwitch{ID: leaf})
			facts := snapshot.PortFacts{Device: fmt.Sprint("mlx5_", rail), Address: netip.AddrFrom4([4]byte{10, rail, 0, n})}
			f.Ports = append(f.Ports, snapshot.Port{Node: node.Name, Rail: int(rail), PortFacts: facts})
		}
		addresses := []netip.Addr{netip.AddrFrom4([4]byte{172, 16, 0, n}), netip.MustParseAddr("172.17.0.1")}
		f.Nodes, reading.Nodes = append(f.Nodes, node), append(reading.Nodes, &snapshot.Evidence{Node: node.Name, Addresses: addresses})
	}
	var d Directory
	d.AddFleet(f, reading)
	return &d
}

// logOf takes words such as 10>21, for rail 0 of n1 to rail 1 of n2. An i after one leaves out the GIDs, and an h makes it the host's.
func logOf(t *testing.T, words string) *joblog.Log {
	t.Helper()
	var text strings.Builder
	for w := range strings.FieldsSeq(words) {
		status, gids := 12, fmt.Sprintf("localGid ::ffff:10.%c.0.%c remoteGids::ffff:10.%c.0.%c", w[1], w[0], w[4], w[3])
		if strings.HasSuffix(w, "h") {
			status = 4
		} else if strings.HasSuffix(w, "i") {
			gids = ""
		}
		fmt.Fprintf(&text, "n%c:1:2 [0] net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer 172.16.0.%c<1> with status=%d opcode=0 len=0 "+
			"vendor err 129 (Send) %s hca mlx5_%c\n", w[0], w[3], status, gids, w[1])
	}
	var log joblog.Log
	if err := log.Read(strings.NewReader(text.String())); err != nil {
		t.Fatal(err)
	}
	return &log
}

func TestWhatALogsErrorsHaveInCommon(t *testing.T) {
	for words, want := range map[string]string{
		"":                        "no no_errors",
		"11>21 21>11 10>20":       "not_known one_pair",
		"11>21 21>51":             "yes port n2.example rail 1",
		"11>21i 21>51i":           "yes port n2.example rail 1",
		"11>21 51>21":             "not_known port n2.example rail 1",
		"11>21i 51>21i":           "not_known node n2.example",
		"10>20i 21>51i":           "yes node n2.example",
		"10>20 21>51":             "yes node n2.example",
		"11>21 31>41 41>11":       "yes leaf leaf01",
		"11>51 21>61 31>71":       "not_known scattered",
		"10>20 51>61":             "not_known scattered",
		"21>11h 11>21 51>21":      "no host",
		"11>91 21>91":             "not_known leaf leaf01 10.1.0.9 172.16.0.9",
		"rail_only 10>21":         "yes across_rails",
		"rail_only 11>21 21>51":   "yes port n2.example rail 1",
		"rail_only 10>21i 30>41i": "not_known leaf leaf00",
	} {
		d := eightNodes(classify.FullMesh)
		if rest, ok := strings.CutPrefix(words, "rail_only"); ok {
			d, words = eightNodes(classify.RailOnly), rest
		}
		f := &snapshot.Fleet{For: &snapshot.Scope{Answer: snapshot.No}}
		d.Place(logOf(t, words)).Join(f)
		said := f.For.Log
		got := strings.TrimSpace(fmt.Sprint(f.For.Answer, " ", said.Pattern, " ", said.Part, " ", strings.Join(said.Unknown, " ")))
		if got != want || (f.Health == classify.HealthFailed) != (f.For.Answer == snapshot.Yes) {
			t.Errorf("%q gives %q and %s, want %q", words, got, f.Health, want)
		}
	}
}

func TestAnAddressThatAllNodesHaveNamesNone(t *testing.T) {
	if got := eightNodes(classify.FullMesh).find(joblog.End{Host: "172.17.0.1"}); got.node != "" {
		t.Error(got)
	}
}

func TestAFindingSettlesOnePair(t *testing.T) {
	dead := classify.NewFinding(classify.KindPortDead, "")
	dead.Suspect, dead.Rail = "n2.example", new(1)
	f := &snapshot.Fleet{For: &snapshot.Scope{Answer: snapshot.Yes}, Findings: []classify.Finding{dead}}
	eightNodes(classify.FullMesh).Place(logOf(t, "11>21")).Join(f)
	if f.For.Answer != snapshot.Yes || !strings.Contains(f.For.Log.Summary, "port_dead at n2.example") {
		t.Errorf("%s: %+v", f.For.Answer, f.For.Log)
	}
}
