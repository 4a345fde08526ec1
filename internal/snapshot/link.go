package snapshot

import "github.com/railscope/railscope/classify"

// Link is one reading of a port's link, under the same names for every driver.
type Link struct {
	// Counts holds those that the port has.
	Counts map[LinkCount]uint64 `json:"counts,omitempty"`
	// Pauses is by priority, for those with PFC or with any pause.
	Pauses []Pause `json:"pauses,omitempty"`
	// FEC is the active mode: none, rs, baser or llrs.
	FEC string `json:"fec,omitempty"`
	// BitErrorRatio is that before correction, between the last two readings.
	BitErrorRatio *float64 `json:"bit_error_ratio,omitempty"`
	// Celsius is that of the NIC's hottest sensor, without its optics.
	Celsius   *float64            `json:"celsius,omitempty"`
	Reporters []HealthReporter    `json:"devlink_health,omitempty"`
	Events    classify.LinkEvents `json:"events,omitzero"`
}

// LinkCount names a counter that drivers keep under different names.
type LinkCount string

// The counts.
const (
	LinkDrops         LinkCount = "link_drops"
	BadFrames         LinkCount = "bad_frames"
	Discards          LinkCount = "discards"
	CorrectedBits     LinkCount = "fec_corrections"
	CorrectedBlocks   LinkCount = "fec_corrected_blocks"
	Uncorrected       LinkCount = "fec_uncorrected"
	PauseStorms       LinkCount = "pause_storms"
	GlobalPauses      LinkCount = "global_pauses_received"
	PCIeCorrectable   LinkCount = "pcie_correctable"
	PCIeUncorrectable LinkCount = "pcie_uncorrectable"
)

// AllPriorities stands for the priority of global pause.
const AllPriorities = -1

// Pause is for how many microseconds one priority has been paused by the switch, and has paused it.
type Pause struct {
	Priority int     `json:"priority"`
	Received *uint64 `json:"received_us,omitempty"`
	Sent     *uint64 `json:"sent_us,omitempty"`
}

// Total returns the sum of both times.
func (p Pause) Total() (total uint64) {
	for _, time := range []*uint64{p.Received, p.Sent} {
		if time != nil {
			total += *time
		}
	}
	return total
}

// HealthReporter is one of a driver's reporters in devlink.
type HealthReporter struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Errors  uint64 `json:"errors"`
}

// Unknown says why a subject could not be read.
type Unknown struct {
	Subject string `json:"subject"`
	Why     string `json:"why"`
}

// GPUDirect holds what decides whether a NIC can reach the memory of its GPU.
type GPUDirect struct {
	// Memory is how the NIC gets at it: peer_memory, or else dma_buf, which no file proves.
	Memory string `json:"memory"`
	// IOMMU is off, passthrough or translating.
	IOMMU string `json:"iommu"`
	// Path is what lies between the two: pcie_switch, host_bridge, sockets or unknown.
	Path     string            `json:"path"`
	Advisory classify.Advisory `json:"advisory,omitzero"`
}
