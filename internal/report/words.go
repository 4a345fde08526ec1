// Package report renders a status for people: as terminal text and as HTML. It
// decides nothing.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func title(m snapshot.Matrix) string {
	layer := "IP"
	if m.Method.RDMA() {
		layer = "RDMA"
	}
	return fmt.Sprintf("%s (%s): %s", layer, m.Method, m.Shape)
}

// standing says how the verdict compares with the design, and how sure it is.
func standing(s *snapshot.Status) string {
	var parts []string
	if s.Verdict != classify.Planes && slices.ContainsFunc(s.Matrices,
		func(m snapshot.Matrix) bool { return m.Shape == classify.ShapeRagged && m.Method.RDMA() }) {
		parts = append(parts, "That is read from the rails that work, and some do not.")
	}
	switch {
	case !s.Verdict.Conclusive():
		return inconclusiveBecause(s)
	case s.Expect == s.Verdict && len(faultsOf(s.Findings)) > 0:
	case s.Expect == s.Verdict:
		parts = append(parts, "That reach is as designed.")
	case s.Verdict.Below(s.Expect):
		parts = append(parts, fmt.Sprintf("This is less than the design, %s.", s.Expect))
	case s.Expect != "":
		parts = append(parts, fmt.Sprintf("The design is %s.", s.Expect))
	}
	if s.Verdict.Below(classify.FullMesh) {
		parts = append(parts, "Jobs that pair one rail with another, as all-to-all does, will hang unless they keep to the pairs that pass.")
	}
	if s.Planes != nil {
		parts = append(parts, "The planes are rails "+strings.Trim(strings.ReplaceAll(fmt.Sprint(s.Planes), "] [", ", and rails "), "[]")+".")
	}
	if s.Confirmed {
		return strings.Join(append(parts, "Two RDMA methods agree."), " ")
	}
	return strings.Join(append(parts, "Only one RDMA method has shown it so far."), " ")
}

func inconclusiveBecause(s *snapshot.Status) string {
	switch {
	case s.Stale:
		return "This status is stale: no round has ended for too long, so what was found before is not shown."
	case s.Interval == 0: // a saved run
		return ""
	case s.Time.IsZero():
		return "The first round has not ended yet."
	case len(s.Rails) == 0:
		return "This node has no rails."
	case s.Totals.PeersKnown == 0 && len(s.Peers) == 0:
		return "This node has no peers: name some with --peer, --peer.file or --peer.dns."
	case len(s.Findings) > 0:
		return "The findings say why."
	default:
		return "A verdict needs RDMA to pass on the same rail to a live peer."
	}
}

func reasonText(r classify.Reason) string {
	text, ok := map[classify.Reason]string{
		classify.Timeout:         "no echo",
		classify.LostOutbound:    "lost on the way out",
		classify.LostReturn:      "lost on the way back",
		classify.NoRoute:         "no route from this rail",
		classify.WrongEgress:     "the route leaves by another interface",
		classify.NoNeighbour:     "the next hop does not answer ARP or ND",
		classify.ReversePath:     "strict rp_filter drops the echo",
		classify.WrongReturn:     "the echo came in by another interface",
		classify.PeerNoRoute:     "the peer has no route back",
		classify.PeerWrongEgress: "the peer's route back leaves by another interface",
		classify.WrongArrival:    "the probe came in by another of the peer's interfaces",
		classify.RailDown:        "our rail is down",
		classify.PeerRailDown:    "the peer's rail is down",
		classify.Rejected:        "the peer's kernel turned the request down",
		classify.OtherSubnet:     "the ports are in different subnets",
		classify.NoSharedPKey:    "the ports share no partition",
		classify.LimitedMembers:  "both ports are limited members",
		classify.NoSuchRail:      "one node has no such rail",
		classify.NotProbed:       "not probed lately",
		classify.PeerSilent:      "the peer is not answering",
		classify.NoControl:       "silent, but so were its controls",
		classify.Disturbed:       "one end stalled or dropped packets itself",
		classify.Unavailable:     "one end cannot run this method",
		classify.RailsUnmatched:  "the nodes' rail numbers may differ",
		classify.NeighbourBudget: "left out to spare the neighbour table",
		classify.OneFlow:         "silent on the one path that this NIC can try",
	}[r]
	if !ok {
		return string(r)
	}
	return text
}

// reasons counts the cells that do not pass, by reason, in order of first appearance.
func reasons(m snapshot.Matrix) (lines []string) {
	type why struct {
		result classify.Result
		reason classify.Reason
	}
	var order []why
	counts := map[why]int{}
	for _, c := range m.All {
		key := why{c.Result, c.Reason}
		if c.Result == classify.Pass || c.Reason == "" {
			continue
		}
		counts[key]++
		if counts[key] == 1 {
			order = append(order, key)
		}
	}
	for _, key := range order {
		lines = append(lines, fmt.Sprintf("%d %s: %s", counts[key], key.result, reasonText(key.reason)))
	}
	return lines
}

