package audit

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
)

// tablesInUse returns the names of the SL to VL tables that some port gets. The general one
// is for the sorts of port that have none of their own.
func (o *options) tablesInUse() []string {
	return slices.DeleteFunc(laneTables(), func(name string) bool {
		return o.lanes[name] == nil || name == "qos_sl2vl" && o.lanes["qos_ca_sl2vl"] != nil && o.lanes["qos_swe_sl2vl"] != nil
	})
}

// mapped returns, for each table, the service levels whose lane passes the test.
func (o *options) mapped(test func(sl, lane int) bool) (places []string) {
	for _, name := range o.tablesInUse() {
		var mask uint64
		for sl, lane := range o.lanes[name] {
			if test(sl, lane) {
				mask |= 1 << sl
			}
		}
		if mask != 0 {
			places = append(places, levels(mask)+" in "+name)
		}
	}
	return places
}

func (o *options) dropsNotifications() bool {
	notifying, set := o.numbers["pfrn_sl"]
	return set && o.mapped(func(sl, lane int) bool { return lane == dropLane && uint64(sl) == notifying }) != nil
}

func (o *options) laneFindings() (findings []classify.Finding) {
	severity, caveat := classify.Warning, ""
	if o.qos == nil {
		caveat = " That holds if QoS is on, which this file does not say."
	} else if !*o.qos {
		severity, caveat = classify.Info, " It has no effect while qos is FALSE."
	}
	if o.dropsNotifications() {
		findings = append(findings, graded(classify.KindNotificationsDropped, severity,
			fmt.Sprintf("pfrn_sl is %d, which is mapped to VL15, so switches silently drop their notices of failed links.%s",
				o.numbers["pfrn_sl"], caveat)))
	}
	if places := o.mapped(func(_, lane int) bool { return lane == dropLane }); places != nil {
		findings = append(findings, graded(classify.KindLevelDropped, severity,
			"VL15 means drop, and "+some(places)+" is mapped to it."+caveat))
	}
	// The option is a code: 1, 2, 3, 4 and 5 stand for 1, 2, 4, 8 and 15 lanes.
	code := min(max(o.number("max_op_vls", 5), 1), 5)
	count := min(1<<(code-1), dropLane)
	if places := o.mapped(func(_, lane int) bool { return lane >= count && lane != dropLane }); places != nil {
		stock := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 7}
		if !slices.ContainsFunc(o.tablesInUse(), func(name string) bool { return !slices.Equal(o.lanes[name], stock) }) {
			severity = classify.Info // nobody has designed these classes
		}
		findings = append(findings, graded(classify.KindLanesMissing, severity,
			fmt.Sprintf("max_op_vls %d gives %d lanes, so %s is folded onto lanes that other classes use.%s", code, count, some(places), caveat)))
	}
	return findings
}
