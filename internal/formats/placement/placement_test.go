package placement

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// hall has four groups of four nodes in two pods. Rail 0 is a storage port, on one leaf for all.
func hall(rails int) *snapshot.Fleet {
	f := &snapshot.Fleet{Switches: []snapshot.FleetSwitch{{ID: "spine0"}, {ID: "spine1"}, {ID: "storage", Tier: classify.TierLeaf}}}
	for n := range 16 {
		node := snapshot.FleetNode{Name: fmt.Sprintf("gpu%02d.example", n+1), Leaves: []string{"storage"}}
		for rail := range rails {
			leaf := fmt.Sprintf("leaf%d-%d", n/4, rail)
			if node.Leaves = append(node.Leaves, leaf); n%4 == 0 {
				f.Switches = append(f.Switches, snapshot.FleetSwitch{ID: leaf, Tier: classify.TierLeaf})
				f.Links = append(f.Links, snapshot.FleetLink{Switches: [2]string{leaf, fmt.Sprint("spine", n/8)}})
			}
		}
		f.Nodes = append(f.Nodes, node)
	}
	return f
}

const wholeHall = `SwitchName=group1 Nodes=gpu[01-04]
SwitchName=group2 Nodes=gpu[05-08]
SwitchName=group3 Nodes=gpu[09-12]
SwitchName=group4 Nodes=gpu[13-16]
SwitchName=pod1 Switches=group[1-2]
SwitchName=pod2 Switches=group[3-4]
SwitchName=root Switches=pod[1-2]
`

func TestOneBadPortMovesNobody(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rails := rapid.IntRange(3, 8).Draw(t, "rails")
		f := hall(rails)
		wrong := rapid.SampledFrom([]string{"", "leaf0-0", "leaf3-1", "leaf2-2", "a piece"}).Draw(t, "leaf")
		f.Nodes[rapid.IntRange(0, 15).Draw(t, "node")].Leaves[rapid.IntRange(0, rails).Draw(t, "rail")] = wrong
		f.Nodes = rapid.Permutation(f.Nodes).Draw(t, "order")
		if tree, err := New(f, Names{}); err != nil || tree.SlurmConf() != wholeHall {
			t.Fatalf("%v: %+v", err, tree)
		}
	})
}

func TestNamesAreKeptAsNodesComeAndGo(t *testing.T) {
	before, _ := New(hall(2), Names{})
	asJSON, _ := json.Marshal(before)
	f := hall(2)
	f.Nodes = slices.Delete(f.Nodes, 0, 5)
	f.Nodes[0].Leaves = nil
	f.Nodes = append(f.Nodes, snapshot.FleetNode{Name: "a1", Leaves: []string{"storage", "x", "y"}}, snapshot.FleetNode{Name: "10.0.0.9"})
	for _, text := range []string{before.SlurmConf(), before.SlurmYAML(), before.Labels(KeysByName()["topograph"]), string(asJSON)} {
		names, err := ParseNames(text)
		if err != nil {
			t.Fatal(err)
		}
		tree, _ := New(f, names)
		for _, line := range []string{
			"group2 Nodes=gpu[07-08]", "group4 Nodes=gpu[13-16]", "group5 Nodes=a1", "unplaced Nodes=gpu06", "pod2 Switches=group[3-4]",
			"root Switches=pod[1-3],unplaced",
		} {
			if !strings.Contains(tree.SlurmConf(), line+"\n") || fmt.Sprint(tree.Unread()) != "[gpu06.example 10.0.0.9]" {
				t.Errorf("after\n%s\n%q is not in\n%s", text, line, tree.SlurmConf())
			}
		}
	}
}

func TestAMapThatCannotBeReliedOnIsRefused(t *testing.T) {
	for why, spoil := range map[string]func(*snapshot.Fleet){
		"not finished": func(f *snapshot.Fleet) { f.Mapping = true },
		"no leaves":    func(f *snapshot.Fleet) { f.Nodes = []snapshot.FleetNode{{Name: "a", Leaves: []string{""}}} },
		"bridged":      func(f *snapshot.Fleet) { f.Switches[3].Bridged = true },
		"no host name": func(f *snapshot.Fleet) { f.Nodes[0].Name = "a;reboot" },
	} {
		f := hall(2)
		spoil(f)
		if _, err := New(f, Names{}); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", why, err)
		}
	}
}

func FuzzParseNames(f *testing.F) {
	tree, _ := New(hall(2), Names{})
	for _, text := range []string{tree.SlurmConf(), tree.SlurmYAML(), tree.Labels(KeysByName()["railscope"])} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := ParseNames(text)
		if tree, err := New(hall(2), names); err != nil || strings.ContainsAny(tree.Labels(Keys{}), ";$`'\"\\|&") {
			t.Errorf("%v: %+v", err, tree)
		}
	})
}
