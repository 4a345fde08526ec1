package topology

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file carries a map from one reading to the next: its ids, and what should be there.

// forgetAfter is for how long a switch that nothing shows is kept, unless it is withdrawn. It outlasts a rack's repair.
const forgetAfter = 30 * 24 * time.Hour

// Memory is what is kept of a map.
type Memory struct {
	Switches  []RememberedSwitch `json:"switches"`
	Withdrawn []RememberedLoss   `json:"withdrawn"`
	// Subnets holds all that is known of InfiniBand's switches.
	Subnets *subnet.State `json:"subnets,omitempty"`
}

// A RememberedSwitch is known again by its ports, if it is a leaf, and else by its addresses.
type RememberedSwitch struct {
	ID        string           `json:"id"`
	Tier      classify.Tier    `json:"tier"`
	Rail      int              `json:"rail,omitempty"`
	Ports     []RememberedPort `json:"ports,omitempty"`
	Addresses []netip.Addr     `json:"addresses,omitempty"`
	Uplinks   []RememberedLink `json:"uplinks,omitempty"`
	Seen      time.Time        `json:"seen"`
}

// A RememberedPort is one rail of one node.
type RememberedPort struct {
	Node string `json:"node"`
	Rail int    `json:"rail"`
}

// A RememberedLink leads to a switch above. Cables holds the addresses of each one's lower and upper end.
type RememberedLink struct {
	To     string          `json:"to"`
	Cables [][2]netip.Addr `json:"cables"`
}

// A RememberedLoss is a withdrawal. It holds until a trace after Found has crossed each of its candidates.
type RememberedLoss struct {
	Candidates []classify.Part `json:"candidates"`
	Since      time.Time       `json:"since"`
	Found      time.Time       `json:"found"`
	Ended      time.Time       `json:"ended,omitzero"`
}

func (m *Map) port(p RememberedPort) *Port {
	if ports := m.ByNode[p.Node]; p.Rail >= 0 && p.Rail < len(ports) {
		return ports[p.Rail]
	}
	return nil
}

// joinAsRemembered puts the ports that the evidence does not tie to any node which was read under the leaf that they had.
func (m *Map) joinAsRemembered(shared disjoint.Sets, read []bool) {
	sure := make([]bool, len(m.Ports))
	for i, p := range m.Ports {
		root := shared.Find(i)
		sure[root] = sure[root] || read[i] && p.placed
	}
	for _, leaf := range m.memory.Switches {
		var home majority[int]
		var loose []*Port
		for _, remembered := range leaf.Ports {
			switch p := m.port(remembered); {
			case p == nil:
			case sure[shared.Find(p.Index)]:
				home.add(shared.Find(p.Index))
			default:
				loose = append(loose, p)
			}
		}
		if home.lead == 0 && loose != nil {
			home.add(loose[0].Index)
		}
		for _, p := range loose {
			// A set that holds two remembered leaves must not join them.
			if root := shared.Find(p.Index); !sure[root] {
				wasSure := sure[shared.Find(home.leader)]
				shared.Join(root, home.leader)
				sure[shared.Find(root)] = wasSure
			}
			p.placed = true
		}
	}
}

// recall gives the switches the ids that they had, and adds the switches and cables that the evidence no longer shows.
func (m *Map) recall() {
	if len(m.memory.Switches) == 0 {
		return
	}
	byID, merged := m.matchRemembered()
	for i := range m.memory.Switches {
		r := &m.memory.Switches[i]
		if byID[r.ID] == nil && !merged[r.ID] {
			byID[r.ID] = &Switch{Tier: r.Tier, remembered: r}
			m.Switches = append(m.Switches, byID[r.ID])
		}
	}
	for _, s := range m.Switches {
		if r := s.remembered; r != nil {
			s.ID, s.Rail, s.Unread, s.OneWay = r.ID, r.Rail, false, false
		} else if byID[s.ID] != nil {
			s.takeFreeID(byID)
		}
	}
	inUse := map[netip.Addr]bool{}
	for _, s := range m.Switches {
		for _, address := range s.Addresses {
			inUse[address] = true
		}
	}
	for _, s := range m.Switches {
		if s.remembered != nil {
			m.recallLinks(s, byID, inUse)
		}
	}
}

