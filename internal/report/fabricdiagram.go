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
	Rails []drawing
	// Names are the nodes, by the letters in the diagram.
	Names  []string
	result *snapshot.Result
	marks  marks
	peers  []pairing
}

// fabricDiagram has a drawing for each rail: the nodes, their leaf, the spines that answered, and the way to the other rails.
func fabricDiagram(r *snapshot.Result) *fabricView {
	v := &fabricView{result: r, marks: marksOf(r.Findings, r.Verdict), Names: []string{"A is " + r.Node}}
	// A node's findings call a switch by an id, and give its address as the suspect.
	for _, f := range r.Findings {
		if f.Culprit != nil && f.Culprit.Type == classify.PartSwitch {
			v.marks.raise(f.Suspect, v.marks[f.Culprit.String()])
		}
	}
	for _, p := range pairings(&r.Status) {
		if p.Node == r.Node && len(v.peers) < drawnPeers {
			v.peers, v.Names = append(v.peers, p), append(v.Names, fmt.Sprintf("%c is %s", 'B'+len(v.peers), p.Peer))
		}
	}
	if len(v.peers) == 0 || len(r.Rails) == 0 {
		return nil
	}
	for rail := range r.Rails {
		v.Rails = append(v.Rails, v.column(rail))
	}
	return v
}

func (v *fabricView) column(rail int) drawing {
	const x, spineY, leafY, nodeY, nodeWidth = 2, 60, 160, 240, 28
	d := drawing{Title: fmt.Sprint("Rail ", rail)}
	var seen classify.RailTopology
	if rail < len(v.result.Topology.Rails) {
		seen = v.result.Topology.Rails[rail]
	}
	m := v.marks[address(seen.Leaf)]
	leaf := newBox(x, leafY, columnWidth, 44, "switch "+m.class, m.label(fmt.Sprintf("rail %d leaf", rail)), address(seen.Leaf))
	if !seen.Leaf.IsValid() {
		leaf = newBox(x, leafY, columnWidth, 44, "switch derived", fmt.Sprint("rail ", rail), "no switch seen")
	}
	top := d.add(leaf)
	if len(seen.Spines) > 0 {
		worst, labels := v.spineLabels(seen.Spines)
		top = d.add(newBox(x, spineY, columnWidth, 64, "switch "+worst.class, labels...))
		d.join(top, leaf, "passes", "These routers answered traceroute at the second hop")
	}
	across := count(v.peers, func(p classify.Pair) bool { return p.Cross() && p.Src == rail })
	d.edge(d.add(newBox(x, 2, columnWidth, 24, "frame", "other rails")), top, across, fmt.Sprintf("From rail %d to the others", rail))

	node := func(i int, name, suffix string) box {
		m := weightier(v.marks.ofPort(name, rail), v.marks.ofHost(name))
		return d.add(newBox(x+i*(nodeWidth+5), nodeY, nodeWidth, 34, "nic "+m.class, string(rune('A'+i))+suffix, m.symbol))
	}
	same := func(p classify.Pair) bool { return p == classify.Pair{Src: rail, Dst: rail} }
	d.edge(leaf, node(0, v.result.Node, ""), count(v.peers, same).best(), "On this rail, with any peer")
	for i, p := range v.peers {
		detail, suffix := "On this rail, with "+p.Peer, ""
		// The node is further off than this leaf, and the line stands for the way there.
		if hops := p.Matrices[0].At(rail, rail).Hops; hops > 2 {
			detail, suffix = detail+", "+strconv.Itoa(hops-1)+" routers away", "*"
		}
		d.edge(leaf, node(i+1, p.Peer, suffix), count([]pairing{p}, same), detail)
	}
	return d
}

// spineLabels names the marked ones first.
func (v *fabricView) spineLabels(spines []netip.Addr) (worst partMark, labels []string) {
	shown, _ := choose(spines, 3, func(a netip.Addr) int { return v.marks[a.String()].weight })
	labels = []string{plural(len(spines), "spine") + " seen"}
	for _, a := range shown {
		worst, labels = weightier(worst, v.marks[a.String()]), append(labels, v.marks[a.String()].label(a.String()))
	}
	return worst, labels
}

// edge draws nothing where nothing was measured.
func (d *drawing) edge(upper, lower box, c cellCount, what string) {
	if class := c.class(); class != "" {
		d.join(upper, lower, class, what+": "+c.String())
	}
}

// A cellCount holds the cells that pass and fail at each layer.
type cellCount struct{ ip, rdma layerCount }

// A layerCount has the lossy cells among those that have passed.
type layerCount struct{ passed, lossy, failed int }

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
					layer.lossy += min(1, cell.Lost)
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
	layer := func(name string, l layerCount) string {
		if l.passed+l.failed == 0 {
			return name + " was not measured"
		}
		text := fmt.Sprintf("%s passes on %d of %d cells", name, l.passed-l.lossy, l.passed+l.failed)
		if l.lossy > 0 {
			text += fmt.Sprintf(" and loses probes on %d", l.lossy)
		}
		return text
	}
	return layer("IP", c.ip) + ", " + layer("RDMA", c.rdma)
}

func address(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}
