package audit

import (
	"encoding/binary"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still override it
	m.Run()
}

// asSent returns a text as people send it, in several ways.
func asSent(text string) []string {
	wide, _ := binary.Append([]byte{0xff, 0xfe}, binary.LittleEndian, utf16.Encode([]rune(strings.ReplaceAll(text, "\n", "\r\n"))))
	return []string{
		"Welcome: this host is watched\nLast login: Thu Jan 1 from 192.0.2.1\n[root@sm ~]# show it\nibwarn: [1] mad_rpc: failed; " +
			"dport (Lid 1)\n" + text + "\n\x1b[01;32mroot@sm\x1b[0m:~# ",
		string(wide), strings.ReplaceAll(text, "\t", "    "), regexp.MustCompile("(?m)^").ReplaceAllString(text, "  "),
	}
}

func sameAsSent(t *testing.T, text string, more ...string) {
	t.Helper()
	clean := inspect(t, text)
	for i, variant := range append(asSent(text), more...) {
		got := inspect(t, variant)
		for k := range min(len(got.Findings), len(clean.Findings)) {
			if got.Findings[k].Kind == classify.KindPartitionSyntax { // it names a line
				got.Findings[k].Summary = clean.Findings[k].Summary
			}
		}
		if diff := cmp.Diff(clean, got, cmpopts.IgnoreFields(snapshot.Fabric{}, "Captured")); diff != "" {
			t.Errorf("variant %d reads differently:\n%s", i, diff)
		}
	}
}

func TestTopologies(t *testing.T) {
	plug := func(p *plan, name, leaf string) { connect(p.add(name, false), p.find(leaf)) }
	for name, c := range map[string]struct {
		change func(*plan)
		want   string
	}{
		"healthy": {func(*plan) {}, ""},
		"two cables swapped": {func(p *plan) {
			p.move("h1-2 mlx5_1", "l1-2")
			p.move("h1-2 mlx5_2", "l1-1")
		}, "miscabled h1-2 1, miscabled h1-2 2"},
		"the right rail of another group": {func(p *plan) {
			p.move("h0-0 mlx5_3", "l1-3")
			p.move("h1-5 mlx5_3", "l0-3")
		}, "miscabled h0-0 3, miscabled h1-5 3"},
		"every cable one leaf on": {func(p *plan) {
			for r := range 4 {
				p.move(fmt.Sprint("h2-1 mlx5_", r), fmt.Sprint("l2-", (r+1)%4))
			}
		}, "miscabled h2-1 0, miscabled h2-1 1, miscabled h2-1 2, miscabled h2-1 3"},
		"an adapter on a spine": {func(p *plan) { p.move("h0-0 mlx5_0", "s1") }, "miscabled h0-0 0"},
		"an adapter gone":       {func(p *plan) { p.remove("h0-4 mlx5_2") }, "adapter_missing h0-4 2"},
		"a leaf gone": {func(p *plan) {
			p.remove("l1-0")
		}, "leaf_missing 0"},
		"other names for the same adapters": {func(p *plan) {
			for r, other := range []int{0, 3, 5, 8} {
				p.find(fmt.Sprint("h0-1 mlx5_", r)).name = fmt.Sprint("h0-1 HCA-", r+1)
				p.find(fmt.Sprint("h0-2 mlx5_", r)).name = fmt.Sprint("h0-2 ib", other)
				p.find(fmt.Sprint("h0-3 mlx5_", r)).name = "MT4129 ConnectX7   Mellanox Technologies"
				p.find(fmt.Sprint("h1-3 mlx5_", r)).name = fmt.Sprint("localhost mlx5_", 3-r)
			}
		}, ""},
		"adapters that are no GPU node's": {func(p *plan) {
			plug(p, "ufm mlx5_0", "l0-2")
			plug(p, "ufm mlx5_1", "s0")
			p.slow("ufm mlx5_1", 0, "2xHDR")
			plug(p, "Mellanox Technologies Aggregation Node", "s1")
			plug(p, "Mellanox Technologies Aggregation Node", "l2-2")
		}, "(link_degraded ufm), (oversubscribed)"},
		"slow links": {func(p *plan) {
			p.slow("h2-0 mlx5_1", 0, "2xNDR")
			p.slow("l0-0", 6, "4xHDR")
		}, "link_degraded h2-0 1, link_degraded l0-0, (oversubscribed)"},
		"an uplink down": {func(p *plan) { p.find("l0-1").unplug(p.find("l0-1").wires[7]) }, "uplinks_uneven l0-1 1, (oversubscribed)"},
		"one LID twice":  {func(p *plan) { p.find("h0-0 mlx5_0").lid = p.find("s1").lid }, "duplicate_lid"},
		"two without LID": {func(p *plan) {
			p.find("h0-0 mlx5_0").lid, p.find("h0-0 mlx5_1").lid = 65535, 65535
		}, "lid_unassigned"},
		"no LID at all": {func(p *plan) {
			for _, c := range p.boxes {
				c.lid = 0
			}
		}, "no_subnet_manager"},
	} {
		t.Run(name, func(t *testing.T) {
			p := fatTree(3, 6, 4, byRail)
			c.change(p)
			got := inspect(t, p.plain())
			if f := got.Fabric; keys(got) != c.want || f.Layout != snapshot.RailAligned || f.Spines != 2 || f.Tiers != 2 {
				t.Errorf("want %s in\n%s", c.want, report.Verbose.Audit(got))
			}
			grouped := strings.NewReplacer("]\t\t#", "][ext 3]\t\t#", "\nvendid", "\nChassis 1 (guid 0x1)\n# Spine Nodes\nvendid", "NDR\n",
				"NDR s=1 w=2 v=4 e=8\n").Replace(p.plain())
			sameAsSent(t, p.plain(), p.ports(), grouped, strings.ReplaceAll(p.plain(), "\t", ""))
		})
	}
}

