package classify

import (
	"fmt"
	"net/netip"
)

// Bandwidth is what a node could send, in gigabits a second. Zero is unknown.
type Bandwidth struct {
	Peer string `json:"peer"`
	// Rails holds each rail on its own to that peer, and Total is the sum with all at once. Failed lists those that were tried in vain.
	Rails      []float64 `json:"rails_gbps"`
	Failed     []int     `json:"failed_rails,omitempty"`
	Total      float64   `json:"total_gbps"`
	Management float64   `json:"management_gbps,omitempty"`
	// Loads are those of the cables between switches, and the second tries.
	Loads []Load `json:"loads,omitempty"`
}

// A Load is one measurement from a rail to a peer's. Its Gbps is 0 if it did not finish.
type Load struct {
	Peer string  `json:"peer"`
	Src  int     `json:"src"`
	Dst  int     `json:"dst"`
	Gbps float64 `json:"gbps"`
	// Routers is set if it was one connection, and that was traced. It starts after the node's own leaf.
	Routers []netip.Addr `json:"routers,omitempty"`
}

// Rate writes gigabits a second with their unit.
func Rate(gbps float64) string {
	const megabits = 1000
	if gbps < 1 {
		return fmt.Sprintf("%.3g Mb/s", megabits*gbps)
	}
	return fmt.Sprintf("%.4g Gb/s", gbps)
}
