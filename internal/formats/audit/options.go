package audit

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxConfig is the largest opensm.conf or partitions.conf.
const maxConfig = 16 << 20

// options holds the few values of opensm.conf that rules read. No other is kept, so no key can leak.
type options struct {
	numbers map[string]uint64
	// engines is nil where the file has no routing_engine, and empty where that is unset.
	engines []string
	// qos is nil where the file does not say.
	qos *bool
	// lanes holds the SL to VL tables, by the name of the option.
	lanes map[string][]int
	// vendor is set by an option that only NVIDIA's build has.
	vendor bool
	notes  []string
}

func optionLine(line string) (key, value string) {
	line, _, _ = strings.Cut(line, "#")
	if fields := strings.Fields(line); len(fields) > 1 {
		return fields[0], strings.Trim(strings.Join(fields[1:], " "), `"'`)
	}
	return "", ""
}

func looksLikeOptions(s segment) bool {
	known := regexp.MustCompile(`^(routing_engine|lmc|max_op_vls|sm_priority|subnet_prefix|sweep_interval|partition_config_file|root_guid_file|` +
		`(m|sm|sa|cc|vs|am|n2n)_key|qos|(qos|ar|pfrn|hbf|shield)_\w+)$`)
	for _, line := range s.lines() {
		if key, value := optionLine(line); known.MatchString(key) && !strings.HasPrefix(value, "=") {
			return true
		}
	}
	return false
}

// parseOptions reads as OpenSM does: a later line wins, and a bad value changes nothing.
func parseOptions(s segment) *options {
	o := &options{numbers: map[string]uint64{}, lanes: map[string][]int{}}
	numeric := []string{"lmc", "max_op_vls", "ar_mode", "ar_sl_mask", "ar_transport_mask", "shield_mode", "pfrn_sl", "hbf_sl_mask"}
	engine := regexp.MustCompile(`^[a-z][\w-]{0,19}$`)
	for _, line := range s.lines() {
		key, value := optionLine(line)
		for _, prefix := range []string{"ar_", "shield_", "pfrn_", "hbf_"} {
			o.vendor = o.vendor || strings.HasPrefix(key, prefix)
		}
		switch {
		case slices.Contains(numeric, key):
			if n, err := strconv.ParseUint(value, 0, 32); err == nil {
				o.numbers[key] = n
			} else {
				o.note(key + " is not a number, so OpenSM ignores that line.")
			}
		case key == "routing_engine":
			o.engines = slices.DeleteFunc(strings.Split(strings.ReplaceAll(value, ", ", ","), ","), func(name string) bool {
				return !engine.MatchString(name)
			})
		case key == "qos":
			o.qos = new(value == "TRUE")
			if !*o.qos && value != "FALSE" {
				o.note("qos is neither TRUE nor FALSE. OpenSM takes all but exactly TRUE for false.")
			}
		case slices.Contains(laneTables(), key):
			o.lanes[key] = parseLanes(value)
		}
	}
	return o
}

func (o *options) note(text string) {
	if !slices.Contains(o.notes, text) {
		o.notes = append(o.notes, text)
	}
}

func laneTables() []string {
	return []string{"qos_sl2vl", "qos_ca_sl2vl", "qos_swe_sl2vl", "qos_sw0_sl2vl", "qos_rtr_sl2vl"}
}

func parseLanes(value string) (lanes []int) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
		lane, err := strconv.ParseUint(word, 0, 4)
		if err != nil || len(lanes) == 16 {
			break
		}
		lanes = append(lanes, int(lane))
	}
	return lanes
}

func (o *options) number(key string, otherwise uint64) uint64 {
	if n, set := o.numbers[key]; set {
		return n
	}
	return otherwise
}
