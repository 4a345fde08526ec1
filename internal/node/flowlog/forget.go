package flowlog

import (
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// retireIntervals is for how long a flow that was noted for a loss is followed after it. A dead flow loses twice in that time.
const retireIntervals = 36

// forget retires the flows whose trouble is over, and drops old paths and renewals. Each fault would else leave
// more flows behind, which would take the turns of the charted ones whenever routes change.
func (p *Peer) forget(scale flows.Scale) {
	oldest, _ := scale.Period(scale.Oldest())
	p.observed.Renewals = slices.DeleteFunc(p.observed.Renewals, func(r flows.Renewal) bool { return r.At < oldest.From })
	uncleared := p.uncleared(scale.Now)
	repeated := uncleared[:min(len(uncleared), repeatedFlows)]
	for _, index := range p.noted {
		f := &p.flows[index]
		forTrouble := f.chosenForLoss || f.traced == 0
		if forTrouble && !p.log.within(retireIntervals, max(f.lastLoss, f.lastRewrite), scale.Now) && !slices.Contains(repeated, index) {
			p.retire(f, scale.Now)
		}
		f.paths = slices.DeleteFunc(f.paths, scale.Forgets)
		if len(f.paths) == 0 && max(f.traced, f.lastLoss, f.lastRewrite) == 0 {
			f.paths, f.noted = nil, false
		}
	}
	p.noted = slices.DeleteFunc(p.noted, func(index int) bool { return !p.flows[index].noted })
}

// retire makes a flow like one that has never lost a probe, but for the paths of its losses.
func (p *Peer) retire(f *flow, now flows.Time) {
	if path := f.path(); path != nil {
		p.log.revision++
		path.Until, path.Revision = max(now, path.Traced), p.log.revision
		for i := range f.paths {
			f.paths[i].Retired = true
		}
	}
	*f = flow{paths: f.paths, lastArrival: f.lastArrival, fastestMicros: f.fastestMicros, noted: true, inLine: f.inLine}
}
