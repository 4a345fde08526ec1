package diff

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

type portKey struct {
	node string
	rail int
}

// ports lists each change of a setting once, with all the ports that have it.
func (c *comparison) ports() {
	old := map[portKey]snapshot.Port{}
	for _, p := range c.before.Ports {
		old[portKey{p.Node, p.Rail}] = p
	}
	var order []snapshot.Difference
	where := map[snapshot.Difference][]portKey{}
	for _, is := range c.after.Ports {
		key := portKey{is.Node, is.Rail}
		was, both := old[key]
		if !both {
			continue
		}
		for _, d := range c.factsOf(was, is) {
			if d.Before == d.After || d.Before == "" || d.After == "" { // what is not known has not changed
				continue
			}
			where[d] = append(where[d], key)
			if len(where[d]) == 1 {
				order = append(order, d)
			}
		}
		if name := describe([]portKey{key}); was.Findings == nil && is.Findings == nil {
			c.loss(name, was.Probes, is.Probes)
			c.latency(name, was.RTT, is.RTT)
		}
	}
	for _, d := range order {
		c.add(d.Trend, d.What, describe(where[d]), d.Before, d.After)
	}
}

func (c *comparison) factsOf(was, is snapshot.Port) []snapshot.Difference {
	number := func(value float64) string {
		if value == 0 || was.State != classify.Up || is.State != classify.Up { // a port that is down keeps stale values
			return ""
		}
		return fmt.Sprint(value)
	}
	cable := func(p snapshot.Port) string { return strings.TrimSpace(p.LLDP.Switch + " " + p.LLDP.Port) }
	facts := []snapshot.Difference{
		{Trend: snapshot.Changed, What: "firmware", Before: was.Firmware, After: is.Firmware},
		{Trend: trendOf(is.MTU < was.MTU, false), What: "mtu", Before: number(float64(was.MTU)), After: number(float64(is.MTU))},
		{Trend: trendOf(is.RateGbps < was.RateGbps, true), What: "rate", Before: number(was.RateGbps), After: number(is.RateGbps)},
		{Trend: snapshot.Changed, What: "cabling", Before: cable(was), After: cable(is)},
	}
	if cable(was) == "" && slices.ContainsFunc(c.after.Switches, func(s snapshot.FleetSwitch) bool { return s.ID == c.ids[was.Leaf] }) {
		facts = append(facts, snapshot.Difference{Trend: snapshot.Changed, What: "cabling", Before: c.ids[was.Leaf], After: is.Leaf})
	}
	for _, name := range slices.Sorted(maps.Keys(is.Settings)) {
		facts = append(facts, snapshot.Difference{Trend: snapshot.Changed, What: name, Before: was.Settings[name], After: is.Settings[name]})
	}
	return facts
}

// describe writes ports as host lists, each with the rails that its nodes have in common.
func describe(ports []portKey) string {
	rails, nodes := map[string][]string{}, map[string][]string{}
	for _, p := range ports {
		rails[p.node] = append(rails[p.node], fmt.Sprint(p.rail))
	}
	for node, numbers := range rails {
		noun := " rails "
		if len(numbers) == 1 {
			noun = " rail "
		}
		words := noun + strings.Join(numbers, ",")
		nodes[words] = append(nodes[words], node)
	}
	var items []string
	for words, names := range nodes {
		items = append(items, natural.HostList(names)+words)
	}
	return strings.Join(slices.SortedFunc(slices.Values(items), natural.Compare), "; ")
}

// loss reports a change that chance gives to one part in 100,000.
// A part that a finding names shows in those around it too, so they are left to it.
func (c *comparison) loss(where string, was, is snapshot.Losses) {
	const leastDeviance = 20
	ratio := func(t snapshot.Losses) float64 { return float64(t.Lost()) / float64(t.Sent()) }
	deviance := func(t snapshot.Losses) float64 {
		if t.Lost() == 0 {
			return 0
		}
		return 2 * float64(t.Lost()) * math.Log(ratio(t)/ratio(was.Add(is)))
	}
	if min(was.Sent(), is.Sent()) == 0 || deviance(was)+deviance(is) < leastDeviance {
		return
	}
	worse := ratio(is) > ratio(was)
	lossier := c.before
	if worse {
		lossier = c.after
	}
	if slices.ContainsFunc(lossier.Findings, func(f classify.Finding) bool { return f.LossRatio > 0 }) {
		return
	}
	c.add(trendOf(worse, true), "loss", where, fmt.Sprintf("%.2g%%", 100*ratio(was)), fmt.Sprintf("%.2g%%", 100*ratio(is)))
}

// latency reports a round trip that has changed by more than the hosts' scheduling does, which is how far a run's ports lie apart.
func (c *comparison) latency(where string, was, is time.Duration) {
	const factor, least = 3, 10 * time.Microsecond
	c.spread = cmp.Or(c.spread, max(least, spreadOf(c.before), spreadOf(c.after)))
	if low, high := min(was, is), max(was, is); low > 0 && high > factor*low && high-low > factor*c.spread {
		c.add(trendOf(is > was, true), "latency", where, was.Round(time.Microsecond).String(), is.Round(time.Microsecond).String())
	}
}

// spreadOf returns the distance between the round trips of the fastest and the slowest tenth of the ports.
func spreadOf(r *snapshot.Result) time.Duration {
	var all []time.Duration
	for _, p := range r.Ports {
		if p.RTT > 0 {
			all = append(all, p.RTT)
		}
	}
	slices.Sort(all)
	if all == nil {
		return 0
	}
	return all[(len(all)-1)*9/10] - all[len(all)/10]
}
