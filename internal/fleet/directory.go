package fleet

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/formats/joblog"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// This file turns what a log calls things into nodes and ports, by the nodes' own reports. Nothing is looked up or contacted.

const noRail = -1

// A place is a node, with one of its rails or noRail. The zero value is none.
type place struct {
	node string
	rail int
}

func (p place) String() string {
	if p.rail == noRail {
		return p.node
	}
	return classify.PortPart(p.node, p.rail).String()
}

// A Directory knows the nodes' names, addresses and devices. The zero value is ready.
type Directory struct {
	// Design is the reach that the fabric has.
	Design classify.Judgement
	// places is by an address, a name, or a node and its device. What several nodes have, as a bridge's address, leads nowhere.
	places map[string]place
	leaves map[place]string
}

func (d *Directory) add(key string, p place) {
	if d.places == nil {
		d.places, d.leaves = map[string]place{}, map[place]string{}
	}
	switch known, taken := d.places[key]; {
	case !taken, known.node == p.node && known.rail == noRail:
		d.places[key] = p
	case known.node != p.node:
		d.places[key] = place{}
	}
}

func (d *Directory) addNode(name string) {
	d.add(strings.ToLower(name), place{name, noRail})
	if _, err := netip.ParseAddr(name); err != nil {
		d.add(shortName(name), place{name, noRail})
	}
}

func shortName(name string) string {
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	return short
}

func (d *Directory) addPort(p place, device string, gids ...netip.Addr) {
	device, _, _ = strings.Cut(device, ":")
	d.add(p.node+" "+device, p)
	for _, gid := range gids {
		if gid.IsValid() {
			d.add(gid.Unmap().String(), p)
		}
	}
}

// AddFleet takes one reading, with its result.
func (d *Directory) AddFleet(f *snapshot.Fleet, reading *snapshot.FleetReading) {
	d.Design = classify.Judgement{Verdict: f.Verdict}
	names := map[string]string{}
	for _, s := range f.Switches {
		names[s.ID] = cmp.Or(s.Name, s.ID)
	}
	for _, n := range f.Nodes {
		d.addNode(n.Name)
		for rail, leaf := range n.Leaves {
			d.leaves[place{n.Name, rail}] = names[leaf]
		}
	}
	for _, p := range f.Ports {
		d.addNode(p.Node)
		d.addPort(place{p.Node, p.Rail}, p.Device, append(slices.Clip(p.GIDs), p.Address)...)
	}
	for _, n := range reading.Nodes {
		if n.Verdict == f.Verdict {
			d.Design.Planes = n.Planes
		}
		for _, address := range n.Addresses {
			d.add(address.Unmap().String(), place{n.Node, noRail})
		}
	}
}

// AddScraped takes what Prometheus had of the nodes at a time.
func (d *Directory) AddScraped(ctx context.Context, h History, at time.Time) error {
	const named = ` * on (cluster, job, instance) group_left (nodename) topk by (cluster, job, instance) ` +
		`(1, group by (cluster, job, instance, nodename) (last_over_time(railscope_node_info{CLUSTER}[RANGE])))`
	const lately = 15 * time.Minute
	s, within := &scraper{History: h}, rangeOf(at, at)
	within.Step = lately
	label := func(series *model.SampleStream, name model.LabelName) string { return labelOf(series.Metric, name) }
	placeOf := func(series *model.SampleStream) place {
		rail, _ := strconv.Atoi(label(series, "rail"))
		return place{label(series, "nodename"), rail}
	}
	for _, series := range s.query(ctx, within, `last_over_time(railscope_rail_info{CLUSTER}[RANGE])`+named) {
		p := placeOf(series)
		gid, _ := netip.ParseAddr(label(series, "gid"))
		d.addNode(p.node)
		d.addPort(p, label(series, "device"), gid)
		d.add(peer.Host(label(series, "instance")), place{p.node, noRail})
	}
	for _, series := range s.query(ctx, within, `last_over_time(railscope_fleet_port_info{CLUSTER}[RANGE]) * on (cluster, switch) `+
		`group_left (name) topk by (cluster, switch) (1, last_over_time(railscope_fleet_switch_info{CLUSTER}[RANGE]))`) {
		d.addNode(label(series, "nodename"))
		d.leaves[placeOf(series)] = cmp.Or(label(series, "name"), label(series, "switch"))
	}
	for _, series := range s.query(ctx, within, `topk(1, sum by (verdict) (railscope_fabric_verdict{CLUSTER}))`) {
		if verdict := classify.Verdict(label(series, "verdict")); verdict != d.Design.Verdict {
			d.Design = classify.Judgement{Verdict: verdict}
		}
	}
	return s.err
}

func labelOf(metric model.Metric, name model.LabelName) string {
	const longestLabel = 253
	return sanitize.Text(string(metric[name]), longestLabel)
}

// find returns the zero place if the end is not known.
func (d *Directory) find(e joblog.End) place {
	host := d.places[strings.ToLower(e.Host)]
	if address, err := netip.ParseAddr(e.Host); err == nil {
		host = d.places[address.Unmap().String()]
	} else if host.node == "" {
		host = d.places[shortName(e.Host)]
	}
	byGID := d.places[e.GID.String()]
	if byGID.node != "" && byGID.rail != noRail {
		return byGID
	}
	node := cmp.Or(byGID.node, host.node)
	if port := d.places[node+" "+e.Device]; port.node != "" && e.Device != "" {
		return port
	}
	if node == "" {
		return place{}
	}
	return place{node, noRail} // the bootstrap socket may be on any rail
}
