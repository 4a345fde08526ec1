package classify

import (
	"encoding/hex"
	"net/netip"
	"slices"
)

// Plan is an addressing plan, worked out from the addresses alone. Fields are
// byte offsets into an address; a byte that adds a rail code to a group or node
// number is in both lists.
type Plan struct {
	// Derived is always true: no switch has confirmed the plan.
	Derived    bool  `json:"derived"`
	RailBytes  []int `json:"rail_bytes"`
	GroupBytes []int `json:"group_bytes,omitempty"`
	NodeBytes  []int `json:"node_bytes"`
	// Groups maps each node that follows the plan to its group, in hexadecimal.
	Groups map[string]string `json:"groups,omitempty"`
	// Exceptions are the nodes with an address that breaks the plan.
	Exceptions []string `json:"exceptions,omitempty"`
}

// DecodePlan finds the plan that most nodes follow on every rail, or returns nil.
// It needs two nodes, and two rails on which all of them have an address.
func DecodePlan(nodes []Node) *Plan {
	if len(nodes) < 2 {
		return nil
	}
	var rails []int
	for number, r := range nodes[0].Rails {
		if r.Address.IsValid() && !slices.ContainsFunc(nodes, func(n Node) bool {
			return n.rail(number).Address.BitLen() != r.Address.BitLen()
		}) &&
			(rails == nil || r.Address.BitLen() == nodes[0].Rails[rails[0]].Address.BitLen()) {
			rails = append(rails, number)
		}
	}
	if len(rails) < 2 {
		return nil
	}
	// Under one plan, the steps from rail to rail are the same on every node.
	steps := make([]string, len(nodes))
	votes := map[string]int{}
	usual := ""
	for i, n := range nodes {
		steps[i] = railSteps(n, rails)
		votes[steps[i]]++
		if votes[steps[i]] > votes[usual] {
			usual = steps[i]
		}
	}
	if votes[usual] < 2 || 2*votes[usual] <= len(nodes) {
		return nil
	}
	plan := &Plan{Derived: true}
	first := map[string]netip.Addr{}
	for i, n := range nodes {
		if steps[i] == usual {
			first[n.Name] = n.Rails[rails[0]].Address
		} else {
			plan.Exceptions = append(plan.Exceptions, n.Name)
		}
	}
	plan.split(usual, first, nodes[0].Rails[rails[0]].Address.BitLen()/8)
	if len(plan.RailBytes) == 0 || len(plan.NodeBytes) == 0 {
		return nil
	}
	return plan
}

// railSteps returns each rail's address minus the first rail's, byte by byte.
func railSteps(n Node, rails []int) string {
	base := n.Rails[rails[0]].Address.AsSlice()
	var steps []byte
	for _, rail := range rails[1:] {
		for k, b := range n.Rails[rail].Address.AsSlice() {
			steps = append(steps, b-base[k])
		}
	}
	return string(steps)
}

// split assigns the bytes. Of those that differ between nodes, the last numbers
// the node, and the earlier ones its group.
func (p *Plan) split(steps string, first map[string]netip.Addr, size int) {
	var varying []int
	for k := range size {
		for at := k; at < len(steps); at += size {
			if steps[at] != 0 {
				p.RailBytes = append(p.RailBytes, k)
				break
			}
		}
		values := map[byte]bool{}
		for _, a := range first {
			values[a.AsSlice()[k]] = true
		}
		if len(values) > 1 {
			varying = append(varying, k)
		}
	}
	if len(varying) == 0 {
		return
	}
	p.NodeBytes = varying[len(varying)-1:]
	if len(varying) == 1 {
		return
	}
	p.GroupBytes, p.Groups = varying[:len(varying)-1], map[string]string{}
	for name, a := range first {
		var group []byte
		for _, k := range p.GroupBytes {
			group = append(group, a.AsSlice()[k])
		}
		p.Groups[name] = hex.EncodeToString(group)
	}
}
