// Package fleet reads the evidence of many nodes, and has it classified. It stores nothing,
// so a second copy gives the same answer.
package fleet

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Reader reads a fleet.
type Reader struct {
	Fetch func(ctx context.Context, address string) (*snapshot.Evidence, error)
	// Page, if set, returns the URL of the page at an address.
	Page      func(address string) string
	Expect    classify.Verdict
	Simulated bool
	Names     []snapshot.SwitchName
	Cabling   []snapshot.CabledSwitch
	// ListError, if set, says why the addresses may not be all.
	ListError func() error
	// DNS, if set, names the switches that have no other name.
	DNS *ReverseDNS
	// Progress, if set, is told how many nodes have answered or failed to. Calls may overlap.
	Progress func(done, all int)
}

// Read asks the exporters at the addresses, and returns the result with what it is made from.
// One that does not answer stops nothing.
func (r Reader) Read(ctx context.Context, addresses []string) (*snapshot.Fleet, *snapshot.FleetReading) {
	// A rack that is switched off holds as many readers until they time out.
	const readers = 256
	evidence, errs := make([]*snapshot.Evidence, len(addresses)), make([]error, len(addresses))
	var done atomic.Int64
	inParallel(len(addresses), readers, func(i int) {
		if evidence[i], errs[i] = r.Fetch(ctx, addresses[i]); r.Progress != nil {
			r.Progress(int(done.Add(1)), len(addresses))
		}
	})

	reading := &snapshot.FleetReading{Time: time.Now().UTC(), Expect: r.Expect, Names: r.Names, Cabling: r.Cabling}
	first := map[string]int{}
	for i, e := range evidence {
		if errs[i] != nil {
			reading.Silent = append(reading.Silent, snapshot.SilentNode{Name: peer.Host(addresses[i]), Error: sanitize.Text(errs[i].Error(), 200)})
		} else if k, seen := first[e.Node]; !seen {
			first[e.Node], reading.Nodes = i, append(reading.Nodes, e)
		} else if evidence[k].Process != e.Process { // or else one node is listed under several addresses
			f := classify.NewFinding(classify.KindNameShared, fmt.Sprintf("The exporters at %s and %s are both called %s, and the second is left out.", addresses[k], addresses[i], e.Node))
			f.Suspect = e.Node
			reading.Findings = append(reading.Findings, f)
		}
	}
	if r.ListError != nil && r.ListError() != nil {
		reading.Findings = append(reading.Findings, classify.NewFinding(classify.KindPeerListStale,
			"The fleet's list of nodes may be old or not whole: "+sanitize.Text(fmt.Sprint(r.ListError()), 300)+"."))
	}
	mapped := fabric.Map(reading)
	if r.DNS != nil {
		reading.Names = slices.Concat(r.Names, r.DNS.names(ctx, mapped.Unnamed()))
	}
	result := mapped.Classify()
	result.Simulated = r.Simulated
	for i, n := range result.Nodes {
		if r.Page != nil && n.Error == "" {
			result.Nodes[i].Page = r.Page(addresses[first[n.Name]])
		}
	}
	return result, reading
}

// inParallel does the jobs from 0 to count-1.
func inParallel(count, workers int, job func(i int)) {
	var next atomic.Int64
	var working sync.WaitGroup
	for range min(workers, count) {
		working.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				job(i)
			}
		})
	}
	working.Wait()
}
