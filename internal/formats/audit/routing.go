package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	modeAuto = 3
	// dropLane is the lane that means "drop this service level".
	dropLane = 15
	// transportRC is RC's bit in ar_transport_mask, and defaultTransports RC with DCT.
	transportRC, defaultTransports = 2, 0xa
)

func adaptive(engine string) bool {
	return strings.HasPrefix(engine, "ar_") || slices.Contains([]string{"dfp", "dfp2", "kdor-hc"}, engine)
}

// refused is true of the fat-tree engines with an LMC above 0.
func (o *options) refused(engine string) bool {
	return strings.HasSuffix(engine, "ftree") && o.number("lmc", 0) > 0
}

// engine returns the one that runs, or "" where that depends on OpenSM's build.
func (o *options) engine() string {
	for _, engine := range o.engines {
		if !o.refused(engine) && engine != "no_fallback" {
			return engine
		}
	}
	if len(o.engines) > 0 || o.engines != nil && !o.vendor {
		return "minhop"
	}
	return ""
}

func (o *options) adaptiveRouting() (snapshot.FeatureState, string) {
	switch engine := o.engine(); {
	case o.number("ar_mode", modeAuto) == 0:
		return snapshot.Off, "ar_mode is 0"
	case engine == "":
		return snapshot.Uncertain, "the file names no routing engine, and the default depends on OpenSM's build"
	case !adaptive(engine):
		return snapshot.Off, "the routing engine that runs, " + engine + ", is not adaptive"
	case o.number("ar_sl_mask", 0xffff)&0xffff == 0:
		return snapshot.Off, "ar_sl_mask leaves out every service level"
	case o.number("ar_transport_mask", defaultTransports)&0xf == 0:
		return snapshot.Off, "ar_transport_mask leaves out every transport"
	default:
		return snapshot.On, "the routing engine is " + engine
	}
}

func (o *options) shield() (snapshot.FeatureState, string) {
	switch mode, engine := o.number("shield_mode", modeAuto), o.engine(); {
	case mode == 0:
		return snapshot.Off, "shield_mode is 0"
	case engine == "":
		return o.adaptiveRouting()
	case !o.vendor && !adaptive(engine):
		return snapshot.Off, "the file has none of the options of NVIDIA's build, which alone has it"
	case mode == modeAuto && slices.Contains([]string{"ar_updn", "ar_ftree", "dfp2"}, engine):
		if o.dropsNotifications() && o.qos != nil && *o.qos {
			return snapshot.On, "in its local form only, as the notifications between switches are dropped"
		}
		return snapshot.On, "in its enhanced form"
	case mode == 2:
		return snapshot.On, "in its legacy form"
	default:
		return snapshot.On, "in its local form only: the enhanced one needs shield_mode 3 with ar_updn, ar_ftree or dfp2"
	}
}

// hashing spreads flows over the groups that an adaptive engine makes.
func (o *options) hashing() (snapshot.FeatureState, string) {
	mask, set := o.numbers["hbf_sl_mask"]
	switch {
	case set && mask&0xffff == 0:
		return snapshot.Off, "hbf_sl_mask is 0"
	case !adaptive(o.engine()) || o.number("ar_mode", modeAuto) == 0:
		return o.adaptiveRouting()
	case !set:
		return snapshot.Uncertain, "the file has no hbf_sl_mask, and the default depends on OpenSM's release"
	default:
		return snapshot.On, "for " + levels(mask)
	}
}

func (o *options) features(embedded *manager) (all []snapshot.Feature) {
	for _, f := range []struct {
		name  string
		state func() (snapshot.FeatureState, string)
	}{{"adaptive_routing", o.adaptiveRouting}, {"shield", o.shield}, {"hash_based_forwarding", o.hashing}} {
		state, reason := f.state()
		if embedded != nil {
			state, reason = snapshot.Off, "the master runs inside a switch, and does not read this file"
		}
		all = append(all, snapshot.Feature{Name: f.name, State: state, Reason: reason})
	}
	return all
}

// levels writes the service levels of a mask, with runs as ranges.
func levels(mask uint64) string {
	var runs []string
	for sl := 0; sl < 16; sl++ {
		first := sl
		for sl < 16 && mask>>sl&1 == 1 {
			sl++
		}
		if sl-first == 1 {
			runs = append(runs, strconv.Itoa(first))
		} else if sl > first {
			runs = append(runs, fmt.Sprint(first, "-", sl-1))
		}
	}
	return "SL " + strings.Join(runs, ", ")
}

func (o *options) findings() (findings []classify.Finding) {
	add := func(kind classify.Kind, warn bool, summary string) {
		findings = append(findings, graded(kind, warnIf(warn), summary))
	}
	if slices.ContainsFunc(o.engines, o.refused) {
		add(classify.KindFatTreeLMC, true, fmt.Sprintf("Fat-tree routing does not support lmc %d, so OpenSM runs %s instead.", o.numbers["lmc"],
			o.engine()))
	}
	// It is a fault where one half of the file asks for what the other half prevents.
	asked := slices.ContainsFunc(o.engines, adaptive) || o.number("ar_mode", 0) > 0
	state, reason := o.adaptiveRouting()
	if state == snapshot.Off {
		add(classify.KindAdaptiveOff, asked, "Adaptive routing is off: "+reason+".")
	} else if left := o.leftOut(); left != nil && state == snapshot.On {
		add(classify.KindAdaptivePartial, o.number("ar_transport_mask", defaultTransports)&transportRC == 0 || o.number("ar_sl_mask", 1)&1 == 0,
			"Adaptive routing leaves out "+some(left)+".")
	}
	if state, reason := o.shield(); state == snapshot.Off && o.vendor {
		add(classify.KindShieldOff, adaptive(o.engine()), "SHIELD is off: "+reason+".")
	}
	return append(findings, o.laneFindings()...)
}

func (o *options) leftOut() (left []string) {
	if mask := ^o.number("ar_sl_mask", 0xffff) & 0xffff; mask != 0 {
		left = append(left, "traffic on "+levels(mask))
	}
	var transports []string
	for bit, name := range []string{"UD", "RC", "UC", "DCT"} {
		if o.number("ar_transport_mask", defaultTransports)>>bit&1 == 0 {
			transports = append(transports, name)
		}
	}
	if transports != nil {
		left = append(left, "the transports "+strings.Join(transports, ", "))
	}
	return left
}