// matchRemembered gives each remembered switch the one that has most of its ports or addresses, the surest matches first.
// It returns them by their ids, and the ids that have turned out to be of pieces of others.
func (m *Map) matchRemembered() (byID map[string]*Switch, merged map[string]bool) {
	type match struct {
		remembered int
		found      *Switch
	}
	owners, votes := map[netip.Addr]*Switch{}, map[match]int{}
	for _, s := range m.Switches {
		for i := 0; i < len(s.Addresses) && s.Tier != classify.TierLeaf; i++ {
			owners[s.Addresses[i]] = s
		}
	}
	for i, r := range m.memory.Switches {
		for _, remembered := range r.Ports {
			if p := m.port(remembered); p != nil && r.Tier == classify.TierLeaf {
				votes[match{i, p.Leaf}]++
			}
		}
		for _, address := range r.Addresses {
			if s := owners[address]; s != nil && s.Tier == r.Tier {
				votes[match{i, s}]++
			}
		}
	}
	byID, merged = map[string]*Switch{}, map[string]bool{}
	surestFirst := func(a, b match) int {
		return cmp.Or(votes[b]-votes[a], a.remembered-b.remembered, cmp.Compare(a.found.ID, b.found.ID))
	}
	for _, one := range slices.SortedFunc(maps.Keys(votes), surestFirst) {
		switch r := &m.memory.Switches[one.remembered]; {
		case byID[r.ID] != nil:
		case one.found.remembered == nil:
			one.found.remembered, byID[r.ID] = r, one.found
		case r.Tier != classify.TierLeaf || 2*votes[one] > len(r.Ports):
			merged[r.ID] = true
		}
	}
	return byID, merged
}

// takeFreeID is for a new switch whose own id is remembered as another's.
func (s *Switch) takeFreeID(taken map[string]*Switch) {
	var ids []string
	for _, p := range s.Ports {
		ids = append(ids, leafID(p))
	}
	for i := 0; i < len(s.Addresses) && s.Ports == nil; i++ {
		ids = append(ids, upperID(s.Tier, s.Addresses[i]))
	}
	if k := slices.IndexFunc(ids, func(id string) bool { return taken[id] == nil }); k >= 0 {
		s.ID = ids[k]
	}
	for taken[s.ID] != nil {
		s.ID += "+"
	}
	taken[s.ID] = s
}

// recallLinks adds a switch's addresses and cables, but for those whose addresses are now in use elsewhere.
func (m *Map) recallLinks(s *Switch, byID map[string]*Switch, inUse map[netip.Addr]bool) {
	for _, address := range s.remembered.Addresses {
		if !inUse[address] {
			s.Addresses = append(s.Addresses, address)
		}
	}
	for _, remembered := range s.remembered.Uplinks {
		upper := byID[remembered.To]
		if upper == nil || compareSwitches(s.Tier, upper.Tier, "", "") >= 0 {
			continue
		}
		for _, addresses := range remembered.Cables {
			if inUse[addresses[0]] || inUse[addresses[1]] {
				continue
			}
			switch l := m.link(s, upper); {
			case len(l.Cables) < len(remembered.Cables):
				l.addCable(addresses)
			case len(l.Cables) == 1 && l.Cables[0].Addresses == [2]netip.Addr{}:
				l.Cables[0].Addresses = addresses
			}
		}
	}
}

// Remembered reports whether the memory had the switch.
func (s *Switch) Remembered() bool { return s.remembered != nil }

