// Package fleet reads the evidence of many nodes, once or without end, and has it diagnosed.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Reader says how to read a fleet.
type Reader struct {
	Fetch nodeapi.FetchFunc
	// Page, if set, returns the URL of the page at an address.
	Page      func(address string) string
	Expect    classify.Verdict
	Simulated bool
	snapshot.Records
	// CaptureFiles, if set, gives the records their captures.
	CaptureFiles *CaptureFiles
	// ListError, if set, says why the addresses may not be all.
	ListError func() error
	// DNS, if set, names the switches that have no other name.
	DNS *ReverseDNS
	// Progress, if set, is told how many nodes have answered or failed to. Calls may overlap.
	Progress func(done, all int)
}

// Read asks the exporters at the addresses once, and returns the result with what it is made from.
// One that does not answer stops nothing.
func (r Reader) Read(ctx context.Context, addresses []string) (*snapshot.Fleet, *snapshot.FleetReading) {
	reading, addressOf := r.collect(ctx, new(poller), addresses)
	return r.label(r.open(ctx, nil, reading, nil).Diagnose().Once(diagnose.Own{}), addressOf), reading
}

// collect returns the reading, and each node's address by its name.
func (r Reader) collect(ctx context.Context, p *poller, addresses []string) (*snapshot.FleetReading, map[string]string) {
	const longestError = 300
	answers := p.poll(ctx, addresses, r.Fetch, r.Progress)
	reading := &snapshot.FleetReading{Time: time.Now().UTC(), Expect: r.Expect, Records: r.Records}
	if r.CaptureFiles != nil {
		reading.Captures = r.CaptureFiles.Latest()
	}
	addressOf, processOf := map[string]string{}, map[string]uint32{}
	for i, answer := range answers {
		switch e := answer.evidence; {
		case answer.err != nil:
		case addressOf[e.Node] == "":
			addressOf[e.Node], processOf[e.Node] = addresses[i], e.Process
			reading.Nodes = append(reading.Nodes, e)
		case processOf[e.Node] != e.Process: // or else one node is listed under several addresses
			f := classify.NewFinding(classify.KindNameShared,
				fmt.Sprintf("The exporters at %s and %s are both called %s, and the second is left out.", addressOf[e.Node], addresses[i], e.Node))
			f.Suspect = e.Node
			reading.Findings = append(reading.Findings, f)
		}
	}
	for i, answer := range answers {
		if answer.err == nil {
			continue
		}
		name := answer.name
		if name == "" || addressOf[name] != "" { // it has never answered, or does so at another address
			name = peer.Host(addresses[i])
		}
		addressOf[name] = cmp.Or(addressOf[name], addresses[i])
		reading.Silent = append(reading.Silent, snapshot.SilentNode{Name: name, Error: sanitize.Text(answer.err.Error(), longestError)})
	}
	if r.ListError != nil && r.ListError() != nil {
		reading.Findings = append(reading.Findings, classify.NewFinding(classify.KindPeerListStale,
			"The fleet's list of nodes may be old or not whole: "+sanitize.Text(fmt.Sprint(r.ListError()), longestError)+"."))
	}
	return reading, addressOf
}

func (r Reader) open(ctx context.Context, earlier *diagnose.Case, reading *snapshot.FleetReading, memory *topology.Memory) *diagnose.Case {
	c := diagnose.Reopen(earlier, reading, memory)
	kept := earlier != nil && c.Map == earlier.Map
	if r.DNS != nil {
		c.Map.NameSwitches(r.Names) // one that is kept has DNS's names too
		reading.Names = slices.Concat(r.Names, r.DNS.names(ctx, c.Map.Unnamed()))
		c.Map.NameSwitches(reading.Names)
	}
	if r.Plan != nil && !kept && len(reading.Names) > len(r.Names) { // the plan may have those names
		c = diagnose.Open(reading, memory)
	}
	return c
}

// label adds what only the reader knows.
func (r Reader) label(result *snapshot.Fleet, addressOf map[string]string) *snapshot.Fleet {
	result.Simulated = r.Simulated
	for i, n := range result.Nodes {
		if address := addressOf[n.Name]; address != "" && peer.Host(address) != n.Name {
			result.Nodes[i].Host = peer.Host(address)
		}
		if r.Page != nil && n.Error == "" && !n.OnlyCaptured {
			result.Nodes[i].Page = r.Page(addressOf[n.Name])
		}
	}
	return result
}
