package agent

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A trial is one sheet's part in one sweep.
type trial struct {
	*sheet
	remote   *remote
	advert   *snapshot.Advert
	local    []snapshot.Rail
	class    probe.Class
	patience time.Duration
	began    time.Time
	// ip and ud link the udp and ud trials against one peer, each to the other.
	ip, ud *trial

	// given holds the cells that are known without a probe.
	given  []classify.Cell
	stages []*stage
	closed bool // the last stage is the closing
	weighing
	latestTrouble uint32
	// passed marks the cells whose loss belongs in the history. It is nil for a
	// trial in which cells changed.
	passed []bool
	// failing is set if the trial left a cell convicted.
	failing bool
}

type stage struct {
	*probe.Batch
	// arrived holds the responder's word on each lost probe.
	arrived []classify.Result

	stalled    bool
	ownTrouble uint32
	// echoed and vouched say that the peer lived: by an echo, or by its node API.
	echoed, vouched bool
	peerTrouble     uint32
	outdated        bool
	// credible is set when the stage's silences are the network's doing.
	credible bool
}

func newTrial(r *remote, s *sheet, class probe.Class, patience time.Duration) *trial {
	return &trial{sheet: s, remote: r, advert: r.advert, class: class, patience: patience, began: time.Now(), given: make([]classify.Cell, len(s.cells))}
}

// sparing is true of rc, where every probe costs firmware commands, and every
// failure raises error counters.
func (t *trial) sparing() bool { return t.method.Name() == classify.RC }

func (t *trial) addStage(probes []probe.Probe) *probe.Batch {
	b := t.remote.NewBatch(t.method.Name(), t.local, t.advert, probes)
	t.stages = append(t.stages, &stage{Batch: b, arrived: make([]classify.Result, len(probes))})
	return b
}

func (t *trial) close() {
	for _, st := range t.stages {
		st.Close()
	}
}

func (t *trial) answered() bool {
	return !slices.ContainsFunc(t.stages, func(st *stage) bool {
		return slices.ContainsFunc(st.Outcomes(0), func(o probe.Outcome) bool { return !o.Echoed })
	})
}

// opening returns one probe for each cell, and one of full size from each rail.
func (t *trial) opening(round int, watched []bool) []probe.Probe {
	if t.sparing() {
		return t.sample(round)
	}
	const watchedFlows = 8
	recent := sum(t.rounds)
	// Loss that singles out large probes puts one on every cell.
	allLarge := recent.largeLost >= 2 && recent.largeLost*recent.sent > 2*recent.lost*recent.largeSent
	probes := make([]probe.Probe, 0, len(t.cells)+t.rows)
	// The order rotates, so that no rail always waits behind the others.
	for turn := range t.rows {
		src := (turn + round) % t.rows
		large := true
		for step := range t.columns {
			c := &t.cells[t.index(classify.Pair{Src: src, Dst: (src + step + round) % t.columns})]
			if !c.probed {
				continue
			}
			p := c.first(round, t.class)
			if probes = append(probes, p); c.result == classify.Pass && (large || allLarge) {
				p.Size, large = t.fullSize(c.Pair), false
				probes = append(probes, p)
			}
			for extra := 1; extra < watchedFlows && !c.Cross() && watched[src] && c.result == classify.Pass; extra++ {
				probes = append(probes, c.next(t.class))
			}
		}
	}
	return probes
}

func (t *trial) fullSize(p classify.Pair) int {
	name := t.method.Name()
	return max(probe.HeaderSize, min(t.local[p.Src].Endpoints[name].MTU, t.advert.Rails[p.Dst].Endpoints[name].MTU))
}

// sample is the opening of a sparing trial: the cells that are not known, and one
// other with its controls. A cell that is known to fail has its turn less often.
func (t *trial) sample(round int) (probes []probe.Probe) {
	const failingEvery = 2
	if len(t.cells) == 0 {
		return nil
	}
	src := round % t.rows
	turn := &t.cells[t.index(classify.Pair{Src: src, Dst: (src + 1 + round/t.rows%max(1, t.columns-1)) % t.columns})]
	for k := range t.cells {
		c := &t.cells[k]
		chosen := c == turn || !c.Cross() && (c.Src == turn.Src || c.Src == turn.Dst)
		if c.probed && (c.result == classify.Unknown || chosen && (!c.convicted || round%failingEvery == 0)) {
			probes = append(probes, c.next(t.class))
		}
	}
	return probes
}

// burst returns many flows for each suspect cell and one for each other, between controls.
func (t *trial) burst() []probe.Probe {
	if t.sparing() && !t.unsettled() {
		return nil
	}
	probes := t.controls(1)
	flows, most := make([]int, len(t.cells)), 0
	for k := range t.cells {
		if c := &t.cells[k]; c.probed {
			flows[k] = t.flowsWanted(k)
			most = max(most, flows[k])
		}
	}
	// Taking turns spreads the burst over the peer's rails.
	for turn := range most {
		for k := range t.cells {
			if turn < flows[k] {
				probes = append(probes, t.cells[k].next(t.class))
			}
		}
	}
	return append(probes, t.controls(2)...)
}

// controls returns probes for the same-rail cells that may answer.
func (t *trial) controls(flows int) (probes []probe.Probe) {
	for range flows {
		for rail := range min(t.rows, t.columns) {
			k := t.control(rail)
			if c := &t.cells[k]; c.probed && t.seen[k].passes > 0 {
				probes = append(probes, c.next(t.class))
			}
		}
	}
	return probes
}

// closing returns the controls once more. Both ends work through a rail's packets
// in order, so once these are back, no earlier echo is still waiting in a queue.
func (t *trial) closing() []probe.Probe {
	const flows = 8
	t.closed = true
	switch {
	case !t.sparing():
		return t.controls(flows)
	case t.accusing():
		return t.controls(1)
	default:
		return nil
	}
}

func (t *trial) vouch(trouble uint32) {
	last := t.stages[len(t.stages)-1]
	last.vouched, last.peerTrouble = true, trouble
	t.weigh()
}

// discredit keeps the silences of an abandoned trial out of the loss figures.
func (t *trial) discredit() {
	for _, st := range t.stages {
		st.credible = false
	}
}

// forget makes every cell unknown.
func (t *trial) forget(reason classify.Reason) (changed bool) {
	for k := range t.cells {
		changed = t.cells[k].set(classify.Unknown, reason, t.began) || changed
	}
	t.rounds, t.losing = nil, false
	return changed
}

// pardon lifts the conviction of a cell whose echo has come after all.
func (t *trial) pardon(hold time.Duration) {
	if !t.failing {
		return
	}
	for _, st := range t.stages {
		for i, o := range st.Outcomes(0) {
			k := t.index(st.Probes[i].Pair)
			if c := &t.cells[k]; o.Result == classify.Pass && t.seen[k].passes == 0 && c.convicted {
				c.set(classify.Pass, "", time.Now())
				c.slowUntil = time.Now().Add(hold)
			}
		}
	}
}
