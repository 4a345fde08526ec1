package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func (p *partition) String() string {
	switch {
	case p.key == 0:
		return p.name
	case p.name == "":
		return fmt.Sprintf("0x%04x", p.key)
	default:
		return fmt.Sprintf("%s (0x%04x)", p.name, p.key)
	}
}

// has reports whether a host's port, leaving the subnet manager's aside, has the membership.
func (p *partition) has(m membership) bool {
	return p.adapters == m || slices.Contains(slices.Collect(maps.Values(p.ports)), m)
}

func (p *partition) talk() string {
	switch {
	case p.has(full) && p.has(limited):
		return "Full members talk to all members, and limited ones only to full ones."
	case p.has(full):
		return "All members talk to each other."
	case p.has(limited) && p.manager == full:
		return "Members talk only to the subnet manager's port."
	default:
		return "Nobody can talk."
	}
}

func (ps *partitions) list(f *fabric) (all []snapshot.Partition) {
	for _, p := range ps.all {
		out := snapshot.Partition{Name: p.name, Talk: p.talk()}
		if p.key != 0 {
			out.PKey = fmt.Sprintf("0x%04x", p.key)
		}
		add := func(m membership, name string) {
			switch m {
			case full:
				out.Full = append(out.Full, name)
			case limited:
				out.Limited = append(out.Limited, name)
			default:
			}
		}
		add(p.adapters, "ALL")
		if p.manager != p.adapters {
			add(p.manager, "SELF")
		}
		for _, guid := range slices.Sorted(maps.Keys(p.ports)) {
			if n := f.byGUID[guid]; n != nil {
				add(p.ports[guid], n.String())
			} else {
				add(p.ports[guid], guidText(guid))
			}
		}
		all = append(all, out)
	}
	return all
}

func (ps *partitions) findings() (findings []classify.Finding) {
	if ps.problem != "" {
		return []classify.Finding{classify.NewFinding(classify.KindPartitionSyntax,
			"OpenSM discards the partitions, and silently makes every port a full member of the default one: "+ps.problem+".")}
	}
	if ps.open != nil {
		f := graded(classify.KindCaptureCut, classify.Info, "The last entry of partitions.conf has no semicolon, so the file may be cut short.")
		f.NextStep = "Compare it with the file on the subnet manager's host."
		findings = append(findings, f)
	}
	// A limited default partition is how tenants are kept apart, if there is another to talk in.
	standard := ps.all[0]
	talks := slices.ContainsFunc(ps.all, func(p *partition) bool { return p.has(full) })
	var mute, joined []string
	for _, p := range ps.all {
		if p.has(limited) && !p.has(full) && (p != standard || !talks) && p != ps.open {
			mute = append(mute, p.String())
		}
		// A tenant is a list of ports. One full port of it may be a gateway; all of them are a leak.
		ports := slices.Collect(maps.Keys(p.ports))
		if p != standard && p.adapters == outside && len(ports) > 0 &&
			!slices.ContainsFunc(ports, func(guid uint64) bool { return standard.of(guid) != full }) {
			joined = append(joined, p.String())
		}
	}
	if mute != nil {
		findings = append(findings, classify.NewFinding(classify.KindLimitedOnly,
			"No two hosts can talk in "+some(mute)+": every member is limited."))
	}
	if joined != nil {
		// With one such partition, it may be there for something else than isolation.
		findings = append(findings, graded(classify.KindTenantsJoined, warnIf(len(joined) > 1),
			"The ports of "+some(joined)+" are full members of the default partition too, in which they reach every other port."))
	}
	return findings
}
