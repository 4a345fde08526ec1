package topology

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file puts the switches, cables and hosts of InfiniBand's captures on the map.

// Following returns the memory with some captures taken in. Either may be nil.
func (m *Memory) Following(captures *snapshot.Captures, now time.Time) *Memory {
	if m == nil && captures == nil {
		return nil
	}
	next := *cmp.Or(m, &Memory{})
	next.Subnets = next.Subnets.Follow(captures, now)
	return &next
}

// A HostCable is that of an adapter in a capture.
type HostCable struct {
	*subnet.Cable
	Node string
	// Port is nil unless the adapter is a rail.
	Port *Port
	Leaf *Switch
}

// Part returns the cable as findings name it.
func (c HostCable) Part() classify.Part {
	if c.Port != nil {
		return c.Port.PartWithEnds()
	}
	part := classify.HostPart(c.Node)
	part.Ends = []classify.End{{Name: c.Node, Port: c.Adapter}, {Switch: c.Leaf.ID, Name: c.Leaf.Name, Port: portName(c.Ends[1])}}
	return part
}

func portName(s snapshot.Socket) string {
	if s.Port == 0 {
		return ""
	}
	return strconv.Itoa(s.Port)
}

// plugInHosts finds each adapter's port by its GUID. A host that no exporter speaks for gets the ports that the capture has.
func (m *Map) plugInHosts(nodes []*snapshot.Evidence) {
	state := m.memory.Subnets
	if state == nil {
		return
	}
	read, byGUID, nodeOf, leaves := map[string]bool{}, map[string]*Port{}, map[string]string{}, map[string]bool{}
	for _, n := range nodes {
		read[n.Node] = true
	}
	for _, p := range m.Ports {
		short, _, _ := strings.Cut(p.Node, ".")
		byGUID[p.GUID], nodeOf[short] = p, p.Node
	}
	for _, s := range state.Switches {
		leaves[s.GUID] = s.Tier() == classify.TierLeaf
	}
	for i := range state.Cables {
		if c := &state.Cables[i]; c.Host != "" && byGUID[c.Ends[0].GUID] != nil {
			nodeOf[c.Host] = byGUID[c.Ends[0].GUID].Node
		}
	}
	// A cable that has gone may have had the rail of one that is there.
	for _, present := range []bool{true, false} {
		for i := range state.Cables {
			c := &state.Cables[i]
			if c.Host == "" || c.Present() != present {
				continue
			}
			cable := HostCable{Cable: c, Node: cmp.Or(nodeOf[c.Host], c.Host), Port: byGUID[c.Ends[0].GUID]}
			if c.Rail != nil && !read[cable.Node] && leaves[c.Ends[1].GUID] {
				cable.Port = m.addCapturedPort(cable)
			}
			if cable.Port != nil && leaves[c.Ends[1].GUID] {
				cable.Port.Socket, cable.Port.placed = portName(c.Ends[1]), true
			} else {
				cable.Port = nil
			}
			m.HostCables = append(m.HostCables, cable)
		}
	}
}

// addCapturedPort returns nil if the rail is taken.
func (m *Map) addCapturedPort(c HostCable) *Port {
	before := len(m.ByNode[c.Node])
	p := m.portsOf(c.Node, *c.Rail+1)[*c.Rail]
	for _, added := range m.ByNode[c.Node][before:] {
		added.State, added.OnlyCaptured = classify.Absent, true
	}
	if p.GUID != "" {
		return nil
	}
	p.PortFacts = snapshot.PortFacts{State: classify.Down, Device: c.Adapter, GUID: c.Ends[0].GUID}
	if c.Present() {
		p.State, p.RateGbps = classify.Up, c.Rate.Gbps
	}
	return p
}

func (m *Map) joinAsCaptured(shared disjoint.Sets) {
	first := map[string]*Port{}
	for _, c := range m.HostCables {
		if leaf := c.Ends[1].GUID; c.Port != nil {
			first[leaf] = cmp.Or(first[leaf], c.Port)
			shared.Join(first[leaf].Index, c.Port.Index)
		}
	}
}

