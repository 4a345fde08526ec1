package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

func scanOf(t *testing.T, config Config) func() snapshot.Inventory {
	t.Helper()
	s, err := NewScanner(config, nil)
	if err != nil {
		t.Fatal(err)
	}
	return func() snapshot.Inventory { return s.Scan(t.Context()) }
}

func TestWhatSysfsShowsOfALink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree, devices := hosttest.Node(t, 1)
		devices[0].Set("counters/symbol_error", "65535", "counters/port_xmit_discards", "65535")
		tree.Write(devices[0].PCI, "aer_dev_correctable", "RxErr 2\nNewName 1\nTOTAL_ERR_COR 3", "aer_dev_fatal", "TOTAL_ERR_FATAL 1",
			"aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 4",
			"hwmon/hwmon3/temp1_input", "61000", "hwmon/hwmon3/temp2_input", "48000",
			"hwmon/hwmon3/temp3_input", "70000", "hwmon/hwmon3/temp3_label", "Module0")
		tree.Write("class/net/rail0", "carrier_down_count", "7", "ecn/roce_np/cnp_dscp", "48")
		for priority := range 8 {
			tree.Write("class/net/rail0/ecn", fmt.Sprint("roce_rp/enable/", priority), fmt.Sprint(priority%2),
				fmt.Sprint("roce_np/enable/", priority), "1")
		}
		scan := scanOf(t, Config{Sysfs: tree.Root})
		nic := scan().NICs[0]
		got := fmt.Sprintln(nic.Link.Counts, *nic.Link.Celsius, nic.Link.Events.Saturated, nic.Link.Events.Drops,
			nic.QoS.Settings(classify.Class{}), nic.QoS.PFC == nil, len(nic.Unknown))
		if got != "map[pcie_correctable:3 pcie_uncorrectable:5] 61 [symbol_error] 0 map[DCQCN on priorities:1,3,5,7 congestion "+
			"notifications on DSCP:48] true 1\n" {
			t.Error(got)
		}
		// That is what three changes of rings, channels or MTU do.
		tree.Write("class/net/rail0", "carrier_down_count", "10")
		time.Sleep(time.Minute)
		scan()
		synctest.Wait()
		if drops := scan().NICs[0].Link.Events.Drops; drops != 0 {
			t.Errorf("the carrier counts for %d drops", drops)
		}
	})
}

func TestDropsCountForAQuarterOfAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w linkWatch
		for _, step := range []struct {
			wait  time.Duration
			count uint64
			want  int
		}{{0, 7, 0}, {time.Second, 17, 10}, {14 * time.Minute, 17, 10}, {2 * time.Minute, 17, 0}} {
			time.Sleep(step.wait)
			w.add(&linkReading{at: time.Now(), Link: snapshot.Link{Counts: map[snapshot.LinkCount]uint64{snapshot.LinkDrops: step.count}}}, 400)
			var local snapshot.Local
			w.describe(&local)
			if local.Link.Events.Drops != step.want {
				t.Errorf("after %s there are %d drops", step.wait, local.Link.Events.Drops)
			}
		}
	})
}

func TestARefusedCounterIsNotAskedAgain(t *testing.T) {
	p, files := &port{dir: dir(t.TempDir())}, map[string]*counterFile{}
	path := p.dir.path("counters/symbol_error")
	if err := os.MkdirAll(path, 0o700); err != nil { // a read of a folder is refused
		t.Fatal(err)
	}
	r := &linkReading{}
	r.readSysfs(p, files)
	if err := errors.Join(os.Remove(path), os.WriteFile(path, []byte("65535"), 0o600)); err != nil {
		t.Fatal(err)
	}
	r.readSysfs(p, files)
	if r.Events.Saturated != nil {
		t.Error("it is read again")
	}
}

