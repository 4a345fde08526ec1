package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	columnWidth = 128
	columnGap   = 8
	columnStep  = columnWidth + columnGap
)

// nodeDiagram draws each NUMA node with its GPUs over their rail NICs, and the other NICs apart.
func nodeDiagram(n snapshot.NodeRun) drawing {
	const gpuY, nicY, nicHeight, frameHeight = 28, 92, 66, 168
	d := drawing{Title: "The GPUs and NICs of " + n.Evidence.Node.Name}
	x := 2
	groups := byNUMA(n)
	for _, numa := range slices.Sorted(maps.Keys(groups)) {
		left := x
		for _, c := range groups[numa] {
			var gpu box
			width := max(1, len(c.rails))*columnStep - columnGap
			if c.gpu != nil {
				gpu = d.add(newBox(x+columnGap, gpuY, width, 38, "gpu", "GPU "+c.gpu.Vendor, c.gpu.PCI))
			}
			for i, r := range c.rails {
				class := map[bool]string{true: "nic", false: "broken"}[r.Status == classify.Up]
				state := map[bool]string{true: address(r.Address), false: string(r.Status)}[r.Status == classify.Up]
				nic := d.add(newBox(x+columnGap+i*columnStep, nicY, columnWidth, nicHeight, class, fmt.Sprint("rail ", r.Number), r.Name(), state, r.PCI))
				if c.gpu != nil {
					d.join(gpu, nic, "derived", "Paired by their places in the PCIe tree")
				}
			}
			x += width + columnGap
		}
		caption := fmt.Sprint("NUMA ", numa)
		if numa < 0 {
			caption = "NUMA unknown"
		}
		d.frame(left, 2, x+columnGap-left, frameHeight, "", caption)
		x += 2 * columnGap
	}
	// A node may have dozens of virtual functions.
	others := slices.SortedStableFunc(slices.Values(n.Excluded), func(a, b snapshot.NIC) int { return cmp.Compare(rank(b), rank(a)) })
	others = others[:min(len(others), 6)]
	for i, nic := range others {
		b := newBox(2+columnGap+i*columnStep, frameHeight+38, columnWidth, 52, "apart", map[bool]string{true: "management", false: "not a rail"}[nic.Management], nic.Name(), address(nic.Address))
		b.Detail += nic.Excluded
		d.add(b)
	}
	if len(others) > 0 {
		d.frame(2, frameHeight+12, len(others)*columnStep+columnGap, 88, "apart", "Set apart")
	}
	return d
}

func rank(nic snapshot.NIC) int {
	if nic.Management {
		return 1
	}
	return 0
}

// A column is a GPU with its rails, or one of the two without the other.
type column struct {
	gpu   *snapshot.GPU
	rails []snapshot.Rail
}

func byNUMA(n snapshot.NodeRun) map[int][]column {
	groups := map[int][]column{}
	add := func(numa *int, c column) {
		key := *cmp.Or(numa, new(-1))
		groups[key] = append(groups[key], c)
	}
	unpaired := slices.Clone(n.Rails)
	for i, g := range n.GPUs {
		own := func(r snapshot.Rail) bool { return r.GPU == g.PCI }
		add(g.NUMA, column{&n.GPUs[i], slices.DeleteFunc(slices.Clone(unpaired), func(r snapshot.Rail) bool { return !own(r) })})
		unpaired = slices.DeleteFunc(unpaired, own)
	}
	for _, r := range unpaired {
		add(r.NUMA, column{rails: []snapshot.Rail{r}})
	}
	return groups
}
