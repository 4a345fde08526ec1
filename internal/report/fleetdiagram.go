package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A fleetDiagram has a row for each tier. What does not fit a row is folded into one box, the sound parts first.
type fleetDiagram struct {
	drawing
	fleet *snapshot.Fleet
	marks marks
	width int
	// boxes holds where each switch is, which may be a fold. frames holds each leaf's group.
	boxes, frames map[string]box
	// near holds the switches that have a link down to one that is drawn by itself.
	near map[string]bool
	// labels holds those of the switches, by their names.
	labels map[string]string
}

const (
	tierStep, switchHeight = 104, 38
	foldWidth              = 96
	leafStep, leavesInRow  = 26, 8
)

func fleetDiagrams(f *snapshot.Fleet, groups []*group, found []string) (all []drawing) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.leaves == nil })
	if len(groups) == 0 {
		return nil
	}
	marked := marksOf(f.Findings, f.Verdict)
	for _, id := range found {
		marked[id] = partMark{marked[id].class + " found", marked[id].symbol, 6}
	}
	tiers := map[classify.Tier][]snapshot.FleetSwitch{}
	var names []string
	for _, s := range f.Switches {
		tiers[s.Tier], names = append(tiers[s.Tier], s), append(names, cmp.Or(s.Name, s.ID))
	}
	labels := withoutDomains(names)
	for _, width := range drawingWidths() {
		d := fleetDiagram{fleet: f, marks: marked, width: width, boxes: map[string]box{}, frames: map[string]box{}, near: map[string]bool{}}
		d.Title, d.Width, d.labels = "The switches of the fabric, with the faults marked", width, labels
		y := 2 + tierStep*(min(1, len(tiers[classify.TierSpine]))+min(1, len(tiers[classify.TierCore])))
		d.groupRow(groups, y)
		d.switchRow(tiers[classify.TierSpine], "spine", y-tierStep)
		d.switchRow(tiers[classify.TierCore], "core", y-2*tierStep)
		d.links()
		all = append(all, d.drawing)
	}
	return all
}

// choose keeps the order of those that it shows.
func choose[T any](items []T, room int, weight func(T) int) (shown, folded []T) {
	order, weights := make([]int, len(items)), make([]int, len(items))
	for i, item := range items {
		order[i], weights[i] = i, weight(item)
	}
	slices.SortStableFunc(order, func(a, b int) int { return weights[b] - weights[a] })
	for i, item := range items {
		if slices.Contains(order[:min(room, len(order))], i) {
			shown = append(shown, item)
		} else {
			folded = append(folded, item)
		}
	}
	return shown, folded
}

func (d *fleetDiagram) fold(x, y, width, count int, noun string, worst partMark) box {
	state := "none at fault"
	if worst.symbol != "" {
		state = worst.label("some marked")
	}
	return d.add(newBox(x, y, width, switchHeight, "derived "+worst.class, "+ "+plural(count, noun), state))
}

func (d *fleetDiagram) switchRow(switches []snapshot.FleetSwitch, noun string, y int) {
	const leastStep, mostStep = 110, 190
	room := d.width / leastStep
	if len(switches) > room {
		room--
	}
	markOf := func(s snapshot.FleetSwitch) partMark { return weightier(d.marks[s.ID], d.marks[noun+"s"]) }
	shown, folded := choose(switches, room, func(s snapshot.FleetSwitch) int {
		if d.near[s.ID] {
			return 2*markOf(s).weight + 1
		}
		return 2 * markOf(s).weight
	})
	slots := len(shown) + min(1, len(folded))
	step := min(mostStep, (d.width-4)/max(1, slots))
	x := (d.width - slots*step + columnGap) / 2
	for i, s := range shown {
		m := markOf(s)
		label := d.labels[cmp.Or(s.Name, s.ID)]
		d.boxes[s.ID] = d.add(newBox(x+i*step, y, step-columnGap, switchHeight, "switch "+m.class, m.label(noun), label))
	}
	d.noteNear()
	var worst partMark
	for _, s := range folded {
		worst = weightier(worst, markOf(s))
	}
	if folded != nil {
		b := d.fold(x+len(shown)*step, y, step-columnGap, len(folded), noun, worst)
		for _, s := range folded {
			d.boxes[s.ID] = b
		}
	}
}

func (d *fleetDiagram) noteNear() {
	clear(d.near)
	for _, l := range d.fleet.Links {
		if _, drawn := d.boxes[l.Switches[0]]; drawn {
			d.near[l.Switches[1]] = true
		}
	}
}

// A markedPort is drawn under its group. With no leaf, it is a whole host.
type markedPort struct {
	partMark
	name, leaf string
}

func (d *fleetDiagram) markedPorts(g *group) (ports []markedPort) {
	for _, n := range g.nodes {
		if m := d.marks.ofHost(n.Name); m.symbol != "" {
			ports = append(ports, markedPort{m, n.Name, ""})
		}
		for rail, leaf := range n.Leaves {
			if m := d.marks.ofPort(n.Name, rail); m.symbol != "" {
				ports = append(ports, markedPort{m, fmt.Sprintf("%s rail %d", n.Name, rail), leaf})
			}
		}
	}
	slices.SortStableFunc(ports, func(a, b markedPort) int { return b.weight - a.weight })
	return ports
}

