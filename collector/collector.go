// Package collector exports Railscope's results as Prometheus metrics. It never probes:
// a scrape shows the last round, beside counters that are read afresh.
//
// Another program can register [NewHost] for the rails of the machine that it runs on, and
// [NewFabric] for the verdict and findings from matrices that it has measured itself.
package collector

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/internal/snapshot"
)

// Source is the exporter's own state, for [New].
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
	// success is nil where no subject can lack a value.
	success *family
}

// New returns a collector of all of Railscope's metrics.
func New(source Source) prometheus.Collector { return ofExporter(source) }

// Reference lists every metric that the collector can export, and then those of Textfile alone.
func Reference() []Metric {
	return append(ofExporter(Source{}).metrics, newAudit(nil).metrics[1:]...)
}

func ofExporter(source Source) *collector {
	c := &collector{status: source.Status}
	fabric, probes := newFabric(&c.catalog), newProbes(&c.catalog)
	rails, subnet, links := newRails(&c.catalog), newSubnet(&c.catalog), newLinks(&c.catalog)
	counters := newCounters(&c.catalog, source.Counters, links)
	c.subjects = []subject{
		{"fabric", fabric.collect}, {"probes", probes.collect}, {"rails", rails.collect},
		{"subnet", subnet.collect}, {"links", links.collect}, {"counters", counters.collect},
	}
	c.success = new(c.gauge("collector_success", "1 when a group of metrics had all its values, 0 when a device was late.", "collector"))
	return c
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	c.age()
	status := c.status()
	for _, s := range c.subjects {
		complete := s.collect(status, out)
		if c.success != nil {
			out <- c.success.of(truth(complete), s.name)
		}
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
