//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func (g *guest) inventory(t *testing.T, flags string) (s snapshot.Status) {
	t.Helper()
	if out := g.run(t, "%s inventory --format json %s || test $? = 1", g.railscope(), flags); json.Unmarshal([]byte(out), &s) != nil {
		t.Fatal(out)
	}
	return s
}

// testLosslessReaders runs as an ordinary user on a real kernel, whose rail 0 a module gives a NIC's settings and counters.
func testLosslessReaders(t *testing.T, l *lab) {
	g := l.nodes[0]
	g.stop(t)
	g.run(t, `insmod /lossless.ko
		dcb pfc set dev eth1 prio-pfc all:off 3:on 5:on
		dcb ets set dev eth1 tc-tsa all:ets 6:strict tc-bw all:0 0:10 1:90 prio-tc all:0 3:1 6:6
		dcb app add dev eth1 dscp-prio 26:3 48:6 10:5`)
	t.Cleanup(func() { g.run(t, "rmmod lossless"); g.start(t, "") })
	s := g.inventory(t, "")
	compareWithDCB(t, g, s.Rails[0].QoS)
	compareWithEthtool(t, g, s.Rails[0])
	if got := fmt.Sprint(s.Classes[0], " from ",
		s.Classes[0].TClassFrom); got != "DSCP 26 (traffic class 106) from the DSCP map, for lossless priority 3" {
		t.Errorf("the class is %s", got)
	}
	if health := g.run(t, "devlink health show"); fmt.Sprint(s.Rails[0].Link.Reporters) != "[{fw_fatal false 1}]" ||
		!strings.Contains(health, "state error error 1") {
		t.Errorf("the reporters are %v, and devlink has %s", s.Rails[0].Link.Reporters, health)
	}
	// The other rails have none of it, which must not read as off.
	if other := s.Rails[1]; other.QoS.PFC != nil || other.Link.FEC != "" ||
		!strings.Contains(fmt.Sprint(other.Unknown), "the driver has no DCB") || s.Health != classify.HealthOK {
		t.Errorf("rail 1 has %+v, and the node %s", other.Local, describe(s.Findings))
	}
	if found := g.inventory(t, "--probe.tclass 0").Findings; len(found) != 1 || found[0].Kind != classify.KindClassNotLossless {
		t.Errorf("in class 0 there are %s", describe(found))
	}
	g.run(t, "rmmod lossless; insmod /lossless.ko unplugged=1")
	eventually(t, patience, func() error {
		if found := g.inventory(t, "").Findings; !strings.Contains(describe(found), "the link is down for no cable") {
			return errors.New(describe(found))
		}
		return nil
	})
}

func compareWithDCB(t *testing.T, g *guest, q classify.QoS) {
	t.Helper()
	var dcb struct {
		PFC     []bool   `json:"prio_pfc"`
		Shares  []int    `json:"tc_bw"`
		Classes []int    `json:"prio_tc"`
		DSCPs   [][2]int `json:"dscp_prio"`
	}
	for _, object := range []string{"pfc", "ets", "app"} {
		if out := g.run(t, "%s dcb -j %s show dev eth1", asNobody, object); json.Unmarshal([]byte(out), &dcb) != nil {
			t.Fatal(out)
		}
	}
	if q.PFC == nil || len(q.ETS) != 8 || len(q.DSCPPriorities) != 64 || len(dcb.PFC) != 8 || len(dcb.DSCPs) != 3 {
		t.Fatalf("ours: %+v, dcb's: %+v", q, dcb)
	}
	for priority, on := range dcb.PFC {
		if q.PFC.Has(priority) != on || q.ETS[priority] != dcb.Shares[dcb.Classes[priority]] {
			t.Errorf("priority %d: ours is %s and %v, and dcb's %+v", priority, q.PFC, q.ETS, dcb)
		}
	}
	for _, entry := range dcb.DSCPs {
		if q.DSCPPriorities[entry[0]] != entry[1] {
			t.Errorf("DSCP %d has priority %d, where dcb has %d", entry[0], q.DSCPPriorities[entry[0]], entry[1])
		}
	}
}

func compareWithEthtool(t *testing.T, g *guest, r snapshot.Rail) {
	t.Helper()
	out := g.run(t, "for what in -S '-I --show-fec' -a; do %s ethtool $what eth1; done", asNobody)
	if len(r.Link.Pauses) != 1 || r.Link.FEC != "rs" || !strings.Contains(out, "Active FEC encoding: RS") ||
		r.QoS.GlobalPause == nil || *r.QoS.GlobalPause != regexp.MustCompile(`RX:\s+on`).MatchString(out) {
		t.Fatalf("ours: %+v, ethtool's:\n%s", r.Local, out)
	}
	counts := r.Link.Counts
	for name, ours := range map[string]uint64{
		"rx_crc_errors_phy": counts[snapshot.BadFrames], "rx_discards_phy": counts[snapshot.Discards],
		"rx_global_pause":               counts[snapshot.GlobalPauses],
		"tx_pause_storm_warning_events": counts[snapshot.PauseStorms], "rx_prio3_pause_duration": *r.Link.Pauses[0].Received,
		"tx_prio3_pause_duration": *r.Link.Pauses[0].Sent,
		"corrected_blocks":        counts[snapshot.CorrectedBlocks], "uncorrectable_blocks": counts[snapshot.Uncorrected],
		"corrected_bits": counts[snapshot.CorrectedBits],
	} {
		if !regexp.MustCompile(`(?m)^\s*` + name + `: ` + strconv.FormatUint(ours, 10) + `$`).MatchString(out) {
			t.Errorf("%s is %d, where ethtool has:\n%s", name, ours, out)
		}
	}
}
