package subnet

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file finds the counters that rise.

const (
	// risesKept is the time over which rises are added up, and so for how long a finding outlasts the last.
	risesKept = 10 * time.Minute
	// Of a rise between readings that are further apart than longestGap, only that share counts against a threshold.
	longestGap = time.Hour

	linkDowned snapshot.PortCounter = "LinkDownedCounter"
)

// A Cause is what makes a counter rise.
type Cause int

// The causes.
const (
	// Damage is the cable's, or that of a port at either end.
	Damage Cause = iota
	Congestion
)

// A rule is for one counter. The thresholds are those of the file error_thresholds in infiniband-diags,
// and the widths those of the attribute PortCounters, whose counters stop at their maximum.
type rule struct {
	counter   snapshot.PortCounter
	cause     Cause
	threshold uint64
	bits      int
}

// rules leaves out the counters of packets that were damaged or misrouted elsewhere.
func rules() []rule {
	return []rule{
		{"SymbolErrorCounter", Damage, 10, 16},
		{"LinkErrorRecoveryCounter", Damage, 10, 8},
		{linkDowned, Damage, 10, 8},
		{"PortRcvErrors", Damage, 10, 16},
		{"LocalLinkIntegrityErrors", Damage, 10, 4},
		{"ExcessiveBufferOverrunErrors", Damage, 10, 4},
		{"PortXmitDiscards", Congestion, 100, 16},
		{"PortXmitWait", Congestion, 1000, 32},
	}
}

// Judged reports whether a counter has a rule.
func Judged(counter snapshot.PortCounter) bool {
	return slices.ContainsFunc(rules(), func(r rule) bool { return r.counter == counter })
}

// A Port is one that has counted something. It keeps its counts while it is not listed, as a query may have failed.
type Port struct {
	snapshot.PortCounters
	Subnet string `json:"subnet,omitempty"`
	// Listed is the time of the last reading that had it.
	Listed time.Time `json:"listed"`
	Rises  []Rise    `json:"rises,omitempty"`
}

// A Rise is between two readings.
type Rise struct {
	From   time.Time       `json:"from"`
	To     time.Time       `json:"to"`
	Counts snapshot.Counts `json:"counts"`
}

// subnetCounted returns the subnet that a reading is of, or "".
func (s *State) subnetCounted(r *snapshot.CounterReading) string {
	subnets := s.subnets()
	if id := subnets[r.Beside]; id != "" {
		return id
	}
	if ids := slices.Compact(slices.Sorted(maps.Values(subnets))); len(ids) == 1 {
		return ids[0]
	}
	for _, c := range s.Cables {
		subnets[c.Ends[0].GUID] = subnets[c.Ends[1].GUID]
	}
	for _, p := range r.Ports {
		if id := subnets[p.GUID]; id != "" {
			return id
		}
	}
	return ""
}

func (s *State) takeCounters(id string, r *snapshot.CounterReading) {
	const alike = 0.9
	subnet := s.Subnets[id]
	// What the last reading did not list was 0, unless it asked fewer ports.
	fromZero := subnet.Checked > 0 && float64(subnet.Checked) >= alike*float64(r.Checked)
	places, cables := map[snapshot.Socket]int{}, s.bySocket()
	for i, p := range s.Ports {
		places[p.Socket] = i
	}
	for _, listed := range r.Ports {
		k, known := places[listed.Socket]
		if !known {
			k, places[listed.Socket] = len(s.Ports), len(s.Ports)
			s.Ports = append(s.Ports, Port{})
		}
		p, cable := &s.Ports[k], cables[listed.Socket]
		rise := Rise{From: p.Listed, To: r.Time, Counts: risen(p.Counts, listed.Counts)}
		if fromZero && subnet.Counted.After(rise.From) {
			rise.From = subnet.Counted
		}
		if (known || fromZero) && len(rise.Counts) > 0 && (cable == nil || cable.Present() && !cable.Uncounted) {
			p.Rises = append(slices.Clip(p.Rises), rise)
			cable.noteDrops(rise)
		}
		p.PortCounters, p.Subnet, p.Listed = listed, id, r.Time
	}
	if r.Checked > 0 {
		subnet.Counted, subnet.Checked = r.Time, r.Checked
		s.Subnets[id] = subnet
		s.closeReading(id, r)
	}
}

