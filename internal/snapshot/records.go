package snapshot

import (
	"net/netip"

	"github.com/railscope/railscope/classify"
)

// Records is what the operator's files and flags, and reverse DNS, say of a fabric.
type Records struct {
	Names   []SwitchName   `json:"names,omitempty"`
	Cabling []CabledSwitch `json:"cabling,omitempty"`
	Plan    []PlannedCable `json:"plan,omitempty"`
	// Removed names the switches and links that are out on purpose.
	Removed []string `json:"removed,omitempty"`
}

// SwitchName names the switch that has an address in a network.
type SwitchName struct {
	Network netip.Prefix `json:"network"`
	Name    string       `json:"name"`
}

// CabledSwitch is a switch of an InfiniBand capture.
type CabledSwitch struct {
	GUID string        `json:"guid"`
	Name string        `json:"name"`
	Tier classify.Tier `json:"tier"`
	// Ports holds the GUIDs of the adapter ports on it, and Above those of the switches that it has uplinks to.
	Ports []string `json:"ports,omitempty"`
	Above []string `json:"above,omitempty"`
}

// PlannedCable is one of a cabling plan. Its ends are in any order.
type PlannedCable struct {
	Ends  [2]PlannedEnd `json:"ends"`
	Label string        `json:"label,omitempty"`
}

// PlannedEnd is a port of a host or a switch, as a plan writes it.
type PlannedEnd struct {
	Device  string     `json:"device"`
	Port    string     `json:"port"`
	Rack    string     `json:"rack,omitempty"`
	Address netip.Addr `json:"address,omitzero"`
	// Host is set if the plan says that the device is one.
	Host bool `json:"host,omitempty"`
}
