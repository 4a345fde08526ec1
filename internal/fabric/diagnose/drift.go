package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A setting is what the nodes of one build should have in common.
type setting struct {
	kind classify.Kind
	name string
	// value is empty if it is not known.
	value func(snapshot.PortFacts) string
}

func settings() []setting {
	number := func(value float64, unit string) string {
		if value <= 0 {
			return ""
		}
		return strconv.FormatFloat(value, 'f', -1, 64) + unit
	}
	return []setting{
		{classify.KindFirmwareDiffers, "firmware", func(p snapshot.PortFacts) string { return p.Firmware }},
		{classify.KindMTUDiffers, "MTU", func(p snapshot.PortFacts) string { return number(float64(p.MTU), "") }},
		{classify.KindRateDiffers, "link rate", func(p snapshot.PortFacts) string { return number(p.RateGbps, " Gb/s") }},
	}
}

// qosSettings returns those that any port knows.
func qosSettings(nodes []*snapshot.Evidence) (all []setting) {
	names := map[string]bool{}
	for _, n := range nodes {
		for _, p := range n.Rails {
			for name := range p.Settings {
				names[name] = true
			}
		}
	}
	const most = 16 // the names come from the nodes
	for _, name := range slices.Sorted(maps.Keys(names))[:min(len(names), most)] {
		all = append(all, setting{classify.KindQoSDiffers, name, func(p snapshot.PortFacts) string { return p.Settings[name] }})
	}
	return all
}

// comparedByFleet reports whether a node's finding compares it with a few peers, where the fleet has all.
func comparedByFleet(f classify.Finding) bool {
	betweenNodes := f.Rail == nil && (f.Culprit == nil || f.Against != nil)
	return betweenNodes && slices.ContainsFunc(settings(), func(s setting) bool { return s.kind == f.Kind })
}

// A nicOfBuild is one model of NIC, in the nodes that have the same NICs on the same rails.
type nicOfBuild struct{ build, model string }

// drift names the nodes that differ from the rest of their build. A node itself reports a rail that differs from its siblings.
func drift(nodes []*snapshot.Evidence) (findings []classify.Finding) {
	for _, s := range slices.Concat(settings(), qosSettings(nodes)) {
		var order []nicOfBuild
		byValue := map[nicOfBuild]map[string][]string{}
		for _, n := range nodes {
			var models []string
			for _, p := range n.Rails {
				models = append(models, p.Model)
			}
			build := fmt.Sprint(models)
			slices.Sort(models)
			for _, model := range slices.Compact(models) {
				key := nicOfBuild{build, model}
				if byValue[key] == nil {
					byValue[key], order = map[string][]string{}, append(order, key)
				}
				if value := s.usual(n.Rails, model); value != "" {
					byValue[key][value] = append(byValue[key][value], n.Node)
				}
			}
		}
		for _, key := range order {
			for _, f := range s.oddOnes(byValue[key]) {
				// A node that has lost its QoS settings differs in several.
				if f.Kind != classify.KindQoSDiffers ||
					!slices.ContainsFunc(findings, func(o classify.Finding) bool { return o.Kind == f.Kind && o.Affected == f.Affected }) {
					findings = append(findings, f)
				}
			}
		}
	}
	return findings
}

// usual returns the value that most working ports of a model have. A port that is down keeps stale values.
func (s setting) usual(ports []snapshot.PortFacts, model string) string {
	var values []string
	for _, p := range ports {
		if p.State == classify.Up && p.Model == model {
			values = append(values, s.value(p))
		}
	}
	slices.Sort(values)
	for i, half := 0, len(values)/2; i+half < len(values); i++ {
		if values[i] == values[i+half] {
			return values[i]
		}
	}
	return ""
}

// oddOnes takes the nodes that have each value.
func (s setting) oddOnes(nodes map[string][]string) (findings []classify.Finding) {
	values := slices.SortedFunc(maps.Keys(nodes), natural.Compare)
	if len(values) < 2 {
		return nil
	}
	slices.Reverse(values) // of equally common values, the higher is the norm
	norm := slices.MaxFunc(values, func(a, b string) int { return len(nodes[a]) - len(nodes[b]) })
	if s.kind == classify.KindRateDiffers {
		norm = values[0]
	}
	for _, value := range slices.DeleteFunc(values, func(value string) bool { return value == norm }) {
		odd := nodes[value]
		f := classify.NewFinding(s.kind, fmt.Sprintf("The rails of %s have %s %s, against %s on %d of the same build.",
			natural.HostList(odd), s.name, value, norm, len(nodes[norm])))
		f.Affected = natural.HostList(odd)
		if len(odd) == 1 && len(nodes[norm]) > 1 {
			f.Suspect, f.Culprit = odd[0], &classify.Part{Type: classify.PartHost, Node: odd[0]}
		}
		findings = append(findings, f)
	}
	return findings
}
