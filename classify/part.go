package classify

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// PartType is the class of a Part.
type PartType string

// The types of part.
const (
	PartHost   PartType = "host"
	PartPort   PartType = "port" // a NIC, with its cable and leaf port
	PartSwitch PartType = "switch"
	PartLink   PartType = "link"
)

// Part is something that can be at fault.
type Part struct {
	Type PartType `json:"type"`
	Node string   `json:"node,omitempty"`
	Rail *int     `json:"rail,omitempty"`
	// Switches holds the id of a switch, or those of a link's ends. An id says where the
	// switch is: "leaf-r1-gpu009" or "spine-10.200.0.5". A plural, as in "spines" or
	// "cores-r0-gpu001", stands for any one of several that a node cannot tell apart.
	Switches []string `json:"switches,omitempty"`
	// Ends are those of a link's cable, in the same order, or of a port's, from the host. Label is the cable's in the plan.
	// Parallel is set if it is one of several between those switches.
	Label    string `json:"label,omitempty"`
	Ends     []End  `json:"ends,omitempty"`
	Parallel bool   `json:"parallel,omitempty"`
}

// End is where a cable meets a switch or a host.
type End struct {
	// Switch is an id, and Name what people call the switch or host.
	Switch string `json:"switch,omitempty"`
	Name   string `json:"name,omitempty"`
	Port   string `json:"port,omitempty"`
	Rack   string `json:"rack,omitempty"`
	// Address is that of the switch's interface there. An unnumbered link has none.
	Address netip.Addr `json:"address,omitzero"`
}

// String says where to find it.
func (e End) String() string {
	text := cmp.Or(e.Name, e.Switch)
	if e.Port != "" {
		text += " port " + e.Port
	}
	var more []string
	if e.Rack != "" {
		more = append(more, "rack "+e.Rack)
	}
	if e.Address.IsValid() {
		more = append(more, e.Address.String())
	}
	if more != nil {
		text += " (" + strings.Join(more, ", ") + ")"
	}
	return text
}

// Cable says where to find the part's, or returns "" if its ends add nothing to its name.
func (p Part) Cable() string {
	if len(p.Ends) != 2 || !slices.ContainsFunc(p.Ends, func(e End) bool { return e.Port != "" || e.Address.IsValid() }) {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s from %s to %s", p.Label, p.Ends[0], p.Ends[1]))
}

// Addresses returns those of a cable's two ends, as far as they are known.
func (p Part) Addresses() (addresses []string) {
	for _, end := range p.Ends {
		if end.Address.IsValid() {
			addresses = append(addresses, end.Address.String())
		}
	}
	return addresses
}

// String gives equal parts, and no others, the same words.
func (p Part) String() string {
	switch {
	case p.Parallel:
		which := strings.Join(p.Addresses(), " to ")
		if which == "" && len(p.Ends) > 0 && p.Ends[0].Port != "" {
			which = "port " + p.Ends[0].Port
		}
		return "link " + strings.Join(p.Switches, " to ") + " (" + cmp.Or(which, "one cable") + ")"
	case p.Type == PartLink:
		return "link " + strings.Join(p.Switches, " to ")
	case p.Type == PartSwitch:
		return strings.Join(p.Switches, " ")
	case p.Rail != nil:
		return fmt.Sprintf("%s rail %d", p.Node, *p.Rail)
	default:
		return "host " + p.Node
	}
}

// The ids of a whole tier.
const (
	AnyLeaf = "leaves"
	// AnySpine is any switch above the leaves.
	AnySpine = "spines"
	AnyCore  = "cores"
)

// HostPart returns a whole node.
func HostPart(node string) Part { return Part{Type: PartHost, Node: node} }

// PortPart returns one rail of a node.
func PortPart(node string, rail int) Part { return Part{Type: PartPort, Node: node, Rail: &rail} }

// SwitchPart returns a switch, or a tier.
func SwitchPart(id string) Part { return Part{Type: PartSwitch, Switches: []string{id}} }

// LinkPart returns the link between two.
func LinkPart(lower, upper string) Part {
	return Part{Type: PartLink, Switches: []string{lower, upper}}
}

// Within reports whether p is one of the parts, or belongs to one: a switch to its tier, or a cable to its link or its leaf's uplinks.
func (p Part) Within(parts []Part) bool {
	name := p.String()
	return slices.ContainsFunc(parts, func(other Part) bool {
		group := other.String()
		if p.Type == PartLink && other.Type == PartLink && !other.Parallel && len(p.Switches) == 2 {
			return slices.Equal(other.Switches, p.Switches) || slices.Equal(other.Switches, []string{p.Switches[0], AnySpine})
		}
		return name == group || p.Type == PartSwitch && other.Type == PartSwitch &&
			(strings.HasPrefix(name, "spine-") && strings.HasPrefix(group, AnySpine) ||
				strings.HasPrefix(name, "core-") && (strings.HasPrefix(group, AnyCore) || group == AnySpine))
	})
}
