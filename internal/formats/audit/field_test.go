package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/report"
)

// The fabrics of this file are designs that operators have published.

// leaf adds a leaf with an uplink to each of the switches above, and with adapters at a rate.
func (p *plan) leaf(name string, above []string, rate string, adapters ...string) {
	leaf := p.add(name, true)
	for _, adapter := range adapters {
		connect(p.add(adapter, false), leaf)
		p.slow(adapter, 0, rate)
	}
	for _, upper := range above {
		connect(leaf, p.find(upper))
	}
}

func numbered(format string, count int) (all []string) {
	for n := range count {
		all = append(all, fmt.Sprintf(format, n))
	}
	return all
}

func (p *plan) rename(pairs ...string) {
	for _, c := range p.boxes {
		c.name = strings.NewReplacer(pairs...).Replace(c.name)
	}
}

func TestDesignsAreNoFaults(t *testing.T) {
	const vendor = "MT4129 ConnectX7   Mellanox Technologies"
	spines := []string{"s0", "s1"}
	storage := func(p *plan) {
		p.leaf("store-leaf", spines, "4xEDR", slices.Concat(numbered("store%d HCA-1", 3), numbered("store%d HCA-2", 3))...)
	}
	for name, c := range map[string]struct {
		change func(*plan)
		want   string
	}{
		"slower storage servers": {storage, ""},
		"a slow link beside them": {func(p *plan) {
			storage(p)
			p.slow("h1-2 mlx5_3", 0, "4xEDR")
			p.slow("store1 HCA-2", 0, "1xEDR")
		}, "link_degraded h1-2 3, (link_degraded store1)"},
		"a group of an older generation": {func(p *plan) {
			for _, c := range p.boxes {
				for k := 0; strings.HasPrefix(c.name, "l2-") && k < len(c.wires); k++ {
					p.slow(c.name, k, "4xHDR")
				}
			}
		}, ""},
		"one host that is slow on every rail": {func(p *plan) {
			for _, adapter := range numbered("h0-1 mlx5_%d", 4) {
				p.slow(adapter, 0, "4xHDR")
			}
		}, "link_degraded h0-1 0, link_degraded h0-1 1, link_degraded h0-1 2, link_degraded h0-1 3"},
		"a management leaf": {func(p *plan) {
			p.leaf("service", spines, "4xNDR", "login1 mlx5_1", "login2 mlx5_1", "login3 mlx5_1", "ufm1 mlx5_1")
		}, "(oversubscribed)"},
		"an empty leaf":                   {func(p *plan) { p.leaf("new", spines, "") }, ""},
		"a leaf with one host":            {func(p *plan) { p.leaf("small", spines, "4xNDR", "cache1 mlx5_1") }, ""},
		"an adapter that missed its name": {func(p *plan) { p.find("h0-1 mlx5_3").name = vendor }, ""},
		"a group's adapters that missed theirs": {func(p *plan) {
			for _, adapter := range numbered("h1-%d mlx5_3", 6) {
				p.find(adapter).name = vendor
			}
		}, ""},
		"one without a name, and one gone": {func(p *plan) {
			p.find("h0-1 mlx5_3").name = vendor
			p.remove("h0-2 mlx5_2")
		}, "adapter_missing h0-2 2"},
	} {
		t.Run(name, func(t *testing.T) {
			p := fatTree(3, 6, 4, byRail)
			c.change(p)
			if got := inspect(t, p.plain()); keys(got) != c.want || got.Fabric.Tiers != 2 ||
				strings.Contains(report.Verbose.Audit(got), "oversubscribed 0.") {
				t.Errorf("want %s in\n%s", c.want, report.Verbose.Audit(got))
			}
		})
	}
}

func TestSwitchesWithNoHostsYetAddNoTier(t *testing.T) {
	p, cores := &plan{}, numbered("core%d", 2)
	for _, core := range cores {
		p.add(core, true)
	}
	for pod := range 3 {
		spines := numbered(fmt.Sprint("spine", pod, "-%d"), 2)
		for _, spine := range spines {
			p.leaf(spine, cores, "")
		}
		p.leaf(fmt.Sprint("empty", pod), spines, "")
		if pod < 2 {
			p.leaf(fmt.Sprint("leaf", pod), spines, "4xNDR", numbered(fmt.Sprint("gpu", pod, "%d mlx5_0"), 2)...)
		}
	}
	if got := inspect(t, p.plain()); keys(got) != "" || got.Fabric.Tiers != 3 || got.Fabric.Leaves != 5 {
		t.Error(report.Verbose.Audit(got))
	}
}

