package flowlog

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file finds the flows that wait in a queue. A round trip has the echo's way in it too, which no trace shows.
// So a flow counts as delayed only if its fastest round trip is slow, by many ways back.

const (
	// waysBack are tried of each of checkedFlows in a round. With two spines, a queue on the way back holds them all once in 256 times.
	waysBack, checkedFlows = 8, 4
	// leastQueue is the delay that a host's wake-up does not explain.
	leastQueue = time.Millisecond
)

// An Echo is the answer to a small probe.
type Echo struct {
	Flow uint16
	RTT  time.Duration
	// Marked is set if a switch has marked the probe as congested, and Repeat if the probe was an extra one.
	Marked, Repeat bool
}

// RecordEchoes takes those of a burst, and how long the scheduling of the two hosts usually holds up a probe.
func (p *Peer) RecordEchoes(at flows.Time, echoes []Echo, lag time.Duration) {
	marked, slow := p.sortEchoes(echoes, lag)
	p.Record(flows.Marked, at, marked)
	p.Record(flows.Slow, at, slow)
}

func (p *Peer) sortEchoes(echoes []Echo, lag time.Duration) (marked, slow []flows.Probe) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	limit := p.slowFrom(echoes, lag)
	slices.SortFunc(echoes, func(a, b Echo) int { return cmp.Or(int(a.Flow)-int(b.Flow), cmp.Compare(a.RTT, b.RTT)) })
	for len(echoes) > 0 {
		count := 1
		for count < len(echoes) && echoes[count].Flow == echoes[0].Flow {
			count++
		}
		own, marksBefore := echoes[:count], len(marked)
		delayed := p.noteFastest(own[0], limit) && count >= waysBack
		for _, e := range own {
			if e.Marked {
				marked = append(marked, flows.Probe{Flow: e.Flow, Lost: true})
			}
			if e.RTT > limit || limit > flows.LongestFloor {
				slow = append(slow, flows.Probe{Flow: e.Flow, Lost: delayed})
			}
		}
		index := int(own[0].Flow)
		if delayed {
			p.observed.Delay = time.Duration(p.flows[index].fastestMicros) * time.Microsecond
		}
		if p.flows[index].fastestMicros > 0 || len(marked) > marksBefore {
			p.checkAgain(index, own[0].Repeat)
		}
		echoes = echoes[count:]
	}
	return marked, slow
}

// slowFrom returns the round trip that the hosts do not explain. The other flows of a burst are its controls.
func (p *Peer) slowFrom(echoes []Echo, lag time.Duration) time.Duration {
	const timesUsual, fewestControls, memory = 4, 4, 8
	var controls []time.Duration
	for _, e := range echoes {
		if !e.Repeat {
			controls = append(controls, e.RTT)
		}
	}
	slices.Sort(controls)
	switch {
	case len(controls) >= fewestControls: // one slow rail is in up to three cells of four
		p.usualRTT = controls[(len(controls)-1)/4]
	case len(controls) > 0:
		p.usualRTT = min(controls[0], cmp.Or(p.usualRTT+p.usualRTT/memory, controls[0]))
	}
	limit := max(timesUsual*p.usualRTT, p.usualRTT+max(leastQueue, 2*lag))
	p.observed.Floor += (limit - p.observed.Floor) / memory
	return limit
}

// noteFastest takes a flow's fastest echo of a burst, and reports whether it has been slow in the one before too.
func (p *Peer) noteFastest(e Echo, limit time.Duration) (again bool) {
	f := &p.flows[e.Flow]
	before, micros := f.fastestMicros, int32(min(e.RTT, time.Minute).Microseconds())
	f.fastestMicros = min(micros, cmp.Or(before, micros))
	if e.RTT <= limit || limit > flows.LongestFloor {
		f.fastestMicros = 0
	}
	return before > 0 && f.fastestMicros > 0
}

// checkAgain puts a flow in line. One with a path says most, and goes first unless it has just had its turn.
func (p *Peer) checkAgain(index int, hadItsTurn bool) {
	switch f := &p.flows[index]; {
	case f.inLine:
	case f.path() != nil && !hadItsTurn:
		f.inLine, p.line = true, slices.Insert(p.line, 0, index)
	case len(p.line) < latelyIntervals*checkedFlows: // a longer line would be out of date by its turn
		f.inLine, p.line = true, append(p.line, index)
	}
}

// checkQueues returns the repeats for the first flows in line.
func (p *Peer) checkQueues(passes func(cell int) bool) (repeats []Repeat) {
	for len(p.line) > 0 && len(repeats) < checkedFlows {
		index := p.line[0]
		p.line, p.flows[index].inLine = p.line[1:], false
		if cell := p.observed.Cell(index); passes(cell) {
			repeats = append(repeats, Repeat{cell, p.observed.Way(index), waysBack})
		}
	}
	return repeats
}