// Remember returns what to keep for the next reading. A map whose leaves are in doubt changes nothing.
func (m *Map) Remember(now time.Time, withdrawn []Withdrawal) *Memory {
	if m.tangled || m.blurred && len(m.memory.Switches) > 0 {
		return m.memory
	}
	memory, gone := &Memory{Subnets: m.memory.Subnets}, map[Element]bool{}
	for _, w := range withdrawn {
		if w.Candidates[0].Captured() {
			continue
		}
		loss := RememberedLoss{Since: w.Since.UTC(), Found: w.Found.UTC()}
		if w.Ended != 0 {
			loss.Ended = w.Ended.UTC()
		}
		for _, e := range w.Candidates {
			loss.Candidates = append(loss.Candidates, e.Part())
			gone[e] = gone[e] || w.Ended == 0
		}
		memory.Withdrawn = append(memory.Withdrawn, loss)
	}
	for _, s := range m.Switches {
		r := RememberedSwitch{ID: s.ID, Tier: s.Tier, Rail: s.Rail, Addresses: s.Addresses, Seen: now.Truncate(time.Hour)}
		if s.remembered != nil && s.Ports == nil && s.crossed == 0 && !gone[Element{Switch: s}] {
			r.Seen = s.remembered.Seen
		}
		if s.Known() && !s.Unread && !s.OneWay && !s.Removed && !s.onlyPlanned && s.Captured == nil && now.Sub(r.Seen) < forgetAfter {
			r.Ports, r.Uplinks = m.portsToRemember(s), linksToRemember(s, gone)
			memory.Switches = append(memory.Switches, r)
		}
	}
	return memory
}

func (m *Map) portsToRemember(s *Switch) (ports []RememberedPort) {
	for _, p := range s.Ports {
		ports = append(ports, RememberedPort{p.Node, p.Rail})
	}
	for i := 0; s.remembered != nil && i < len(s.remembered.Ports); i++ {
		if p := s.remembered.Ports[i]; m.port(p) == nil {
			ports = append(ports, p)
		}
	}
	return ports
}

// linksToRemember leaves out what only the siblings suggest, unless it has been found to be withdrawn.
func linksToRemember(s *Switch, gone map[Element]bool) (links []RememberedLink) {
	for _, l := range s.Uplinks {
		link := RememberedLink{To: l.Upper.ID}
		for _, c := range l.Cables {
			if !c.Removed && (!c.inferred || gone[Element{Cable: c}]) {
				link.Cables = append(link.Cables, c.Addresses)
			}
		}
		if link.Cables != nil {
			links = append(links, link)
		}
	}
	slices.SortFunc(links, func(a, b RememberedLink) int { return cmp.Compare(a.To, b.To) })
	return links
}

// recallWithdrawals returns those of the memory. One that holds keeps only the candidates that no trace has crossed since.
func (m *Map) recallWithdrawals() (withdrawn []Withdrawal) {
	if len(m.memory.Withdrawn) == 0 {
		return nil
	}
	elements := map[string]Element{}
	for e := range m.elements {
		elements[e.Part().String()] = e
	}
	for _, loss := range m.memory.Withdrawn {
		w := Withdrawal{Since: flows.At(loss.Since), Found: flows.At(loss.Found)}
		for _, p := range loss.Candidates {
			if e, known := elements[p.String()]; known && !e.removed() {
				w.Candidates = append(w.Candidates, e)
			}
		}
		out := slices.DeleteFunc(slices.Clone(w.Candidates), func(e Element) bool { return e.use().crossed > w.Found })
		switch {
		case w.Candidates == nil:
			continue
		case !loss.Ended.IsZero():
			w.Ended = flows.At(loss.Ended)
		case len(out) == 0:
			w.Ended = w.Candidates[0].use().crossed
		default:
			w.Candidates = out
		}
		withdrawn = append(withdrawn, w)
	}
	return withdrawn
}

// Vet refuses a memory that no map has given.
func (m *Memory) Vet() error {
	ids := map[string]bool{}
	for _, s := range m.Switches {
		if !slices.Contains(tiers(), s.Tier) || s.ID == "" || ids[s.ID] || s.Rail < 0 || s.Rail >= snapshot.MaxRails {
			return fmt.Errorf("the switch %q has no tier, or no id or rail of its own", s.ID)
		}
		ids[s.ID] = true
	}
	if m.Subnets != nil {
		return m.Subnets.Vet()
	}
	return nil
}
