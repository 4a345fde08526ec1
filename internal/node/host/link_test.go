package host

import (
	"fmt"
	"os"
	"path/filepath"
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
			"hwmon/hwmon3/temp1_input", "61000", "hwmon/hwmon3/temp2_input", "48000")
		tree.Write("class/net/rail0", "carrier_down_count", "7", "ecn/roce_np/cnp_dscp", "48")
		for priority := range 8 {
			tree.Write("class/net/rail0/ecn", fmt.Sprint("roce_rp/enable/", priority), fmt.Sprint(priority%2),
				fmt.Sprint("roce_np/enable/", priority), "1")
		}
		scan := scanOf(t, Config{Sysfs: tree.Root})
		nic := scan().NICs[0]
		got := fmt.Sprintln(nic.Link.Counts, *nic.Link.Celsius, nic.Link.Events.Saturated, nic.Link.Events.Drops,
			nic.QoS.Settings(classify.Class{}), nic.QoS.PFC == nil, len(nic.Unknown))
		if got != "map[link_drops:7 pcie_correctable:3 pcie_uncorrectable:5] 61 [symbol_error] 0 map[DCQCN on priorities:1,3,5,7 congestion "+
			"notifications on DSCP:48] true 1\n" {
			t.Error(got)
		}
		tree.Write("class/net/rail0", "carrier_down_count", "17")
		for _, step := range []struct {
			wait time.Duration
			want int
		}{{time.Second, 10}, {14 * time.Minute, 10}, {2 * time.Minute, 0}} {
			time.Sleep(step.wait)
			scan()
			synctest.Wait()
			if scan().NICs[0].Link.Events.Drops != step.want {
				t.Errorf("after %s there are %d drops", step.wait, scan().NICs[0].Link.Events.Drops)
			}
		}
	})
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
	nccl := classify.Class{TClass: 136, TClassFrom: "NCCL"}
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
		"the default TOS":    {ClassChoice{}, linkReading{qos: mapping(8, nil), defaultClass: new(uint8(96))}, "96/0 the default RoCE TOS"},
		"the customary DSCP": {ClassChoice{}, linkReading{qos: mapping(8, nil)}, "106/0 the DSCP map, for lossless priority 3"},
		"a DSCP that was moved": {
			ClassChoice{}, linkReading{qos: mapping(32, map[int]int{10: 5})}, "42/0 the DSCP map, for lossless priority 5",
		},
		"class 0 is lossless": {ClassChoice{}, linkReading{qos: mapping(9, nil)}, "0/0 "},
		"a port that trusts PCP": {
			ClassChoice{}, linkReading{qos: classify.QoS{PFC: new(classify.Priorities(8)), Trust: classify.TrustPCP}}, "0/3 ",
		},
		"lists": {
			ClassChoice{TClasses: []uint8{0, 104}, SLs: []uint8{2}, NCCL: nccl}, linkReading{forcedClass: new(uint8(106))},
			"0/2 --probe.tclass104/2 --probe.tclass",
		},
	} {
		got := ""
		for _, c := range test.classes([]*linkReading{&test.rail}) {
			got += fmt.Sprintf("%d/%d %s", c.TClass, c.SL, c.TClassFrom)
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
	tree.Write(devices[0].Dir, "tc/1/traffic_class", "Global tclass=106\nsrc_ip=1.1.1.2,tclass=16")
	if then := scanOf(t, Config{Sysfs: tree.Root})().Classes; first[0].TClass != 96 || then[0].TClass != 106 {
		t.Error(first, then)
	}
}

func TestNCCLsEnvironmentGoesBeforeItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "nccl.conf")
	if err := os.WriteFile(path, []byte("\ufeff# NCCL_IB_TC=4\r\nNCCL_IB_TC = 0x6a # lossless\r\nNCCL_IB_SL=5\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := ReadNCCL(func(name string) string {
		return map[string]string{"NCCL_CONF_FILE": path, "NCCL_IB_SL": "3", "NCCL_IB_TC": "-1"}[name]
	})
	if want := (classify.Class{TClass: 106, SL: 3, TClassFrom: "NCCL_IB_TC in " + path, SLFrom: "NCCL_IB_SL in the environment"}); c != want {
		t.Errorf("%#v", c)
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
