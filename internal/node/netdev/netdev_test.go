package netdev

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vishvananda/netlink/nl"

	"github.com/railscope/railscope/classify"
)

// The end-to-end tests compare these readers with dcb and ethtool, on a real kernel.

func dcbReply(pfc, share byte, apps ...[]byte) attributes {
	ieee, ets := nl.NewRtAttr(dcbIEEE, nil), make([]byte, 59)
	ets[etsSharesAt] = share
	ieee.AddRtAttr(ieeeETS, ets)
	ieee.AddRtAttr(ieeePFC, append([]byte{8, pfc}, make([]byte, 134)...))
	table := ieee.AddRtAttr(ieeeAppTable, nil)
	for _, app := range apps {
		table.AddRtAttr(ieeeApp, app)
	}
	return ieee.Serialize()
}

func TestWhatEachDriverMeansByItsDCB(t *testing.T) {
	dscp26, udpPort := append([]byte{appSelectsDSCP, 5}, nl.Uint16Attr(26)...), append([]byte{3, 2}, nl.Uint16Attr(4791)...)
	for name, test := range map[string]struct {
		driver string
		reply  attributes
		want   string
	}{
		"mlx5 with a DSCP":      {"mlx5_core", dcbReply(32, 100, dscp26), "5 dscp 5"},
		"mlx5 with none":        {"mlx5_core", dcbReply(0, 0), "none pcp 0"},
		"bnxt by UDP port":      {"bnxt_en", dcbReply(8, 100, udpPort), "3  "},
		"bnxt that was not set": {"bnxt_en", dcbReply(0, 0), "   unknown"},
		"a reply that is cut":   {"ice", dcbReply(8, 100)[:30], "   unknown"},
	} {
		q, err := parseDCB(test.reply, test.driver)
		s := q.Settings(classify.Class{TClass: 106})
		got := strings.Join([]string{s["PFC on priorities"], s["trust"], s["the jobs' class on priority"]}, " ")
		if err != nil {
			got += " unknown"
		}
		if got != test.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestEachDriversNames(t *testing.T) {
	for names, want := range map[string]string{
		"rx_crc_errors_phy rx_discards_phy rx_prio3_pause_duration tx_prio3_pause_duration tx_pause_storm_warning_events " +
			"tx_pause_storm_error_events": "map[bad_frames:1 discards:2 pause_storms:11]",
		"rx_fcs_err_frames rx_stat_discard pfc_pri3_rx_duration_us pfc_pri3_tx_duration_us " +
			"rx_pcs_symbol_err rx_fec_uncorrectable_blocks": "map[bad_frames:1 discards:2 fec_uncorrected:6]",
		"frames_rx_bad_fcs frames_rx_dropped " +
			"rx_pripause_3_1us_count tx_pripause_3_1us_count": "map[bad_frames:1 discards:2]",
	} {
		all := map[string]uint64{}
		for i, name := range strings.Fields(names) {
			all[name] = uint64(i + 1)
		}
		if p := pauses(all); fmt.Sprint(counts(all)) != want || len(p) != 1 ||
			fmt.Sprint(p[0].Priority, *p[0].Received, *p[0].Sent) != "3 3 4" {
			t.Errorf("%s: %v, %v", names, counts(all), p)
		}
	}
}

func TestGlobalPauseAndThePHYsDrops(t *testing.T) {
	all := map[string]uint64{"rx_global_pause_duration": 5, "tx_global_pause_duration": 6, "link_down_events_phy": 2}
	if p := pauses(all); fmt.Sprint(counts(all)) != "map[link_drops:2]" || len(p) != 1 || p[0].Priority >= 0 || p[0].Total() != 11 {
		t.Errorf("%v, %v", counts(all), p)
	}
}