func TestOtherDesignsAreNoMiscabling(t *testing.T) {
	for want, p := range map[snapshot.Layout]*plan{
		snapshot.NodeAligned: fatTree(2, 8, 4, func(host, _ int) int { return host / 4 }),
		snapshot.RailAligned: fatTree(2, 8, 4, func(_, rail int) int { return rail / 2 }),
		snapshot.SingleRail:  fatTree(3, 8, 1, byRail),
	} {
		if got := inspect(t, p.plain()); got.Fabric.Layout != want || keys(got) != "" {
			t.Errorf("want %s in\n%s", want, report.Verbose.Audit(got))
		}
	}
	p := fatTree(2, 8, 4, func(host, _ int) int { return host / 4 })
	p.move("h0-0 mlx5_2", "l1-1")
	want := []snapshot.Miscabled{{Host: "h0-0", Adapter: "mlx5_2", Rail: 2, Leaf: "l1-1", Port: 33, BelongsOn: "l0-0",
		Instruction: "Move the cable in l1-1 port 33 (from h0-0 mlx5_2) to a free port of l0-0."}}
	if diff := cmp.Diff(want, inspect(t, p.plain()).Fabric.Miscabled); diff != "" {
		t.Error(diff)
	}
}

func TestOneGUIDInTwoPlaces(t *testing.T) {
	p := fatTree(1, 4, 2, byRail)
	p.find("h0-0 mlx5_0").guid = p.find("h0-1 mlx5_1").guid
	if got := keys(inspect(t, p.plain())); !strings.HasPrefix(got, "duplicate_guid") || strings.Contains(got, "cut_short") {
		t.Errorf("the findings are %s", got)
	}
}

func TestLIDBudget(t *testing.T) {
	p := fatTree(3, 32, 4, byRail)
	for i, c := range p.boxes {
		c.lid = 120 * (i + 1)
	}
	if got := keys(inspect(t, strings.ReplaceAll(p.plain(), `lmc 0 "`, `lmc 7 "`))); got != "duplicate_lid, lid_budget" {
		t.Errorf("the findings are %s", got)
	}
}

// Whatever the names and the size, one moved cable is found, and nothing else is blamed.
func TestOneMovedCableIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.IntRange(1, 3).Draw(t, "groups")
		hosts := rapid.IntRange(4, 8).Draw(t, "hosts")
		rails := rapid.IntRange(3, 8).Draw(t, "rails")
		p := fatTree(groups, hosts, rails, byRail)
		host, rail := fmt.Sprint("h0-", rapid.IntRange(0, hosts-1).Draw(t, "host")), rapid.IntRange(0, rails-1).Draw(t, "rail")
		home := fmt.Sprint("l0-", rail)
		leaf := fmt.Sprintf("l%d-%d", rapid.IntRange(0, groups-1).Draw(t, "group"), rapid.IntRange(0, rails-1).Draw(t, "leaf"))
		p.move(fmt.Sprint(host, " mlx5_", rail), leaf)
		belongs := p.find(home)
		for _, c := range p.boxes {
			if c.isSwitch {
				c.name = "Quantum-2 Mellanox Technologies"
			}
		}
		var a Auditor
		if err := a.Add("file", p.plain(), time.Time{}); err != nil {
			t.Fatal(err)
		}
		got := a.Result().Fabric.Miscabled
		if leaf == home && got != nil || leaf != home &&
			(len(got) != 1 || got[0].Host != host || !strings.HasSuffix(got[0].BelongsOn, guidText(belongs.guid))) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestACutAnywhereIsNoMissingHardware(t *testing.T) {
	p := fatTree(2, 3, 2, byRail)
	for _, text := range []string{p.plain(), p.ports()} {
		whole := strings.LastIndex(text, "NDR")
		for size := 90; size < whole; size += 13 {
			if got := keys(inspect(t, text[:size])); got != "capture_cut_short" {
				t.Fatalf("cut after %q, the findings are %s", text[size-60:size], got)
			}
		}
	}
}

