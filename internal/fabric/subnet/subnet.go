// Package subnet follows InfiniBand subnets from one capture to the next: what is there, what has gone, and which
// counters rise. It is pure.
package subnet

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// OldAfter is the age from which a capture says nothing of now. The timer has then missed many turns.
	OldAfter = 10 * time.Minute
	// forgetAfter is for how long a part that has gone is expected back. It outlasts a rack's repair.
	forgetAfter = 30 * 24 * time.Hour
)

// State is all that the captures so far have shown. It is never changed: Follow makes the next.
type State struct {
	// Subnets is by the GUID of one switch of each. The counters of a subnet that is not known are under "".
	Subnets  map[string]Subnet `json:"subnets"`
	Switches []Switch          `json:"switches"`
	Cables   []Cable           `json:"cables"`
	Ports    []Port            `json:"ports,omitempty"`
	// Findings are the audit's, from the last captures that could be relied on.
	Findings []classify.Finding `json:"findings,omitempty"`
}

// A Subnet has the times of its last captures.
type Subnet struct {
	Captured time.Time `json:"captured,omitzero"`
	// Current is set if the last capture that was taken in was new at the time. Only then is what it lacks missing.
	Current bool `json:"current,omitempty"`
	// Shown is set if a later one was passed over, as it had only so many of the switches.
	Shown int `json:"switches_shown,omitempty"`
	// Counted and Checked are of the last reading of its counters that was not cut short.
	Counted time.Time `json:"counted,omitzero"`
	Checked int       `json:"ports_checked,omitempty"`
}

// A Switch is one that is there, or was.
type Switch struct {
	snapshot.CapturedSwitch
	Subnet string `json:"subnet"`
	Presence
}

// A Cable is one that is there, or was.
type Cable struct {
	snapshot.CapturedCable
	Presence
	// Best is the highest rate that it has had, and Slowed the time since which it has had less.
	Best   snapshot.LinkRate `json:"best_rate,omitzero"`
	Slowed time.Time         `json:"slowed,omitzero"`
	// Uncounted is set from when it comes up until its counters have been read. Errors of a link that trains are no rise.
	Uncounted bool `json:"uncounted,omitempty"`
}

// Follow returns the state after some captures. Those that it has already had change nothing. The state may be nil.
func (s *State) Follow(captures *snapshot.Captures, now time.Time) *State {
	if captures == nil {
		return nil
	}
	before := cmp.Or(s, &State{})
	next := &State{
		Subnets: map[string]Subnet{}, Switches: slices.Clone(before.Switches), Cables: slices.Clone(before.Cables),
		Ports: slices.Clone(before.Ports), Findings: before.Findings,
	}
	maps.Copy(next.Subnets, before.Subnets)
	current := now.Sub(captures.Time) < OldAfter
	whole := current
	for i := range captures.Topologies {
		t := &captures.Topologies[i]
		id := next.subnetOf(t)
		if last, known := before.Subnets[id]; !t.Cut && id != "" && (!known || t.Time.After(last.Captured)) {
			next.takeTopology(id, t, now.Sub(t.Time) < OldAfter)
		}
		whole = !t.Cut && current
	}
	for _, one := range next.Subnets {
		whole = whole && one.Shown == 0 && (one.Captured.IsZero() || one.Current)
	}
	for i := range captures.Counters {
		r := &captures.Counters[i]
		if id := next.subnetCounted(r); before.Subnets[id].Checked == 0 || r.Time.After(before.Subnets[id].Counted) {
			next.takeCounters(id, r)
		}
	}
	// The managers can be judged without a topology, and the cabling cannot.
	renewed := func(f classify.Finding) bool { return whole || current && f.Tier == classify.TierSubnet }
	next.Findings = slices.DeleteFunc(slices.Clone(next.Findings), renewed)
	for _, f := range captures.Findings {
		if renewed(f) {
			next.Findings = append(next.Findings, f)
		}
	}
	return next
}

// subnets returns that of each switch, by its GUID.
func (s *State) subnets() map[string]string {
	subnets := make(map[string]string, len(s.Switches))
	for _, one := range s.Switches {
		subnets[one.GUID] = one.Subnet
	}
	return subnets
}

// subnetOf returns that of the first switch which is known, or else a new one.
func (s *State) subnetOf(t *snapshot.Topology) string {
	known := s.subnets()
	for _, one := range t.Switches {
		if id := known[one.GUID]; id != "" {
			return id
		}
	}
	if len(t.Switches) == 0 {
		return ""
	}
	return t.Switches[0].GUID
}

// Vet refuses a state that no captures have given.
func (s *State) Vet() error {
	subnets := s.subnets()
	for _, c := range s.Cables {
		if err := vetCable(&c.CapturedCable, func(guid string) bool { return subnets[guid] != "" }); err != nil {
			return err
		}
	}
	return nil
}

// VetCaptures refuses those that no file has given. They may be nil.
func VetCaptures(captures *snapshot.Captures) error {
	for _, t := range cmp.Or(captures, &snapshot.Captures{}).Topologies {
		switches := map[string]bool{}
		for _, s := range t.Switches {
			switches[s.GUID] = s.GUID != ""
		}
		for _, c := range t.Cables {
			if err := vetCable(&c, func(guid string) bool { return switches[guid] }); err != nil {
				return err
			}
		}
	}
	return nil
}

func vetCable(c *snapshot.CapturedCable, isSwitch func(guid string) bool) error {
	loose := !isSwitch(c.Ends[1].GUID) || c.Host == "" && !isSwitch(c.Ends[0].GUID)
	if loose || c.Rail != nil && (*c.Rail < 0 || *c.Rail >= snapshot.MaxRails) {
		return errors.New("a cable of a capture leads to no switch, or has a rail that is out of range")
	}
	return nil
}

// Captured returns the time of the oldest subnet's last whole capture.
func (s *State) Captured() (oldest time.Time) {
	for id, subnet := range s.Subnets {
		if id != "" && (oldest.IsZero() || subnet.Captured.Before(oldest)) {
			oldest = subnet.Captured
		}
	}
	return oldest
}
