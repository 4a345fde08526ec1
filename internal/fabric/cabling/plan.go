package cabling

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file indexes a plan, and compares its names with others.

type plan struct {
	// byName and byAddress hold nil for what several devices have.
	byName    map[string]*planned
	byAddress map[netip.Addr]*planned
}

// A planned device is a host, a switch, or anything else that a cable ends in.
type planned struct {
	name, rack string
	host       bool
	leads      []*lead
}

// A lead is a planned cable, as seen from one of its ends. That end comes first.
type lead struct {
	snapshot.PlannedCable
	far *planned
}

func index(rows []snapshot.PlannedCable) *plan {
	p := &plan{byName: map[string]*planned{}, byAddress: map[netip.Addr]*planned{}}
	hostPort := regexp.MustCompile(`(?i)^(mlx|bnxt|ionic|rdma|roce|irdma|hca|nic|rail|bond|ib[\dps]|en[ops]\d)`)
	var all []*planned
	for _, row := range rows {
		var devices [2]*planned
		for i, end := range row.Ends {
			key := strings.ToLower(end.Device)
			if p.byName[key] == nil {
				p.byName[key] = &planned{name: end.Device}
				all = append(all, p.byName[key])
			}
			d := p.byName[key]
			d.rack, d.host, devices[i] = cmp.Or(d.rack, end.Rack), d.host || end.Host || hostPort.MatchString(end.Port), d
			if end.Address.IsValid() {
				claim(p.byAddress, end.Address, d)
			}
		}
		back := snapshot.PlannedCable{Ends: [2]snapshot.PlannedEnd{row.Ends[1], row.Ends[0]}, Label: row.Label}
		devices[0].leads = append(devices[0].leads, &lead{row, devices[1]})
		devices[1].leads = append(devices[1].leads, &lead{back, devices[0]})
	}
	for _, d := range all {
		if short := shortName(d.name); p.byName[short] == nil || strings.ToLower(p.byName[short].name) != short {
			claim(p.byName, short, d)
		}
		for _, l := range d.leads { // a rack may be given in only one of a device's rows
			l.Ends[0].Rack, l.Ends[1].Rack = cmp.Or(l.Ends[0].Rack, d.rack), cmp.Or(l.Ends[1].Rack, l.far.rack)
		}
	}
	return p
}

// claim gives a key to a value, or to none if another has had it.
func claim[K comparable, V any](owners map[K]*V, key K, value *V) {
	if other, taken := owners[key]; taken && other != value {
		value = nil
	}
	owners[key] = value
}

func shortName(name string) string {
	short, _, _ := strings.Cut(strings.ToLower(name), ".")
	return short
}

// named returns the device that has a name, with or without its domain, or nil.
func (p *plan) named(name string) *planned {
	if _, err := netip.ParseAddr(name); err == nil || name == "" {
		return p.byName[name]
	}
	return cmp.Or(p.byName[strings.ToLower(name)], p.byName[shortName(name)])
}

// hasHosts is true of a leaf, and of a switch of the management network.
func (d *planned) hasHosts() bool {
	return slices.ContainsFunc(d.leads, func(l *lead) bool { return l.far.host })
}

// splitPort returns the letters that a port's name starts with, and its numbers.
func splitPort(port string) (stem string, numbers []string) {
	port = strings.ToLower(port)
	stem = port[:len(port)-len(strings.TrimLeftFunc(port, unicode.IsLetter))]
	return stem, strings.FieldsFunc(port, func(r rune) bool { return !unicode.IsDigit(r) })
}

// samePort compares two names of a switch's port. They may be of different schemes, as a port's name and its alias are.
func samePort(a, b string) (same, known bool) {
	stem, numbers := splitPort(a)
	otherStem, otherNumbers := splitPort(b)
	abbreviated := strings.HasPrefix(stem, otherStem) || strings.HasPrefix(otherStem, stem)
	same = len(numbers) > 0 && abbreviated && slices.Equal(numbers, otherNumbers)
	return same, same || len(numbers) > 0 && stem == otherStem && len(numbers) == len(otherNumbers)
}

// hostPort returns a host's port without what does not count: case, and the number of an adapter's only port.
func hostPort(port string) string {
	port = strings.ToLower(port)
	for _, first := range []string{"/p1", "/1", ":1"} {
		port = strings.TrimSuffix(port, first)
	}
	return port
}

// railNumber reads "rail 2".
func railNumber(port string) (rail int, ok bool) {
	digits, found := strings.CutPrefix(strings.ToLower(port), "rail")
	rail, err := strconv.Atoi(strings.TrimLeft(digits, " _-"))
	return rail, found && err == nil
}

// firstRail returns 1 if a host's rows count its rails from there, and else 0.
func (d *planned) firstRail(rails int) int {
	lowest, highest := rails, 0
	for _, l := range d.leads {
		if rail, ok := railNumber(l.Ends[0].Port); ok {
			lowest, highest = min(lowest, rail), max(highest, rail)
		}
	}
	if lowest > 0 && highest >= rails {
		return 1
	}
	return 0
}

// enumerate joins the first few items.
func enumerate(items []string, separator string) string {
	const most = 8
	if len(items) > most {
		items = append(slices.Clip(items[:most]), "and "+strconv.Itoa(len(items)-most)+" more")
	}
	return strings.Join(items, separator)
}
