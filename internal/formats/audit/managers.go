package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// managers is every sighting, in the order given.
type managers []sighting

// identify finds each manager in the topology. A listing with LIDs alone takes its GUIDs from the rest.
func identify(sightings []sighting, f *fabric) managers {
	guids := map[int]uint64{}
	if len(f.captures) == 1 && len(sightings) > 0 {
		for _, n := range f.captures[0].nodes {
			guids[n.lid] = n.guid
		}
	}
	for m := range managers(sightings).each {
		if m.guid != 0 {
			guids[m.lid] = m.guid
		}
	}
	embedded := map[uint64]bool{}
	for m := range managers(sightings).each {
		if m.guid == 0 && m.lid != 0 {
			m.guid = guids[m.lid]
		}
		m.node = f.byGUID[m.guid]
		embedded[m.id()] = embedded[m.id()] || m.embedded || m.node != nil && m.node.kind == switchNode
	}
	for m := range managers(sightings).each {
		m.embedded = embedded[m.id()]
	}
	return sightings
}

func (ms managers) each(yield func(*manager) bool) {
	for _, s := range ms {
		for i := range s.managers {
			if !yield(&s.managers[i]) {
				return
			}
		}
	}
}

// id is the GUID. A LID stands in only where no file has it.
func (m *manager) id() uint64 {
	if m.guid == 0 {
		return uint64(m.lid)
	}
	return m.guid
}

func (m *manager) subnet() int {
	if m.node == nil {
		return 0
	}
	return m.node.subnet
}

func (m *manager) String() string {
	switch {
	case m.node != nil:
		return m.node.String()
	case m.guid != 0:
		return guidText(m.guid)
	default:
		return fmt.Sprint("LID ", m.lid)
	}
}

// latest returns each manager as it was last seen.
func (ms managers) latest() (all []*manager) {
	place := map[uint64]int{}
	for m := range ms.each {
		if k, seen := place[m.id()]; !seen && m.state != "" {
			place[m.id()], all = len(all), append(all, m)
		} else if seen && m.priority != nil {
			all[k] = m
		}
	}
	return all
}

func (ms managers) list() (all []snapshot.Manager) {
	for _, m := range ms.latest() {
		out := snapshot.Manager{LID: m.lid, State: m.state, Priority: m.priority, Embedded: m.embedded}
		if m.guid != 0 {
			out.GUID = guidText(m.guid)
		}
		if m.node != nil {
			out.Name = m.node.name
		}
		all = append(all, out)
	}
	return all
}

func (ms managers) hosts() (nodes []*node) {
	for _, m := range ms.latest() {
		if m.node != nil {
			nodes = append(nodes, m.node)
		}
	}
	return nodes
}

func (ms managers) embeddedMaster() *manager {
	for _, m := range ms.latest() {
		if m.state == master && m.embedded {
			return m
		}
	}
	return nil
}

func (ms managers) findings() (findings []classify.Finding) {
	add := func(kind classify.Kind, summary string) {
		findings = append(findings, classify.NewFinding(kind, summary))
	}
	history, previous := map[int][]string{}, map[int]uint64{}
	mastered, masterless := false, false
	for _, s := range ms {
		masters := slices.DeleteFunc(slices.Clone(s.managers), func(m manager) bool { return m.state != master })
		cut := slices.ContainsFunc(s.managers, func(m manager) bool { return m.state == "" })
		mastered, masterless = mastered || len(masters) > 0, masterless || len(masters) == 0 && !cut && (s.listing || len(s.managers) == 0)
		switch {
		case cut:
			add(classify.KindCaptureCut, "The list of subnet managers, from saquery SMIR, is cut short.")
		case len(masters) > 1:
			add(classify.KindTwoMasters, fmt.Sprintf("Both %s and %s are master at once, and write the switches' tables.", &masters[0],
				&masters[1]))
		case len(masters) == 1 && masters[0].guid != 0 && previous[masters[0].subnet()] != masters[0].guid:
			m := &masters[0]
			history[m.subnet()], previous[m.subnet()] = append(history[m.subnet()], m.String()), m.guid
		}
	}
	if masterless && !mastered {
		add(classify.KindNoManager, "No subnet manager is master. Ports stay ACTIVE without one, but none that comes up is configured.")
	}
	for _, subnet := range slices.Sorted(maps.Keys(history)) {
		if masters := history[subnet]; len(masters) > 1 {
			add(classify.KindMasterChanged, "The captures name different masters: "+some(masters)+". The master has changed, or there are two.")
		}
	}
	names := map[int][]string{}
	for _, m := range ms.latest() {
		names[m.subnet()] = append(names[m.subnet()], m.String())
	}
	for _, subnet := range slices.Sorted(maps.Keys(names)) {
		if len(names[subnet]) > 2 {
			add(classify.KindManyManagers, fmt.Sprintf("There are %d subnet managers, where at most two are advised: %s.", len(names[subnet]),
				some(names[subnet])))
		}
	}
	if m := ms.embeddedMaster(); m != nil {
		add(classify.KindEmbeddedMaster, fmt.Sprintf("The master, %s, runs inside a switch, so there is no adaptive routing, SHIELD, "+
			"congestion control or SHARP.", m))
	}
	return findings
}
