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

// nodeDiagram has a drawing for each rail's NIC under its GPU, by NUMA node, and one for each other NIC.
func nodeDiagram(n snapshot.NodeRun) (all []drawing) {
	const gpuY, nicY, nicHeight, frameHeight = 28, 92, 66, 168
	groups := byNUMA(n)
	for _, numa := range slices.Sorted(maps.Keys(groups)) {
		caption := fmt.Sprint("NUMA ", numa)
		if numa < 0 {
			caption = "NUMA unknown"
		}
		for _, c := range groups[numa] {
			for i := range max(1, len(c.rails)) {
				d := drawing{Title: "A GPU and its NIC, in " + caption}
				d.frame(2, 2, columnWidth, frameHeight, "", caption)
				var gpu box
				if c.gpu != nil {
					gpu = d.add(newBox(6, gpuY, columnWidth-8, 38, "gpu", "GPU "+c.gpu.Vendor, c.gpu.PCI))
				}
				if i < len(c.rails) {
					r := c.rails[i]
					class, state := "broken", string(r.Status)
					if r.Status == classify.Up {
						class, state = "nic", address(r.Address)
					}
					if nic := d.add(newBox(6, nicY, columnWidth-8, nicHeight, class, fmt.Sprint("rail ", r.Number), r.Name(), state,
						r.PCI)); c.gpu != nil {
						d.join(gpu, nic, "derived", "Paired by their places in the PCIe tree")
					}
				}
				all = append(all, d)
			}
		}
	}
	// A node may have dozens of virtual functions.
	others, _ := choose(n.Excluded, 6, rank)
	for _, nic := range others {
		d := drawing{Title: nic.Name() + ": " + nic.Excluded}
		role := "not a rail"
		if nic.Management {
			role = "management"
		}
		d.add(newBox(2, 2, columnWidth, 52, "apart", role, nic.Name(), address(nic.Address)))
		all = append(all, d)
	}
	return all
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
