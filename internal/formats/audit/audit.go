// Package audit reads the files that an InfiniBand operator has, and finds what is
// wrong in them. No error or finding quotes a line of a file, since some hold keys.
package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// MaxSize is the largest file: a topology of about 400,000 adapters.
const MaxSize = 256 << 20

// Auditor gathers files, and then judges them together.
type Auditor struct {
	// Plan holds the cables that should be there.
	Plan []snapshot.PlannedCable

	result snapshot.Audit
	// known counts the segments of a known kind.
	known      int
	captures   []*capture
	sightings  []sighting
	options    *options
	partitions *partitions
	counters   []snapshot.CounterReading
	routing    *routing
	// unread holds a note for each part of the input that was not read.
	unread []string
	// newest is the latest time of any part, and dated counts the times that the texts themselves give.
	newest time.Time
	dated  int
}

// errOtherKind is wrapped by the refusal of a file that an audit does not read.
var errOtherKind = errors.New("not ibnetdiscover, iblinkinfo, ibqueryerrors, sminfo or saquery output, ibdiagnet2.sm, " +
	"or OpenSM's subnet list, log, opensm.conf or partitions.conf")

// Read takes a file, the known files of a folder, or standard input for "-".
func (a *Auditor) Read(path string, stdin *os.File) error {
	if path == "-" {
		text, err := textfile.Read(stdin, MaxSize)
		if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		return a.Add("standard input", text, time.Now())
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return a.readFolder(path)
	}
	return a.readFile(path)
}

func (a *Auditor) readFile(path string) error {
	text, err := textfile.ReadFile(path, MaxSize)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// A time in the future would keep out the captures that follow.
	return a.Add(path, text, slices.MinFunc([]time.Time{info.ModTime(), time.Now()}, time.Time.Compare))
}

func (a *Auditor) readFolder(folder string) error {
	before := a.known
	var others []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		if info, statErr := os.Stat(path); err != nil || statErr == nil && !info.Mode().IsRegular() {
			return err
		}
		err = a.readFile(path)
		if errors.Is(err, errOtherKind) || errors.Is(err, textfile.ErrNotText) {
			others, err = append(others, sanitize.Text(name, 100)), nil
		}
		return err
	})
	if err == nil && a.known == before {
		return fmt.Errorf("%s: each file in it is %w", folder, errOtherKind)
	}
	if len(others) > 0 {
		a.note("These files are of other kinds, and were not read: %s.", some(others))
	}
	return err
}

// Add takes a text, which may hold the output of several commands, and the time at which it was written.
// A part that is only a time dates those after it.
func (a *Auditor) Add(path, text string, written time.Time) error {
	path = sanitize.Text(path, 500)
	before, unread, captures, counters := a.known, len(a.unread), len(a.captures), len(a.counters)
	parts, at := segments(text), written
	for _, s := range parts {
		if stamp, ok := s.stamp(); ok {
			at = stamp
			a.dated++
			continue
		}
		s.path, s.time = path, at.UTC()
		if at.After(written) { // by another host's clock
			s.time = written.UTC()
		}
		if err := a.addSegment(s, len(parts) == 1); err != nil {
			return err
		}
	}
	if a.known == before {
		a.unread = a.unread[:unread]
		return fmt.Errorf("%s: %s%w", path, describeOther(text), errOtherKind)
	}
	if own := a.captures[captures:]; len(own) == 1 {
		for i := counters; i < len(a.counters); i++ {
			a.counters[i].Beside = own[0].anySwitch()
		}
	}
	return nil
}

func parseCaptures(s segment) ([]*capture, error) {
	// A heading has no time zone, and so shows only that a file is a copy of a much older capture.
	const furthestZone = 14 * time.Hour
	parse := parseTopology
	if looksLikeLinkInfo(s) && !strings.Contains(s.text, "Link info:") { // as ibqueryerrors -r adds
		parse = parseLinkInfo
	} else if looksLikeSubnetList(s) {
		parse = parseSubnetList
	}
	captures, err := parse(s)
	for _, c := range captures {
		c.time = s.time
		if !c.date.IsZero() && s.time.Sub(c.date) > furthestZone {
			c.time = c.date
		}
	}
	return captures, err
}

