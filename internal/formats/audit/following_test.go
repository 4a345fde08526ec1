package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

// These tests give captures to a fleet that has no exporters.

// start returns the date in the fixture's heading.
func start() time.Time { return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC) }

// A follower gets one capture a minute.
type follower struct {
	testing.TB
	minute  int
	plan    []snapshot.PlannedCable
	memory  *topology.Memory
	tracker track.Tracker
	last    *snapshot.Fleet
}

func (f *follower) now() time.Time { return start().Add(time.Duration(f.minute) * time.Minute) }

func (f *follower) read(text string, written time.Time) {
	f.Helper()
	a := Auditor{Plan: f.plan}
	if err := a.Add("file", text, written); err != nil {
		f.Fatal(err)
	}
	captures, err := a.Captures()
	if err != nil {
		f.Fatal(err)
	}
	reading := &snapshot.FleetReading{Time: f.now(), Records: snapshot.Records{Captures: captures, Plan: f.plan}}
	d := diagnose.Open(reading, f.memory).Diagnose()
	f.last, f.memory = d.Fleet(f.tracker.Update(d.Moment(diagnose.Own{}))), d.Memory()
}

// expect reads the next capture twice, with a restart between.
func (f *follower) expect(text, want string, words ...string) {
	f.Helper()
	f.minute += 2
	f.read(text, f.now())
	saved, _ := json.Marshal(f.memory)
	if f.memory = nil; json.Unmarshal(saved, &f.memory) != nil || f.memory.Vet() != nil {
		f.Fatal("the memory cannot be read again")
	}
	f.read(text, f.now())
	f.check(want, words...)
}

func (f *follower) check(want string, words ...string) {
	f.Helper()
	shown := strings.Join(strings.Fields(report.Verbose.Fleet(f.last)), " ")
	got := strings.TrimSpace(fmt.Sprint(f.last.Health, " ", keys(&snapshot.Audit{Findings: f.last.Findings})))
	if got != want || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(shown, word) }) {
		f.Errorf("minute %d: got %q, want %q with %q:\n%s", f.minute, got, want, words, shown)
	}
}

func pod(changes ...func(p *plan)) *plan {
	p := fatTree(2, 4, 4, byRail)
	for _, change := range changes {
		change(p)
	}
	return p
}

func without(name string) func(*plan) { return func(p *plan) { p.remove(name) } }

func withoutAnUplink(p *plan) { p.find("l1-2").unplug(p.find("l1-2").wires[4]) }

// errors writes ibqueryerrors' output for one port of l0-1, which is an uplink.
func (p *plan) errors(counts string) string {
	text := ""
	if counts != "" {
		text = fmt.Sprintf("Errors for %#x \"l0-1\"\n   GUID %#[1]x port ALL: %s\n   GUID %#[1]x port 5: %[2]s\n", p.find("l0-1").guid, counts)
	}
	return text + "\n## Summary: 42 nodes checked, 1 bad nodes found\n##          128 ports checked, 1 ports have errors beyond threshold\n"
}

func (p *plan) subnetList() string {
	var b strings.Builder
	end := func(c *chip, port int) string {
		return fmt.Sprintf("{ %s Ports:40 SystemGUID:%016x NodeGUID:%016[2]x PortGUID:%016[2]x VenID:0002C9 DevID:D2F2 Rev:000000A0 {%s} "+
			"LID:%04X PN:%02X }", c.kind(), c.guid, c.name, c.lid, port)
	}
	for _, c := range p.boxes {
		for _, w := range c.wires {
			fmt.Fprintln(&b, end(c, w.port), end(w.to, w.toPort), "PHY=4x LOG=ACT SPD=100")
		}
	}
	return b.String()
}

