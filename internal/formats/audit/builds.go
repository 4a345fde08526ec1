package audit

import (
	"maps"
	"slices"
	"strings"
)

// Hosts of one fabric may give the same adapters other names: mlx5_3 on one is ib1 or HCA-5 on
// another. A build is the labels of one such sort of host, in the order of the rails.
type build []string

// counted reports whether the labels are HCA-n, which OFED's start script gives out in the order
// of a shell's glob: mlx5_0, mlx5_1, mlx5_10, mlx5_2. So n says nothing of the device's number.
func counted(labels []string) bool { return len(labels) > 0 && strings.HasPrefix(labels[0], "HCA-") }

// findBuilds returns the usual build, and then the others that have as many adapters.
func findBuilds(all []*host, usual build) []build {
	members := map[string][]*host{}
	for _, h := range all {
		if len(h.adapters) == len(usual) {
			key := strings.Join(h.labels(), " ")
			members[key] = append(members[key], h)
		}
	}
	usualKey := strings.Join(usual, " ")
	onLeaf, families := map[*node]map[int]int{}, map[string]bool{}
	for _, h := range members[usualKey] {
		families[family(h.name)] = true
		for rail, label := range usual {
			leaf := h.adapters[label].links[0].to
			if onLeaf[leaf] == nil {
				onLeaf[leaf] = map[int]int{}
			}
			onLeaf[leaf][rail]++
		}
	}
	// fits counts the hosts whose adapter is on a leaf that serves the rail.
	fits := func(hosts []*host, label string, rail int) (n int) {
		for _, h := range hosts {
			if rails := onLeaf[h.adapters[label].links[0].to]; rails != nil && 2*rails[rail] > slices.Max(slices.Collect(maps.Values(rails))) {
				n++
			}
		}
		return n
	}
	builds := []build{usual}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		hosts := members[key]
		b, fitting := bestOrder(usual, hosts, fits)
		sharesLeaves := slices.ContainsFunc(b, func(label string) bool { return onLeaf[hosts[0].adapters[label].links[0].to] != nil })
		// Servers of another sort may have as many adapters by chance.
		if key != usualKey && (families[family(hosts[0].name)] || !sharesLeaves || 2*fitting > len(b)*len(hosts)) {
			builds = append(builds, b)
		}
	}
	return builds
}

// bestOrder returns the order of the hosts' labels that fits the cabling best, and how many adapters fit.
func bestOrder(usual build, hosts []*host, fits func([]*host, string, int) int) (best build, most int) {
	labels := hosts[0].labels()
	orders := []build{labels}
	if byGlob := slices.Sorted(slices.Values(usual)); counted(labels) && !counted(usual) {
		order := make(build, len(usual))
		for i, label := range labels {
			order[slices.Index(usual, byGlob[i])] = label
		}
		orders = []build{order, labels}
	} else if counted(usual) && !counted(labels) {
		orders = []build{slices.Sorted(slices.Values(labels)), labels}
	}
	// What several hosts have in common is their design, in whatever order.
	if len(hosts) >= 3 {
		var learnt build
		for rail := range usual {
			rest := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return slices.Contains(learnt, label) })
			learnt = append(learnt, slices.MaxFunc(rest, func(a, b string) int { return fits(hosts, a, rail) - fits(hosts, b, rail) }))
		}
		orders = append(orders, learnt)
	}
	for _, order := range orders {
		fitting := 0
		for rail, label := range order {
			fitting += fits(hosts, label, rail)
		}
		if best == nil || fitting > most {
			best, most = order, fitting
		}
	}
	return best, most
}

// family returns what hosts of one sort have in common: "gpu" of gpu012.
func family(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r >= '0' && r <= '9' }), "")
}
