package diagnose

import (
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// A way is a flow, for the time in which it had one path or none that is known.
type way struct {
	session  *topology.Session
	flow     int
	src, dst *topology.Port
	// high is set if it crosses a core.
	high  bool
	route topology.Route
	// cables is nil unless the map has parallel ones.
	cables *topology.Cables
	path   *flows.Path
}

func untracedWay(s *topology.Session, flow int) way {
	cell := s.Cell(flow)
	pair := s.Pair(cell)
	w := way{session: s, flow: flow, src: s.Src[pair.Src], dst: s.Dst[pair.Dst]}
	w.high = s.Hops[cell] == topology.ThreeTiers || topology.CrossesACore(w.src.Leaf, w.dst.Leaf)
	return w
}

// tracedWay returns that of one of a session's paths.
func tracedWay(s *topology.Session, path int) way {
	w := untracedWay(s, s.Paths[path].Flow)
	w.path, w.route = &s.Paths[path], s.Routes[path]
	if s.Cables != nil {
		w.cables = &s.Cables[path]
	}
	return w
}

// traced returns when its path last was, by the reader's clock. It must have one.
func (w *way) traced() flows.Time { return w.path.Traced.Add(w.session.From.Flows.Skew) }

func (w *way) goesUp() bool { return w.src.Leaf != w.dst.Leaf }

// switches returns those that it crosses in turn, with nil for one that is not known.
func (w *way) switches() []*topology.Switch {
	if w.high {
		return []*topology.Switch{w.src.Leaf, w.route[0], w.route[1], w.route[2], w.dst.Leaf}
	}
	return []*topology.Switch{w.src.Leaf, w.route[0], w.dst.Leaf}
}

// routersBefore returns how many of a way's routers, after its own leaf, come before a switch or link. It is -1 if that is not known.
func (w *way) routersBefore(p part) int {
	path := w.switches()
	lower, upper := slices.Index(path, p.lower), slices.Index(path, p.upper)
	if p.upper == nil {
		return max(-1, lower-1)
	}
	return min(lower, upper)
}

// crosses reports whether a way is known to cross a switch above the leaves, or a link or cable in the direction of a mode.
func (w *way) crosses(p part, mode int) bool {
	if w.routersBefore(p) < 0 || p.cable != nil && (w.cables == nil || !slices.Contains(w.cables[:], p.cable)) {
		return false
	}
	if p.upper == nil || mode == bothWays {
		return true
	}
	path := w.switches()
	up := slices.Index(path, p.lower) < slices.Index(path, p.upper)
	return up == (mode == upwardOnly)
}