func (a *Auditor) addSegment(s segment, whole bool) error {
	captures, err := parseCaptures(s)
	if err != nil {
		return err
	}
	sightings, counters, routed := parseManagers(s), parseCounters(s), parseLog(s)
	found := map[snapshot.InputKind]bool{
		snapshot.TopologyInput: len(captures) > 0, snapshot.ManagersInput: len(sightings) > 0, snapshot.CountersInput: len(counters) > 0,
		snapshot.LogInput: routed != nil,
	}
	maps.DeleteFunc(found, func(_ snapshot.InputKind, there bool) bool { return !there })
	a.captures, a.sightings = append(a.captures, captures...), append(a.sightings, sightings...)
	a.counters, a.routing = append(a.counters, counters...), cmp.Or(routed, a.routing)
	switch {
	case len(found) > 0, len(s.text) > maxConfig, otherTool(withoutComments(s)) != "":
		a.noteUnread(s, found)
	case looksLikeOptions(s):
		if a.options != nil {
			a.note("There is more than one opensm.conf. The routing features shown are those of the last, and the findings those of all.")
			a.result.Findings = append(a.result.Findings, a.options.findings()...)
		}
		a.options, found[snapshot.OptionsInput] = parseOptions(s), true
	case looksLikePartitions(s, whole):
		if a.partitions != nil {
			a.note("There is more than one partitions.conf. The partitions shown are those of the last, and the findings those of all.")
			a.result.Findings = append(a.result.Findings, a.partitions.findings()...)
		}
		a.partitions, found[snapshot.PartitionsInput] = parsePartitions(s), true
	default:
		a.noteUnread(s, found)
	}
	for _, kind := range []snapshot.InputKind{
		snapshot.TopologyInput, snapshot.CountersInput, snapshot.ManagersInput, snapshot.LogInput, snapshot.OptionsInput,
		snapshot.PartitionsInput,
	} {
		if !found[kind] {
			continue
		}
		if s.time.After(a.newest) {
			a.newest = s.time
		}
		a.known++
		if input := (snapshot.Input{Path: s.path, Kind: kind}); !slices.Contains(a.result.Inputs, input) {
			a.result.Inputs = append(a.result.Inputs, input)
		}
	}
	return nil
}

// Result judges all that has been read. It may be called once.
func (a *Auditor) Result() *snapshot.Audit {
	f := a.joinCaptures()
	if a.counters != nil {
		a.judgeCounters(f)
		clear(f.tier)
	}
	a.judge(f)
	a.result.Notes = append(a.result.Notes, a.unread...)
	return &a.result
}

func (a *Auditor) judge(f *fabric) {
	r := &a.result
	r.Version = snapshot.Version
	managers := identify(a.sightings, f)
	r.Managers, r.Findings = managers.list(), append(r.Findings, managers.findings()...)
	if len(a.captures) > 0 {
		fabrics, findings := f.judgeApart(managers.hosts())
		r.Fabric, r.OtherFabrics, r.Findings = fabrics[0], fabrics[1:], append(r.Findings, findings...)
	}
	if a.Plan != nil {
		a.followPlan(f)
	}
	if a.options != nil {
		r.Features, r.Findings = a.options.features(managers.embeddedMaster()), append(r.Findings, a.options.findings()...)
		r.Notes = append(r.Notes, a.options.notes...)
	}
	if a.partitions != nil {
		r.Partitions, r.Findings = a.partitions.list(f), append(r.Findings, a.partitions.findings()...)
	}
	if a.routing != nil {
		r.Findings = append(r.Findings, a.routing.findings(a.options)...)
	}
	// A list of managers and a topology may both show that there is none.
	r.Findings = slices.CompactFunc(classify.Merge(r.Findings), func(a, b classify.Finding) bool {
		return a.Kind == classify.KindNoManager && b.Kind == a.Kind
	})
	r.Health = classify.Condition{Findings: r.Findings}.Health()
}

func (a *Auditor) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(a.result.Notes, text) {
		a.result.Notes = append(a.result.Notes, text)
	}
}

// some names the first few.
func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

func guidText(guid uint64) string { return fmt.Sprintf("0x%016x", guid) }

// graded returns a finding whose severity depends on what else the files say.
func graded(kind classify.Kind, severity classify.Severity, summary string) classify.Finding {
	f := classify.NewFinding(kind, summary)
	f.Severity = severity
	return f
}

func warnIf(serious bool) classify.Severity {
	if serious {
		return classify.Warning
	}
	return classify.Info
}

// onHost blames a host, or its adapter on one rail.
func onHost(f classify.Finding, name string, rail *int) classify.Finding {
	f.Suspect, f.Rail, f.Culprit = name, rail, &classify.Part{Type: classify.PartHost, Node: name}
	if rail != nil {
		f.Culprit.Type, f.Culprit.Rail = classify.PartPort, rail
	}
	return f
}
