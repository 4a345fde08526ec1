package flows

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// MostInABurst is the most probes that a node sends in one flow at once: the repeats, and a thorough check's quota.
	MostInABurst = 160
	// burstsPerInterval is the most that a node sends to a peer: four hurried rounds of six.
	burstsPerInterval = 24
	// mostPeers allows a stand-in for each of the 16 peers that a node may have, and more for those that are down.
	mostPeers = 128
	// latestTime is in the year 2200. Sums of later ones could overflow.
	latestTime = 230 * 365 * 24 * Time(time.Hour/time.Millisecond)
)

var errOrder = errors.New("its bursts are not in the order of their times")

// Vet refuses a report that no node gives, and takes the zones off its addresses.
func (r *Report) Vet(interval time.Duration, mostRails int) error {
	if len(r.Peers) > mostPeers {
		return errors.New("it has too many peers")
	}
	if r.Until < 0 || r.Until > r.Time || r.Time > latestTime || r.Skew.Abs() > latestTime.Sub(0) {
		return errors.New("its times are out of range")
	}
	for i := range r.Peers {
		p := &r.Peers[i]
		sameHops := r.Base != 0 && len(p.Hops) == 0
		if min(p.Rows, p.Columns) < 1 || max(p.Rows, p.Columns) > mostRails || len(p.Hops) != p.Cells() && !sameHops {
			return errors.New("a peer's rails are out of range")
		}
		tooLong := func(one Renewal) bool { return len(one.Src) > p.Rows || len(one.Dst) > p.Columns }
		if len(p.Renewals) > MostRenewals || slices.ContainsFunc(p.Renewals, tooLong) {
			return errors.New("a peer has more renewals than a node keeps")
		}
		for _, series := range p.Series {
			if err := series.vet(p.Cells()*Ways, Scale{r.Time, interval}); err != nil {
				return err
			}
		}
		for _, path := range p.Paths {
			if path.Flow < 0 || path.Flow >= p.Cells()*Ways || path.Reached < 0 {
				return errors.New("a path is of no flow")
			}
			for hop, router := range path.Routers {
				path.Routers[hop] = router.WithZone("")
			}
		}
		SortPaths(p.Paths)
	}
	return nil
}

func (s Series) vet(flows int, scale Scale) error {
	bursts := func(span Span) int {
		return 1 + int(burstsPerInterval*span.To.Sub(span.From).Seconds()/scale.Interval.Seconds())
	}
	var previous Time
	for _, b := range s {
		if b.From < previous || b.To < b.From || b.To > scale.Now {
			return errOrder
		}
		previous = b.To
		for _, r := range b.Runs {
			if r.End() > flows || r.Lost > r.Sent {
				return errors.New("a burst's flows or counts are out of range")
			}
			if most := MostInABurst * bursts(b.Span); int(r.Sent) > most {
				return fmt.Errorf("it counts %d probes in a flow that can have sent %d", r.Sent, most)
			}
		}
	}
	if len(s) > 0 && len(s) > burstsPerInterval+bursts(Span{s[0].From, previous}) {
		return errors.New("it has more bursts than it can have sent")
	}
	return nil
}
