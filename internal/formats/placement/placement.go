// Package placement writes a fleet's map for schedulers and other tools.
package placement

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// Unplaced names the group and the pod of the nodes that were not read, and root the switch above all.
const Unplaced, root = "unplaced", "root"

// A Tree is pods of groups of nodes.
type Tree struct {
	Version int     `json:"version"`
	Groups  []Group `json:"groups"`
	// Nameless holds the nodes that were not read, and are known only by an address.
	Nameless []string `json:"nameless,omitempty"`
	// Switches and Links are the fleet's, without what changes from one reading to the next.
	Switches []snapshot.FleetSwitch `json:"switches"`
	Links    []snapshot.FleetLink   `json:"links"`
}

// A Group is the nodes that share a leaf on most rails.
type Group struct {
	Name   string   `json:"name"`
	Pod    string   `json:"pod"`
	Nodes  []string `json:"nodes"`
	Leaves []string `json:"leaves,omitempty"`
}

// Unread returns the nodes that have no place.
func (t *Tree) Unread() []string {
	if last := t.Groups[len(t.Groups)-1]; last.Name == Unplaced {
		return slices.Concat(last.Nodes, t.Nameless)
	}
	return t.Nameless
}

// New keeps the names of a previous tree, which may be empty.
func New(f *snapshot.Fleet, previous Names) (*Tree, error) {
	groups, unplaced := topology.Groups(f)
	switch {
	case f.Mapping:
		return nil, errors.New("the map is not finished, as the nodes have only just started; try again in a minute")
	case len(groups) == 0:
		return nil, errors.New(strings.TrimSpace("the map shows no leaves. " + strings.Join(f.Notes, " ")))
	case slices.ContainsFunc(f.Switches, func(s snapshot.FleetSwitch) bool { return s.Bridged }):
		return nil, errors.New("the rails are bridged, so the map does not show their leaves; give the nodes --lldp.file")
	}
	var ofGroups, ofPods [][]string
	for _, g := range groups {
		if ofGroups = append(ofGroups, g.Nodes); g.Pod == len(ofPods) {
			ofPods = append(ofPods, nil)
		}
		ofPods[g.Pod] = append(ofPods[g.Pod], g.Nodes...)
	}
	groupNames, podNames := name("group", ofGroups, previous.groups), name("pod", ofPods, previous.pods)
	t := &Tree{Version: snapshot.Version}
	for i, g := range groups {
		t.Groups = append(t.Groups, Group{Name: groupNames[i], Pod: podNames[g.Pod], Nodes: g.Nodes, Leaves: g.Leaves})
	}
	slices.SortFunc(t.Groups, func(a, b Group) int { return cmp.Or(natural.Compare(a.Pod, b.Pod), natural.Compare(a.Name, b.Name)) })
	t.addUnplaced(unplaced)
	t.addMap(f)
	return t, t.vet()
}

func (t *Tree) addUnplaced(nodes []string) {
	own := Group{Name: Unplaced, Pod: Unplaced}
	for _, node := range nodes {
		if _, err := netip.ParseAddr(node); err == nil {
			t.Nameless = append(t.Nameless, node)
		} else {
			own.Nodes = append(own.Nodes, node)
		}
	}
	if own.Nodes != nil {
		t.Groups = append(t.Groups, own)
	}
}

func (t *Tree) addMap(f *snapshot.Fleet) {
	t.Switches, t.Links = []snapshot.FleetSwitch{}, []snapshot.FleetLink{}
	for _, s := range f.Switches {
		s.Probes = snapshot.Losses{}
		t.Switches = append(t.Switches, s)
	}
	for _, l := range f.Links {
		link := snapshot.FleetLink{Switches: l.Switches}
		for _, c := range l.Cables {
			link.Cables = append(link.Cables, snapshot.FleetCable{Ends: c.Ends, State: c.State, Label: c.Label})
		}
		t.Links = append(t.Links, link)
	}
}

// plainName is what a shell, a host list and a label all take as it is.
func plainName() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$`) }

func (t *Tree) vet() error {
	plain := plainName()
	for _, g := range t.Groups {
		if k := slices.IndexFunc(g.Nodes, func(node string) bool { return !plain.MatchString(node) }); k >= 0 {
			return fmt.Errorf("a node is called %q, which is no host name", g.Nodes[k])
		}
	}
	return nil
}

func short(node string) string {
	name, _, _ := strings.Cut(node, ".")
	return name
}

// name gives each set the name that most of its nodes had, the surest first. A new set gets a number that none had.
func name(prefix string, sets [][]string, previous map[string]string) []string {
	type claim struct {
		set  int
		name string
	}
	votes, had := map[claim]int{}, map[string]bool{}
	for i, nodes := range sets {
		for _, node := range nodes {
			if name := previous[strings.ToLower(short(node))]; name != "" {
				votes[claim{i, name}]++
			}
		}
	}
	for _, name := range previous {
		had[name] = true
	}
	names, taken := make([]string, len(sets)), map[string]bool{}
	surestFirst := func(a, b claim) int { return cmp.Or(votes[b]-votes[a], a.set-b.set, natural.Compare(a.name, b.name)) }
	for _, c := range slices.SortedFunc(maps.Keys(votes), surestFirst) {
		if names[c.set] == "" && !taken[c.name] {
			names[c.set], taken[c.name] = c.name, true
		}
	}
	for i, number := 0, 1; i < len(names); i++ {
		for ; names[i] == ""; number++ {
			if name := prefix + strconv.Itoa(number); !had[name] {
				names[i] = name
			}
		}
	}
	return names
}