func (d *fleetDiagram) worstIn(g *group) (worst partMark) {
	for _, leaf := range g.leaves {
		worst = weightier(worst, d.marks[leaf.id])
	}
	for _, p := range d.markedPorts(g) {
		worst = weightier(worst, p.partMark)
	}
	return worst
}

func (d *fleetDiagram) groupRow(groups []*group, y int) {
	width := columnWidth
	for _, g := range groups {
		width = max(width, min(leavesInRow, len(g.leaves))*leafStep+10)
	}
	room, foldRoom := (d.width-4+columnGap)/(width+columnGap), 0
	if len(groups) > room {
		room, foldRoom = max(1, (d.width-4-foldWidth)/(width+columnGap)), foldWidth+columnGap
	}
	shown, folded := choose(groups, room, func(g *group) int { return d.worstIn(g).weight })
	step := min(width+80, (d.width-4-foldRoom+columnGap)/len(shown))
	x := (d.width - (len(shown)-1)*step - width - foldRoom) / 2
	for i, g := range shown {
		d.group(g, x+i*step, y, width)
	}
	d.noteNear()
	var worst partMark
	for _, g := range folded {
		worst = weightier(worst, d.worstIn(g))
	}
	if folded != nil {
		b := d.fold(x+(len(shown)-1)*step+width+columnGap, y, foldWidth, len(folded), "group", worst)
		for _, g := range folded {
			for _, leaf := range g.leaves {
				d.boxes[leaf.id], d.frames[leaf.id] = b, b
			}
		}
	}
}

func (d *fleetDiagram) group(g *group, x, y, width int) {
	const mostPorts = 3
	inRow := min(leavesInRow, len(g.leaves))
	height := 6 + leafStep*((len(g.leaves)+inRow-1)/inRow)
	frame := box{X: x, Y: y, Width: width, Height: height + 20, Class: "frame", Detail: g.hosts}
	d.Frames = append(d.Frames, frame)
	d.cover(frame)
	d.add(newBox(x, y+height-2, width, 20, "caption", g.hosts))
	var notes []markedPort
	for i, leaf := range g.leaves {
		m := weightier(d.marks[leaf.id], d.marks["leaves"])
		b := newBox(x+(width-inRow*leafStep+2)/2+i%inRow*leafStep, y+6+i/inRow*leafStep, leafStep-2, leafStep-2, "nic "+m.class,
			cmp.Or(m.symbol, strconv.Itoa(leaf.rail)))
		b.Detail = fmt.Sprintf("The leaf of rail %d: %s", leaf.rail, d.nameOf(leaf.id))
		d.boxes[leaf.id], d.frames[leaf.id] = d.add(b), frame
		if d.marks[leaf.id].class != "" {
			notes = append(notes, markedPort{m, cmp.Or(d.labels[d.nameOf(leaf.id)], leaf.id), leaf.id})
		}
	}
	notes = append(notes, d.markedPorts(g)...)
	for i, p := range notes[:min(len(notes), mostPorts+1)] {
		if i == mostPorts {
			p.name = fmt.Sprint("and ", len(notes)-i, " more")
		}
		d.add(newBox(x, y+frame.Height+6+i*26, width, 22, p.class, p.label(p.name)))
	}
}

func (d *fleetDiagram) nameOf(id string) string {
	if k := slices.IndexFunc(d.fleet.Switches, func(s snapshot.FleetSwitch) bool { return s.ID == id }); k >= 0 {
		return cmp.Or(d.fleet.Switches[k].Name, id)
	}
	return id
}

func unmeasured(l snapshot.FleetLink) bool {
	return slices.ContainsFunc(l.Cables, func(c snapshot.FleetCable) bool { return c.State != snapshot.CableWithdrawn && !l.Measured(c) })
}

// links draws a sound link from its leaf in a small fabric, and else from the leaf's group. The marked ones come on top.
func (d *fleetDiagram) links() {
	const few = 96
	drawn := map[line]bool{}
	var marked []line
	for _, l := range d.fleet.Links {
		lower, hasLower := d.boxes[l.Switches[0]]
		upper, hasUpper := d.boxes[l.Switches[1]]
		frame, isLeaf := d.frames[l.Switches[0]]
		anyAbove := classify.AnyCore
		if isLeaf {
			anyAbove = classify.AnySpine
		}
		m := weightier(d.marks.ofLink(l.Switches[0], l.Switches[1]), d.marks.ofLink(l.Switches[0], anyAbove))
		if m.symbol == "" && unmeasured(l) {
			m.class = "unmeasured"
		}
		if isLeaf && m.symbol == "" && len(d.fleet.Links) > few {
			lower = frame
		}
		one := line{upper.X + upper.Width/2, upper.Y + upper.Height, lower.X + lower.Width/2, lower.Y, cmp.Or(m.class, "sound"), ""}
		if !hasLower || !hasUpper || drawn[one] {
			continue
		}
		drawn[one] = true
		if m.symbol == "" && m.class == "unmeasured" {
			marked = append(marked, one)
			continue
		}
		if m.symbol == "" {
			d.Lines = append(d.Lines, one)
			continue
		}
		one.Detail = d.nameOf(l.Switches[0]) + " to " + d.nameOf(l.Switches[1])
		badge := newBox((one.X1+one.X2)/2-11, (one.Y1+one.Y2)/2-10, 22, 20, m.class, m.symbol)
		badge.Detail, marked = one.Detail, append(marked, one)
		d.add(badge)
	}
	d.Lines = append(d.Lines, marked...)
}
