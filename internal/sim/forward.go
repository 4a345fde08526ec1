package sim

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"
)

const (
	rocePort  = 4791
	probePort = 14791
	hopLimit  = 64
	hopDelay  = 4 * time.Microsecond
)

type packet struct {
	src, dst         netip.Addr
	srcPort, dstPort uint16
	size, ttl        int
	class            uint8
}

// A journey is what became of a packet.
type journey struct {
	delivered bool
	// node and rail are the NIC that it reached.
	node, rail int
	routers    int
	// class is what the switches have left of the packet's.
	class uint8
	delay time.Duration
	// expiredAt is the router that dropped it for its time to live.
	expiredAt netip.Addr
}

// carry takes a packet from its source's NIC as far as it gets.
func (f *Fabric) carry(s *state, p packet) (j journey) {
	from, upRail := f.locate(p.src)
	to, downRail := f.locate(p.dst)
	j.class = p.class
	if slices.ContainsFunc(s.faults, func(fault Fault) bool {
		return fault.Kind == LeafRewrites && fault.Rail == upRail && f.Group(fault.Node) == f.Group(from)
	}) {
		j.class = 0
	}
	if f.chance(f.BackgroundLoss) || !f.crossCable(s, from, s.cabledTo(from, upRail), Sending, &j) ||
		f.leafDrops(s, from, upRail) || !j.enter(p, p.src.Prev()) {
		return j
	}
	if (f.Group(from) != f.Group(to) || upRail != downRail) && !f.climb(s, p, &j) {
		return j
	}
	j.node, j.rail = to, s.cabledTo(to, downRail)
	j.delivered = f.crossCable(s, to, j.rail, Receiving, &j)
	return j
}

// enter passes a router's control plane, which answers traceroute.
func (j *journey) enter(p packet, address netip.Addr) bool {
	j.routers, j.delay = j.routers+1, j.delay+hopDelay
	if j.routers == p.ttl {
		j.expiredAt = address
	}
	return j.routers < p.ttl
}

// climb takes a packet from its first leaf to its last.
func (f *Fabric) climb(s *state, p packet, j *journey) bool {
	from, upRail := f.locate(p.src)
	to, downRail := f.locate(p.dst)
	members := f.ecmpMembers(s, p)
	if len(members) == 0 {
		return false
	}
	spine := members[p.hash(f.Seed+uint64(64*f.Group(from)+upRail))%uint64(len(members))]
	cross := func(address netip.Addr) bool {
		r := f.RouterAt(address)
		dead, silent := f.isDead(s, r, upRail)
		return !silent && j.enter(p, address) && !dead && !s.filters(spine, p) && !f.dropsClass(s, r, p)
	}
	if s.plane(upRail) != s.plane(downRail) || f.linkDrops(s, from, upRail, spine) || !cross(uplink(spine, f.Group(from), upRail)) {
		return false
	}
	for _, fault := range s.faults {
		if fault.Kind == LinkQueue && fault.Rail == upRail && fault.Spine == spine && f.Group(fault.Node) == f.Group(from) {
			j.delay += fault.Delay
		}
	}
	if here, there := f.Pod(f.Group(from)), f.Pod(f.Group(to)); here != there &&
		(!cross(coreLink(spine, here)) || !cross(coreLink(spine, there).Next())) {
		return false
	}
	return !f.linkDrops(s, to, downRail, spine) && !f.leafDrops(s, to, downRail) && j.enter(p, uplink(spine, f.Group(to), downRail).Next())
}

// ecmpMembers returns the spines that have a route between a packet's leaves.
func (f *Fabric) ecmpMembers(s *state, p packet) []int {
	members := f.spines
	for _, fault := range s.faults {
		for _, end := range [...]netip.Addr{p.src, p.dst} {
			node, rail := f.locate(end)
			if fault.Kind == LinkShut && fault.Rail == rail && f.Group(fault.Node) == f.Group(node) ||
				fault.Kind == SpineOff && f.Pod(f.Group(fault.Node)) == f.Pod(f.Group(node)) {
				members = slices.DeleteFunc(slices.Clone(members), func(spine int) bool { return spine == fault.Spine })
			}
		}
	}
	return members
}

// plane numbers the sets of rails that the leaves have routes between.
func (s *state) plane(rail int) int {
	switch s.design {
	case RailOnly:
		return rail
	case TwoPlanes:
		return rail % 2
	default:
		return 0
	}
}

func (f *Fabric) crossCable(s *state, node, rail int, way Way, j *journey) bool {
	for _, fault := range s.faults {
		switch {
		case fault.Kind == CutOff && fault.Node == node:
			return false
		case fault.Node != node || fault.Rail != rail:
		case fault.Kind == LinkDown, fault.Kind == PortLoss && (fault.Way == BothWays || fault.Way == way) && f.drops(fault):
			return false
		case fault.Kind == SlowPort:
			j.delay += fault.Delay
		}
	}
	return true
}

func (f *Fabric) leafDrops(s *state, node, rail int) bool {
	for _, fault := range s.faults {
		if fault.Kind == LeafLoss && fault.Rail == rail && f.Group(fault.Node) == f.Group(node) && f.drops(fault) {
			return true
		}
	}
	return false
}

func (f *Fabric) linkDrops(s *state, node, rail, spine int) bool {
	return slices.ContainsFunc(s.faults, func(fault Fault) bool {
		return fault.Kind == LinkLoss && fault.Rail == rail && fault.Spine == spine && f.Group(fault.Node) == f.Group(node) && f.drops(fault)
	})
}

// isDead takes a spine or a core, and the rail whose packet has come to it.
func (f *Fabric) isDead(s *state, r Router, rail int) (dead, silent bool) {
	for _, fault := range s.faults {
		hit := fault.Kind == DeadSpine && r.Tier == 2 && r.Pod == f.Pod(f.Group(fault.Node)) || fault.Kind == DeadCore && r.Tier == 3
		if hit && fault.Spine == r.Index && (!f.Partitioned || s.plane(fault.Rail) == s.plane(rail)) {
			return true, fault.Silent
		}
	}
	return false, false
}

func (f *Fabric) dropsClass(s *state, r Router, p packet) bool {
	return p.class != 0 && r.Tier == 2 && slices.ContainsFunc(s.faults, func(fault Fault) bool {
		return fault.Kind == DropsClass && (fault.Spine == EverySpine || fault.Spine == r.Index && r.Pod == f.Pod(f.Group(fault.Node)))
	})
}

// filters reports whether a spine drops a packet for what it is.
func (s *state) filters(spine int, p packet) bool {
	const smallMTU = 1500
	return slices.ContainsFunc(s.faults, func(fault Fault) bool {
		return fault.Kind == RoCEFilter && p.dstPort == rocePort && (fault.Spares == 0 || p.class != fault.Spares) ||
			(fault.Kind == SmallMTU || fault.Kind == OneSmallMTU && fault.Spine == spine) && p.size > smallMTU
	})
}

// hash is a leaf's ECMP hash of the packet's flow.
func (p packet) hash(seed uint64) uint64 {
	src, dst := p.src.As4(), p.dst.As4()
	addresses := uint64(binary.BigEndian.Uint32(src[:]))<<32 | uint64(binary.BigEndian.Uint32(dst[:]))
	return mix(mix(addresses^mix(seed)) + uint64(p.srcPort)<<16 + uint64(p.dstPort))
}

func mix(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}
