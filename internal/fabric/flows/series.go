package flows

import "slices"

// A Burst is the probes that were sent together. Once they are old, it is all those of one period.
type Burst struct {
	Span
	Runs Runs `json:"runs"`
	// Revision is that of the node's log when the last of them was counted.
	Revision uint64 `json:"-"`
}

// A Series holds bursts, oldest first.
type Series []Burst

// Coarsen forgets the bursts that are too old, and merges those of one period. It works in place, and changes no runs.
func (s Series) Coarsen(scale Scale) Series {
	kept := s[:0]
	for next := 0; next < len(s); {
		first := next
		period, exact := scale.Period(s[first].From)
		if exact {
			kept = append(kept, s[first:]...)
			break
		}
		next++
		for next < len(s) && s[next].To <= period.To {
			next++
		}
		if s[next-1].To >= scale.Oldest() {
			kept = append(kept, merge(s[first:next]))
		}
	}
	clear(s[len(kept):])
	return kept
}

func merge(bursts []Burst) Burst {
	if len(bursts) == 1 {
		return bursts[0]
	}
	last := bursts[len(bursts)-1]
	merged, end := Burst{Span: Span{bursts[0].From, last.To}, Revision: last.Revision}, 0
	for _, b := range bursts {
		if len(b.Runs) > 0 {
			end = max(end, b.Runs[len(b.Runs)-1].End())
		}
	}
	// Each run raises the counts at its first flow, and lowers them after its last.
	steps := make([]struct{ sent, lost int32 }, end+1)
	for _, b := range bursts {
		for _, r := range b.Runs {
			steps[r.First].sent += int32(r.Sent)
			steps[r.First].lost += int32(r.Lost)
			steps[r.End()].sent -= int32(r.Sent)
			steps[r.End()].lost -= int32(r.Lost)
		}
	}
	var sent, lost int
	for flow, step := range steps {
		sent += int(step.sent)
		lost += int(step.lost)
		if sent > 0 {
			merged.Runs = merged.Runs.Append(flow, sent, lost)
		}
	}
	merged.Runs = slices.Clone(merged.Runs) // it is kept for long, so shed the spare capacity
	return merged
}

// Count adds up the probes of the wanted flows, in the bursts that overlap a span.
func (s Series) Count(during Span, wanted func(flow int) bool) (sent, lost int) {
	for _, b := range s {
		if !b.Overlaps(during) {
			continue
		}
		for _, r := range b.Runs {
			for flow := int(r.First); flow < r.End(); flow++ {
				if wanted(flow) {
					sent += int(r.Sent)
					lost += int(r.Lost)
				}
			}
		}
	}
	return sent, lost
}