func TestPartsThatGoAndReturn(t *testing.T) {
	for _, form := range []func(*plan) string{(*plan).plain, (*plan).ports, (*plan).subnetList} {
		f := &follower{TB: t}
		f.expect(form(pod()), "ok", "Nodes: 8. Leaves: 8. Spines: 2", "nothing is probed")
		f.expect(form(pod(withoutAnUplink)), "degraded link_withdrawn l1-2 to s0 at port 5 2", "from l1-2 port 5 to s0 port 13",
			"3 of 4 uplinks", "Affected: h1-[0-3]")
		f.expect(form(pod()), "ok")
		f.expect(form(pod(without("s1"))), "failed switch_withdrawn s1", "8 leaves are each left with 2 of 4")
		f.expect(form(pod(without("l0-3"))), "failed switch_withdrawn l0-3 3", "Affected: h0-[0-3]")
		f.expect(form(pod(without("h1-1 mlx5_2"))), "failed link_withdrawn h1-1 2", "from h1-1 port mlx5_2 to l1-2 port 2")
		f.expect(form(pod(without("h0-1 mlx5_0"), without("h0-1 mlx5_1"), without("h0-1 mlx5_2"), without("h0-1 mlx5_3"))),
			"degraded link_withdrawn", "All cables of h0-1")
		f.expect(form(pod()), "ok")
		if len(f.last.Episodes) != 5 {
			t.Errorf("the episodes are %+v", f.last.Episodes)
		}
	}
}

func TestACableThatFlapsOrReturnsSlower(t *testing.T) {
	f := &follower{TB: t}
	for range 2 {
		f.expect(pod().plain(), "ok")
		f.expect(pod(withoutAnUplink).plain(), "degraded link_withdrawn l1-2 to s0 at port 5 2")
	}
	f.expect(pod().plain(), "ok")
	f.expect(pod(withoutAnUplink).plain(), "failed flapping l1-2 to s0 at port 5 2", "gone 3 times")
	f.expect(pod().plain(), "failed flapping l1-2 to s0 at port 5 2")
	f.minute += 30
	f.expect(pod(func(p *plan) { p.slow("l1-2", 4, "2xNDR") }).plain(), "degraded link_degraded l1-2 to s0 at port 5 2",
		"runs at 2xNDR, and ran at 4xNDR before")
}

func TestACaptureInDoubtChangesNothing(t *testing.T) {
	f, gone := &follower{TB: t}, pod(withoutAnUplink).plain()
	f.expect(pod().plain(), "ok")
	f.expect(gone[:len(gone)/2], "unknown (capture_cut_short)")
	island := pod(without("s0"), without("s1"))
	island.boxes = slices.DeleteFunc(island.boxes, func(c *chip) bool {
		return c.name != "l0-0" && (len(c.wires) == 0 || c.wires[0].to.name != "l0-0")
	})
	f.expect(island.plain(), "unknown (capture_cut_short)", "only 1 switches")
	f.minute += 20
	f.read(gone, f.now().Add(-15*time.Minute))
	f.check("unknown (capture_old)")
	f.expect(gone, "degraded link_withdrawn l1-2 to s0 at port 5 2")
	written := f.now()
	f.minute += 20
	f.read(gone, written)
	f.check("degraded link_withdrawn l1-2 to s0 at port 5 2, (capture_old)")
}

