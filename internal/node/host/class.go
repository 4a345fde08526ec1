package host

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
)

// ClassChoice is what is known of the jobs' class before any NIC is read.
type ClassChoice struct {
	// TClasses and SLs are the operator's, and nil for auto.
	TClasses, SLs []uint8
	NCCL, RCCL    Library
}

// library returns the settings of the one that the GPUs use. Jobs do not read the other's, which are a guess at best.
func (c ClassChoice) library(gpus []gpu) Library {
	own, other := c.NCCL, c.RCCL
	if len(gpus) > 0 && !slices.ContainsFunc(gpus, func(g gpu) bool { return g.Vendor != "AMD" }) {
		own, other = other, own
	}
	if own.TClassFrom != "" || own.SLFrom != "" || other.Class == (classify.Class{}) {
		return own
	}
	other.Guessed = len(gpus) > 0
	return other
}

// classes returns those to probe, the jobs' first. Two lists are paired in order, and the shorter repeats its last.
func (c ClassChoice) classes(rails []*linkReading, gpus []gpu) (all []classify.Class) {
	found := automatic(c.library(gpus), rails)
	tclasses, levels := found, found
	if c.TClasses != nil {
		tclasses, levels = nil, found[:1]
	}
	for _, tclass := range c.TClasses {
		tclasses = append(tclasses, classify.Class{TClass: tclass, TClassFrom: "--probe.tclass"})
	}
	if c.SLs != nil {
		levels = nil
	}
	for _, level := range c.SLs {
		levels = append(levels, classify.Class{SL: level, SLFrom: "--probe.sl"})
	}
	for i := range max(len(tclasses), len(levels)) {
		class, level := tclasses[min(i, len(tclasses)-1)], levels[min(i, len(levels)-1)]
		class.SL, class.SLFrom = level.SL, level.SLFrom
		if !slices.ContainsFunc(all, func(o classify.Class) bool { return o.TClass == class.TClass && o.SL == class.SL }) {
			all = append(all, class)
		}
	}
	return all
}

// automatic returns the jobs' class, and then the others that they use or may use.
func automatic(library Library, rails []*linkReading) []classify.Class {
	const most = 4 // each costs probes
	class, further := library.Class, []classify.Class(nil)
	forced, isForced := commonest(rails, func(r *linkReading) *uint8 { return r.forcedClass })
	switch {
	case isForced && (class.TClassFrom == "" || class.Guessed || class.DSCP() != int(forced>>2)):
		if class.TClassFrom != "" {
			further = append(further, class)
		}
		class.TClass, class.TClassFrom, class.Guessed = forced, "the driver's forced class", false
	case class.TClassFrom == "":
		class = guess(class, rails)
	}
	if class.Guessed {
		further = append(further, classify.Class{TClassFrom: "the default of NCCL and RCCL"})
	}
	if library.Control != nil {
		further = append(further, *library.Control)
	}
	for _, r := range rails {
		for _, tclass := range r.classesByRule {
			ruled := classify.Class{TClass: tclass, TClassFrom: "the driver's rules for addresses", SL: class.SL, SLFrom: class.SLFrom}
			if tclass != class.TClass && !slices.Contains(further, ruled) {
				further = append(further, ruled)
			}
		}
	}
	return append([]classify.Class{class}, further[:min(len(further), most-1)]...)
}

// guess takes the class that the host is set up for. Jobs get it only if they ask for it themselves.
func guess(class classify.Class, rails []*linkReading) classify.Class {
	const ecnCapable = 2
	if tos, ok := commonest(rails, func(r *linkReading) *uint8 { return r.defaultClass }); ok {
		class.TClass, class.TClassFrom, class.Guessed = tos, "the default RoCE TOS", true
		return class
	}
	priority, ok := commonest(rails, losslessPriority)
	if !ok {
		return class
	}
	from := fmt.Sprint("lossless priority ", priority)
	if dscp, ok := commonest(rails, func(r *linkReading) *uint8 { return dscpOf(r.qos, int(priority)) }); ok {
		class.TClass, class.TClassFrom, class.Guessed = dscp<<2|ecnCapable, "the DSCP map, for "+from, true
	} else if class.SLFrom == "" && slices.ContainsFunc(rails, func(r *linkReading) bool { return r.qos.Trust == classify.TrustPCP }) {
		class.SL, class.SLFrom, class.Guessed = priority, from, true
	}
	return class
}

// losslessPriority prefers 3, which most sites use. It is nil where PFC is on none, or on that of class 0.
func losslessPriority(r *linkReading) *uint8 {
	for _, priority := range []uint8{3, 4, 5, 2, 1, 6, 7} {
		if r.qos.PFC != nil && !r.qos.PFC.Has(0) && r.qos.PFC.Has(int(priority)) {
			return &priority
		}
	}
	return nil
}

// dscpOf prefers a DSCP that was moved to the priority, and then the customary one, such as 26 for priority 3.
func dscpOf(q classify.QoS, priority int) *uint8 {
	var candidates []uint8
	for dscp, p := range q.DSCPPriorities {
		if p == priority {
			candidates = append(candidates, uint8(dscp))
		}
	}
	if candidates == nil {
		return nil
	}
	rank := func(dscp uint8) int {
		return slices.Index([]bool{dscp == 26, int(dscp)/8 != priority, dscp%8 == 2, true}, true)
	}
	return new(slices.MinFunc(candidates, func(a, b uint8) int { return rank(a) - rank(b) }))
}

// commonest returns the value that most of the rails with any have.
func commonest(rails []*linkReading, value func(*linkReading) *uint8) (best uint8, ok bool) {
	var votes [256]int
	for _, r := range rails {
		if v := value(r); v != nil {
			votes[*v]++
			if !ok || votes[*v] > votes[best] {
				best, ok = *v, true
			}
		}
	}
	return best, ok
}
