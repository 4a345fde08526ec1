package placement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/text/natural"
)

// A slurmSwitch has nodes, or else switches.
type slurmSwitch struct{ name, nodes, children string }

// slurmSwitches has pods only where there are several, as each level slows Slurm's scheduling.
func (t *Tree) slurmSwitches() (all []slurmSwitch) {
	var pods, groups []string
	members := map[string][]string{}
	for _, g := range t.Groups {
		var nodes []string
		for _, node := range g.Nodes {
			nodes = append(nodes, short(node))
		}
		all, groups = append(all, slurmSwitch{name: g.Name, nodes: natural.HostList(nodes)}), append(groups, g.Name)
		if members[g.Pod] == nil && g.Pod != Unplaced {
			pods = append(pods, g.Pod)
		}
		members[g.Pod] = append(members[g.Pod], g.Name)
	}
	if len(pods) == 1 {
		return append(all, slurmSwitch{name: root, children: natural.HostList(groups)})
	}
	for _, pod := range pods {
		all = append(all, slurmSwitch{name: pod, children: natural.HostList(members[pod])})
	}
	return append(all, slurmSwitch{name: root, children: natural.HostList(slices.Concat(pods, members[Unplaced]))})
}

// SlurmConf returns topology.conf.
func (t *Tree) SlurmConf() string {
	var b strings.Builder
	for _, s := range t.slurmSwitches() {
		if s.nodes != "" {
			fmt.Fprintf(&b, "SwitchName=%s Nodes=%s\n", s.name, s.nodes)
		} else {
			fmt.Fprintf(&b, "SwitchName=%s Switches=%s\n", s.name, s.children)
		}
	}
	return b.String()
}

// SlurmYAML returns topology.yaml.
func (t *Tree) SlurmYAML() string {
	var b strings.Builder
	b.WriteString("- topology: railscope\n  cluster_default: true\n  tree:\n    switches:\n")
	for _, s := range t.slurmSwitches() {
		if s.nodes != "" {
			fmt.Fprintf(&b, "      - switch: %q\n        nodes: %q\n", s.name, s.nodes)
		} else {
			fmt.Fprintf(&b, "      - switch: %q\n        children: %q\n", s.name, s.children)
		}
	}
	return b.String()
}

// Keys are those of the labels of a node's group and pod.
type Keys struct{ Group, Pod string }

// KeysByName returns our own, and those that topograph's consumers expect.
func KeysByName() map[string]Keys {
	return map[string]Keys{
		"railscope": {"railscope.github.io/group", "railscope.github.io/pod"},
		"topograph": {"fabric.topograph.run/tier-0", "fabric.topograph.run/tier-1"},
	}
}

// Labels returns a command for each node, so that one which Kubernetes lacks stops no other. An object to apply would create that one.
func (t *Tree) Labels(keys Keys) string {
	var b strings.Builder
	for _, g := range t.Groups {
		for _, node := range g.Nodes {
			fmt.Fprintf(&b, "kubectl label --overwrite node %s %s=%s %s=%s\n", strings.ToLower(node), keys.Pod, g.Pod, keys.Group, g.Name)
		}
	}
	return b.String()
}

// Kueue returns the Topology whose levels are the labels.
func Kueue(keys Keys) string {
	return fmt.Sprintf(`apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: railscope
spec:
  levels:
    - nodeLabel: %s
    - nodeLabel: %s
    - nodeLabel: kubernetes.io/hostname
`, keys.Pod, keys.Group)
}
