package fleet

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Find keeps a result to a host list, or else to the nodes with the text in their names, or else to those under the switches that it names.
func Find(whole *snapshot.Fleet, text string) snapshot.Search {
	s := snapshot.Search{Text: sanitize.Text(strings.TrimSpace(text), 4000)}
	if s.Text == "" {
		return s
	}
	holds := func(name string) bool { return strings.Contains(strings.ToLower(name), strings.ToLower(s.Text)) }
	listed, _ := peer.Hosts(s.Text) // other text may be part of a name
	asked := setOf(namesIn(whole, listed))
	var nodes []string
	for _, n := range whole.Nodes {
		if asked[n.Name] {
			nodes = listed
			break
		} else if holds(n.Name) {
			nodes = append(nodes, n.Name)
		}
	}
	if nodes == nil {
		s.Switches = switchesLike(whole, s.Text, holds)
		paths, reach := topology.PathsOf(whole), topology.Reach{}
		for _, id := range s.Switches {
			maps.Copy(reach, paths.Of(classify.Part{Type: classify.PartSwitch, Switches: []string{id}}))
		}
		nodes = slices.SortedFunc(maps.Keys(reach), natural.Compare)
	}
	if nodes != nil {
		s.Result = For(whole, nodes)
	}
	return s
}

// switchesLike prefers a whole name or address, since leaf1 is part of leaf10.
func switchesLike(f *snapshot.Fleet, text string, holds func(name string) bool) (ids []string) {
	address, _ := netip.ParseAddr(text)
	for _, s := range f.Switches {
		if s.ID == text || s.Name == text || slices.Contains(s.Addresses, address) {
			return []string{s.ID}
		} else if holds(s.ID) || holds(s.Name) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
