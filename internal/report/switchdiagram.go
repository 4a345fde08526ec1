package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/snapshot"
)

const rowStep = 42

// A switchView lays switches out as grids, which stay readable where a line for each
// cable would not. Only a block with one row of each tier has its cables drawn.
type switchView struct {
	drawing
	fabric *snapshot.Fabric
	// marked holds the switches that a finding names, with its kind.
	marked     map[string]string
	labels     map[string]string
	y, columns int
}

func switchDiagram(a *snapshot.Audit, width int) drawing {
	v := switchView{
		drawing: drawing{Title: "Leaves and spines"}, fabric: a.Fabric, marked: map[string]string{}, y: 2, columns: width / columnStep,
	}
	if rails := len(a.Fabric.Rails); a.Fabric.Layout == snapshot.RailAligned && rails > 1 && rails < v.columns {
		v.columns -= v.columns % rails
	}
	var names []string
	for _, s := range a.Fabric.Switches {
		names = append(names, s.Name)
	}
	v.labels = withoutDomains(names)
	for _, f := range slices.Backward(a.Findings) {
		if f.Severity.AtLeast(classify.Warning) {
			v.marked[f.Suspect] = string(f.Kind)
		}
	}
	for _, m := range a.Fabric.Miscabled {
		v.marked[m.Leaf] = string(classify.KindMiscabled)
	}
	tiers := map[int][]int{}
	for i, s := range a.Fabric.Switches {
		tiers[s.Tier] = append(tiers[s.Tier], i)
	}
	for tier := a.Fabric.Tiers; tier > 2; tier-- {
		top := v.y
		v.y += 24
		v.grid(tiers[tier])
		v.bundle(tiers[tier-1])
		v.close(top, fmt.Sprintf("Tier %d: %d switches", tier, len(tiers[tier])))
	}
	for _, b := range v.blocks(tiers[1], tiers[2]) {
		v.block(b)
	}
	return v.drawing
}

// A block is leaves with the spines that join them.
type block struct{ leaves, spines []int }

func (v *switchView) blocks(leaves, spines []int) (blocks []block) {
	joined := disjoint.New(len(v.fabric.Switches))
	for _, leaf := range leaves {
		for spine := range v.fabric.Switches[leaf].Above {
			joined.Join(leaf, spine)
		}
	}
	place := map[int]int{}
	for _, i := range slices.Concat(leaves, spines) {
		key, s := joined.Find(i), v.fabric.Switches[i]
		if s.Tier == 1 && s.Uplinks == 0 {
			key = -1 // those with no spines go together
		}
		if _, known := place[key]; !known {
			place[key], blocks = len(blocks), append(blocks, block{})
		}
		if b := &blocks[place[key]]; s.Tier == 1 {
			b.leaves = append(b.leaves, i)
		} else {
			b.spines = append(b.spines, i)
		}
	}
	return blocks
}

func (v *switchView) block(b block) {
	top := v.y
	v.y += 24
	spines := v.grid(b.spines)
	few := len(b.spines) <= v.columns && len(b.leaves) <= v.columns
	if few && len(b.spines) > 0 {
		v.y += 2 * rowStep
	} else if len(b.spines) > 0 {
		v.bundle(b.leaves)
	}
	leaves := v.grid(b.leaves)
	for _, leaf := range b.leaves {
		for _, spine := range b.spines {
			if links := v.fabric.Switches[leaf].Above[spine]; few && links > 0 {
				upper, lower := spines[spine], leaves[leaf]
				v.Lines = append(v.Lines, line{
					upper.X + upper.Width/2, upper.Y + upper.Height, lower.X + lower.Width/2, lower.Y, "", plural(links, "link"),
				})
			}
		}
	}
	v.close(top, fmt.Sprintf("Leaves: %d. Spines: %d.", len(b.leaves), len(b.spines)))
}

func (v *switchView) close(top int, caption string) {
	v.frame(2, top, v.columns*columnStep+columnGap, v.y-top, "", caption)
	v.y += columnGap
}

// bundle draws the uplinks of many switches as one line.
func (v *switchView) bundle(lower []int) {
	links := 0
	for _, i := range lower {
		links += v.fabric.Switches[i].Uplinks
	}
	b := v.add(newBox(2+v.columns*columnStep/2-columnWidth/2, v.y+10, columnWidth, 20, "nic", plural(links, "link")))
	v.Lines = append(v.Lines, line{b.X + b.Width/2, v.y - 6, b.X + b.Width/2, v.y + rowStep, "passes", b.Detail})
	v.y += rowStep + 4
}

// grid places switches in rows. Where leaves have several rails, each rail keeps its column,
// so that a missing leaf is a gap.
func (v *switchView) grid(members []int) map[int]box {
	all, rails := v.fabric.Switches, len(v.fabric.Rails)
	cell, taken, missing, next := map[int]int{}, map[int]bool{}, map[int]bool{}, 0
	if (len(members) > v.columns || v.fabric.MissingLeaves != nil) && slices.ContainsFunc(members,
		func(i int) bool { return optional(all[i].Rail) != optional(all[members[0]].Rail) }) {
		groups := map[int]int{}
		for _, i := range slices.SortedStableFunc(slices.Values(members),
			func(a, b int) int { return *cmp.Or(all[a].Group, new(0)) - *cmp.Or(all[b].Group, new(0)) }) {
			if all[i].Rail == nil {
				continue
			}
			if _, known := groups[*all[i].Group]; !known {
				groups[*all[i].Group] = len(groups)
			}
			if at := groups[*all[i].Group]*rails + *all[i].Rail; !taken[at] {
				cell[i], taken[at], next = at, true, len(groups)*rails
			}
			for _, m := range v.fabric.MissingLeaves {
				if slices.Contains(m.Beside, all[i].Name) {
					missing[groups[*all[i].Group]*rails+m.Rail] = true
				}
			}
		}
	}
	place := func(at int, class string, texts ...string) box {
		return v.add(newBox(2+columnGap+at%v.columns*columnStep, v.y+at/v.columns*rowStep, columnWidth, rowStep-6, class, texts...))
	}
	for at := range next {
		if !taken[at] && missing[at] {
			place(at, "broken", "no leaf", fmt.Sprint("! rail ", at%rails, " is missing"))
		} else if !taken[at] {
			place(at, "derived apart", "no leaf", fmt.Sprint("rail ", at%rails))
		}
	}
	boxes := map[int]box{}
	for _, i := range members {
		if _, placed := cell[i]; !placed {
			cell[i], next = next, next+1
		}
		s, class := all[i], "switch"
		detail := fmt.Sprintf("%d↓ %d↑", s.Downlinks, s.Uplinks)
		if s.Rail != nil {
			detail = fmt.Sprintf("rail %d: %d↓ %d↑", *s.Rail, s.Downlinks, s.Uplinks)
		}
		if kind := v.marked[s.Name]; kind != "" {
			class, detail = "suspect", "! "+kind
		}
		boxes[i] = place(cell[i], class, v.labels[s.Name], detail)
		v.Boxes[len(v.Boxes)-1].Detail = s.Name + "\n" + detail + "\n"
	}
	v.y += (next + v.columns - 1) / v.columns * rowStep
	return boxes
}
