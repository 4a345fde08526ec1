package audit

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/text/textfile"
)

// The states of a subnet manager.
const (
	master  = "master"
	standby = "standby"
)

func stateName(code int) string {
	if names := []string{"not active", "discovering", standby, master}; code >= 0 && code < len(names) {
		return names[code]
	}
	return "unknown"
}

// A manager is one subnet manager in one capture.
type manager struct {
	guid     uint64
	lid      int
	state    string
	priority *int
	embedded bool
	// node is where it runs, if a topology says.
	node *node
}

// A sighting is one capture of subnet managers.
type sighting struct {
	// listing is set for one that names them all. sminfo asks only one.
	listing  bool
	managers []manager
}

// parseManagers reads sminfo, saquery SMIR, saquery -s and ibdiagnet2.sm.
func parseManagers(s segment) (all []sighting) {
	if !strings.Contains(s.text, "sminfo:") && !strings.Contains(s.text, "Record dump") && !strings.Contains(s.text, "IsSM") &&
		!strings.Contains(s.text, "priority:") && !strings.Contains(s.text, "ibdiagnet") {
		return nil
	}
	r := managerReader{
		sminfo:  regexp.MustCompile(`^sminfo: ?sm lid (\d+) sm guid (0x[[:xdigit:]]+), activity count \d+ priority (\d+) state (\d+)`),
		row:     regexp.MustCompile(`^Port=(\d+) ?lid=(0x[[:xdigit:]]+) ?guid=(0x[[:xdigit:]]+) ?dev=\d+ ?priority: ?(\d+)`),
		heading: regexp.MustCompile(`(?i)^SM ?- ?(master|standby|discover|not.?active|unknown)`),
		field:   regexp.MustCompile(`^(\w+)(?:\.{2,}|…)[.…]*(\w+)$`),
	}
	for _, line := range s.lines() {
		if first := line[0]; first != '[' && first != '#' && len(line) < 200 {
			r.read(textfile.Squeeze(line))
		}
	}
	return r.finish()
}

type managerReader struct {
	sminfo, row, heading, field *regexp.Regexp

	all []sighting
	// tool is the one whose listing is open, and state the last heading of ibdiagnet2.sm.
	tool, state string
	// record is set while the fields that follow are a manager's.
	record bool
}

func number(text string) int {
	n, _ := strconv.ParseUint(text, 0, 31)
	return int(n)
}

func (r *managerReader) read(line string) {
	if f := r.sminfo.FindStringSubmatch(line); f != nil {
		// Zeros are what sminfo starts with, and prints when it has had no answer.
		s := sighting{}
		if guid, _ := strconv.ParseUint(f[2], 0, 64); guid != 0 {
			s.managers = []manager{{guid: guid, lid: number(f[1]), priority: new(number(f[3])), state: stateName(number(f[4]))}}
		}
		r.all, r.tool, r.record = append(r.all, s), "", false
	} else if f := r.heading.FindStringSubmatch(line); f != nil {
		r.state = strings.ToLower(f[1])
		r.open("ibdiagnet")
	} else if f := r.row.FindStringSubmatch(line); f != nil && r.tool == "ibdiagnet" {
		guid, _ := strconv.ParseUint(f[3], 0, 64)
		r.add(manager{guid: guid, lid: number(f[2]), priority: new(number(f[4])), state: r.state, embedded: f[1] == "0"})
	} else if f := r.field.FindStringSubmatch(line); f != nil && r.record {
		r.setField(f[1], f[2])
	} else {
		r.readHeading(line)
	}
}

func (r *managerReader) readHeading(line string) {
	switch {
	case strings.HasPrefix(line, "sminfo:") && strings.HasSuffix(line, "failed: query"):
		r.all, r.tool, r.record = append(r.all, sighting{}), "", false
	case line == "IsSM ports":
		r.tool = ""
		r.open("saquery -s")
	case line == "IsSMdisabled ports":
		r.tool, r.record = "", false
	case line == "SMInfoRecord dump:":
		r.open("saquery")
		fallthrough
	case line == "PortInfoRecord dump:" && r.tool == "saquery -s":
		r.add(manager{})
		r.record = true
	case strings.HasSuffix(line, "Record dump:"):
		r.record = false
	}
}

func (r *managerReader) open(tool string) {
	if r.tool != tool {
		r.all, r.tool, r.record = append(r.all, sighting{listing: true}), tool, false
	}
}

func (r *managerReader) add(m manager) {
	last := &r.all[len(r.all)-1]
	last.managers = append(last.managers, m)
}

// setField takes the few that matter. SM_Key is never read.
func (r *managerReader) setField(name, value string) {
	managers := r.all[len(r.all)-1].managers
	switch m := &managers[len(managers)-1]; name {
	case "LID", "base_lid":
		m.lid = number(value)
	case "GUID":
		m.guid, _ = strconv.ParseUint(value, 0, 64)
	case "Priority":
		m.priority = new(number(value))
	case "SMState":
		m.state = stateName(number(value))
	case "PortNum":
		m.embedded = value == "0"
	case "master_sm_base_lid":
		m.state = "not master"
		if number(value) == m.lid {
			m.state = master
		}
	}
}

// finish splits a listing in which a manager comes again: that is a later capture.
func (r *managerReader) finish() (all []sighting) {
	for _, s := range r.all {
		seen := map[[2]uint64]bool{}
		all = append(all, sighting{listing: s.listing})
		for _, m := range s.managers {
			if id := [2]uint64{m.guid, uint64(m.lid)}; seen[id] {
				all, seen = append(all, sighting{listing: true}), map[[2]uint64]bool{id: true}
			} else {
				seen[id] = true
			}
			all[len(all)-1].managers = append(all[len(all)-1].managers, m)
		}
	}
	return all
}