func TestFabricsAreJudgedApart(t *testing.T) {
	compute, storage := fatTree(3, 4, 4, byRail), fatTree(2, 6, 2, byRail)
	for p, size := range map[*plan]int{compute: 4, storage: 6} {
		for n := range 12 {
			p.rename(fmt.Sprintf("h%d-%d ", n/size, n%size), fmt.Sprintf("gpu%d ", n))
		}
	}
	storage.rename("mlx5_", "mlx5_1")
	for _, c := range storage.boxes {
		c.guid += 1 << 32
	}
	if got := inspect(t, storage.plain(), compute.plain()); keys(got) != "" || len(got.Fabric.Rails) != 4 || len(got.OtherFabrics) != 1 {
		t.Error(report.Verbose.Audit(got))
	}
	storage.remove("gpu3 mlx5_11")
	compute.remove("gpu7 mlx5_2")
	if got := inspect(t, storage.plain(), compute.plain()); !strings.HasPrefix(keys(got), "adapter_missing gpu7 2") {
		t.Error(report.Verbose.Audit(got))
	}
}

func TestHCANumbersAreNoDeviceNumbers(t *testing.T) {
	// Of 12 devices, a glob has mlx5_10 third, and mlx5_3 sixth.
	devices, counted := []string{"mlx5_0", "mlx5_3", "mlx5_9", "mlx5_10"}, []string{"HCA-1", "HCA-6", "HCA-12", "HCA-3"}
	for _, hosts := range []int{1, 3, 7, 8} {
		p := fatTree(1, 8, 4, byRail)
		for n := range 8 * 4 {
			labels := devices
			if n/4 < hosts {
				labels = counted
			}
			p.find(fmt.Sprintf("h0-%d mlx5_%d", n/4, n%4)).name = fmt.Sprintf("gpu%d %s", n/4, labels[n%4])
		}
		if got := inspect(t, p.plain()); keys(got) != "" || got.Fabric.Hosts != 8 || strings.Contains(report.Verbose.Audit(got), "mlx5_2") {
			t.Errorf("with %d hosts that count:\n%s", hosts, report.Verbose.Audit(got))
		}
	}
}

// linkInfo writes the plan as iblinkinfo does, with or without --line.
func (p *plan) linkInfo(line bool) string {
	var b strings.Builder
	for _, c := range p.boxes {
		if !line && c.isSwitch {
			fmt.Fprintf(&b, "Switch: 0x%016x %s:\n%12d   64[  ] ==(                Down/ Polling)==>             [  ] \"\" ( )\n", c.guid, c.name,
				c.lid)
		} else if !line {
			fmt.Fprintf(&b, "CA: %s:\n", c.name)
		}
		for _, w := range c.wires {
			var near, far string
			if !c.isSwitch {
				near = fmt.Sprintf("      0x%016x", c.guid)
			}
			if line {
				near, far = fmt.Sprintf("0x%016x \"%30s\"", c.guid, c.name), fmt.Sprintf("0x%016x", w.to.guid)
			}
			fmt.Fprintf(&b, "%s %6d %4d[  ] ==( %cX %14s Gbps Active/  LinkUp)==>  %s %6d %4d[  ] \"%s\" ( )\n",
				near, c.lid, w.port, w.rate[0], map[string]string{"NDR": "106.25", "HDR": "53.125"}[w.rate[2:]], far, w.to.lid, w.toPort, w.to.name)
		}
	}
	return b.String()
}

func TestLinkInfoReadsAsTheTopologyDoes(t *testing.T) {
	p := fatTree(2, 6, 4, byRail)
	p.move("h1-2 mlx5_1", "l1-2")
	p.slow("h0-0 mlx5_0", 0, "4xHDR")
	p.find("s0").name = "MF0;s0:MQM9700/U1"
	sameAsSent(t, p.linkInfo(false), p.plain(), p.linkInfo(true))
	if text := p.linkInfo(false); !strings.Contains(keys(inspect(t, text[:len(text)/2])), "capture_cut_short") {
		t.Errorf("half of it gives %s", keys(inspect(t, text[:len(text)/2])))
	}
}

func FuzzLinkInfo(f *testing.F) {
	f.Add(fatTree(1, 3, 2, byRail).linkInfo(false))
	f.Add(fatTree(1, 3, 2, byRail).linkInfo(true))
	f.Fuzz(func(t *testing.T, text string) { exercise(t, "file", text) })
}

func TestOtherToolsAreRefusedByName(t *testing.T) {
	for tool, text := range map[string]string{
		"ibswitches": "Switch\t: 0x0002c90200400000 ports 41 \"MF0;leaf1:MQM8700/U1\" enhanced port 0 lid 3 lmc 0\n",
		"ibhosts":    "Ca\t: 0x0002c90200400010 ports 1 \"gpu1 mlx5_0\"\n",
		"ibroute":    "Unicast lids [0x0-0x9] of switch Lid 3 guid 0x0002c90200400000 (MF0;leaf1:MQM8700/U1):\n",
		"ibtracert":  "From ca {0x0002c90200400010} portnum 1 lid 4-4 \"gpu1 mlx5_0\"\n",
		"perfquery":  "# Port counters: Lid 3 port 1 (CapMask: 0x1300)\nPortSelect:......................1\n",
		"ibstatus":   "Infiniband device 'mlx5_0' port 1 status:\n\tdefault gid:\t fe80::1\n",
	} {
		var a Auditor
		if err := a.Add("file", text, time.Time{}); err == nil || !strings.Contains(err.Error(), "it is "+tool) {
			t.Errorf("%s: %v", tool, err)
		}
	}
}
