package diagnose

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/text/natural"
)

// setAffected gives each finding with parts the nodes whose traffic can meet one of them.
// That is read from the map, whichever probes were lost.
func (d *Diagnosis) setAffected(sightings []track.Sighting) {
	if len(sightings) == 0 {
		return
	}
	switches := map[string]*topology.Switch{}
	for _, s := range d.Map.Switches {
		switches[s.ID] = s
	}
	for i := range sightings {
		if f := &sightings[i].Finding; len(f.Parts()) > 0 {
			f.Affected = natural.HostList(d.nodesBehind(f.Parts(), switches))
		}
	}
}

// nodesBehind returns nil where a node by itself cannot tell, as it knows few of the others.
func (d *Diagnosis) nodesBehind(parts []classify.Part, switches map[string]*topology.Switch) (nodes []string) {
	for _, p := range parts {
		if len(p.Switches) == 0 || p.Node != "" {
			nodes = append(nodes, p.Node)
			continue
		}
		switch lower := switches[p.Switches[0]]; {
		case d.Self != "" && (lower == nil || lower.Tier != classify.TierLeaf):
			return nil
		case lower == nil: // it stands for a whole tier
			return slices.Collect(maps.Keys(d.Map.ByNode))
		default:
			for _, leaf := range lower.Leaves() {
				nodes = append(nodes, leaf.Nodes()...)
			}
		}
	}
	return nodes
}
