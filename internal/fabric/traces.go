package fabric

import (
	"net/netip"
	"sync"
)

// A trace is a path that fits, with numbers for addresses, as a fleet has millions.
type trace struct {
	*cell
	routers [4]int32
	// arrives is set if a probe of its flow ever has.
	arrives bool
}

func (t *trace) path() []int32 { return t.routers[:t.Hops-2] }

// numberTraces works on several stretches of cells at once, as looking up addresses takes a fifth of all the time.
func (m *fabricMap) numberTraces() {
	const cellsEach = 1 << 18
	stretches := make([]numbering, 1+len(m.cells)/cellsEach)
	var working sync.WaitGroup
	for i := range stretches {
		working.Go(func() { stretches[i].addTraces(m.cells[i*cellsEach : min((i+1)*cellsEach, len(m.cells))]) })
	}
	working.Wait()
	all, count := numbering{}, 0
	for _, s := range stretches {
		count += len(s.traces)
	}
	m.traces = make([]trace, 0, count)
	all.of(netip.Addr{})
	for _, s := range stretches {
		numbers := make([]int32, len(s.addresses))
		for own, address := range s.addresses {
			numbers[own] = all.of(address)
		}
		for _, t := range s.traces {
			for place, own := range t.routers {
				t.routers[place] = numbers[own]
			}
			m.traces = append(m.traces, t)
		}
	}
	m.addresses = all.addresses
}

// A numbering gives each address of some traces a number, from 0 up.
type numbering struct {
	traces    []trace
	addresses []netip.Addr
	numbers   map[netip.Addr]int32
}

func (n *numbering) of(address netip.Addr) int32 {
	number, known := n.numbers[address]
	if !known {
		if n.numbers == nil {
			n.numbers = map[netip.Addr]int32{}
		}
		number, n.addresses = int32(len(n.addresses)), append(n.addresses, address)
		n.numbers[address] = number
	}
	return number
}

func (n *numbering) addTraces(cells []cell) {
	n.of(netip.Addr{})
	n.traces = make([]trace, 0, 3*len(cells)/2)
	for k := range cells {
		c := &cells[k]
		for i := range c.Flows {
			if f := &c.Flows[i]; c.fits(f.Path) {
				t := trace{cell: c, arrives: f.LastArrival > 0}
				for place, address := range f.Path {
					t.routers[place] = n.of(address)
				}
				n.traces = append(n.traces, t)
			}
		}
	}
}
