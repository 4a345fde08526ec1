package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A host is the adapters that give one host name.
type host struct {
	name string
	// adapters is by label, and rails by number, with nil for a gap.
	adapters map[string]*node
	rails    []*node
	build    build
}

// hosts is what the adapters' descriptions say.
type hosts struct {
	// rails holds the label of each.
	rails []string
	// otherRails holds those of the other builds.
	otherRails [][]string
	// compute holds the hosts that have most of the rails, by name.
	compute         []*host
	others, unnamed int
	// of holds the host of each adapter that is a rail.
	of map[*node]*host
}

// split returns the two words of "gpu1 mlx5_0". An adapter that no host has named has the vendor's words.
func (n *node) split() (hostName, adapter string, ok bool) {
	hostName, adapter, ok = strings.Cut(n.name, " ")
	if n.port > 1 {
		adapter += fmt.Sprint("/", n.port)
	}
	return hostName, adapter, ok && !strings.Contains(adapter, " ") && !strings.HasPrefix(hostName, "localhost")
}

func findHosts(adapters, managers []*node) hosts {
	h := hosts{of: map[*node]*host{}}
	byName, members := map[string]*host{}, map[string]int{}
	for _, a := range adapters {
		name, adapter, ok := a.split()
		if !ok || len(a.links) == 0 || a.links[0].to.kind != switchNode {
			h.unnamed++
			continue
		}
		if byName[name] == nil {
			byName[name] = &host{name: name, adapters: map[string]*node{}}
		}
		byName[name].adapters[adapter] = a
		members[name]++
	}
	var all []*host
	for _, name := range slices.SortedFunc(maps.Keys(byName), natural.Compare) {
		// A name with one adapter twice is an image's default, on several machines.
		if one := byName[name]; len(one.adapters) < members[name] || len(one.adapters) > snapshot.MaxRails {
			h.unnamed += members[name]
		} else {
			all = append(all, one)
		}
	}
	h.rails = usualLabels(all)
	builds := findBuilds(all, h.rails)
	for _, one := range all {
		// With two rails, only its subnet manager gives a management host away.
		manages := len(h.rails) == 2 && slices.ContainsFunc(managers, func(m *node) bool { return strings.HasPrefix(m.name, one.name+" ") })
		if manages || !slices.ContainsFunc(builds, one.number) {
			h.others++
			continue
		}
		h.compute = append(h.compute, one)
		if isIts := func(labels []string) bool { return slices.Equal(labels, one.build) }; !isIts(h.rails) &&
			!slices.ContainsFunc(h.otherRails, isIts) {
			h.otherRails = append(h.otherRails, one.build)
		}
		for _, a := range one.rails {
			h.of[a] = one
		}
	}
	return h
}

func (h *host) labels() []string {
	return slices.SortedFunc(maps.Keys(h.adapters), natural.Compare)
}

// usualLabels returns the largest set of adapters that accounts for a quarter of all
// adapters. So neither a group that lacks a leaf nor a few hosts with an extra adapter decide.
func usualLabels(all []*host) (usual []string) {
	weight, total := map[string]int{}, 0
	for _, h := range all {
		weight[strings.Join(h.labels(), " ")] += len(h.adapters)
		total += len(h.adapters)
	}
	most := 0
	for _, w := range weight {
		most = max(most, w)
	}
	best := 0
	for _, set := range slices.Sorted(maps.Keys(weight)) {
		labels, w := strings.Fields(set), weight[set]
		common := w == most || 4*w >= total && w > len(labels)
		if common && (len(labels) > len(usual) || len(labels) == len(usual) && w > best) {
			usual, best = labels, w
		}
	}
	return usual
}

// number gives the adapters their rails, and reports whether the host has most of them.
func (h *host) number(b build) bool {
	h.rails, h.build = make([]*node, len(b)), b
	found := 0
	for i, name := range b {
		h.rails[i] = h.adapters[name]
		if h.rails[i] != nil {
			found++
		}
	}
	return (found == len(b) || found == len(h.adapters)) && 2*found > len(b)
}

// leaf returns the switch of a rail, or nil.
func (h *host) leaf(rail int) *node {
	if h.rails[rail] == nil {
		return nil
	}
	return h.rails[rail].links[0].to
}