func TestNoPauseIsSaidOnlyOfWhatWasRead(t *testing.T) {
	none, some := new(classify.Priorities(0)), new(classify.Priorities(8))
	third, global := snapshot.Pause{Priority: 3}, snapshot.Pause{Priority: snapshot.AllPriorities}
	for name, test := range map[string]struct {
		qos    classify.QoS
		pauses []snapshot.Pause
		want   bool
	}{
		"PFC":                     {classify.QoS{PFC: some, GlobalPause: new(false)}, []snapshot.Pause{third}, true},
		"PFC with no times":       {classify.QoS{PFC: some, GlobalPause: new(false)}, nil, false},
		"global pause":            {classify.QoS{PFC: none, GlobalPause: new(true)}, []snapshot.Pause{global}, true},
		"global pause, no times":  {classify.QoS{PFC: none, GlobalPause: new(true)}, []snapshot.Pause{third}, false},
		"neither is on":           {classify.QoS{PFC: none, GlobalPause: new(false)}, nil, true},
		"neither setting is read": {classify.QoS{}, nil, false},
	} {
		r := &linkReading{qos: test.qos}
		r.takePauses(test.pauses)
		sentence := classify.LinkEvents{Counted: true, PausesRead: r.pausesRead}.Sentence()
		if strings.Contains(sentence, "no pause") != test.want {
			t.Errorf("%s: %s", name, sentence)
		}
	}
}

func TestEventsAreTheRisesBetweenReadings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w linkWatch
		var local snapshot.Local
		read := func(uncorrected, corrected, pausedSeconds, drops uint64) string {
			w.add(&linkReading{at: time.Now(), Link: snapshot.Link{
				Counts: map[snapshot.LinkCount]uint64{
					snapshot.Uncorrected: uncorrected, snapshot.CorrectedBits: corrected, snapshot.LinkDrops: drops,
				},
				Pauses: []snapshot.Pause{{Priority: 3, Received: new(pausedSeconds * 1e6)}},
			}}, 400)
			w.describe(&local)
			time.Sleep(linkEvery)
			e := local.Link.Events
			return fmt.Sprint(e.Uncorrected, e.UncorrectedRises, e.Paused)
		}
		for _, step := range [][2]string{
			{read(1000, 0, 500, 0), "0 0 0"}, // what came before the start does not count
			{read(1002, 0, 515, 0), "2 1 0.5"},
			{read(1005, 0, 545, 0), "5 2 0.75"},
			{read(0, 0, 0, 0), "5 2 0.5"}, // cleared
			{read(0, 0, 0, 0), "5 2 0"},
			{read(9000, 12000, 0, 1), "5 2 0"}, // the link has trained
		} {
			if step[0] != step[1] {
				t.Errorf("got %s, want %s", step[0], step[1])
			}
		}
		if ratio := *local.Link.BitErrorRatio; ratio != 1e-9 {
			t.Errorf("the bit error ratio is %g", ratio)
		}
	})
}

