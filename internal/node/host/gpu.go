package host

import (
	"slices"

	"github.com/railscope/railscope/internal/snapshot"
)

type gpu struct {
	snapshot.GPU
	function function
}

func findGPUs(root dir) (gpus []gpu) {
	devices := root.sub("bus/pci/devices")
	for _, address := range slices.SortedFunc(slices.Values(devices.names()), compareNames) {
		d := devices.sub(address)
		vendor := map[int]string{vendorNVIDIA: "NVIDIA", vendorAMD: "AMD"}[d.number("vendor")]
		if vendor == "" || !isPCIAddress(address) || d.has("physfn") {
			continue
		}
		const display, accelerator = 0x03, 0x12
		if class := d.number("class") >> 16; class == display || class == accelerator {
			f := findFunction(d)
			gpus = append(gpus, gpu{snapshot.GPU{PCI: address, Vendor: vendor, NUMA: f.numa()}, f})
		}
	}
	return gpus
}

// pairGPUs gives each rail its nearest GPU, or none.
func pairGPUs(rails []*port, gpus []gpu) {
	rails = slices.DeleteFunc(slices.Clone(rails), func(p *port) bool { return p.PCI == "" })
	if !slices.ContainsFunc(rails, func(p *port) bool { return !p.function.flat() }) &&
		!slices.ContainsFunc(gpus, func(g gpu) bool { return !g.function.flat() }) {
		pairByOrder(rails, gpus)
		return
	}
	// The nearest pairs choose first, and ties go to the GPU with the fewest rails.
	taken := map[string]int{}
	const deepest = 16
	for depth := deepest; depth > 0; depth-- {
		for _, r := range rails {
			if r.GPU != "" {
				continue
			}
			for _, g := range gpus {
				if closeness(r.function, g.function) == depth && (r.GPU == "" || taken[g.PCI] < taken[r.GPU]) {
					r.GPU = g.PCI
				}
			}
			taken[r.GPU]++
		}
	}
}

// pairByOrder zips rails and GPUs within each NUMA node, if their numbers fit.
func pairByOrder(rails []*port, gpus []gpu) {
	node := func(numa *int) int {
		if numa == nil {
			return -1
		}
		return *numa
	}
	for _, r := range rails {
		near := slices.DeleteFunc(slices.Clone(gpus), func(g gpu) bool { return node(g.NUMA) != node(r.NUMA) })
		siblings := slices.DeleteFunc(slices.Clone(rails), func(p *port) bool { return node(p.NUMA) != node(r.NUMA) })
		if len(near) == 0 && r.NUMA == nil {
			near = gpus
		}
		if len(near) > 0 && (len(siblings)%len(near) == 0 || len(near)%len(siblings) == 0) {
			r.GPU = near[slices.Index(siblings, r)*len(near)/len(siblings)].PCI
		}
	}
}