func TestSeveralCaptures(t *testing.T) {
	before, after := fatTree(1, 4, 4, byRail), fatTree(1, 4, 4, byRail)
	before.move("h0-0 mlx5_0", "l0-1")
	if got := inspect(t, before.plain()+after.plain(), before.ports()[:500]); keys(got) != "" || got.Fabric.Hosts != 4 {
		t.Errorf("the last whole capture is not used:\n%s", report.Verbose.Audit(got))
	}
	// Each rail is a subnet, with the same LIDs.
	var subnets []string
	for rail := range 2 {
		p := fatTree(1, 4, 1, byRail)
		for _, c := range p.boxes {
			c.guid, c.name = c.guid+uint64(rail)<<32, strings.Replace(c.name, "mlx5_0", fmt.Sprint("mlx5_", rail), 1)
		}
		subnets = append(subnets, p.plain()+sminfo(1, p.find("h0-0 mlx5_"+fmt.Sprint(rail)).guid, 3))
	}
	if got := inspect(t, subnets...); keys(got) != "" || got.Fabric.Layout != snapshot.RailAligned || got.Fabric.Subnets != 2 {
		t.Errorf("separate subnets give\n%s", report.Verbose.Audit(got))
	}
}

func TestAWrappedLineIsNamed(t *testing.T) {
	var a Auditor
	text := "$ ibnetdiscover\n" + strings.Replace(fatTree(1, 2, 1, byRail).plain(), " 4xNDR", "\n4xNDR", 1)
	if err := a.Add("file", text, time.Time{}); err == nil || !strings.HasPrefix(err.Error(), "file:9: ") {
		t.Errorf("got %v", err)
	}
}

// exercise renders whatever a text gives, in every format.
func exercise(t *testing.T, path, text string) (output string) {
	t.Helper()
	var a Auditor
	if err := a.Add(path, text, time.Time{}); err != nil {
		return err.Error()
	}
	result := a.Result()
	metrics, err := collector.Textfile(result)
	output = report.Verbose.Audit(result) + report.AuditHTML(result) + metrics
	if err != nil || strings.Contains(output, "\x1b") {
		t.Errorf("the metrics fail, or an escape character gets through: %v", err)
	}
	return output
}

func FuzzTopology(f *testing.F) {
	p := fatTree(1, 3, 2, byRail)
	f.Add(p.plain())
	f.Add(p.ports())
	f.Fuzz(func(t *testing.T, text string) { exercise(t, "file", text) })
}

func TestNamesStayText(t *testing.T) {
	p := fatTree(1, 4, 4, byRail)
	p.move("h0-0 mlx5_0", "l0-1")
	p.find("l0-1").name = "<b>\"x\x1b[2J\xff"
	var a Auditor
	if err := a.Add("file", p.plain(), time.Time{}); err != nil {
		t.Fatal(err)
	}
	result := a.Result()
	if page := report.AuditHTML(result); strings.Contains(page, `<b>"x`) ||
		!slices.ContainsFunc(result.Fabric.Switches, func(s snapshot.Switch) bool { return s.Name == "<b>\"x\ufffd[2J\ufffd" }) {
		t.Errorf("the switches are %+v", result.Fabric.Switches)
	}
	exercise(t, "file", p.plain())
}

func TestTheReportShowsWhatMatters(t *testing.T) {
	p := fatTree(3, 6, 4, byRail)
	p.remove("l1-2")
	p.move("h0-0 mlx5_0", "l0-1")
	p.move("h0-0 mlx5_1", "l0-0")
	for _, c := range p.boxes {
		if c.isSwitch {
			c.name += ".ib.dc1.example.com"
		} else if strings.HasPrefix(c.name, "h1-4") || strings.HasPrefix(c.name, "h1-5") {
			c.name = "MT4129 ConnectX7 Mellanox Technologies"
		}
	}
	page := report.AuditHTML(inspect(t, p.plain()))
	_, body, _ := strings.Cut(page, "<body>")
	head, rest, _ := strings.Cut(body, `id="findings"`)
	cards, drawing, _ := strings.Cut(rest, `id="fabric"`)
	_, swap, _ := strings.Cut(cards, "<code>miscabled</code>")
	swap, _, _ = strings.Cut(swap, "</article>")
	for what, holds := range map[string]bool{
		"the worst finding heads the page": strings.Contains(head, "the group of 6 hosts, 4 from h1-0 to h1-3 and 2 with no name"),
		"its card says what it is":         strings.Contains(cards, "Leaf: the missing one of rail 2"),
		"the gap is marked":                strings.Contains(drawing, "! rail 2 is missing"),
		"labels have no domain":            strings.Contains(drawing, ">l2-3</text>") && !strings.Contains(page, "….ib"),
		"the swap is drawn in its card":    strings.Contains(swap, "<svg") && strings.Contains(swap, ">l0-1</text>"),
	} {
		if !holds {
			t.Errorf("it is not so that %s", what)
		}
	}
}
