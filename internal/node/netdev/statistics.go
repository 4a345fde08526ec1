package netdev

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/safchain/ethtool"

	"github.com/railscope/railscope/internal/snapshot"
)

// Statistics reads the drivers' own counters, as ethtool -S does. The zero value is ready.
type Statistics struct {
	// The buffers take 1.3 MB, so all rails share one pair. The kernel serves one such call at a time anyway.
	mu     sync.Mutex
	names  *ethtool.EthtoolGStrings
	values *ethtool.EthtoolStats
}

// Read returns an interface's counts and pause times under our own names.
func (s *Statistics) Read(name string) (map[snapshot.LinkCount]uint64, []snapshot.Pause, error) {
	socket, err := ethtool.NewEthtool()
	if err != nil {
		return nil, nil, err
	}
	defer socket.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names, s.values = new(ethtool.EthtoolGStrings), new(ethtool.EthtoolStats)
	}
	all, err := socket.StatsWithBuffer(name, s.names, s.values)
	if err != nil || len(all) == 0 {
		return nil, nil, errors.New("the driver has none")
	}
	return counts(all), pauses(all), nil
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
		snapshot.PauseStorms: "tx_pause_storm_warning_events+tx_pause_storm_error_events " +
			"continuous_pause_events+continuous_roce_pause_events",
		snapshot.LinkDrops:    "link_down_events_phy link_down_events",
		snapshot.GlobalPauses: "rx_global_pause rx_pause_frames frames_rx_pause",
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

// pauses returns every priority that the driver has a time for. mlx5 lists only those with PFC, or else global pause.
func pauses(all map[string]uint64) (found []snapshot.Pause) {
	time := func(direction string, priority int) *uint64 {
		for _, format := range []string{"%s_prio%d_pause_duration", "pfc_pri%[2]d_%[1]s_duration_us", "%s_pripause_%d_1us_count"} {
			if value, ok := all[fmt.Sprintf(format, direction, priority)]; ok {
				return &value
			}
		}
		return nil
	}
	if received, ok := all["rx_global_pause_duration"]; ok {
		found = append(found, snapshot.Pause{Priority: snapshot.AllPriorities, Received: &received, Sent: new(all["tx_global_pause_duration"])})
	}
	for priority := range eight {
		if p := (snapshot.Pause{Priority: priority, Received: time("rx", priority), Sent: time("tx", priority)}); p.Received != nil ||
			p.Sent != nil {
			found = append(found, p)
		}
	}
	return found
}