// lossPercent rounds up, so that no loss shows as none.
func lossPercent(c classify.Cell) int {
	if c.Sent == 0 {
		return 0
	}
	return (100*c.Lost + c.Sent - 1) / c.Sent
}

func losesLarge(c classify.Cell) bool { return c.LargeSent > 1 && c.LargeLost == c.LargeSent }

func brief(d time.Duration) string {
	switch {
	case d == 0:
		return ""
	case d < time.Millisecond:
		return fmt.Sprintf("%dµs", max(1, d.Microseconds()))
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	default:
		return fmt.Sprintf("%dms", d.Milliseconds())
	}
}

// blamed writes a finding's tier, suspect and rail.
func blamed(f classify.Finding) string {
	parts := []string{"tier " + string(f.Tier)}
	if f.Suspect != "" {
		parts = append(parts, f.Suspect)
	}
	if f.Rail != nil {
		parts = append(parts, fmt.Sprint("rail ", *f.Rail))
	}
	if f.Derived {
		parts = append(parts, "derived")
	}
	return strings.Join(parts, ", ")
}

// longestList is that of a host list which is shown whole: a line of a terminal, or three of a phone.
const longestList = 120

func whomToAsk(f classify.Finding) string {
	switch f.Owner() {
	case classify.OwnerNode:
		return "the node's administrators"
	case classify.OwnerFabric:
		return "the network team"
	case classify.OwnerCluster:
		return "the cluster's administrators"
	default:
		return "the nodes' administrators, and then the network team"
	}
}

func candidates(f classify.Finding) string {
	var names []string
	for _, part := range f.Candidates {
		names = append(names, part.String())
	}
	return strings.Join(names, "; ")
}

func firstFew(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// railTable returns a header and a row for each rail, without the empty columns.
func railTable(rails []snapshot.Rail) [][]string {
	table := [][]string{
		{
			"Rail", "Device", "State", "Link", "Gb/s", "Interface", "Address", "GID index", "Port GUID", "LID", "SM LID", "P_Keys", "MTU",
			"Path MTU", "PCI", "NUMA", "PCIe", "GPU", "Model", "Firmware", "Driver",
		},
	}
	for _, r := range rails {
		var device, address, pcie, state string
		if r.Device != "" {
			device = r.Name()
		}
		if r.Address.IsValid() {
			address = r.Address.String()
		}
		if p := r.PCIe; p.Width > 0 {
			pcie = fmt.Sprintf("x%d %gGT/s", p.Width, p.Speed)
			if p.Width < p.MaxWidth || p.Speed < p.MaxSpeed {
				pcie += fmt.Sprintf(" (of x%d %gGT/s)", p.MaxWidth, p.MaxSpeed)
			}
		}
		state = string(r.Status)
		if r.Status == classify.Down && r.PhysState != "" {
			state += " (" + r.PhysState + ")"
		}
		if !r.Active() {
			r.RateGbps = 0
		}
		table = append(table, []string{
			strconv.Itoa(r.Number), device, state, r.LinkLayer, positive(r.RateGbps), r.Netdev, address, optional(r.GIDIndex), r.GUID,
			positive(r.LID), positive(r.SMLID), pkeys(r.PKeys),
			positive(r.MTU), positive(r.PathMTU), r.PCI, optional(r.NUMA), pcie, r.GPU, r.Model, r.Firmware,
			strings.TrimSpace(r.Driver + " " + r.DriverVersion),
		})
	}
	return withoutEmptyColumns(table)
}

// pkeys writes the first few as sysfs does, with the top bit for a full member.
func pkeys(all []snapshot.PKey) string {
	const most = 4
	var words []string
	for _, p := range all[:min(len(all), most)] {
		const fullMember = 0x8000
		key := p.Key
		if p.Full {
			key |= fullMember
		}
		words = append(words, fmt.Sprintf("0x%04x", key))
	}
	if len(all) > most {
		words = append(words, "…")
	}
	return strings.Join(words, ",")
}

func positive[T int | uint16 | float64](n T) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func optional(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

// topologyNotes says what has been seen and worked out about the switches.
func topologyNotes(t classify.Topology) (notes []string) {
	switch t.SpineTier {
	case classify.Shared:
		notes = append(notes, "Measured: the rails share one spine tier.")
	case classify.Disjoint:
		notes = append(notes, "Measured: no two rails have seen the same spine address. That proves no partition, "+
			"as a router may answer each link from another address.")
	}
	if p := t.Plan; p != nil {
		note := fmt.Sprintf("Derived from the addresses, counting bytes from 0: the rail is in %v and the node in %v", p.RailBytes, p.NodeBytes)
		if p.GroupBytes != nil {
			note += fmt.Sprintf(", with a group in %v", p.GroupBytes)
		}
		if p.Exceptions != nil {
			note += ", except on " + strings.Join(p.Exceptions, ", ")
		}
		notes = append(notes, note+".")
	}
	if t.RDMASpansGroups != "" {
		notes = append(notes, "Derived: same-rail RDMA reaches "+t.RDMASpansGroups+" in another group, so the upper tier forwards RoCE.")
	}
	return notes
}
