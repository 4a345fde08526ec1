package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/snapshot"
)

// ownPorts holds what the flows say of this node's ports. Slight loss and flapping change no cell of a matrix.
type ownPorts struct {
	findings []classify.Finding
	examined time.Time
}

// examineOwnPorts has the flows of this node and its peers classified, as the fleet does, while
// ours lose some of their probes. It reports whether there is anything to publish.
func (a *Agent) examineOwnPorts(ctx context.Context) bool {
	const leastLosses, everyIntervals = 5, 3
	if time.Since(a.own.examined) < everyIntervals*a.Interval {
		return false
	}
	before := a.own.findings
	if a.own = (ownPorts{examined: time.Now()}); before == nil && a.prober.Flows.PartialLosses() < leastLosses {
		return false
	}
	reading := &snapshot.FleetReading{Time: time.Now(), Nodes: a.neighbourhood(ctx)}
	for _, f := range fabric.Map(reading).Classify().Findings {
		if f.Culprit != nil && f.Culprit.Node == a.Name && slices.Contains([]classify.Kind{classify.KindPortLossy, classify.KindNodeLossy, classify.KindFlapping}, f.Kind) {
			f.SeenBy = &classify.List[string]{a.Name}
			a.own.findings = append(a.own.findings, f)
		}
	}
	return before != nil || a.own.findings != nil
}

// neighbourhood returns our evidence and our peers'. Their own flows clear the leaf that we share with
// one of them, and their echoes to us show what our ports receive.
func (a *Agent) neighbourhood(ctx context.Context) []*snapshot.Evidence {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	own, peers, echoes := a.FleetEvidence(), a.livePeers(), a.prober.Flows.Echoes(a.Name)
	nodes := make([]*snapshot.Evidence, len(peers))
	var fetching sync.WaitGroup
	for i, p := range peers {
		fetching.Go(func() {
			nodes[i] = &snapshot.Evidence{Node: p.Name(), Rails: snapshot.Ports(p.Advert.Rails, nil), Cells: echoes[p.Name()]}
			if theirs, err := a.Client.Evidence(ctx, p.Address); err == nil && theirs.Node == p.Name() {
				nodes[i].Cells = slices.Concat(theirs.Cells, nodes[i].Cells)
			}
		})
	}
	fetching.Wait()
	return append(nodes, own)
}

// addTo adds the findings to those of the matrices, so that each port has one. Flapping takes the place
// of the loss that it causes, and anything else that is wrong with a port goes before its loss.
func (o ownPorts) addTo(findings []classify.Finding) []classify.Finding {
	for _, own := range o.findings {
		symptoms := []classify.Kind{classify.KindPathLossy, classify.KindPathDead}
		if own.Kind == classify.KindFlapping {
			symptoms = append(symptoms, classify.KindPortLossy, classify.KindPortDead, classify.KindNodeIsolated)
		}
		findings = slices.DeleteFunc(slices.Clone(findings), func(f classify.Finding) bool {
			return slices.Contains(symptoms, f.Kind) && own.Culprit.Within(f.Parts())
		})
		named := slices.ContainsFunc(findings, func(f classify.Finding) bool {
			return own.Culprit.Within(f.Parts()) && (f.Kind == own.Kind || f.Kind == classify.KindPortDead || f.Kind == classify.KindRailDown || f.Kind == classify.KindLinkFlapping)
		})
		if !named {
			findings = classify.Merge(append(findings, own))
		}
	}
	return findings
}
