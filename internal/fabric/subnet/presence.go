package subnet

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file finds the switches and cables that go and come back.

// A part flaps once it has gone flappingOutages times within flappingWindow. A repair takes it out once or twice.
const flappingOutages, flappingWindow = 3, 30 * time.Minute

// Presence says whether a part is there.
type Presence struct {
	// Gone is the time of the first capture that lacked it, and Seen that of the one before.
	Gone time.Time `json:"gone,omitzero"`
	Seen time.Time `json:"seen,omitzero"`
	// Outages holds the recent times at which it went by itself, and not with its switch or host.
	Outages []time.Time `json:"outages,omitempty"`
}

// Present is true unless a capture has shown that the part has gone.
func (p *Presence) Present() bool { return p.Gone.IsZero() }

// Flaps reports whether the part has lately gone again and again.
func (p *Presence) Flaps() bool { return len(p.Outages) >= flappingOutages }

func (p *Presence) leave(seen, at time.Time, byItself bool) {
	if !p.Present() {
		return
	}
	p.Seen, p.Gone = seen, at
	if byItself {
		p.Outages = append(slices.Clip(p.Outages), at)
	}
}

// age drops the old outages, and reports whether the part itself is to be forgotten.
func (p *Presence) age(now time.Time) (forgotten bool) {
	p.Outages = slices.DeleteFunc(slices.Clone(p.Outages), func(at time.Time) bool { return now.Sub(at) > flappingWindow })
	return !p.Present() && now.Sub(p.Gone) > forgetAfter
}

// takeTopology adds what a capture has. Only a current one withdraws what it lacks.
func (s *State) takeTopology(id string, t *snapshot.Topology, current bool) {
	subnet, known := s.Subnets[id]
	present := 0
	for _, one := range s.Switches {
		if one.Subnet == id && one.Present() {
			present++
		}
	}
	// A host whose own leaf is cut off captures an island, and the rest of the subnet is fine.
	if subnet.Shown = 0; 2*len(t.Switches) < present {
		subnet.Shown = len(t.Switches)
		s.Subnets[id] = subnet
		return
	}
	seen := subnet.Captured
	subnet.Captured, subnet.Current = t.Time, current
	s.Subnets[id] = subnet
	captured := s.takeSwitches(id, t)
	for i := range s.Switches {
		if one := &s.Switches[i]; one.Subnet == id && !captured[one.GUID] && current {
			one.leave(seen, t.Time, true)
		}
	}
	lacking := s.takeCables(t, known)
	subnets, hosts := s.subnets(), map[string]bool{}
	for _, c := range t.Cables {
		hosts[c.Host] = true
	}
	for _, i := range lacking {
		if c := &s.Cables[i]; subnets[c.Ends[1].GUID] == id && current {
			c.leave(seen, t.Time, captured[c.Ends[1].GUID] && (captured[c.Ends[0].GUID] || c.Host != "" && hosts[c.Host]))
		}
	}
	s.forget(t)
}

// takeSwitches returns the GUIDs that the capture has.
func (s *State) takeSwitches(id string, t *snapshot.Topology) map[string]bool {
	places, captured := map[string]int{}, map[string]bool{}
	for i, one := range s.Switches {
		places[one.GUID] = i
	}
	for _, one := range t.Switches {
		captured[one.GUID] = true
		k, known := places[one.GUID]
		if !known {
			s.Switches = append(s.Switches, Switch{CapturedSwitch: one, Subnet: id})
			continue
		}
		// Levels count from the hosts, so they shift while hosts or cables are away. A switch that gains hosts comes down.
		one.Level = min(one.Level, s.Switches[k].Level)
		s.Switches[k] = Switch{CapturedSwitch: one, Subnet: id, Presence: Presence{Outages: s.Switches[k].Outages}}
	}
	return captured
}

// ordered returns a cable's ends in an order that does not depend on the levels.
func ordered(c *snapshot.CapturedCable) [2]snapshot.Socket {
	if a, b := c.Ends[0], c.Ends[1]; cmp.Or(cmp.Compare(a.GUID, b.GUID), a.Port-b.Port) > 0 {
		return [2]snapshot.Socket{b, a}
	}
	return c.Ends
}

// takeCables returns the places of those that the capture lacks.
func (s *State) takeCables(t *snapshot.Topology, followed bool) (lacking []int) {
	places, captured := make(map[[2]snapshot.Socket]int, len(s.Cables)), make([]bool, len(s.Cables))
	for i := range s.Cables {
		places[ordered(&s.Cables[i].CapturedCable)] = i
	}
	for _, c := range t.Cables {
		if k, known := places[ordered(&c)]; known {
			captured[k] = true
			s.Cables[k].take(c, t.Time)
		} else {
			s.Cables = append(s.Cables, Cable{CapturedCable: c, Best: c.Rate, Uncounted: followed})
		}
	}
	for i, there := range captured {
		if !there {
			lacking = append(lacking, i)
		}
	}
	return lacking
}

func (c *Cable) take(captured snapshot.CapturedCable, at time.Time) {
	// A host that has lost most of its rails no longer looks like one that has any.
	if captured.Rail == nil && captured.Host == c.Host {
		captured.Rail = c.Rail
	}
	c.CapturedCable, c.Uncounted, c.Presence = captured, c.Uncounted || !c.Present(), Presence{Outages: c.Outages}
	switch {
	case c.Rate.Gbps == 0:
	case c.Rate.Gbps >= c.Best.Gbps, !c.Slowed.IsZero() && at.Sub(c.Slowed) > forgetAfter:
		c.Best, c.Slowed = c.Rate, time.Time{}
	case c.Slowed.IsZero():
		c.Slowed = at
	}
}

// forget drops what has been gone for long, and what has been replaced: a cable with another in one of its
// sockets, and a switch that is left with no cable.
func (s *State) forget(t *snapshot.Topology) {
	plugged := make(map[snapshot.Socket][2]snapshot.Socket, 2*len(t.Cables))
	for i := range t.Cables {
		ends := ordered(&t.Cables[i])
		plugged[ends[0]], plugged[ends[1]] = ends, ends
	}
	cabled, kept := map[string]bool{}, s.Cables[:0]
	for _, c := range s.Cables {
		replaced := slices.ContainsFunc(c.Ends[:], func(end snapshot.Socket) bool {
			now, used := plugged[end]
			return used && end.Port != 0 && now != ordered(&c.CapturedCable)
		})
		if !c.age(t.Time) && !replaced {
			kept = append(kept, c)
			cabled[c.Ends[0].GUID], cabled[c.Ends[1].GUID] = true, true
		}
	}
	s.Cables = kept
	for i := range s.Switches {
		s.Switches[i].age(t.Time)
	}
	s.Switches = slices.DeleteFunc(s.Switches, func(one Switch) bool { return !cabled[one.GUID] })
}
