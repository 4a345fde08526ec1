package classify

import (
	"fmt"
	"slices"
	"strings"
)

// Priorities is a set of the eight Ethernet priorities, with priority 0 in the lowest bit.
type Priorities uint8

// Has reports whether the set holds a priority.
func (p Priorities) Has(priority int) bool { return p>>priority&1 != 0 }

// String returns the priorities with commas, or "none".
func (p Priorities) String() string {
	var words []string
	for priority := range 8 {
		if p.Has(priority) {
			words = append(words, fmt.Sprint(priority))
		}
	}
	if words == nil {
		return "none"
	}
	return strings.Join(words, ",")
}

// Trust is the field of a packet that a NIC takes its priority from.
type Trust string

// The fields.
const (
	TrustDSCP Trust = "dscp"
	TrustPCP  Trust = "pcp"
)

// QoS holds a RoCE port's settings for lossless traffic. One that is nil or empty could not be read.
type QoS struct {
	PFC   *Priorities `json:"pfc,omitempty"`
	Trust Trust       `json:"trust,omitempty"`
	// DSCPPriorities holds the priority of each of the 64 DSCPs, where they are trusted.
	DSCPPriorities []int `json:"dscp_priorities,omitempty"`
	// ETS holds the percentage of the link that each priority's class is sure of, which is 0 for a strict one.
	ETS         []int `json:"ets,omitempty"`
	GlobalPause *bool `json:"global_pause,omitempty"`
	// SlowsDown holds the priorities on which DCQCN reacts to a congestion notification, and Notifies those on which it sends one.
	SlowsDown *Priorities `json:"dcqcn_rp,omitempty"`
	Notifies  *Priorities `json:"dcqcn_np,omitempty"`
	CNPDSCP   *int        `json:"cnp_dscp,omitempty"`
}

// priority returns that of a class on the port, and whether the port's settings show it.
func (q QoS) priority(c Class) (priority int, sure bool) {
	switch {
	case len(q.DSCPPriorities) > c.DSCP():
		return q.DSCPPriorities[c.DSCP()], true
	case q.Trust == TrustPCP:
		return int(c.SL & 7), true
	default:
		return c.DSCP() / 8, false
	}
}

// Settings returns each known setting in words, by its name. Ports that carry a class alike have the same words.
func (q QoS) Settings(c Class) map[string]string {
	settings := map[string]string{}
	priority, sure := q.priority(c)
	if q.PFC != nil {
		settings["PFC on priorities"] = q.PFC.String()
	}
	if sure {
		settings["trust"], settings["the jobs' class on priority"] = string(q.Trust), fmt.Sprint(priority)
	}
	if q.ETS != nil {
		settings["ETS shares"] = strings.ReplaceAll(strings.Trim(fmt.Sprint(q.ETS), "[]"), " ", ",")
	}
	if q.GlobalPause != nil {
		state := "off"
		if *q.GlobalPause {
			state = "on"
		}
		settings["global pause"] = state
	}
	if q.SlowsDown != nil && q.Notifies != nil {
		settings["DCQCN on priorities"] = (*q.SlowsDown & *q.Notifies).String()
	}
	if q.CNPDSCP != nil {
		settings["congestion notifications on DSCP"] = fmt.Sprint(*q.CNPDSCP)
	}
	return settings
}

// LinkEvents is what a port's own counters show of the last quarter of an hour.
type LinkEvents struct {
	// Counted is set if the port has counters of bad frames, and has been read twice.
	Counted bool `json:"counted,omitempty"`
	// Drops counts the times that the link went down, and DownReason is the driver's word on why it is down now.
	Drops      int    `json:"drops,omitempty"`
	DownReason string `json:"down_reason,omitempty"`
	// Uncorrected counts the errors that FEC could not correct while the link stayed up, and UncorrectedRises in how many readings.
	Uncorrected      uint64 `json:"uncorrected,omitempty"`
	UncorrectedRises int    `json:"uncorrected_rises,omitempty"`
	BadFrames        uint64 `json:"bad_frames,omitempty"`
	Discards         uint64 `json:"discards,omitempty"`
	PCIeErrors       uint64 `json:"pcie_errors,omitempty"`
	// PausesRead is set if the port counts the time of each kind of pause that it has on.
	PausesRead bool `json:"pauses_read,omitempty"`
	// Paused is the share of the last minute for which the switch has paused the port, and Pausing the reverse.
	Paused  float64 `json:"paused_ratio,omitempty"`
	Pausing float64 `json:"pausing_ratio,omitempty"`
	// Storms counts the pause storms that the NIC's firmware has reported.
	Storms uint64 `json:"pause_storms,omitempty"`
	// Saturated names the error counters that are stuck at their maximum, and Unhealthy the driver's health reporters that show an error.
	Saturated []string `json:"saturated,omitempty"`
	Unhealthy []string `json:"unhealthy,omitempty"`
}

// Sentence says what the counters show, for a finding about the port. It is empty if nothing is known.
func (e LinkEvents) Sentence() string {
	count := func(n uint64, what string) string { return known(n > 0, fmt.Sprint(what, ": ", n)) }
	const noticeable = 0.01
	shown := slices.DeleteFunc([]string{
		known(e.DownReason != "", "the link is down for "+e.DownReason),
		count(uint64(max(0, e.Drops)), "link drops"), count(e.Uncorrected, "errors that FEC could not correct"),
		count(e.BadFrames, "bad frames"),
		count(e.Discards, "discards"), count(e.PCIeErrors, "PCIe errors"), count(e.Storms, "pause storms"),
		known(e.Paused >= noticeable, "paused by the switch for "+percent(e.Paused)+" of the last minute"),
		known(e.Pausing >= noticeable, "pausing the switch for "+percent(e.Pausing)+" of the last minute"),
		known(e.Unhealthy != nil, "errors in devlink health: "+strings.Join(e.Unhealthy, ", ")),
	}, func(words string) bool { return words == "" })
	if len(shown) == 0 {
		pauses := ". Its pauses are not known."
		if e.PausesRead {
			pauses = ", and no pause in the last minute."
		}
		return known(e.Counted, "The port's own counters show no error in the last 15 minutes"+pauses)
	}
	return "The port's own counters, over the last 15 minutes: " + strings.Join(shown, "; ") + "."
}

// Advisory is what is known against a port's firmware, or against GPUDirect RDMA on it.
type Advisory struct {
	Severity Severity `json:"severity"`
	// Reason is one or more sentences.
	Reason string `json:"reason"`
}
