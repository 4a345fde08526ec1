// Package flows is the timed evidence that nodes report: what each flow sent and lost, when, and on which path.
// A flow is the probes with one five-tuple, which ECMP keeps to one path. The package is pure.
package flows

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
)

// Ways is how many flows each cell has.
const Ways = 16

// A Report is what a node has observed. Its times are by the node's own clock.
type Report struct {
	// Time is when it was made. Every probe from before Until has been counted, or never will be.
	Time  Time `json:"time"`
	Until Time `json:"until"`
	// Skew is what the reader has found that it must add to the node's times.
	Skew time.Duration `json:"skew_ns,omitempty"`
	// Revision counts the changes of the node's log. A report with a Base holds only what is newer than that revision.
	Revision uint64 `json:"revision,omitempty"`
	Base     uint64 `json:"base,omitempty"`
	// Stalls are the times in which the node's process did not get to run. Silence then says nothing of the fabric.
	Stalls []Span `json:"stalls,omitempty"`
	// Mapping is set while a rail has had too few traces for a map.
	Mapping bool   `json:"mapping,omitempty"`
	Peers   []Peer `json:"peers"`
}

// Kind says what a series counts.
type Kind string

// The kinds of series.
const (
	// Small counts the probes that did not reach the peer, and Large those of full size whose small control did.
	Small Kind = "small"
	Large Kind = "large"
	// Echoes counts the peer's answers to small probes, by the cell of the probe and the way of the answer.
	Echoes Kind = "echoes"
	// Rewritten holds the small probes that arrived in another class.
	Rewritten Kind = "rewritten"
	// Marked holds those that a switch has marked as congested.
	Marked Kind = "marked"
	// Slow holds those whose round trips were slow, or could not be judged. They count as lost if the flow was slow by every way back.
	Slow Kind = "slow"
	// IP counts round trips over plain UDP, while RDMA probes are lost.
	IP Kind = "ip"
	// ClassTrials counts the tries of losing flows beside class 0. A try is lost if only the jobs' class was.
	ClassTrials Kind = "class_trials"
	// Outages is in runs of version 1 only, whose losses have no times. It counts the bursts that have
	// lost a probe after the flow had come back, as lost if they lost all.
	Outages Kind = "outages"
)

// A Peer holds the flows from the node's rails to those of one other node.
type Peer struct {
	Name string `json:"name"`
	// BesideRDMA marks the udp flows to a peer whose RDMA flows cannot be traced, and are listed too.
	BesideRDMA bool `json:"beside_rdma,omitempty"`
	// Began is when the node began to count them.
	Began   Time `json:"began"`
	Rows    int  `json:"rows"`
	Columns int  `json:"columns"`
	// Hops holds, for each cell, one more than the routers on its way, or 0 if that is not known.
	// A report with a base leaves it out, unless it has changed.
	Hops   []int           `json:"hops,omitempty"`
	Series map[Kind]Series `json:"series,omitempty"`
	Paths  []Path          `json:"paths,omitempty"`
	// Renewals has the oldest first. Each report holds them all.
	Renewals []Renewal `json:"renewals,omitempty"`
	// Rewrite is how the class of a probe was last changed.
	Rewrite classify.Rewrite `json:"rewrite,omitzero"`
	// Floor is the round trip from which one counts as slow, and Delay the fastest of the flow that was last found to be.
	Floor time.Duration `json:"floor_ns,omitempty"`
	Delay time.Duration `json:"delay_ns,omitempty"`
}

// LongestFloor is the highest at which round trips are judged. Hosts that are slower than that would hide any queue.
const LongestFloor = 40 * time.Millisecond

// Cells returns the size of the matrix. Cells are numbered row by row.
func (p *Peer) Cells() int { return p.Rows * p.Columns }

// Flow numbers the flows way by way.
func (p *Peer) Flow(cell, way int) int { return way*p.Cells() + cell }

// Cell returns that of a flow.
func (p *Peer) Cell(flow int) int { return flow % p.Cells() }

// Way returns that of a flow.
func (p *Peer) Way(flow int) int { return flow / p.Cells() }

// Pair returns the rails of a cell.
func (p *Peer) Pair(cell int) classify.Pair {
	return classify.Pair{Src: cell / p.Columns, Dst: cell % p.Columns}
}

// MostRenewals are kept for one peer, which is more than one a minute for as long as counts are.
const MostRenewals = 32

// A Renewal is a time from which some rails have other addresses, ports or queue pairs, as after a restart.
// Their flows keep their numbers, and may take other paths.
type Renewal struct {
	At Time `json:"at"`
	// Src holds those of the node's own rails, and Dst those of the peer's.
	Src []int `json:"src,omitempty"`
	Dst []int `json:"dst,omitempty"`
}

