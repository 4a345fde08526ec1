// Package mori reads the files that the shell scripts of ROCm/mori write, as
// evidence, and writes those that its report generator reads.
package mori

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// MaxSize is the largest file that is read.
const MaxSize = 4 << 20

// A sheet is what one result.txt or matrix.txt says.
type sheet struct {
	path, tester, target string
	// matrix is set for matrix.txt.
	matrix bool
	date   time.Time
	// counts are the numbers of rails at the tester and the target, where the file says.
	counts     [2]int
	rails      map[int]snapshot.NIC
	rdma, ping map[classify.Pair]classify.Result
	sweeps     []classify.Sweep
	done       bool
	// excuse is the script's own word on what it left out.
	excuse string

	columns []int
	// pending holds the RDMA lines of result.txt, which name a device for their source rail.
	pending []spot
}

type spot struct {
	cross  bool
	device string
	dst    int
	result classify.Result
}

// A form is one kind of line. A line that starts like it and does not match it is an error.
type form struct {
	start, whole *regexp.Regexp
	read         func(s *sheet, fields []string) error
}

func forms() []form {
	f := func(start, rest string, read func(*sheet, []string) error) form {
		return form{regexp.MustCompile("(?i)^" + start), regexp.MustCompile("(?i)^" + start + rest + "$"), read}
	}
	return []form{
		f(`cross-rail (fabric test|RDMA verification) `, `(?:tester ?= ?(\S+) target ?= ?(\S+)|node ?= ?(\S+)).*`, (*sheet).title),
		f(`rails (?:on )?A ?=`, ` ?(\d+) (?:rails (?:on )?)?B ?= ?(\d+).*`, (*sheet).railCounts),
		f(`rail map \(A\) ?:`, `(.*)`, (*sheet).railMap),
		f(`A\.(\S+) gid=`, `(\d*) ndev=(\S*) addr=(\S*)`, (*sheet).railLine),
		f(`date ?=`, ` ?(\S*)`, func(s *sheet, fields []string) error {
			s.date, _ = time.Parse(time.RFC3339, fields[1]) // only shown
			return nil
		}),
		f(`(?:#+ RDMA ?: ?|cross-rail ?: ?)?((?:SKIPPED|ABORTED)\b.*)`, ``, func(s *sheet, fields []string) error {
			s.excuse = fields[1]
			return nil
		}),
		f(`(same|cross)-rail A\.`, `(\S+?) ?-> ?B\.rail(\d+) ?: ?(REACHABLE|UNREACHABLE|SKIPPED)\b.*`, (*sheet).spotLine),
		f(`rail(\d+)(?: ?\((\S*)\))? rail`, `(\d+) (OK|FAIL|NO_DST_IP) (same|cross)-rail`, (*sheet).pingLine),
		f(`src ?\\ ?dst`, `((?: r\d+)*)`, (*sheet).header),
		f(`r(\d+)\b`, `((?: (?:OK|--|FAIL|[–—]))*)`, (*sheet).row),
		f(`(sl|mtu|tclass) ?=`, ` ?(\d+) (OK|FAIL|no-data|[\d.,]+ ?MB/s)`, (*sheet).sweepLine),
		f(`DONE$`, ``, func(s *sheet, _ []string) error {
			s.done = true
			return nil
		}),
	}
}

// parse reads result.txt or matrix.txt. Lines of no known form are free text.
func parse(path, text string) (*sheet, error) {
	s := &sheet{
		path: path, rails: map[int]snapshot.NIC{}, rdma: map[classify.Pair]classify.Result{}, ping: map[classify.Pair]classify.Result{},
	}
	all := forms()
	// A bad line is an error, unless the file was cut short in the middle of it.
	var bad error
	for number, line := range textfile.Lines(text) {
		if bad != nil {
			return nil, bad
		}
		line = textfile.Squeeze(line)
		k := slices.IndexFunc(all, func(f form) bool { return f.start.MatchString(line) })
		if k < 0 {
			continue
		}
		err := errors.New("not a line that mori writes")
		if fields := all[k].whole.FindStringSubmatch(line); fields != nil {
			err = all[k].read(s, fields)
		}
		if err != nil {
			bad = fmt.Errorf("%s:%d: %.80q: %w", path, number, line, err)
		}
	}
	switch {
	case bad != nil && (s.done || s.tester == ""):
		return nil, bad
	case s.tester == "" && len(s.rdma)+len(s.ping)+len(s.pending) == 0:
		return nil, fmt.Errorf("%s:1: not a run.json, nor mori's result.txt, matrix.txt or addrs file", path)
	case s.tester == "": // a worker of the site's own
		s.tester, s.target = "A", "B"
	}
	s.placeSpots()
	return s, nil
}