func TestOneCaptureIsHeldAgainstSiblingsOrThePlan(t *testing.T) {
	(&follower{TB: t}).expect(pod(withoutAnUplink).plain(), "degraded link_withdrawn l1-2 to s0 2", "is not in the capture")
	(&follower{TB: t}).expect(pod(without("h1-1 mlx5_2")).plain(), "degraded adapter_missing h1-1 2")
	var planned []snapshot.PlannedCable
	for _, c := range pod().boxes {
		for _, w := range c.wires {
			host, adapter, _ := strings.Cut(c.name, " ")
			if !c.isSwitch || c.name[0] == 'l' && w.to.isSwitch {
				port := adapter
				if c.isSwitch {
					port = fmt.Sprint(w.port)
				}
				planned = append(planned, snapshot.PlannedCable{Label: fmt.Sprint("C", len(planned)), Ends: [2]snapshot.PlannedEnd{
					{Device: host, Port: port},
					{Device: w.to.name, Port: fmt.Sprint(w.toPort)},
				}})
			}
		}
	}
	for want, p := range map[string]*plan{
		"ok": pod(), "degraded link_withdrawn l1-2 to s0 at port 5 2": pod(withoutAnUplink), "failed switch_withdrawn s1": pod(without("s1")),
		"failed link_withdrawn h1-1 port mlx5_2": pod(without("h1-1 mlx5_2")), "failed switch_withdrawn l0-3": pod(without("l0-3")),
		"degraded plan_differs h1-1 2": pod(func(p *plan) { p.move("h1-1 mlx5_2", "l0-2") }),
	} {
		(&follower{TB: t, plan: planned}).expect(p.plain(), want)
	}
	// What was seen to go is said once.
	f := &follower{TB: t, plan: planned}
	f.expect(pod().plain(), "ok")
	f.expect(pod(without("h1-1 mlx5_2")).plain(), "failed link_withdrawn h1-1 2", "the cable C")
	f.expect(pod(without("l0-3")).plain(), "failed switch_withdrawn l0-3 3")
	f.expect(pod(without("s1")).plain(), "failed switch_withdrawn s1")
	f.expect(pod(withoutAnUplink).plain(), "degraded link_withdrawn l1-2 to s0 at port 5 2", "the cable C")
}

func TestCountersThatRise(t *testing.T) {
	f, p := &follower{TB: t}, pod()
	next := func(counts, want string, words ...string) {
		t.Helper()
		f.expect(p.plain()+p.errors(counts), want, words...)
	}
	next("[SymbolErrorCounter == 900]", "ok")
	next("", "ok")
	next("[SymbolErrorCounter == 900]", "ok")
	next("[SymbolErrorCounter == 20]", "ok")
	next("[SymbolErrorCounter == 26] [PortXmitWait == 5000]", "ok (congested)")
	next("[SymbolErrorCounter == 32] [PortXmitWait == 5000]", "degraded link_errors l0-1 to s0 at port 5 1, (congested)",
		"At l0-1 port 5, SymbolErrorCounter has risen by 12 in 4m0s", "to s0 port 3", "Affected: h0-[0-3]")
	f.minute += 10
	next("[SymbolErrorCounter == 32] [PortXmitWait == 5000]", "ok")
	next("[LinkDownedCounter == 3]", "failed flapping l0-1 to s0 at port 5 1")
	f = &follower{TB: t}
	next("[PortRcvErrors == 65535] [PortXmitDiscards == 65535]", "degraded counter_saturated l0-1 to s0 at port 5 1",
		"such as PortXmitDiscards at l0-1 port 5")
}