func TestTheJobsClass(t *testing.T) {
	mapping := func(pfc classify.Priorities, moved map[int]int) classify.QoS {
		q := classify.QoS{PFC: &pfc, Trust: classify.TrustDSCP}
		for dscp := range 64 {
			q.DSCPPriorities = append(q.DSCPPriorities, max(dscp/8, moved[dscp]))
		}
		return q
	}
	nccl := Library{Class: classify.Class{TClass: 136, TClassFrom: "NCCL"}}
	const orNone = ", a guess0/0 the default of NCCL and RCCL"
	for name, test := range map[string]struct {
		ClassChoice
		rail linkReading
		want string
	}{
		"nothing":             {ClassChoice{}, linkReading{}, "0/0 "},
		"NCCL before the map": {ClassChoice{NCCL: nccl}, linkReading{qos: mapping(8, nil), defaultClass: new(uint8(106))}, "136/0 NCCL"},
		"forced over NCCL's": {
			ClassChoice{NCCL: nccl}, linkReading{forcedClass: new(uint8(106))}, "106/0 the driver's forced class136/0 NCCL",
		},
		"the default TOS": {
			ClassChoice{}, linkReading{qos: mapping(8, nil), defaultClass: new(uint8(96))}, "96/0 the default RoCE TOS" + orNone,
		},
		"the customary DSCP": {ClassChoice{}, linkReading{qos: mapping(8, nil)}, "106/0 the DSCP map, for lossless priority 3" + orNone},
		"a DSCP that was moved": {
			ClassChoice{}, linkReading{qos: mapping(32, map[int]int{10: 5})}, "42/0 the DSCP map, for lossless priority 5" + orNone,
		},
		"control messages and rules": {
			ClassChoice{NCCL: Library{nccl.Class, &classify.Class{TClass: 192, TClassFrom: "FIFO"}}},
			linkReading{classesByRule: []uint8{16, 136}},
			"136/0 NCCL192/0 FIFO16/0 the driver's rules for addresses",
		},
		"class 0 is lossless": {ClassChoice{}, linkReading{qos: mapping(9, nil)}, "0/0 "},
		"a port that trusts PCP": {
			ClassChoice{}, linkReading{qos: classify.QoS{PFC: new(classify.Priorities(8)), Trust: classify.TrustPCP}}, "0/3 " + orNone,
		},
		"lists": {
			ClassChoice{TClasses: []uint8{0, 104}, SLs: []uint8{2}, NCCL: nccl}, linkReading{forcedClass: new(uint8(106))},
			"0/2 --probe.tclass104/2 --probe.tclass",
		},
	} {
		got := ""
		for _, c := range test.classes([]*linkReading{&test.rail}, nil) {
			got += fmt.Sprintf("%d/%d %s", c.TClass, c.SL, c.TClassFrom)
			if c.Guessed {
				got += ", a guess"
			}
		}
		if got != test.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestTheDriversClassesAreRead(t *testing.T) {
	tree, devices := hosttest.Node(t, 1)
	tree.Write("kernel/config/rdma_cm/mlx5_0/ports/1", "default_roce_tos", "96")
	first := scanOf(t, Config{Sysfs: tree.Root})().Classes
	tree.Write(devices[0].Dir, "tc/1/traffic_class", "Global tclass=106\nsrc_ip=1.1.1.2,tclass=16\ndst_ip=10.0.0.0/8,tclass=32")
	then := scanOf(t, Config{Sysfs: tree.Root})().Classes
	if first[0].TClass != 96 || len(then) != 2 || then[0].TClass != 106 || then[1].TClass != 32 {
		t.Error(first, then)
	}
}

func TestFilesAreReadAsTheLibrariesReadThem(t *testing.T) {
	etc := t.TempDir()
	read := func(name, text string, environment map[string]string) ClassChoice {
		if err := os.WriteFile(filepath.Join(etc, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		nccl, rccl := ReadLibraries(func(name string) string { return cmp.Or(environment[name], map[string]string{"HOME": etc}[name]) }, etc)
		return ClassChoice{NCCL: nccl, RCCL: rccl}
	}
	for text, want := range map[string]string{
		"NCCL_IB_TC=106": "106", "# NCCL_IB_TC=4\r\nNCCL_IB_TC= 0x6a # lossless\r\n": "106", "NCCL_IB_TC=0152": "106",
		"NCCL_IB_TC=106\nNCCL_IB_TC=4": "106", `NCCL_IB_TC="106"`: "0", "NCCL_IB_TC = 106": "unset", "export NCCL_IB_TC=106": "unset",
		"\ufeffNCCL_IB_TC=106": "unset", "NCCL_IB_TC=-1": "unset", "NCCL_IB_TC=\nNCCL_IB_TC=106": "unset",
	} {
		c, got := read("nccl.conf", text, nil).NCCL, "unset"
		if c.TClassFrom != "" {
			got = fmt.Sprint(c.TClass)
		}
		if got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
	read("nccl.conf", "NCCL_IB_TC=106\nNCCL_IB_SL=5", nil)
	both := read("rccl.conf", "NCCL_IB_TC=96\nNCCL_IB_FIFO_TC=192", map[string]string{"NCCL_IB_SL": "3"})
	for vendor, want := range map[string]string{"NVIDIA": "106/3 ", "AMD": "96/3 192/3 "} {
		got := ""
		for _, c := range both.classes(nil, []gpu{{GPU: snapshot.GPU{Vendor: vendor}}}) {
			got += fmt.Sprintf("%d/%d ", c.TClass, c.SL)
		}
		if got != want {
			t.Errorf("with GPUs of %s the classes are %s", vendor, got)
		}
	}
}

func TestGPUDirect(t *testing.T) {
	tree, devices := hosttest.Node(t, 2)
	tree.Write("module/nvidia_peermem", "version", "550")
	tree.Write(devices[0].PCI, "iommu_group/type", "identity")
	tree.Write(devices[1].PCI, "iommu_group/type", "DMA-FQ")
	nics := scanOf(t, Config{Sysfs: tree.Root})().NICs
	if first, second := nics[0].GPUDirect, nics[1].GPUDirect; fmt.Sprint(first) != "{peer_memory passthrough pcie_switch { }}" ||
		second.IOMMU != "translating" || second.Advisory.Severity != classify.Info {
		t.Error(first, second)
	}
}
