package fleet

import (
	"maps"
	"net/netip"
	"regexp"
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
// It also takes a part as a card names it.
func Find(whole *snapshot.Fleet, text string) snapshot.Search {
	const longest = 4000
	s := snapshot.Search{Text: sanitize.Text(strings.TrimSpace(text), longest)}
	name := regexp.MustCompile(`(?i)^(host|port|leaf|link|spine|core):? |,? rail \d+$`).ReplaceAllString(s.Text, "")
	if name == "" {
		return s
	}
	var nodes []string
	if lower, upper, isLink := strings.Cut(name, " to "); isLink {
		upper, _, _ = strings.Cut(upper, " at ") // one of several cables
		nodes = nodesUnder(whole, switchesLike(whole, lower))
		s.Switches = append(switchesLike(whole, lower), switchesLike(whole, upper)...)
	} else {
		nodes, s.Unknown = nodesLike(whole, name)
	}
	if nodes == nil {
		s.Switches = switchesLike(whole, name)
		nodes = nodesUnder(whole, s.Switches)
	}
	if nodes != nil {
		s.Result = For(whole, nodes)
	}
	return s
}

func holds(name, text string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(text))
}

// nodesLike returns those of a host list, with a list of its other names. With none of those, the text may be part of a name.
func nodesLike(f *snapshot.Fleet, text string) (nodes []string, unknown string) {
	listed, _ := peer.Hosts(text)
	asked := setOf(namesIn(f, listed))
	var partly []string
	for _, n := range f.Nodes {
		if asked[n.Name] {
			nodes = append(nodes, n.Name)
			delete(asked, n.Name)
		} else if holds(n.Name, text) {
			partly = append(partly, n.Name)
		}
	}
	if nodes == nil {
		return partly, ""
	}
	return nodes, natural.HostList(slices.Collect(maps.Keys(asked)))
}

func nodesUnder(f *snapshot.Fleet, switches []string) []string {
	paths, reach := topology.PathsOf(f), topology.Reach{}
	for _, id := range switches {
		maps.Copy(reach, paths.Of(classify.SwitchPart(id)))
	}
	return slices.SortedFunc(maps.Keys(reach), natural.Compare)
}

// switchesLike prefers a whole name or address, since leaf1 is part of leaf10.
func switchesLike(f *snapshot.Fleet, text string) (ids []string) {
	address, _ := netip.ParseAddr(text)
	for _, s := range f.Switches {
		if strings.EqualFold(s.ID, text) || strings.EqualFold(s.Name, text) || slices.Contains(s.Addresses, address) {
			return []string{s.ID}
		} else if holds(s.ID, text) || holds(s.Name, text) {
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
