// Package audit reads the files that an InfiniBand operator has, and finds what is
// wrong in them. No error or finding quotes a line of a file, since some hold keys.
package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
}

// errOtherKind is wrapped by the refusal of a file that an audit does not read.
var errOtherKind = errors.New("not ibnetdiscover, iblinkinfo, sminfo or saquery output, ibdiagnet2.sm, opensm.conf or partitions.conf")

// Read takes a file, the known files of a folder, or standard input for "-".
func (a *Auditor) Read(path string, stdin *os.File) error {
	if path == "-" {
		text, err := textfile.Read(stdin, MaxSize)
		if err != nil {
			return fmt.Errorf("standard input: %w", err)
		}
		return a.Add("standard input", text)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return a.readFolder(path)
	}
	text, err := textfile.ReadFile(path, MaxSize)
	if err != nil {
		return err
	}
	return a.Add(path, text)
}

func (a *Auditor) readFolder(folder string) error {
	before := a.known
	var others []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		if info, statErr := os.Stat(path); err != nil || statErr == nil && !info.Mode().IsRegular() {
			return err
		}
		text, err := textfile.ReadFile(path, MaxSize)
		if err == nil {
			err = a.Add(path, text)
		}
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

// Add takes a text, which may hold the output of several commands.
func (a *Auditor) Add(path, text string) error {
	path = sanitize.Text(path, 500)
	before := a.known
	parts := segments(text)
	for _, s := range parts {
		s.path = path
		if err := a.addSegment(s, len(parts) == 1); err != nil {
			return err
		}
	}
	if a.known == before {
		return fmt.Errorf("%s: %s%w", path, describeOther(text), errOtherKind)
	}
	return nil
}

func (a *Auditor) addSegment(s segment, whole bool) error {
	parse := parseTopology
	if looksLikeLinkInfo(s) {
		parse = parseLinkInfo
	}
	captures, err := parse(s)
	if err != nil {
		return err
	}
	sightings := parseManagers(s)
	found := map[snapshot.InputKind]bool{snapshot.TopologyInput: len(captures) > 0, snapshot.ManagersInput: len(sightings) > 0}
	a.captures, a.sightings = append(a.captures, captures...), append(a.sightings, sightings...)
	switch {
	case len(captures)+len(sightings) > 0:
	case len(s.text) > maxConfig:
	case otherTool(withoutComments(s)) != "":
		if !whole {
			a.note("Part of %s is %s, and was not read.", s.path, otherTool(withoutComments(s)))
		}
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
	}
	for _, kind := range []snapshot.InputKind{snapshot.TopologyInput, snapshot.ManagersInput, snapshot.OptionsInput,
		snapshot.PartitionsInput} {
		if !found[kind] {
			continue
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
	r := &a.result
	r.Version = snapshot.Version
	f := a.joinCaptures()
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
	// A list of managers and a topology may both show that there is none.
	r.Findings = slices.CompactFunc(classify.Merge(r.Findings), func(a, b classify.Finding) bool {
		return a.Kind == classify.KindNoManager && b.Kind == a.Kind
	})
	r.Health = classify.Condition{Findings: r.Findings}.Health()
	return r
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
