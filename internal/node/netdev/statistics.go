package netdev

import (
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// Statistics returns an interface's counts and pause times under our own names.
func Statistics(name string) (map[snapshot.LinkCount]uint64, []snapshot.Pause, error) {
	all, err := statistics(name)
	return counts(all), pauses(all), err
}

// wanted passes over the thousands of counters of queues.
func wanted(name string) bool {
	rest := strings.TrimLeft(name, "rtxch[")
	return rest == "" || rest[0] < '0' || rest[0] > '9'
}

// counts takes the first name that the driver has. They are in the order of mlx5, bnxt_en and ionic, and those joined by + add up.
func counts(all map[string]uint64) map[snapshot.LinkCount]uint64 {
	found := map[snapshot.LinkCount]uint64{}
	for ours, theirs := range map[snapshot.LinkCount]string{
		snapshot.BadFrames:       "rx_crc_errors_phy rx_fcs_err_frames frames_rx_bad_fcs",
		snapshot.Discards:        "rx_discards_phy rx_stat_discard frames_rx_dropped",
		snapshot.CorrectedBits:   "rx_corrected_bits_phy rx_corrected_bits",
		snapshot.CorrectedBlocks: "rx_fec_corrected_blocks",
		snapshot.Uncorrected:     "rx_pcs_symbol_err_phy rx_fec_uncorrectable_blocks rx_pcs_symbol_err",
		snapshot.PauseStorms:     "tx_pause_storm_warning_events+tx_pause_storm_error_events continuous_pause_events+continuous_roce_pause_events",
		snapshot.GlobalPauses:    "rx_global_pause rx_pause_frames frames_rx_pause",
	} {
		for _, sum := range slices.Backward(strings.Fields(theirs)) {
			var total uint64
			for name := range strings.SplitSeq(sum, "+") {
				if value, ok := all[name]; ok {
					total += value
					found[ours] = total
				}
			}
		}
	}
	return found
}

// pauses returns every priority that the driver has a time for. mlx5 lists only those with PFC.
func pauses(all map[string]uint64) (found []snapshot.Pause) {
	time := func(direction string, priority int) *uint64 {
		for _, format := range []string{"%s_prio%d_pause_duration", "pfc_pri%[2]d_%[1]s_duration_us", "%s_pripause_%d_1us_count"} {
			if value, ok := all[fmt.Sprintf(format, direction, priority)]; ok {
				return &value
			}
		}
		return nil
	}
	for priority := range eight {
		if p := (snapshot.Pause{Priority: priority, Received: time("rx", priority), Sent: time("tx", priority)}); p.Received != nil || p.Sent != nil {
			found = append(found, p)
		}
	}
	return found
}
