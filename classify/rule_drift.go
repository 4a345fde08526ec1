package classify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// A setting is a property that rails should have in common.
type setting struct {
	kind Kind
	name string
	// value returns the setting as text, or "" when unknown.
	value func(Rail) string
	// worse orders two values, where one can be worse than another.
	worse func(a, b Rail) bool
	// byModel limits the comparison to NICs of one model.
	byModel bool
	// lowerOnly blames the worse value even when most rails have it.
	lowerOnly bool
}

func settings() []setting {
	return []setting{{
		kind: KindMTUDiffers, name: "MTU",
		value: func(r Rail) string { return known(r.MTU > 0, strconv.Itoa(r.MTU)) },
		worse: func(a, b Rail) bool { return a.MTU < b.MTU },
	}, {
		kind: KindRateDiffers, name: "link rate", byModel: true, lowerOnly: true,
		value: func(r Rail) string { return known(r.RateGbps > 0, fmt.Sprintf("%g Gb/s", r.RateGbps)) },
		worse: func(a, b Rail) bool { return a.RateGbps < b.RateGbps },
	}, {
		kind: KindPCIeDiffers, name: "PCIe link", byModel: true, lowerOnly: true,
		value: func(r Rail) string { return known(r.PCIeWidth > 0, pcieLink(r.PCIeWidth, r.PCIeSpeed)) },
		worse: func(a, b Rail) bool {
			return a.PCIeWidth < b.PCIeWidth || a.PCIeWidth == b.PCIeWidth && a.PCIeSpeed > 0 && a.PCIeSpeed < b.PCIeSpeed
		},
	}, {
		kind: KindGIDIndexDiffers, name: "GID index",
		value: gidIndex,
		worse: func(_, _ Rail) bool { return false },
	}, {
		kind: KindFirmwareDiffers, name: "firmware", byModel: true,
		value: func(r Rail) string { return known(ParseFirmware(r.Firmware) != nil, r.Firmware) },
		worse: func(a, b Rail) bool { return ParseFirmware(a.Firmware).Older(ParseFirmware(b.Firmware)) },
	}}
}

// drift compares each rail with its siblings, and the node with its peers. A down
// port keeps stale values, so only working rails count.
func (a *analysis) drift() (findings []Finding) {
	nodes := a.nodes()
	if uniform(nodes) {
		return nil
	}
	for _, s := range settings() {
		for _, model := range s.models(a.Node) {
			findings = append(findings, s.amongSiblings(a.Node, model)...)
			findings = append(findings, s.amongNodes(nodes, model)...)
		}
	}
	return findings
}

// uniform spares a healthy cluster the comparison, setting by setting, in every round.
func uniform(nodes []Node) bool {
	var first *Rail
	for _, n := range nodes {
		for i := range n.Rails {
			r := &n.Rails[i]
			if r.State != Up {
				continue
			}
			if first = cmp.Or(first, r); r.MTU != first.MTU || r.RateGbps != first.RateGbps || r.Firmware != first.Firmware ||
				r.PCIeWidth != first.PCIeWidth || r.PCIeSpeed != first.PCIeSpeed || gidIndex(*r) != gidIndex(*first) {
				return false
			}
		}
	}
	return true
}

func gidIndex(r Rail) string {
	if r.GIDIndex == nil {
		return ""
	}
	return strconv.Itoa(*r.GIDIndex)
}

func (s setting) models(n Node) []string {
	var models []string
	for _, r := range n.Rails {
		models = append(models, known(s.byModel, r.Model))
	}
	return distinct(models)
}

// comparable returns the node's rails that take part, by number.
func (s setting) comparable(n Node, model string) map[int]Rail {
	rails := map[int]Rail{}
	for number, r := range n.Rails {
		if r.State == Up && (!s.byModel || r.Model == model) && s.value(r) != "" {
			rails[number] = r
		}
	}
	return rails
}

// norm returns a rail with the value that the others should have: the most
// common, or the better of equally common ones. It fails on a tie with no better.
func (s setting) norm(rails map[int]Rail) (norm Rail, ok bool) {
	votes := map[string]int{}
	for _, r := range rails {
		votes[s.value(r)]++
	}
	most := 0
	for _, number := range slices.Sorted(maps.Keys(rails)) {
		r := rails[number]
		count := votes[s.value(r)]
		if s.lowerOnly {
			count = 1
		}
		switch {
		case count > most, count == most && s.worse(norm, r):
			norm, most, ok = r, count, true
		case count == most && s.value(r) != s.value(norm) && !s.worse(r, norm):
			ok = s.lowerOnly
		}
	}
	return norm, ok
}

func (s setting) differs(r, norm Rail) bool {
	if s.lowerOnly {
		return s.worse(r, norm)
	}
	return s.value(r) != s.value(norm)
}

func (s setting) amongSiblings(n Node, model string) (findings []Finding) {
	rails := s.comparable(n, model)
	norm, ok := s.norm(rails)
	if !ok && len(rails) > 0 {
		return []Finding{s.finding(n.Name, nil, fmt.Sprintf("The rails of %s differ in %s.", n.Name, s.name))}
	}
	for number, r := range rails {
		if s.differs(r, norm) {
			findings = append(findings, s.finding(n.Name, new(number), fmt.Sprintf("%s has %s %s, %s %s on its siblings.",
				railName(n, number), s.name, s.value(r), s.relation(r, norm), s.value(norm))))
		}
	}
	return findings
}

// amongNodes compares what is usual on each node. It speaks only of the first,
// ourselves: each peer compares itself with its own peers.
func (s setting) amongNodes(nodes []Node, model string) []Finding {
	usual := map[int]Rail{}
	for i, n := range nodes {
		if r, ok := s.norm(s.comparable(n, model)); ok {
			usual[i] = r
		}
	}
	ours, ok := usual[0]
	if !ok {
		return nil
	}
	us := nodes[0].Name
	norm, ok := s.norm(usual)
	switch {
	case !ok:
		f := NewFinding(s.kind, fmt.Sprintf("The rails of %s have %s %s, and as many of its peers have another.", us, s.name, s.value(ours)))
		f.Tier = TierUnknown
		return []Finding{f}
	case s.differs(ours, norm):
		var peers []string
		for _, n := range nodes[1:] {
			peers = append(peers, n.Name)
		}
		return []Finding{s.finding(us, nil, fmt.Sprintf("The rails of %s have %s %s, %s %s on its peers.",
			us, s.name, s.value(ours), s.relation(ours, norm), s.value(norm))).against(peers...)}
	default:
		return nil
	}
}

func (s setting) relation(r, norm Rail) string {
	if s.kind == KindFirmwareDiffers && s.worse(r, norm) {
		return "older than"
	}
	return "against"
}

func (s setting) finding(suspect string, rail *int, summary string) Finding {
	return NewFinding(s.kind, summary).onNode(suspect, rail)
}
