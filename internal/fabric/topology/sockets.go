package topology

import (
	"cmp"
	"fmt"

	"github.com/railscope/railscope/classify"
)

// This file says where cables are plugged in.

// Part returns the port as findings name it.
func (p *Port) Part() classify.Part { return classify.PortPart(p.Node, p.Rail) }

// PartWithEnds adds those of its cable, if the socket on its leaf is known.
func (p *Port) PartWithEnds() classify.Part {
	part := p.Part()
	host := classify.End{Name: p.Node, Port: p.name(), Rack: p.Rack}
	leaf := classify.End{Name: cmp.Or(p.LLDP.Switch, p.Leaf.Name), Port: p.socket(), Rack: p.Leaf.Rack}
	if p.Leaf.Known() {
		leaf.Switch = p.Leaf.ID
	}
	if p.Planned != nil {
		part.Label = p.Planned.Label
	}
	if p.Planned != nil && !p.differs {
		planned := p.Planned.Ends[1]
		leaf.Name, leaf.Port, leaf.Rack = planned.Device, planned.Port, planned.Rack
	}
	if leaf.Port != "" && cmp.Or(leaf.Name, leaf.Switch) != "" {
		part.Ends = []classify.End{host, leaf}
	}
	return part
}

func (p *Port) name() string { return cmp.Or(p.Device, p.Netdev, fmt.Sprint("rail ", p.Rail)) }

// socket returns the leaf's port as LLDP or the leaf itself has named it.
func (p *Port) socket() string { return cmp.Or(p.LLDP.Port, p.Socket) }

// dropSharedSockets forgets a name that a leaf has given to several ports, which is that of a VLAN or a bridge.
func (m *Map) dropSharedSockets() {
	type socket struct {
		leaf *Switch
		name string
	}
	first := map[socket]*Port{}
	for _, p := range m.Ports {
		if p.Socket == "" {
			continue
		}
		key := socket{p.Leaf, p.Socket}
		if other := first[key]; other != nil {
			other.Socket, p.Socket = "", ""
		}
		first[key] = p
	}
}

// nameCablePorts takes the interfaces that routers have named in their answers. A cable that gets several stands for several.
func (m *Map) nameCablePorts() {
	type end struct {
		cable *Cable
		side  int
	}
	several := map[end]bool{}
	for i := range m.traces {
		t := &m.traces[i]
		path := t.observed()
		for step := range t.path() {
			c := m.cableOf(t, step)
			if c == nil || path.Until != 0 {
				continue
			}
			c.traced = true
			if step >= len(path.Interfaces) || path.Interfaces[step] == "" {
				continue
			}
			at := end{c, 1}
			if _, _, down := t.link(step); down {
				at.side = 0
			}
			several[at] = several[at] || cmp.Or(c.Ports[at.side], path.Interfaces[step]) != path.Interfaces[step]
			c.Ports[at.side] = path.Interfaces[step]
		}
	}
	for at, ambiguous := range several {
		if ambiguous {
			at.cable.Ports[at.side] = ""
		}
	}
}
