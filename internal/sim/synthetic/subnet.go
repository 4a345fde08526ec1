package synthetic

import (
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/flowlog"
	"github.com/railscope/railscope/internal/snapshot"
)

// A Subnet is InfiniBand with any topology. Probes take a shortest path, which no node can see.
type Subnet struct {
	snapshot.Topology
	// ByDestination has switches choose by that alone, as their tables do. Otherwise they hash the source too.
	ByDestination bool
	// Loss returns the share of packets that are lost on their way into a socket.
	Loss func(into snapshot.Socket) float64
	Seed uint64

	// out holds the cables of each switch, with its own end first.
	out map[string][][2]snapshot.Socket
	// distances holds, for each leaf, that of every switch to it.
	distances map[string]map[string]int
}

func (s *Subnet) distancesTo(leaf string) map[string]int {
	if s.distances[leaf] == nil {
		s.distances[leaf] = map[string]int{leaf: 0}
		for queue := []string{leaf}; len(queue) > 0; queue = queue[1:] {
			for _, cable := range s.out[queue[0]] {
				if _, reached := s.distances[leaf][cable[1].GUID]; !reached {
					s.distances[leaf][cable[1].GUID], queue = s.distances[leaf][queue[0]]+1, append(queue, cable[1].GUID)
				}
			}
		}
	}
	return s.distances[leaf]
}

// passes returns the chance that a packet gets from one adapter's cable to the other's.
func (s *Subnet) passes(from, to *snapshot.CapturedCable) float64 {
	chance, distances := (1-s.Loss(from.Ends[1]))*(1-s.Loss(to.Ends[0])), s.distancesTo(to.Ends[1].GUID)
	for at := from.Ends[1].GUID; distances[at] > 0; {
		nearer := slices.DeleteFunc(slices.Clone(s.out[at]), func(c [2]snapshot.Socket) bool { return distances[c[1].GUID] >= distances[at] })
		key := strconv.FormatUint(s.Seed, 10) + to.Ends[0].GUID
		if !s.ByDestination {
			key += from.Ends[0].GUID + at
		}
		next := nearer[rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(key))), 0)).IntN(len(nearer))][1]
		chance, at = chance*(1-s.Loss(next)), next.GUID
	}
	return chance
}

// Evidence returns that of the hosts which have all rails, after they have probed three peers each until the capture's time.
func (s *Subnet) Evidence(length time.Duration) (all []*snapshot.Evidence) {
	const peers = 3
	s.out, s.distances = map[string][][2]snapshot.Socket{}, map[string]map[string]int{}
	hosts, rails := map[string][]*snapshot.CapturedCable{}, 0
	for i, c := range s.Cables {
		if c.Host == "" {
			s.out[c.Ends[0].GUID] = append(s.out[c.Ends[0].GUID], c.Ends)
			s.out[c.Ends[1].GUID] = append(s.out[c.Ends[1].GUID], [2]snapshot.Socket{c.Ends[1], c.Ends[0]})
		} else if c.Rail != nil {
			hosts[c.Host], rails = append(hosts[c.Host], &s.Cables[i]), max(rails, *c.Rail+1)
		}
	}
	maps.DeleteFunc(hosts, func(_ string, cables []*snapshot.CapturedCable) bool { return len(cables) < rails })
	names, random := slices.Sorted(maps.Keys(hosts)), rand.New(rand.NewPCG(s.Seed, 1))
	for _, cables := range hosts {
		slices.SortFunc(cables, func(a, b *snapshot.CapturedCable) int { return *a.Rail - *b.Rail })
	}
	steps := append([]int{0}, random.Perm(len(names) - 2)[:peers-1]...) // the first is to a neighbour
	for i, name := range names {
		log := flowlog.New(interval)
		log.Advance(flows.At(s.Time.Add(-length)))
		for k, step := range steps {
			peer := names[(i+1+min(k, 1)+step)%len(names)]
			s.probe(log.Add(peer, rails, rails, flows.At(s.Time.Add(-length))), hosts[name], hosts[peer], length, random)
		}
		log.Advance(flows.At(s.Time))
		e := &snapshot.Evidence{
			Version: snapshot.Version, Node: name, Verdict: classify.FullMesh, Interval: interval, Flows: log.Report(flows.At(s.Time), 0),
		}
		for _, c := range hosts[name] {
			e.Rails = append(e.Rails, snapshot.PortFacts{State: classify.Up, GUID: c.Ends[0].GUID, Device: c.Adapter})
		}
		all = append(all, e)
	}
	return all
}

func (s *Subnet) probe(peer *flowlog.Peer, from, to []*snapshot.CapturedCable, length time.Duration, random *rand.Rand) {
	var chances []float64
	for _, src := range from {
		for _, dst := range to {
			peer.SetCell(len(chances), flowlog.Cell{Probed: true})
			chances = append(chances, s.passes(src, dst))
		}
	}
	for round := range int(length / interval) {
		at := flows.At(s.Time.Add(time.Duration(round)*interval - length))
		var probes []flows.Probe
		send := func(cell, way int) {
			probes = append(probes, flows.Probe{Flow: peer.Flow(cell, way), Lost: random.Float64() >= chances[cell]})
		}
		for cell := range chances {
			send(cell, round%flows.Ways)
		}
		for _, repeat := range peer.Repeats(at, func(int) bool { return true }) {
			for range repeat.Probes {
				send(repeat.Cell, repeat.Way)
			}
		}
		peer.Record(flows.Small, at, probes)
	}
}