// risen leaves out a counter that has fallen, as it was reset.
func risen(before, after snapshot.Counts) snapshot.Counts {
	rises := snapshot.Counts{}
	for counter, value := range after {
		if value > before[counter] {
			rises[counter] = value - before[counter]
		}
	}
	return rises
}

// noteDrops takes the outages that were too brief for a capture. Both ends count the same ones.
// A host's link drops several times as it boots.
func (c *Cable) noteDrops(rise Rise) {
	if c == nil || c.Host != "" || rise.To.Sub(rise.From) > flappingWindow {
		return
	}
	noted := len(slices.DeleteFunc(slices.Clone(c.Outages), func(at time.Time) bool { return !at.Equal(rise.To) }))
	for range int(min(rise.Counts[linkDowned], flappingOutages)) - noted {
		c.Outages = append(slices.Clip(c.Outages), rise.To)
	}
}

// closeReading ages what a whole reading has covered.
func (s *State) closeReading(id string, r *snapshot.CounterReading) {
	subnets := s.subnets()
	for i := range s.Cables {
		if c := &s.Cables[i]; subnets[c.Ends[1].GUID] == id {
			c.Uncounted = false
		}
	}
	for i := range s.Ports {
		if p := &s.Ports[i]; p.Subnet == id {
			p.Rises = slices.DeleteFunc(slices.Clone(p.Rises), func(rise Rise) bool { return r.Time.Sub(rise.To) >= risesKept })
		}
	}
	s.Ports = slices.DeleteFunc(s.Ports, func(p Port) bool { return r.Time.Sub(p.Listed) > forgetAfter })
}

// bySocket returns the cable at each.
func (s *State) bySocket() map[snapshot.Socket]*Cable {
	cables := make(map[snapshot.Socket]*Cable, 2*len(s.Cables))
	for i := range s.Cables {
		c := &s.Cables[i]
		cables[c.Ends[0]], cables[c.Ends[1]] = c, c
	}
	return cables
}

// Risen returns the recent rises of one cause that are past their thresholds. Its counts are empty if there are none.
func (p *Port) Risen(cause Cause) (sum Rise) {
	for _, r := range rules() {
		total, weighed := uint64(0), 0.0
		for i := 0; i < len(p.Rises) && r.cause == cause; i++ {
			rise := p.Rises[i]
			total += rise.Counts[r.counter]
			weighed += float64(rise.Counts[r.counter]) / math.Max(1, rise.To.Sub(rise.From).Seconds()/longestGap.Seconds())
		}
		if weighed <= float64(r.threshold) {
			continue
		}
		if sum.Counts == nil {
			sum.Counts = snapshot.Counts{}
		}
		sum.Counts[r.counter] = total
		for _, rise := range p.Rises {
			if rise.Counts[r.counter] > 0 && (sum.To.IsZero() || rise.From.Before(sum.From)) {
				sum.From = rise.From
			}
			if rise.Counts[r.counter] > 0 && rise.To.After(sum.To) {
				sum.To = rise.To
			}
		}
	}
	return sum
}

// saturated returns the counters of one cause that the last reading found at their maximum.
func (s *State) saturated(p *Port, cause Cause) (counters []snapshot.PortCounter) {
	for _, r := range rules() {
		if r.cause == cause && p.Counts[r.counter] == 1<<r.bits-1 && !p.Listed.Before(s.Subnets[p.Subnet].Counted) {
			counters = append(counters, r.counter)
		}
	}
	return counters
}

// Rises returns each counter of the last readings, those that have risen most first.
func (s *State) Rises() (all []snapshot.CounterRise) {
	for _, p := range s.Ports {
		var last Rise
		if len(p.Rises) > 0 && p.Rises[len(p.Rises)-1].To.Equal(p.Listed) {
			last = p.Rises[len(p.Rises)-1]
		}
		for _, counter := range slices.Sorted(maps.Keys(p.Counts)) {
			row := snapshot.CounterRise{Socket: p.Socket, Name: p.Name, Counter: counter, Value: p.Counts[counter], Rise: last.Counts[counter]}
			if gap := last.To.Sub(last.From); gap >= time.Second {
				row.PerMinute = float64(row.Rise) / gap.Minutes()
			}
			if !p.Listed.Before(s.Subnets[p.Subnet].Counted) {
				all = append(all, row)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b snapshot.CounterRise) int { return cmp.Compare(b.Rise, a.Rise) })
	return all
}