// Touches reports whether it is of either of a cell's rails.
func (r Renewal) Touches(cell classify.Pair) bool {
	return slices.Contains(r.Src, cell.Src) || slices.Contains(r.Dst, cell.Dst)
}

// A Path is the way that a flow took for some time.
type Path struct {
	Flow int `json:"flow"`
	// Routers are those after the node's own leaf, with the zero address for one that has never answered.
	Routers []netip.Addr `json:"routers"`
	// Interfaces holds those by which the trace came in, as far as the routers have named them.
	Interfaces []string `json:"interfaces,omitempty"`
	// Since and Until bound the time in which the flow is taken to have had this path. Until is 0 while it still has.
	Since Time `json:"since"`
	Until Time `json:"until,omitempty"`
	// Traced is the time of the latest trace, and Reached how many routers along it got an answer.
	Traced  Time `json:"traced"`
	Reached int  `json:"reached,omitempty"`
	// First is the time of the trace that showed these routers. Whatever came before is inferred.
	First Time `json:"first,omitempty"`
	// Answered is set if a known router above the leaves was silent in the latest trace. It is when all of them last answered.
	Answered Time `json:"answered,omitempty"`
	// ForLoss is set if the flow was chosen for its losses, and so is no fair sample of where flows go.
	ForLoss bool `json:"for_loss,omitempty"`
	// Retired is set once the node has stopped following such a flow, as it no longer loses. It may still take this path.
	Retired bool `json:"retired,omitempty"`
	// Revision is that of the node's log when the path last changed.
	Revision uint64 `json:"-"`
}

// pathMemory is for how long a path is kept after its end, to show what should be there.
const pathMemory = time.Hour

// Forgets reports whether a path is too old to be kept. A retired one only places losses, and goes with them.
func (s Scale) Forgets(p Path) bool {
	return p.Until != 0 && s.Now.Sub(p.Until) > pathMemory || p.Retired && p.Until < s.Oldest()
}

// Confirmed returns when a trace last showed the path.
func (p *Path) Confirmed() Time { return cmp.Or(p.Answered, p.Traced) }

// Align sets the skew from when the report was asked for, and when it came. A clock that agrees with those is left alone.
func (r *Report) Align(asked, answered time.Time) {
	r.Skew = min(max(r.Time, At(asked)), At(answered)).Sub(r.Time)
}

// Extend takes a report with only what is new, and returns it whole. It changes neither.
func (r *Report) Extend(update *Report, interval time.Duration) (*Report, error) {
	whole, scale := *update, Scale{update.Time, interval}
	whole.Base, whole.Peers = 0, slices.Clone(update.Peers)
	for i := range whole.Peers {
		p := &whole.Peers[i]
		k := slices.IndexFunc(r.Peers, p.continues)
		if k < 0 && len(p.Hops) == 0 {
			return nil, errors.New("it goes on with a peer that it has not begun")
		} else if k < 0 {
			continue
		}
		for kind, series := range p.Series {
			if old := r.Peers[k].Series[kind]; len(old) > 0 && len(series) > 0 && series[0].From < old[len(old)-1].To {
				return nil, errOrder
			}
		}
		p.prepend(&r.Peers[k], scale)
	}
	return &whole, nil
}

func (p *Peer) continues(old Peer) bool {
	return old.Name == p.Name && old.BesideRDMA == p.BesideRDMA && old.Began == p.Began && old.Rows == p.Rows && old.Columns == p.Columns
}

func (p *Peer) prepend(old *Peer, scale Scale) {
	if len(p.Hops) == 0 {
		p.Hops = old.Hops
	}
	series := map[Kind]Series{}
	for _, kinds := range []map[Kind]Series{old.Series, p.Series} {
		for kind, s := range kinds {
			series[kind] = append(series[kind], s...)
		}
	}
	for kind, s := range series {
		series[kind] = s.Coarsen(scale)
		if len(series[kind]) == 0 {
			delete(series, kind)
		}
	}
	p.Series = series
	if len(p.Paths) == 0 && !slices.ContainsFunc(old.Paths, scale.Forgets) {
		p.Paths = old.Paths
		return
	}
	// An update has all the paths of each flow that it has any of.
	changed := map[int]bool{}
	for _, path := range p.Paths {
		changed[path.Flow] = true
	}
	unchanged := slices.DeleteFunc(slices.Clone(old.Paths), func(path Path) bool { return changed[path.Flow] || scale.Forgets(path) })
	p.Paths = slices.Concat(unchanged, p.Paths)
	SortPaths(p.Paths)
}

// SortPaths puts paths in the order of their flows, and then of their times.
func SortPaths(paths []Path) {
	slices.SortFunc(paths, func(a, b Path) int { return cmp.Or(a.Flow-b.Flow, cmp.Compare(a.Since, b.Since)) })
}