func rail(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n >= snapshot.MaxRails {
		return 0, fmt.Errorf("%.20q is not a rail from 0 to %d", text, snapshot.MaxRails-1)
	}
	return n, nil
}

func (s *sheet) title(fields []string) error {
	if s.tester != "" {
		return errors.New("a second run starts here; give each its own file")
	}
	s.matrix = !strings.EqualFold(fields[1], "fabric test")
	s.tester, s.target = sanitize.Text(fields[2]+fields[4], 253), sanitize.Text(fields[3], 253)
	return nil
}

func (s *sheet) railCounts(fields []string) (err error) {
	for end := range s.counts {
		if s.counts[end], err = strconv.Atoi(fields[1+end]); err != nil || s.counts[end] > snapshot.MaxRails {
			return fmt.Errorf("a node has at most %d rails", snapshot.MaxRails)
		}
	}
	return nil
}

func (s *sheet) railMap(fields []string) error {
	for _, entry := range regexp.MustCompile(`r(\d+) ?= ?([^/ ]*)/([^/ ]*)/gid(\d*)`).FindAllStringSubmatch(fields[1], -1) {
		number, err := rail(entry[1])
		if err != nil {
			return err
		}
		s.rails[number] = nic(entry[2], entry[3], entry[4], "")
	}
	return nil
}

func (s *sheet) railLine(fields []string) error {
	number, err := rail(strconv.Itoa(len(s.rails)))
	s.rails[number] = nic(fields[1], fields[3], fields[2], fields[4])
	return err
}

func result(word string) classify.Result {
	switch strings.ToUpper(word) {
	case "SKIPPED", "NO_DST_IP": // nothing was sent
		return classify.Unknown
	case "FAIL", "UNREACHABLE", "--", "–", "—", "NO-DATA":
		return classify.Fail
	default:
		return classify.Pass
	}
}

func (s *sheet) spotLine(fields []string) error {
	dst, err := rail(fields[3])
	line := spot{strings.EqualFold(fields[1], "cross"), fields[2], dst, result(fields[4])}
	// The last line of each kind is the one that counts.
	s.pending = append(slices.DeleteFunc(s.pending, func(o spot) bool { return o.cross == line.cross }), line)
	return err
}

func (s *sheet) placeSpots() {
	sources := map[string]int{}
	for number, n := range s.rails {
		sources[n.Device] = number
	}
	for _, line := range s.pending {
		if !line.cross {
			sources[line.device] = line.dst
		}
	}
	for _, line := range s.pending {
		if src, known := sources[line.device]; known && line.cross == (src != line.dst) {
			s.rdma[classify.Pair{Src: src, Dst: line.dst}] = line.result
		}
	}
}

func (s *sheet) pingLine(fields []string) error {
	src, srcErr := rail(fields[1])
	dst, dstErr := rail(fields[3])
	if (src != dst) != strings.EqualFold(fields[5], "cross") {
		return errors.New("the rails and the kind disagree")
	}
	s.ping[classify.Pair{Src: src, Dst: dst}] = result(fields[4])
	return errors.Join(srcErr, dstErr)
}

func (s *sheet) header(fields []string) error {
	s.matrix, s.columns = true, nil
	for word := range strings.FieldsSeq(fields[1]) {
		number, err := rail(word[1:])
		if err != nil {
			return err
		}
		s.columns = append(s.columns, number)
	}
	return nil
}

func (s *sheet) row(fields []string) error {
	src, err := rail(fields[1])
	cells := strings.Fields(fields[2])
	if err == nil && len(cells) != len(s.columns) {
		err = fmt.Errorf("%d cells under %d columns", len(cells), len(s.columns))
	}
	for i := 0; err == nil && i < len(cells); i++ {
		s.rdma[classify.Pair{Src: src, Dst: s.columns[i]}] = result(cells[i])
	}
	return err
}

// sweepLine leaves the control unknown: the script runs none.
func (s *sheet) sweepLine(fields []string) error {
	knob := map[string]classify.Knob{"sl": classify.ServiceLevel, "mtu": classify.PathMTU,
		"tclass": classify.TrafficClass}[strings.ToLower(fields[1])]
	if len(s.sweeps) == 0 || s.sweeps[len(s.sweeps)-1].Knob != knob {
		s.sweeps = append(s.sweeps, classify.Sweep{Knob: knob, Peer: s.target, Dst: 1})
	}
	value, err := strconv.Atoi(fields[2])
	last := &s.sweeps[len(s.sweeps)-1]
	last.Trials = append(last.Trials, classify.Trial{Value: value, Cross: result(fields[3])})
	return err
}
