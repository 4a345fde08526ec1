package collector

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// A catalog makes metric families, and remembers them.
type catalog struct {
	descs   []*prometheus.Desc
	metrics []Metric

	// series holds each series' last sample. Most values stay the same from scrape to
	// scrape, and making a sample costs as much as the rest of gathering it.
	mu      sync.Mutex
	series  map[seriesKey]sample
	scrapes int
}

type sample struct {
	prometheus.Metric
	value float64
}

type seriesKey struct {
	desc   *prometheus.Desc
	values string
}

type family struct {
	catalog *catalog
	desc    *prometheus.Desc
	kind    prometheus.ValueType
}

func (c *catalog) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

func (c *catalog) add(kind, name, help string, labels []string) *prometheus.Desc {
	name = "railscope_" + name
	desc := prometheus.NewDesc(name, help, labels, nil)
	c.descs, c.metrics = append(c.descs, desc), append(c.metrics, Metric{name, kind, help, labels})
	return desc
}

func (c *catalog) gauge(name, help string, labels ...string) family {
	return family{c, c.add("gauge", name, help, labels), prometheus.GaugeValue}
}

func (c *catalog) counter(name, help string, labels ...string) family {
	return family{c, c.add("counter", name, help, labels), prometheus.CounterValue}
}

// age counts a scrape. Now and then all samples are dropped, so that past peers and findings do not pile up.
func (c *catalog) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.scrapes++
	if c.scrapes%128 == 0 {
		c.series = nil
	}
}

func (f family) of(value float64, labels ...string) prometheus.Metric {
	key, c := make([]byte, 0, 128), f.catalog
	for _, label := range labels {
		key = append(append(key, label...), 0xff)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if last, known := c.series[seriesKey{f.desc, string(key)}]; known && last.value == value {
		return last.Metric
	}
	valid := make([]string, len(labels))
	for i, label := range labels {
		valid[i] = strings.ToValidUTF8(label, "\ufffd")
	}
	if c.series == nil {
		c.series = map[seriesKey]sample{}
	}
	metric := prometheus.MustNewConstMetric(f.desc, f.kind, value, valid...)
	c.series[seriesKey{f.desc, string(key)}] = sample{metric, value}
	return metric
}
