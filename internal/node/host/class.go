package host

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/text/textfile"
)

// ClassChoice is what is known of the jobs' class before any NIC is read.
type ClassChoice struct {
	// TClasses and SLs are the operator's, and nil for auto.
	TClasses, SLs []uint8
	// NCCL holds what NCCL would be told.
	NCCL classify.Class
}

// ReadNCCL returns the class in NCCL's environment, or else in its files, which it reads in this order.
func ReadNCCL(getenv func(string) string) (c classify.Class) {
	const maxSize = 1 << 20
	take := func(name, value, from string) {
		// NCCL reads numbers as C does, and takes a negative one for none.
		switch n, err := strconv.ParseUint(strings.Trim(value, " \t\"'"), 0, 8); {
		case err != nil:
		case name == "NCCL_IB_TC" && c.TClassFrom == "":
			c.TClass, c.TClassFrom = uint8(n), name+" in "+from
		case name == "NCCL_IB_SL" && c.SLFrom == "" && n < 16:
			c.SL, c.SLFrom = uint8(n), name+" in "+from
		}
	}
	for _, name := range []string{"NCCL_IB_TC", "NCCL_IB_SL"} {
		take(name, getenv(name), "the environment")
	}
	for _, path := range []string{cmp.Or(getenv("NCCL_CONF_FILE"), filepath.Join(getenv("HOME"), ".nccl.conf")), "/etc/nccl.conf"} {
		text, _ := textfile.ReadFile(path, maxSize) // most hosts have none
		for _, line := range textfile.Lines(text) {
			name, value, _ := strings.Cut(line, "=")
			value, _, _ = strings.Cut(value, "#")
			take(strings.TrimSpace(name), value, path)
		}
	}
	return c
}

// classes returns those to probe, the jobs' first. Two lists are paired in order, and the shorter repeats its last.
func (c ClassChoice) classes(rails []*linkReading) (all []classify.Class) {
	found := c.automatic(rails)
	tclasses, levels := found, found[:1]
	if c.TClasses != nil {
		tclasses = nil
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
		if !slices.Contains(all, class) {
			all = append(all, class)
		}
	}
	return all
}

// automatic returns the jobs' class. Where the driver forces another than NCCL asks for, jobs get the driver's, and NCCL's comes second.
func (c ClassChoice) automatic(rails []*linkReading) []classify.Class {
	class := c.NCCL
	if forced, ok := commonest(rails, func(r *linkReading) *uint8 { return r.forcedClass }); ok &&
		(class.TClassFrom == "" || class.TClass>>2 != forced>>2) {
		class.TClass, class.TClassFrom = forced, "the driver's forced class"
		if c.NCCL.TClassFrom != "" {
			return []classify.Class{class, c.NCCL}
		}
	}
	if tos, ok := commonest(rails, func(r *linkReading) *uint8 { return r.defaultClass }); ok && class.TClassFrom == "" {
		class.TClass, class.TClassFrom = tos, "the default RoCE TOS"
	}
	priority, ok := commonest(rails, losslessPriority)
	if !ok || class.TClassFrom != "" {
		return []classify.Class{class}
	}
	from := fmt.Sprint("lossless priority ", priority)
	const ecnCapable = 2
	if dscp, ok := commonest(rails, func(r *linkReading) *uint8 { return dscpOf(r.qos, int(priority)) }); ok {
		class.TClass, class.TClassFrom = dscp<<2|ecnCapable, "the DSCP map, for "+from
	} else if class.SLFrom == "" && slices.ContainsFunc(rails, func(r *linkReading) bool { return r.qos.Trust == classify.TrustPCP }) {
		class.SL, class.SLFrom = priority, from
	}
	return []classify.Class{class}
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
