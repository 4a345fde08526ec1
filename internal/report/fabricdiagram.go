package report

import (
	"fmt"
	"net/netip"
	"strconv"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// drawnPeers is how many fit under a rail beside the node itself.
const drawnPeers = 3

// A fabricView is the fabric as the first node of a run has measured it.
type fabricView struct {
	drawing
	// Names are the nodes, by the letters in the diagram.
	Names    []string
	topology classify.Topology
	peers    []pairing
}

// fabricDiagram has a column for each rail: the nodes, their leaf, and the spines that
// answered. A bar above stands for the other rails.
func fabricDiagram(r *snapshot.Result) *fabricView {
	v := &fabricView{drawing: drawing{Title: "The fabric as " + r.Node + " has measured it"}, topology: r.Topology, Names: []string{"A is " + r.Node}}
	for _, p := range pairings(&r.Status) {
		if p.Node == r.Node && len(v.peers) < drawnPeers {
			v.peers, v.Names = append(v.peers, p), append(v.Names, fmt.Sprintf("%c is %s", 'B'+len(v.peers), p.Peer))
		}
	}
	if len(v.peers) == 0 || len(r.Rails) == 0 {
		return nil
	}
	crossing := func(p classify.Pair) bool { return p.Cross() }
	bar := v.add(newBox(2, 2, max(len(r.Rails)*columnStep-columnGap, 4*columnStep), 38, "frame", "Between rails", count(v.peers, crossing).String()))
	for rail := range r.Rails {
		v.column(rail, bar)
	}
	return v
}

func (v *fabricView) column(rail int, bar box) {
	const spineY, leafY, nodeY, nodeWidth = 84, 190, 280, 26
	x := 2 + rail*columnStep
	var seen classify.RailTopology
	if rail < len(v.topology.Rails) {
		seen = v.topology.Rails[rail]
	}
	leaf := newBox(x, leafY, columnWidth, 44, "switch", fmt.Sprintf("rail %d leaf", rail), address(seen.Leaf))
	if !seen.Leaf.IsValid() {
		leaf = newBox(x, leafY, columnWidth, 44, "switch derived", fmt.Sprint("rail ", rail), "no switch seen")
	}
	top := v.add(leaf)
	if len(seen.Spines) > 0 {
		top = v.add(newBox(x, spineY, columnWidth, 64, "switch", spineLabels(seen.Spines)...))
		v.join(top, leaf, "passes", "These routers answered traceroute at the second hop")
	}
	across := count(v.peers, func(p classify.Pair) bool { return p.Cross() && p.Src == rail })
	v.edge(bar, top, across, fmt.Sprintf("From rail %d to the others", rail))

	same := func(p classify.Pair) bool { return p == classify.Pair{Src: rail, Dst: rail} }
	v.edge(leaf, v.add(newBox(x, nodeY, nodeWidth, 26, "nic", "A")), count(v.peers, same).best(), "On this rail, with any peer")
	for i, p := range v.peers {
		node := v.add(newBox(x+(i+1)*(nodeWidth+8), nodeY, nodeWidth, 26, "nic", string(rune('B'+i))))
		detail := "On this rail, with " + p.Peer
		// The node is further off than this leaf, and the line stands for the way there.
		if hops := p.Matrices[0].At(rail, rail).Hops; hops > 2 {
			v.Boxes[len(v.Boxes)-1].Labels[0].Text += "*"
			detail += ", " + strconv.Itoa(hops-1) + " routers away"
		}
		v.edge(leaf, node, count([]pairing{p}, same), detail)
	}
}

func spineLabels(spines []netip.Addr) []string {
	const shown = 3
	labels := []string{plural(len(spines), "spine") + " seen"}
	for _, a := range spines[:min(len(spines), shown)] {
		labels = append(labels, a.String())
	}
	return labels
}

// edge draws nothing where nothing was measured.
func (v *fabricView) edge(upper, lower box, c cellCount, what string) {
	if class := c.class(); class != "" {
		v.join(upper, lower, class, what+": "+c.String())
	}
}

// A cellCount holds the cells that pass and fail at each layer.
type cellCount struct{ ip, rdma struct{ passed, failed int } }

func count(pairs []pairing, wanted func(classify.Pair) bool) (c cellCount) {
	for _, p := range pairs {
		for _, m := range p.Matrices {
			layer := &c.ip
			if m.Method.RDMA() {
				layer = &c.rdma
			}
			for pair, cell := range m.All {
				if wanted(pair) && cell.Result == classify.Pass {
					layer.passed++
				} else if wanted(pair) && cell.Result == classify.Fail {
					layer.failed++
				}
			}
		}
	}
	return c
}

// best forgives the failures beside a pass, which clears our own end.
func (c cellCount) best() cellCount {
	if c.rdma.passed > 0 {
		c.rdma.failed = 0
	}
	return c
}

func (c cellCount) class() string {
	switch {
	case c.rdma.passed > 0 && c.rdma.failed > 0:
		return "partly"
	case c.rdma.passed > 0:
		return "passes"
	case c.ip.passed > 0:
		return "ip-only"
	case c.ip.failed+c.rdma.failed > 0:
		return "fails"
	default:
		return ""
	}
}

func (c cellCount) String() string {
	layer := func(name string, passed, failed int) string {
		if passed+failed == 0 {
			return name + " was not measured"
		}
		return fmt.Sprintf("%s passes on %d of %d cells", name, passed, passed+failed)
	}
	return layer("IP", c.ip.passed, c.ip.failed) + ", " + layer("RDMA", c.rdma.passed, c.rdma.failed)
}

func address(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}
