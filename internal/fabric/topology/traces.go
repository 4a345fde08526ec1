package topology

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// A trace is a path that fits a Clos, with numbers for addresses, as a fleet has millions.
type trace struct {
	*cell
	routers [ThreeTiers - oneRouter]int32
	session *Session
	// index is that of the session's path.
	index int32
	// steps is its cell's count of routers after the first. Reading that from the cell was a tenth of the time for a map.
	steps int32
}

func (t *trace) path() []int32 { return t.routers[:t.steps] }

func (t *trace) observed() *flows.Path { return &t.session.Paths[t.index] }

// clock converts one of the trace's times to the reader's.
func (t *trace) clock(at flows.Time) flows.Time { return at.Add(t.session.From.Flows.Skew) }

// switchAt returns the one that a step of the path leads to. Step 0 leaves the first leaf, and -1 ends there.
func (t *trace) switchAt(step int) *Switch {
	switch step {
	case -1:
		return t.src.Leaf
	case len(t.path()) - 1:
		return t.dst.Leaf
	default:
		return t.route()[step]
	}
}

// link returns the switches of a step, and whether it leads down.
func (t *trace) link(step int) (lower, upper *Switch, down bool) {
	from, to := t.switchAt(step-1), t.switchAt(step)
	if 2*step >= len(t.path()) {
		return to, from, true
	}
	return from, to, false
}

// next returns the trace of the path that the flow had after this one, or nil.
func (m *Map) next(i int) *trace {
	if i+1 == len(m.traces) {
		return nil
	}
	t, next := &m.traces[i], &m.traces[i+1]
	if next.session != t.session || next.observed().Flow != t.observed().Flow {
		return nil
	}
	return next
}

func (t *trace) route() *Route { return &t.session.Routes[t.index] }

// fits reports whether a path is one of a Clos: spine and leaf, or spine, core, spine and leaf.
func (c *cell) fits(routers []netip.Addr) bool {
	return (c.hops == twoTiers || c.hops == ThreeTiers) && len(routers) == c.hops-oneRouter
}

func (m *Map) listCellsAndTraces() {
	var cells, paths int
	for _, s := range m.Sessions {
		cells, paths = cells+s.Cells(), paths+len(s.Paths)
	}
	m.cells, m.traces = slices.Grow(m.cells[:0], cells), slices.Grow(m.traces[:0], paths)
	for _, s := range m.Sessions {
		first := len(m.cells)
		for k, hops := range s.Hops {
			m.cells = append(m.cells, cell{src: s.Src[k/s.Columns], dst: s.Dst[k%s.Columns], hops: hops})
		}
		markOdd(m.cells[first:])
		for i, path := range s.Paths {
			t := trace{cell: &m.cells[first+s.Cell(path.Flow)], session: s, index: int32(i), steps: int32(len(path.Routers))}
			if !t.fits(path.Routers) {
				continue
			}
			for place, address := range path.Routers {
				number, known := m.numbers[address]
				if !known {
					number = int32(len(m.addresses))
					m.numbers[address], m.addresses = number, append(m.addresses, address)
				}
				t.routers[place] = number
			}
			m.traces = append(m.traces, t)
		}
	}
}

func (c *cell) near() bool { return c.hops > 0 && c.hops <= oneRouter }

func (c *cell) far() bool { return c.hops > oneRouter }

// markOdd takes the cells between two nodes, and compares those within a rail, and those across rails.
func markOdd(cells []cell) {
	var nearLead [2]int
	class := func(c *cell) int { return min(1, max(c.src.Rail-c.dst.Rail, c.dst.Rail-c.src.Rail)) }
	for i := range cells {
		if c := &cells[i]; c.near() {
			nearLead[class(c)]++
		} else if c.far() {
			nearLead[class(c)]--
		}
	}
	for i := range cells {
		c := &cells[i]
		c.odd = c.near() && nearLead[class(c)] < 0 || c.far() && nearLead[class(c)] > 0
	}
}

// arrivals says of each flow whether any of its probes has arrived.
func (s *Session) arrivals() []bool {
	arrived := make([]bool, s.Cells()*flows.Ways)
	for _, b := range s.Series[flows.Small] {
		for _, r := range b.Runs {
			for flow := int(r.First); r.Lost < r.Sent && flow < r.End(); flow++ {
				arrived[flow] = true
			}
		}
	}
	return arrived
}

// completeRoute adds each switch of a three-tier path that is the only one on the map to fit the others.
func (t *trace) completeRoute() {
	r := t.route()
	if t.hops != ThreeTiers || !slices.Contains(r[:], nil) {
		return
	}
	narrowed := func(known *Switch, choices []*Switch) []*Switch {
		if known != nil {
			return []*Switch{known}
		}
		return choices
	}
	ups := narrowed(r[0], slices.Concat(t.src.Leaf.Above, t.src.Leaf.PerhapsAbove))
	downs := narrowed(r[2], slices.Concat(t.dst.Leaf.Above, t.dst.Leaf.PerhapsAbove))
	var only Route
	var several [len(only)]bool
	for _, up := range ups {
		for _, core := range narrowed(r[1], slices.Concat(up.Above, up.PerhapsAbove)) {
			for _, down := range downs {
				if !up.mayReach(core) || !down.mayReach(core) {
					continue
				}
				for place, s := range (Route{up, core, down}) {
					several[place] = several[place] || only[place] != nil && only[place] != s
					only[place] = s
				}
			}
		}
	}
	for place, s := range only {
		if s != nil && !several[place] {
			r[place] = s
		}
	}
}

func (s *Switch) mayReach(upper *Switch) bool {
	return slices.Contains(s.Above, upper) || slices.Contains(s.PerhapsAbove, upper)
}
