package collector

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// A catalog makes metric families, and remembers them.
type catalog struct {
	descs   []*prometheus.Desc
	metrics []Metric

	// labels holds each series' labels, as building them would be a third of a scrape.
	mu      sync.Mutex
	labels  map[seriesKey][]*dto.LabelPair
	scrapes int
}

type seriesKey struct {
	desc   *prometheus.Desc
	values string
}

type family struct {
	catalog *catalog
	desc    *prometheus.Desc
	counts  bool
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
	return family{c, c.add("gauge", name, help, labels), false}
}

func (c *catalog) counter(name, help string, labels ...string) family {
	return family{c, c.add("counter", name, help, labels), true}
}

// age counts a scrape. Now and then all labels are dropped, so that past peers and findings do not pile up.
func (c *catalog) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scrapes++; c.scrapes%128 == 0 {
		c.labels = nil
	}
}

func (f family) of(value float64, labels ...string) prometheus.Metric {
	key, c := make([]byte, 0, 128), f.catalog
	for _, label := range labels {
		key = append(append(key, label...), 0xff)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	pairs, known := c.labels[seriesKey{f.desc, string(key)}]
	if !known {
		valid := make([]string, len(labels))
		for i, label := range labels {
			valid[i] = strings.ToValidUTF8(label, "\ufffd")
		}
		if pairs = prometheus.MakeLabelPairs(f.desc, valid); c.labels == nil {
			c.labels = map[seriesKey][]*dto.LabelPair{}
		}
		c.labels[seriesKey{f.desc, string(key)}] = pairs
	}
	return &sample{f.desc, pairs, value, f.counts}
}

type sample struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	value  float64
	counts bool
}

func (s *sample) Desc() *prometheus.Desc { return s.desc }

func (s *sample) Write(out *dto.Metric) error {
	if out.Label = s.labels; s.counts {
		out.Counter = &dto.Counter{Value: &s.value}
	} else {
		out.Gauge = &dto.Gauge{Value: &s.value}
	}
	return nil
}
