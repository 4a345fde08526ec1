package flowlog

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// Report returns what the log has gained since a revision. It is whole for revision 0, and for one that is too old to build on.
// It leaves out the echoes, as a fleet has the peers' own probes on those ways.
func (l *Log) Report(now flows.Time, base uint64) *flows.Report {
	return l.report(now, base, flows.Echoes)
}

// ReportWithEchoes returns the whole log. Only the echoes show a node by itself what its ports receive.
func (l *Log) ReportWithEchoes(now flows.Time) *flows.Report { return l.report(now, 0, "") }

func (l *Log) report(now flows.Time, base uint64, leftOut flows.Kind) *flows.Report {
	l.mu.Lock()
	defer l.mu.Unlock()
	if base > l.revision || l.mergedSince(base) {
		base = 0
	}
	r := &flows.Report{
		Time: now, Until: min(l.until, now), Revision: l.revision, Base: base, Stalls: slices.Clone(l.stalls), Peers: []flows.Peer{},
		Mapping: l.mapping(),
	}
	for _, p := range l.peers {
		r.Peers = append(r.Peers, p.since(base, leftOut))
		for _, series := range p.observed.Series {
			if len(series) > 0 { // a burst may have been recorded since the caller read its clock
				r.Time = max(r.Time, series[len(series)-1].To)
			}
		}
	}
	slices.SortStableFunc(r.Peers, func(a, b flows.Peer) int { return cmp.Compare(a.Name, b.Name) })
	return r
}

// mergedSince reports whether bursts that a reader lacks have been merged, perhaps with some that it has.
func (l *Log) mergedSince(base uint64) bool {
	for _, p := range l.peers {
		for _, series := range p.observed.Series {
			if slices.ContainsFunc(series, func(b flows.Burst) bool { return b.Revision > base && b.From != b.To }) {
				return true
			}
		}
	}
	return false
}

func (p *Peer) since(base uint64, leftOut flows.Kind) flows.Peer {
	part := p.observed
	part.Series, part.Renewals = map[flows.Kind]flows.Series{}, slices.Clone(part.Renewals)
	if p.hopsRevision > base {
		part.Hops = make([]int, len(p.cells))
		for k, c := range p.cells {
			part.Hops[k] = c.Hops
		}
	}
	for kind, series := range p.observed.Series {
		first := slices.IndexFunc(series, func(b flows.Burst) bool { return b.Revision > base })
		if first >= 0 && kind != leftOut {
			part.Series[kind] = slices.Clone(series[first:])
		}
	}
	for _, index := range p.noted {
		if paths := p.flows[index].paths; len(paths) > 0 && paths[len(paths)-1].Revision > base {
			part.Paths = append(part.Paths, paths...)
		}
	}
	flows.SortPaths(part.Paths)
	return part
}

// Lost counts the probes and echoes that were lost or rewritten in a span, on the cells that the fabric should carry.
func (l *Log) Lost(during flows.Span, carried func(classify.Pair) bool) (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.peers {
		for _, kind := range []flows.Kind{flows.Small, flows.Large, flows.Echoes, flows.Rewritten} {
			for _, b := range p.observed.Series[kind] {
				if b.Overlaps(during) {
					count += p.lostIn(b.Runs, carried)
				}
			}
		}
	}
	return count
}

func (p *Peer) lostIn(runs flows.Runs, carried func(classify.Pair) bool) (count int) {
	for _, r := range runs {
		for index := int(r.First); r.Lost > 0 && index < r.End(); index++ {
			if carried(p.observed.Pair(p.observed.Cell(index))) {
				count += int(r.Lost)
			}
		}
	}
	return count
}

// Rewrites returns the cells whose probes have lately arrived in another class.
func (p *Peer) Rewrites(now flows.Time) (rewrites []classify.Rewrite) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	series := p.observed.Series[flows.Rewritten]
	if len(series) == 0 || !p.log.within(latelyIntervals, series[len(series)-1].To, now) {
		return nil
	}
	lately := flows.Span{From: now.Add(-latelyIntervals * p.log.interval), To: now}
	for k := range p.cells {
		r, pair := p.observed.Rewrite, p.observed.Pair(k)
		r.Src, r.Dst = pair.Src, pair.Dst
		r.Probes, _ = series.Count(lately, func(index int) bool { return p.observed.Cell(index) == k })
		if r.Probes > 0 {
			rewrites = append(rewrites, r)
		}
	}
	return rewrites
}
