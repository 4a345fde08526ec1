package snapshot

import (
	"net/netip"
)

// Records is what the operator's files and flags, and reverse DNS, say of a fabric.
type Records struct {
	Names    []SwitchName   `json:"names,omitempty"`
	Captures *Captures      `json:"captures,omitempty"`
	Plan     []PlannedCable `json:"plan,omitempty"`
	// Removed names the switches and links that are out on purpose.
	Removed []string `json:"removed,omitempty"`
}

// SwitchName names the switch that has an address in a network.
type SwitchName struct {
	Network netip.Prefix `json:"network"`
	Name    string       `json:"name"`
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