func (m *Map) addCapturedSwitches() {
	state := m.memory.Subnets
	if state == nil {
		return
	}
	byGUID := map[string]*Switch{}
	for _, c := range m.HostCables {
		if c.Port != nil {
			byGUID[c.Ends[1].GUID] = c.Port.Leaf
		}
	}
	for i := range state.Switches {
		captured := &state.Switches[i]
		if byGUID[captured.GUID] == nil {
			byGUID[captured.GUID] = &Switch{Tier: captured.Tier()}
			m.Switches = append(m.Switches, byGUID[captured.GUID])
		}
		s := byGUID[captured.GUID]
		s.ID, s.Captured, s.Unread, s.carries = string(s.Tier)+"-"+captured.GUID, captured, false, captured.Present()
		s.Current = state.Subnets[captured.Subnet].Current
		s.uplinksPlanned = !captured.Short || !s.Current
	}
	for i, c := range m.HostCables {
		m.HostCables[i].Leaf = byGUID[c.Ends[1].GUID]
	}
	for i := range state.Cables {
		if c := &state.Cables[i]; c.Host == "" {
			m.addCapturedCable(c, [2]*Switch{byGUID[c.Ends[0].GUID], byGUID[c.Ends[1].GUID]})
		}
	}
	m.cablesApart = m.cablesApart || len(m.traces) == 0
}

func (m *Map) addCapturedCable(captured *subnet.Cable, ends [2]*Switch) {
	ports := [2]string{portName(captured.Ends[0]), portName(captured.Ends[1])}
	if a, b := ends[0].Captured, ends[1].Captured; cmp.Or(a.Level-b.Level, cmp.Compare(a.GUID, b.GUID)) > 0 {
		ends, ports = [2]*Switch{ends[1], ends[0]}, [2]string{ports[1], ports[0]}
	}
	c := m.link(ends[0], ends[1]).addCable([2]netip.Addr{})
	c.Ports, c.Captured, c.traced = ports, captured, captured.Present()
	c.carries = captured.Present() && ends[0].Current // an old capture does not show that it is up
}

// Subnets returns what the captures have shown, or nil.
func (m *Map) Subnets() *subnet.State { return m.memory.Subnets }

// Captured reports whether a capture has the element, or the switch below it.
func (e Element) Captured() bool {
	lower := e.switches()[0]
	return lower.Captured != nil || lower.onlyPlanned && len(lower.Below) > 0 && lower.Below[0].Captured != nil
}

// Presence returns what the captures say of an element, or nil if none has had it.
func (e Element) Presence() *subnet.Presence {
	switch {
	case e.Cable != nil && e.Cable.Captured != nil:
		return &e.Cable.Captured.Presence
	case e.Cable == nil && e.Switch.Captured != nil:
		return &e.Switch.Captured.Presence
	default:
		return nil
	}
}

// gone reports whether an element has left the captures, or should be in them and is not.
func (e Element) gone() bool {
	switch lower := e.switches()[0]; {
	case e.Presence() != nil:
		return !e.Presence().Present()
	case e.Cable != nil:
		return lower.Current
	default:
		return e.Captured() && lower.Below[0].Current
	}
}

// capturedWithdrawals returns the switches that have gone, and the cables that have gone without their switches.
func (m *Map) capturedWithdrawals() (withdrawn []Withdrawal) {
	add := func(e Element) {
		if !e.gone() || e.removed() {
			return
		}
		w := Withdrawal{Candidates: []Element{e}}
		if p := e.Presence(); p != nil {
			w.Since, w.Found = flows.At(p.Seen), flows.At(p.Gone)
		}
		withdrawn = append(withdrawn, w)
	}
	for _, s := range m.Switches {
		add(Element{Switch: s})
	}
	for _, l := range m.Links {
		for i := 0; i < len(l.Cables) && !(Element{Switch: l.Lower}).gone() && !(Element{Switch: l.Upper}).gone(); i++ {
			add(Element{Cable: l.Cables[i]})
		}
	}
	return withdrawn
}

// CrossesACore reports whether two leaves of a capture have no spine in common.
func CrossesACore(a, b *Switch) bool {
	if a == b || a.Captured == nil {
		return false
	}
	for _, spine := range a.Above {
		if spine == b || b.Uplink(spine) != nil {
			return false
		}
	}
	return b.Uplink(a) == nil
}