func TestAnAuditGivesRates(t *testing.T) {
	p := pod()
	first, second := p.errors("[SymbolErrorCounter == 300]"), p.errors("[SymbolErrorCounter == 900]")
	if a := inspect(t, p.plain()+second); keys(a) != "" || len(a.Counters) != 1 || !strings.Contains(a.Notes[0], "one reading") {
		t.Errorf("one reading gives %s", report.Verbose.Audit(a))
	}
	for topology, want := range map[string]string{"": "link_errors l0-1 port 5", p.plain(): "link_errors l0-1 port 5"} {
		var a Auditor
		text := topology + "$ date\n2026-01-01T00:00:00Z\n$ ibqueryerrors\n" + first +
			"$ date\n2026-01-01T00:02:00Z\n$ ibqueryerrors\n" + second
		if err := a.Add("file", text, start().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		if got := a.Result(); keys(got) != want || got.Counters[0].Rise != 600 || got.Counters[0].PerMinute != 300 {
			t.Errorf("two readings give %s", report.Verbose.Audit(got))
		}
	}
}

func TestWhatIsNotReadIsNamed(t *testing.T) {
	for rest, want := range map[string]string{
		"# Port counters: Lid 3 port 1 (CapMask: 0x1300)\nPortSelect:..1\n": "perfquery output",
		"m_key 0x1234\nrouting_engine updn\n":                               "opensm.conf with no prompt",
		"$ uptime\nup 3 days\n":                                             "of no known kind, from line",
	} {
		if notes := fmt.Sprint(inspect(t, pod().plain()+rest).Notes); !strings.Contains(notes, want) || strings.Contains(notes, "1234") {
			t.Errorf("%q gives %s", rest, notes)
		}
	}
}

func TestARoutingEngineThatGaveUp(t *testing.T) {
	const at = "Jan 01 00:00:00 000001 [0001] 0x02 -> "
	const failed = at + "ucast_mgr_route: ftree: cannot build lid matrices\n"
	routed := func(engine string) string {
		return at + "osm_ucast_mgr_process: " + engine + " tables configured on all switches\n"
	}
	for log, want := range map[string]string{
		routed("ftree") + failed + routed("minhop"): "routing_fallback", failed + routed("minhop") + routed("ftree"): "", routed("minhop"): "",
		routed("minhop") + "$ cat opensm.conf\nrouting_engine ftree\n": "routing_fallback, (adaptive_routing_off)",
	} {
		if got := keys(inspect(t, log)); got != want {
			t.Errorf("%s gives %q", log, got)
		}
	}
	(&follower{TB: t}).expect(pod().plain()+"$ tail opensm.log\n"+failed+routed("minhop"), "degraded routing_fallback",
		"minhop, in the place of ftree")
}

func FuzzCaptures(f *testing.F) {
	p := fatTree(1, 3, 2, byRail)
	const log = "x: cannot build lid matrices\ny tables configured on all switches"
	f.Add(p.subnetList(), p.plain()+p.errors("[SymbolErrorCounter == 900]")+log)
	f.Fuzz(func(t *testing.T, first, second string) {
		var memory *topology.Memory
		for i, text := range []string{first, second} {
			exercise(t, "file", text)
			a, now := Auditor{}, start().Add(time.Duration(i)*time.Minute)
			if a.Add("file", text, now) != nil {
				continue
			}
			if captures, err := a.Captures(); err == nil {
				d := diagnose.Open(&snapshot.FleetReading{Time: now, Records: snapshot.Records{Captures: captures}}, memory).Diagnose()
				if memory = d.Memory(); memory.Vet() != nil || strings.Contains(report.Verbose.Fleet(d.Once(diagnose.Own{})), "\x1b") {
					t.Error("the memory is refused, or an escape character gets through")
				}
			}
		}
	})
}

// BenchmarkALargeSubnet has 20,000 hosts with one adapter each, under 640 leaves, 640 spines and 736 cores.
func BenchmarkALargeSubnet(b *testing.B) {
	const hosts, radix, pods, cores = 20_000, 32, 20, 23
	p := &plan{}
	var top []*chip
	for i := range radix * cores {
		top = append(top, p.add(fmt.Sprint("c", i), true))
	}
	for pod := range pods {
		var spines []*chip
		for s := range radix {
			spines = append(spines, p.add(fmt.Sprintf("s%d-%d", pod, s), true))
			for k := range radix {
				connect(spines[s], top[s*cores+k%cores])
			}
		}
		for l := range radix {
			leaf := p.add(fmt.Sprintf("l%d-%d", pod, l), true)
			for k, spine := range spines {
				connect(leaf, spine)
				if host := k*pods*radix + pod*radix + l; host < hosts {
					connect(p.add(fmt.Sprint("h", host, " mlx5_0"), false), leaf)
				}
			}
		}
	}
	f := &follower{TB: b}
	f.read(p.plain()+p.errors(""), f.now())
	p.remove("c5")
	text := p.plain() + p.errors("[SymbolErrorCounter == 900]")
	for b.Loop() {
		f.minute++
		f.read(text, f.now())
	}
	if len(f.last.Findings) != 2 {
		b.Error(report.Verbose.Fleet(f.last))
	}
}
