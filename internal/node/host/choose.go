package host

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// chooseRails gives every port that is no rail its reason. It returns what is uncertain, if anything.
func chooseRails(ports []*port, gpus int, holdsDefaultRoute func(*port) bool) (guess string) {
	excludeSwitchManagers(candidates(ports))
	guesses := []string{excludeUnusedFunctions(ports)}
	exclude(slices.DeleteFunc(candidates(ports), func(p *port) bool { return !p.internal }),
		"internal: it has no network interface, and leads to no other host")
	guesses = append(guesses, excludeManagement(candidates(ports), gpus, holdsDefaultRoute))
	if rest := candidates(ports); len(rest) > 0 {
		guesses = append(guesses, excludeOddOnes(rest, gpus))
	}
	return strings.Join(slices.DeleteFunc(guesses, func(g string) bool { return g == "" }), ", and ")
}

// excludeManagement leaves out the port with the default route, unless jobs need it.
func excludeManagement(ports []*port, gpus int, holdsDefaultRoute func(*port) bool) (guess string) {
	routed := slices.DeleteFunc(slices.Clone(ports), func(p *port) bool { return !holdsDefaultRoute(p) })
	others := slices.DeleteFunc(slices.Clone(ports), holdsDefaultRoute)
	// A default route that is spread over most ports is the fabric's own.
	if len(routed) == 0 || len(routed) > 1 && len(routed) >= len(others) {
		return ""
	}
	first := routed[0]
	if !slices.ContainsFunc(others, func(p *port) bool { return !p.dormant() || !p.sharesCard(first) }) {
		return first.Name() + " holds the default route, and is taken for a rail as no other port is in use"
	}
	core := coreBuild(others)
	rails := count(others, func(p *port) bool { return p.likeness(core) >= twin })
	completes := likelyCount(rails, gpus) == rails+len(routed) || gpus == rails+len(routed)
	if completes && !slices.ContainsFunc(routed, func(p *port) bool { return p.likeness(core) != identical }) {
		return first.Name() + " holds the default route, and is taken for a rail as it completes a set of like ports"
	}
	for _, p := range routed {
		p.Excluded, p.Management = "management: holds the default route", true
	}
	return ""
}

// dormant is true of a port that is down, with no sign that it was ever in service.
func (p *port) dormant() bool {
	return !p.Active() && !p.used && p.PhysState != "LinkUp" && p.State != ""
}

func (p *port) sharesCard(o *port) bool {
	return p.Device == o.Device || p.PCI != "" && p.function.slot() == o.function.slot()
}

func names(ports []*port) string {
	var all []string
	for _, p := range ports {
		all = append(all, p.Name())
	}
	return strings.Join(all, ", ")
}

func candidates(ports []*port) []*port {
	return slices.DeleteFunc(slices.Clone(ports), func(p *port) bool { return p.Excluded != "" })
}

// excludeSwitchManagers leaves out the ConnectX bridge that manages the NVSwitches
// of a B200 or later. Its VPD says so, but only to root and only on some
// functions; others know it as four slow InfiniBand functions in one slot.
func excludeSwitchManagers(ports []*port) {
	for _, p := range ports {
		slot := slices.DeleteFunc(slices.Clone(ports), func(o *port) bool {
			return o.Transport != snapshot.InfiniBand || o.PCI == "" || o.function.slot() != p.function.slot()
		})
		switch {
		case !slices.Contains(slot, p):
		case slices.ContainsFunc(slot, func(o *port) bool { return o.switchManager }):
			p.Excluded = "NVSwitch management: marked SMDL=SW_MNG"
		case len(slot) >= 4 && len(slot) < len(ports) && !slices.ContainsFunc(slot, func(o *port) bool { return o.RateGbps > 100 }):
			p.Excluded = "NVSwitch management, probably: one of four slow InfiniBand functions in a slot"
		}
	}
}

// A build is what rails have in common.
type build struct {
	transport    snapshot.Transport
	bonded       bool
	model, board string
	rate         float64
}

func (p *port) build() build {
	return build{p.Transport, p.Bonded, p.Model, p.Board, p.RateGbps}
}

// likeness ranks how much a port resembles the rails.
type likeness int

const (
	unlike    likeness = iota
	dormant            // the same model, down, with no sign of use
	cousin             // another model at the same rate
	sibling            // the same model on another board
	twin               // the same card, slower or down
	identical          // the same card at the same rate
)

func (p *port) likeness(core build) likeness {
	b := p.build()
	switch {
	case b.transport != core.transport || b.bonded != core.bonded:
		return unlike
	case b == core && p.Active():
		return identical
	case b.model != core.model && b.model != "" && (b.board == "" || b.board != core.board || p.Active() && b.rate == core.rate):
		if p.Active() && b.rate == core.rate {
			return cousin
		}
		return unlike
	case p.dormant():
		return dormant
	case b.board == core.board || b.board == "":
		return twin
	default:
		return sibling
	}
}

