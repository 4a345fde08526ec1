package host

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// linkEvery is long, as a reading costs several commands to the NIC's firmware.
	linkEvery = 30 * time.Second
	// linkMemory is how far back LinkEvents go.
	linkMemory = 15 * time.Minute
)

// A linkWatch follows one rail's link. No round and no scrape waits for it, but for its first reading.
type linkWatch struct {
	flight flight[struct{}]
	// counters are the files of the reading in flight.
	counters map[string]*counterFile

	mu sync.Mutex
	// last is replaced and never changed. steps holds what each reading has added to the one before.
	last  *linkReading
	steps []linkStep
	// drops holds when the link went down, by the port's count.
	drops               []time.Time
	dropCount           uint64
	countedDrops, byPHY bool
	wasActive           bool
	// delay puts off the second reading, so that the rails are not all read at one moment ever after.
	delay time.Duration
}

type linkStep struct {
	at                  time.Time
	length              time.Duration
	paused, pausing     time.Duration
	badFrames, discards uint64
	uncorrected, pcie   uint64
	storms              uint64
}

// watchLinks gives each rail what is known of its link, and returns the readings.
func (s *Scanner) watchLinks(ctx context.Context, rails []*port) (readings []*linkReading) {
	rails = slices.DeleteFunc(slices.Clone(rails), func(p *port) bool { return p.dir == "" || p.Unreadable })
	maps.DeleteFunc(s.links, func(name string, _ *linkWatch) bool {
		return !slices.ContainsFunc(rails, func(p *port) bool { return p.Name() == name })
	})
	var first []*landing[struct{}]
	for i, p := range rails {
		w, known := s.links[p.Name()]
		if !known {
			w = &linkWatch{counters: map[string]*counterFile{}, delay: linkEvery * time.Duration(i) / time.Duration(len(rails))}
			s.links[p.Name()] = w
		}
		p.Physical = s.physical(p.Netdev)
		if own := *p; w.due(p.Active()) {
			if l := w.flight.start(func() struct{} { return w.add(s.readLink(&own, w.counters), own.RateGbps) }); !known {
				first = append(first, l)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, l := range first {
		l.wait(ctx)
	}
	for _, p := range rails {
		w := s.links[p.Name()]
		if p.Transport == snapshot.RoCE && p.IfIndex > 0 && s.Network != nil {
			w.noteDrops(s.outages.of(p.IfIndex), false)
		}
		if r := w.describe(&p.Local); r != nil {
			readings = append(readings, r)
		}
	}
	return readings
}

// due is also true after a change of state, so that the reason why a link is down comes with its finding.
func (w *linkWatch) due(active bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := active != w.wasActive
	w.wasActive = active
	return w.last == nil || changed || time.Since(w.last.at) >= linkEvery+w.delay
}

// noteDrops takes the PHY's count, or the outages of the interface until there is one. Those miss the briefest drops.
func (w *linkWatch) noteDrops(count uint64, ofPHY bool) {
	const most = 1000
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byPHY && !ofPHY {
		return
	}
	for n := w.dropCount; w.countedDrops && w.byPHY == ofPHY && n < count && len(w.drops) < most; n++ {
		w.drops = append(w.drops, time.Now())
	}
	w.dropCount, w.countedDrops, w.byPHY = count, true, ofPHY
}

// rise is 0 for a counter that was cleared, or that either reading lacks.
func rise(before, now uint64, inBoth bool) uint64 {
	if !inBoth || now < before {
		return 0
	}
	return now - before
}

func (w *linkWatch) add(r *linkReading, rateGbps float64) (done struct{}) {
	if count, ok := r.Counts[snapshot.LinkDrops]; ok {
		w.noteDrops(count, true)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.last
	w.last = r
	if before == nil {
		return done
	}
	w.delay = 0
	risen := func(name snapshot.LinkCount) uint64 {
		old, had := before.Counts[name]
		return rise(old, r.Counts[name], had)
	}
	step := linkStep{
		at: r.at, length: r.at.Sub(before.at), badFrames: risen(snapshot.BadFrames), discards: risen(snapshot.Discards),
		storms:      risen(snapshot.PauseStorms),
		uncorrected: risen(snapshot.Uncorrected), pcie: risen(snapshot.PCIeCorrectable) + risen(snapshot.PCIeUncorrectable),
	}
	for _, now := range r.Pauses {
		old := snapshot.Pause{}
		if k := slices.IndexFunc(before.Pauses, func(p snapshot.Pause) bool { return p.Priority == now.Priority }); k >= 0 {
			old = before.Pauses[k]
		}
		step.paused = max(step.paused, time.Duration(rise(valueOf(old.Received), valueOf(now.Received), old.Received != nil))*time.Microsecond)
		step.pausing = max(step.pausing, time.Duration(rise(valueOf(old.Sent), valueOf(now.Sent), old.Sent != nil))*time.Microsecond)
	}
	if _, counted := before.Counts[snapshot.CorrectedBits]; counted && rateGbps > 0 {
		r.BitErrorRatio = new(float64(risen(snapshot.CorrectedBits)) / (rateGbps * 1e9 * step.length.Seconds()))
	}
	w.steps = append(w.steps, step)
	return done
}

// describe fills in a port's facts, and returns the reading that they are from, if there is one.
func (w *linkWatch) describe(into *snapshot.Local) *linkReading {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.steps = slices.DeleteFunc(w.steps, func(s linkStep) bool { return time.Since(s.at) > linkMemory })
	w.drops = slices.DeleteFunc(w.drops, func(at time.Time) bool { return time.Since(at) > linkMemory })
	if w.last == nil || time.Since(w.last.at) > 4*linkEvery {
		into.Unknown = []snapshot.Unknown{{Subject: "the link and its settings", Why: "the driver does not answer"}}
		return nil
	}
	into.Link, into.QoS, into.Unknown = w.last.Link, w.last.qos, w.last.unknown
	if w.countedDrops {
		into.Link.Counts = maps.Clone(into.Link.Counts)
		into.Link.Counts[snapshot.LinkDrops] = w.dropCount
	}
	w.sumUp(&into.Link.Events)
	return w.last
}

func (w *linkWatch) sumUp(e *classify.LinkEvents) {
	_, hasErrors := w.last.Counts[snapshot.BadFrames]
	e.Counted, e.Drops = hasErrors && len(w.steps) > 0, len(w.drops)
	var lately linkStep
	for _, s := range slices.Backward(w.steps) {
		e.BadFrames, e.Discards, e.PCIeErrors, e.Storms = e.BadFrames+s.badFrames, e.Discards+s.discards, e.PCIeErrors+s.pcie, e.Storms+s.storms
		retrained := slices.ContainsFunc(w.drops, func(at time.Time) bool { return at.Sub(s.at).Abs() <= s.length+linkEvery })
		if s.uncorrected > 0 && !retrained {
			e.Uncorrected, e.UncorrectedRises = e.Uncorrected+s.uncorrected, e.UncorrectedRises+1
		}
		if lately.length < time.Minute {
			lately.length, lately.paused, lately.pausing = lately.length+s.length, lately.paused+s.paused, lately.pausing+s.pausing
		}
	}
	if lately.length >= linkEvery {
		e.PausesRead = w.last.pausesRead
		e.Paused, e.Pausing = min(1, float64(lately.paused)/float64(lately.length)), min(1, float64(lately.pausing)/float64(lately.length))
	}
	for _, r := range w.last.Reporters {
		if !r.Healthy {
			e.Unhealthy = append(e.Unhealthy, r.Name)
		}
	}
}
