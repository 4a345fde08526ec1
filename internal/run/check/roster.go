package check

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/run/rendezvous"
)

// A roster chooses peers by their names. Their ports are new in each run, and two runs must measure the same pairs.
type roster struct {
	*peer.Rings
	addresses map[string]string
}

func newRoster(m *rendezvous.Rendezvous, count int) roster {
	r := roster{addresses: map[string]string{}}
	for _, member := range m.Roster {
		r.addresses[member.Name] = member.Address
	}
	r.Rings = peer.NewRings(slices.Collect(maps.Keys(r.addresses)), m.Name, func(name string) bool { return name == m.Name }, count)
	return r
}

// Choose implements agent.Directory.
func (r roster) Choose(state func(address string) peer.State) []string {
	chosen := r.Rings.Choose(func(name string) peer.State { return state(r.addresses[name]) })
	for i, name := range chosen {
		chosen[i] = r.addresses[name]
	}
	return chosen
}