// excludeOddOnes takes the build with the most bandwidth as the rails. Other
// ports join them only while the rails are short of a likely number, which is
// what tells a rail that trained low from a storage port on the same card.
func excludeOddOnes(ports []*port, gpus int) (guess string) {
	core := coreBuild(ports)
	tiers := map[likeness][]*port{}
	for _, p := range ports {
		tiers[p.likeness(core)] = append(tiers[p.likeness(core)], p)
	}
	rails := tiers[identical]
	second := secondPorts(slices.Concat(tiers[twin], tiers[dormant]), rails)
	for _, tier := range []likeness{twin, dormant} {
		tiers[tier] = slices.DeleteFunc(tiers[tier], func(p *port) bool { return slices.Contains(second, p) })
	}
	for _, tier := range []likeness{twin, sibling, cousin, dormant} {
		members := tiers[tier]
		short := likelyCount(len(rails), gpus) - len(rails)
		complete := short == 0 && len(rails) >= cmp.Or(gpus, 8)
		switch {
		case complete:
		case len(rails) == 0 && tier == dormant && 2*len(members) < max(gpus, 8): // too few for a set of rails
		case len(rails) == 0, tier == twin && (short == 0 || len(members) <= short || len(rails) < 4):
			rails = append(rails, members...)
		case tier == twin:
			rails = append(rails, mostLikeRails(members, rails, ports)[:short]...)
		case len(members) == short, tier == sibling && !slices.ContainsFunc(members, func(p *port) bool { return p.RateGbps != core.rate }):
			rails = append(rails, members...)
		}
	}
	for _, p := range ports {
		if !slices.Contains(rails, p) {
			p.Excluded, p.Spare = p.oddity(core), p.likeness(core) != unlike
		}
	}
	neverUp := slices.DeleteFunc(slices.Clone(rails), func(p *port) bool { return !p.dormant() })
	switch slower := slices.DeleteFunc(second, func(p *port) bool { return !p.Active() }); {
	case len(rails) == 0:
		return "no port shows a sign of ever having had a link, so none is taken for a rail"
	case len(neverUp) > 0:
		return "these show no sign of ever having had a link, and are taken for rails as they complete a set: " + names(neverUp)
	case len(slower) > 0 && len(rails) < gpus:
		return "the slower second ports of the cards are taken for storage or management: " + names(slower)
	default:
		return ""
	}
}

// secondPorts returns those that are slower or down beside a rail on the same card, where
// no card has two rails. On several cards, that is a design.
func secondPorts(others, rails []*port) []*port {
	beside := func(p *port) bool {
		return slices.ContainsFunc(rails, func(rail *port) bool { return rail != p && rail.sharesCard(p) })
	}
	second := slices.DeleteFunc(slices.Clone(others), func(p *port) bool { return !beside(p) })
	if slices.ContainsFunc(rails, beside) || len(second) < 2 && !slices.ContainsFunc(second, (*port).dormant) {
		return nil
	}
	// A card whose rail is in trouble has its second port in the same place as the others.
	place := func(p *port) string { return fmt.Sprint(strings.TrimPrefix(p.PCI, p.function.slot()), p.Port) }
	inPlace := func(set []*port, p *port) bool {
		return slices.ContainsFunc(set, func(o *port) bool { return place(o) == place(p) })
	}
	return slices.DeleteFunc(slices.Clone(others), func(p *port) bool { return !beside(p) && (!inPlace(second, p) || inPlace(rails, p)) })
}

func coreBuild(ports []*port) build {
	weight := map[build]float64{}
	core := ports[0].build()
	for _, p := range ports {
		b := p.build()
		switch {
		case p.Active():
			weight[b] += max(p.RateGbps, 1)
		case p.PhysState == "LinkUp":
			weight[b] += max(p.RateGbps, 1) * 0.9 // waiting for a subnet manager
		default:
			weight[b] += 0.01
		}
		if weight[b] > weight[core] || weight[b] == weight[core] && b.rate > core.rate {
			core = b
		}
	}
	return core
}

// likelyCount rounds up to a multiple of the GPUs, or else to a power of two.
func likelyCount(rails, gpus int) int {
	switch {
	case rails == 0:
		return 0
	case gpus > 0 && 2*rails > gpus:
		return (rails + gpus - 1) / gpus * gpus
	default:
		return 1 << bits.Len(uint(rails-1))
	}
}

// mostLikeRails puts first the ports whose card has as many functions as a rail's,
// and then the fastest.
func mostLikeRails(members, rails, all []*port) []*port {
	functions := func(p *port) (n int) {
		for _, o := range all {
			if o.PCI != "" && o.function.slot() == p.function.slot() {
				n++
			}
		}
		return n
	}
	distance := func(p *port) int { return max(functions(p)-functions(rails[0]), functions(rails[0])-functions(p)) }
	return slices.SortedStableFunc(slices.Values(members), func(a, b *port) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(b.RateGbps, a.RateGbps))
	})
}

func (p *port) oddity(core build) string {
	switch {
	case p.Transport != core.transport:
		return fmt.Sprintf("storage or management: %s, where the rails are %s", p.Transport, core.transport)
	case p.Bonded != core.bonded:
		return "storage or management: differs from the rails in bonding"
	case !p.Active() && !p.used:
		return "unused: down, with no sign that it was ever in service"
	case p.Model != core.model:
		return fmt.Sprintf("storage or management: model %s, where the rails are %s", p.Model, core.model)
	case !p.Active():
		return "unused: down, and the rails are complete without it"
	case p.RateGbps != core.rate:
		return fmt.Sprintf("storage or management: %g Gb/s, beside rails at %g Gb/s", p.RateGbps, core.rate)
	default:
		return "storage or management: another board, beside a full set of rails"
	}
}
