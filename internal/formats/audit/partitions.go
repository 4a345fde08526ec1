package audit

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/text/sanitize"
)

const defaultKey = 0x7fff

type membership uint8

const (
	outside membership = iota
	limited
	full
)

// A partition is one P_Key with its members.
type partition struct {
	name string
	key  uint16
	// adapters is the membership of every adapter that ports does not list, and manager that of SELF.
	adapters, manager membership
	ports             map[uint64]membership
}

// partitions is a partitions.conf, as OpenSM would apply it.
type partitions struct {
	all    []*partition
	byKey  map[uint16]*partition
	byName map[string]*partition
	// problem is why OpenSM would discard the file.
	problem string
	// open is the entry that no semicolon has ended yet, with its default membership.
	open  *partition
	usual membership
}

func looksLikePartitions(s segment, whole bool) bool {
	entry := regexp.MustCompile(`(?m)^\s*([\w. ` +
		`-]*=\s*(0[xX][[:xdigit:]]{1,4}\s*[,:]|0[xX][[:xdigit:]]{1,4}\s+\S|\d+\s*[,:])|[\w.-]+\s*(,[^:\n]*)?:.*\b(ALL|SELF|0x[[:xdigit:]]{6,})\b.*;)`)
	// Most lines of the file belong to entries. One line that happens to look like one proves nothing.
	part := regexp.MustCompile(`^(0[xX][[:xdigit:]]+|ALL\w*|SELF|mgid)\b[^"()\[\]]*$|^[^"()\[\]]*[,;:]\s*(#.*)?$|^[^"()\[\]]*=[^"()\[\]]*(#.*)?$`)
	lines, fitting := 0, 0
	for _, line := range s.lines() {
		if text, _, _ := strings.Cut(line, "#"); text != "" && !isComplaint(line) {
			lines++
			if part.MatchString(text) {
				fitting++
			}
		}
	}
	// An empty file, or one that is all wrong, shows its kind by its name alone.
	return entry.MatchString(s.text) && 2*fitting >= lines || whole && filepath.Base(s.path) == "partitions.conf"
}

func newPartitions(everyone membership) *partitions {
	p := &partitions{byKey: map[uint16]*partition{}, byName: map[string]*partition{}}
	standard := p.find("Default", defaultKey)
	standard.adapters, standard.manager = everyone, full
	return p
}

// parsePartitions follows OpenSM, which on any error, or with no entry, makes everyone a full
// member of the default partition.
func parsePartitions(s segment) *partitions {
	const lineBuffer = 4094
	p, entries := newPartitions(limited), 0
	for number, line := range s.lines() {
		if isComplaint(line) {
			continue
		}
		for piece := range slices.Chunk([]byte(line), lineBuffer) {
			text, _, _ := strings.Cut(string(piece), "#")
			entries += len(strings.TrimSpace(text))
			if err := p.read(text); err != nil {
				p = newPartitions(full)
				p.problem = fmt.Sprintf("line %d of %s has %v", number, s.path, err)
				if len(line) > lineBuffer {
					p.problem += ", as OpenSM reads a line in pieces of 4 KiB"
				}
				return p
			}
		}
	}
	if entries == 0 {
		p = newPartitions(full)
		p.problem = s.path + " has no entry"
	}
	return p
}

func (p *partitions) read(line string) error {
	for more := true; more && strings.TrimSpace(line) != ""; {
		var entry string
		entry, line, more = strings.Cut(line, ";")
		if p.open == nil {
			header, members, ok := strings.Cut(entry, ":")
			if !ok {
				return errors.New("no colon after a partition's name and flags")
			}
			if err := p.begin(header); err != nil {
				return err
			}
			entry = members
		}
		for member := range strings.SplitSeq(entry, ",") {
			name, flag, flagged := pair(member)
			if name == "mgid" {
				break // the rest is that group's flags
			}
			member := p.usual
			if flagged {
				member = parseMembership(flag)
			}
			if !p.open.add(name, member) {
				return errors.New("a member that is not a port GUID or a keyword")
			}
		}
		if more {
			p.open = nil
		}
	}
	return nil
}

func pair(text string) (name, value string, both bool) {
	name, value, both = strings.Cut(text, "=")
	return strings.TrimSpace(name), strings.TrimSpace(value), both
}

// parseMembership matches by prefix, and takes all that it does not know for limited.
func parseMembership(word string) membership {
	if strings.HasPrefix("full", word) || strings.HasPrefix("both", word) { //nolint:gocritic // the word is the prefix
		return full
	}
	return limited
}

func (p *partitions) begin(header string) error {
	fields := strings.Split(header, ",")
	name, id, keyed := pair(fields[0])
	if !keyed && name != "" && isDigit(name[0]) {
		name, id, keyed = "", name, true
	}
	key, err := strconv.ParseUint(id, 0, 64)
	if keyed && err != nil {
		return errors.New("a P_Key that is not a number")
	}
	p.open, p.usual = p.find(sanitize.Text(name, 32), uint16(key)&defaultKey), limited
	for _, field := range fields[1:] {
		if flag, value, both := pair(field); both && flag != "" && strings.HasPrefix("defmember", flag) { //nolint:gocritic // as above
			p.usual = parseMembership(value)
		}
	}
	return nil
}

// find merges entries with one key, and those with no key and one name.
func (p *partitions) find(name string, key uint16) *partition {
	known := p.byKey[key]
	if key == 0 {
		known = p.byName[name]
	}
	if known == nil {
		known = &partition{name: name, key: key, ports: map[uint64]membership{}}
		p.all, p.byKey[key] = append(p.all, known), known
		if name != "" {
			p.byName[name] = known
		}
	}
	return known
}

func (p *partition) add(name string, m membership) bool {
	is := func(keyword string) bool { return strings.HasPrefix(keyword, name) }
	switch {
	case is("NONE"):
	case is("ALL"), is("ALL_CAS"):
		p.adapters, p.manager = m, m
		clear(p.ports)
	case is("ALL_SWITCHES"), is("ALL_ROUTERS"), is("ALL_VCAS"):
	case is("SELF"):
		p.manager = m
	default:
		guid, err := strconv.ParseUint(name, 0, 64)
		if err != nil || guid == 0 || strings.Contains(name, "_") {
			return false
		}
		p.ports[guid] = m
	}
	return true
}

func (p *partition) of(guid uint64) membership {
	if m, listed := p.ports[guid]; listed {
		return m
	}
	return p.adapters
}
