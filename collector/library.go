package collector

import (
	"context"
	"sync"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/host"
	"github.com/railscope/railscope/internal/node/railmap"
	"github.com/railscope/railscope/internal/snapshot"
)

// NewHost returns a collector of this machine's rails and their counters, the railscope_rail_*
// metrics. It takes where sysfs is mounted, and holds files open until ctx ends.
func NewHost(ctx context.Context, sysfs string) (prometheus.Collector, error) {
	// Without netlink, a management port that looks like a rail is taken for one.
	network, _ := host.WatchNetwork(host.Procfs{}, log.NewNopLogger())
	scanner, err := host.NewScanner(host.Config{Sysfs: sysfs}, network)
	if err != nil {
		network.Close()
		return nil, err
	}
	var mu sync.Mutex
	var numbering railmap.Numbering
	scan := func() []snapshot.Rail {
		mu.Lock()
		defer mu.Unlock()
		return numbering.Update(scanner.Scan(ctx))
	}
	counters := host.NewCounters(sysfs)
	go func() {
		counters.Follow(ctx, scan)
		counters.Close()
		network.Close()
	}()
	c := &collector{status: func() *snapshot.Status { return &snapshot.Status{Rails: scan()} }}
	c.subjects = hostSubjects(&c.catalog, Source{Counters: counters.Read})
	c.reportSuccess()
	return c, nil
}

// NewFabric returns a collector of the health, verdict, findings and matrices that follow from the
// evidence at each scrape. A finding is exported at once, with no hold-down.
func NewFabric(evidence func() classify.Evidence) prometheus.Collector {
	c := &collector{status: func() *snapshot.Status {
		e := evidence()
		report := classify.Classify(e)
		s := &snapshot.Status{
			Node: e.Node.Name, Verdict: report.Verdict, Confirmed: report.Confirmed, Expect: e.Expect,
			Findings: report.Findings, Matrices: snapshot.Matrices(e), Evidence: e,
		}
		s.Health = s.Condition().Health()
		return s
	}}
	c.subjects = []subject{{"fabric", newFabric(&c.catalog).collect}}
	return c
}
