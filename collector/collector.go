// Package collector exports a node's state as Prometheus metrics. It never probes:
// a scrape shows the last round, beside counters that are read afresh.
package collector

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/internal/snapshot"
)

// Source is what a collector shows.
type Source struct {
	Status func() *snapshot.Status
	// Counters reads the rails that answer in time, and says whether all did.
	Counters func(context.Context, []snapshot.Rail) ([]snapshot.Counters, bool)
}

// Metric describes a metric, for the reference.
type Metric struct {
	Name, Type, Help string
	Labels           []string
}

// A subject is one group of metrics. It reports whether it had all of its values.
type subject struct {
	name    string
	collect func(*snapshot.Status, chan<- prometheus.Metric) bool
}

type collector struct {
	catalog
	status   func() *snapshot.Status
	subjects []subject
	success  family
}

// New returns a collector of all of Railscope's metrics.
func New(source Source) prometheus.Collector { return newCollector(source) }

// Reference lists every metric that the collector can export, and then those of Textfile alone.
func Reference() []Metric {
	return append(newCollector(Source{}).metrics, newAudit(nil).metrics[1:]...)
}

func newCollector(source Source) *collector {
	c := &collector{status: source.Status}
	c.subjects = []subject{
		{"fabric", newFabric(&c.catalog).collect},
		{"probes", newProbes(&c.catalog).collect},
		{"rails", newRails(&c.catalog).collect},
		{"subnet", newSubnet(&c.catalog).collect},
		{"counters", newCounters(&c.catalog, source.Counters).collect},
	}
	c.success = c.gauge("collector_success", "1 when a group of metrics had all its values, 0 when a device was late.", "collector")
	return c
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.age()
	status := c.status()
	for _, s := range c.subjects {
		out <- c.success.of(truth(s.collect(status, out)), s.name)
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// optional writes a number that may be unknown as a label.
func optional(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}
