package placement

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/text/textfile"
)

// Names holds those of each node's group and pod in an earlier output.
type Names struct {
	groups, pods map[string]string
	plain        *regexp.Regexp
}

func (n Names) add(node, group, pod string) {
	const longest = 63 // that of a label's value
	node = strings.ToLower(short(node))
	usable := func(name string) bool {
		return len(name) <= longest && n.plain.MatchString(name) && name != Unplaced && name != root
	}
	if usable(group) {
		n.groups[node] = group
	}
	if usable(pod) {
		n.pods[node] = pod
	}
}

// ParseNames reads topology.conf, topology.yaml, the labels or the JSON. An empty text, as before the first run, has no names.
func ParseNames(text string) (Names, error) {
	n := Names{map[string]string{}, map[string]string{}, plainName()}
	var err error
	switch {
	case strings.TrimSpace(text) == "":
		return n, nil
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		err = n.addJSON(text)
	case strings.Contains(text, "kubectl label"):
		n.addLabels(text)
	case strings.Contains(strings.ToLower(text), "switchname"):
		err = n.addSwitches(parseConf(text))
	default:
		err = n.addYAML(text)
	}
	if err == nil && len(n.groups) == 0 {
		err = errors.New("it names no group of nodes")
	}
	if err != nil {
		return Names{}, fmt.Errorf("it is no output of railscope topology for Slurm, as labels or as JSON: %w", err)
	}
	return n, nil
}

func (n Names) addJSON(text string) error {
	var t struct{ Groups []Group }
	err := json.Unmarshal([]byte(text), &t)
	for _, g := range t.Groups {
		for _, node := range g.Nodes {
			n.add(node, g.Name, g.Pod)
		}
	}
	return err
}

func (n Names) addLabels(text string) {
	line := regexp.MustCompile(`node\s+(\S+)\s+\S+=(\S+)\s+\S+=(\S+)`)
	for _, f := range line.FindAllStringSubmatch(text, -1) {
		n.add(f[1], f[3], f[2])
	}
}

func parseConf(text string) (switches []slurmSwitch) {
	for _, line := range textfile.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line, _, _ = strings.Cut(line, "#")
		values := map[string]string{}
		for word := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(word, "=")
			values[strings.ToLower(key)] = strings.Trim(value, `"`)
		}
		switches = append(switches, slurmSwitch{values["switchname"], values["nodes"], values["switches"]})
	}
	return switches
}

func (n Names) addYAML(text string) error {
	var topologies []struct {
		Tree struct {
			Switches []struct{ Switch, Nodes, Children string }
		}
	}
	if err := yaml.Unmarshal([]byte(text), &topologies); err != nil {
		return errors.New("it is not Slurm's YAML")
	}
	var switches []slurmSwitch
	for _, t := range topologies {
		for _, s := range t.Tree.Switches {
			switches = append(switches, slurmSwitch{s.Switch, s.Nodes, s.Children})
		}
	}
	return n.addSwitches(switches)
}

func (n Names) addSwitches(switches []slurmSwitch) error {
	parents := map[string]string{}
	for _, s := range switches {
		children, err := peer.Hosts(s.children)
		if err != nil {
			return err
		}
		for _, child := range children {
			parents[child] = s.name
		}
	}
	for _, s := range switches {
		nodes, err := peer.Hosts(s.nodes)
		if err != nil {
			return err
		}
		for _, node := range nodes {
			n.add(node, s.name, parents[s.name])
		}
	}
	return nil
}
