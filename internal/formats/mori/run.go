package mori

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// File is the text of one of mori's files.
type File struct{ Path, Text string }

// Wanted reports whether a file in a run folder is one that Read takes.
func Wanted(name string) bool {
	return IsAddrs(name) || strings.HasSuffix(name, ".txt") && (strings.Contains(name, "result") || strings.Contains(name, "matrix"))
}

// IsAddrs reports whether a path is that of a node's list of rails.
func IsAddrs(path string) bool { return strings.HasPrefix(filepath.Base(path), "addrs.") }

// An importer turns the files of one run into evidence.
type importer struct {
	run   snapshot.Run
	addrs map[string]map[int]snapshot.NIC
}

// Read returns the evidence in the files of one run.
func Read(files []File) (*snapshot.Run, error) {
	im := importer{run: snapshot.Run{Version: snapshot.RunVersion, Source: snapshot.Mori}, addrs: map[string]map[int]snapshot.NIC{}}
	pairs := map[[2]string][]*sheet{}
	for _, f := range files {
		if IsAddrs(f.Path) {
			nics, err := parseAddrs(f.Path, f.Text)
			if err != nil {
				return nil, err
			}
			im.addrs[sanitize.Text(strings.TrimPrefix(filepath.Base(f.Path), "addrs."), 253)] = nics
			continue
		}
		if strings.TrimSpace(f.Text) == "" {
			return nil, fmt.Errorf("%s:1: the file is empty", f.Path)
		}
		s, err := parse(f.Path, f.Text)
		if err != nil {
			return nil, err
		}
		pairs[[2]string{s.tester, s.target}] = append(pairs[[2]string{s.tester, s.target}], s)
	}
	for _, ends := range slices.SortedFunc(maps.Keys(pairs), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		im.addPair(pairs[ends])
	}
	if len(pairs) == 0 {
		for _, name := range slices.Sorted(maps.Keys(im.addrs)) {
			rails := im.rails(name, 0, nil)
			im.run.Nodes = append(im.run.Nodes, snapshot.NodeRun{Rails: rails, Evidence: classify.Evidence{Node: snapshot.Node(name, rails)}})
		}
		im.gap("The files list rails, and hold no measurement.", "Give the run's result.txt or matrix.txt as well.")
	}
	return &im.run, nil
}

func (im *importer) gap(question, experiment string) {
	if q := (snapshot.Question{Question: question, Experiment: experiment}); !slices.Contains(im.run.Gaps, q) {
		im.run.Gaps = append(im.run.Gaps, q)
	}
}

const again = "Run railscope check on the same two nodes."

// usable reports whether a file counts, and says why not.
func (im *importer) usable(s *sheet) bool {
	name := filepath.Base(s.path)
	if s.excuse != "" {
		im.gap(fmt.Sprintf("The script left something out: %s.", strings.TrimSuffix(sanitize.Text(s.excuse, 200), ".")), again)
	}
	switch {
	case s.target == "":
	case s.tester == s.target:
		im.gap(fmt.Sprintf("%s measures %s against itself, which says nothing about the fabric.", name, s.tester),
			"Run railscope check on two nodes.")
	case !s.done:
		im.run.Partial = true
		im.gap(name+" is cut short: it has no DONE line, so its results are no evidence.", again)
	default:
		return true
	}
	return false
}

func (im *importer) addPair(sheets []*sheet) {
	tester, target := sheets[0].tester, sheets[0].target
	var counts [2]int
	var sweeps []classify.Sweep
	known := map[int]snapshot.NIC{}
	rdma, ping := map[classify.Pair]classify.Result{}, map[classify.Pair]classify.Result{}
	whole := false
	for _, s := range sheets {
		maps.Copy(known, s.rails)
		counts = [2]int{max(counts[0], s.counts[0]), max(counts[1], s.counts[1])}
		im.run.Started = cmp.Or(im.run.Started, s.date)
		if !im.usable(s) {
			continue
		}
		whole, sweeps = whole || s.matrix, append(sweeps, s.sweeps...)
		im.merge(rdma, s.rdma)
		im.merge(ping, s.ping)
	}
	for _, p := range slices.Concat(slices.Collect(maps.Keys(rdma)), slices.Collect(maps.Keys(ping))) {
		counts = [2]int{max(counts[0], p.Src+1), max(counts[1], p.Dst+1)}
	}
	pair := ends{ours: im.rails(tester, counts[0], known), theirs: im.rails(target, counts[1], nil)}
	matched := pair.renumber()
	peer := classify.Peer{Node: snapshot.Node(target, pair.theirs), Unmatched: !matched}
	if len(ping) > 0 {
		m := pair.matrix(classify.ICMP, ping)
		m.StandIn = true
		peer.Matrices = append(peer.Matrices, m)
	}
	if len(rdma) > 0 {
		m := pair.matrix(classify.RC, rdma)
		m.Spot = !whole
		im.checkControls(m)
		peer.Matrices = append(peer.Matrices, m)
	}
	e := classify.Evidence{Node: snapshot.Node(tester, pair.ours), Sweeps: sweeps}
	if target != "" && target != tester {
		e.Peers = []classify.Peer{peer}
	}
	im.run.Nodes = append(im.run.Nodes, snapshot.NodeRun{Evidence: e, Rails: pair.ours})
}

func (im *importer) merge(into, from map[classify.Pair]classify.Result) {
	for p, result := range from {
		if before, known := into[p]; known && before != result && before != classify.Unknown && result != classify.Unknown {
			result = classify.Unknown
			im.gap("Two files give opposite results for one cell, which is left unknown.", again)
		} else if result == classify.Unknown {
			result = before
		}
		into[p] = result
	}
}

// checkControls makes every failure unknown if no same-rail cell passes: the peer
// may have been down, or the tool missing.
func (im *importer) checkControls(m classify.Matrix) {
	for p, c := range m.All {
		if !p.Cross() && c.Result == classify.Pass {
			return
		}
	}
	for p, c := range m.All {
		if c.Result == classify.Fail {
			m.Cells[p.Src][p.Dst] = classify.Cell{Reason: classify.NoControl}
		}
	}
	im.gap("The same-rail RDMA control failed, so the failures are no evidence: the peer may have been down, "+
		"the GID index wrong or ibv_rc_pingpong missing.", again)
}

func (im *importer) rails(node string, count int, known map[int]snapshot.NIC) []snapshot.Rail {
	listed, hasFile := im.addrs[node]
	if hasFile && len(listed) == 0 {
		im.gap(fmt.Sprintf("addrs.%s is empty, as a file can read on shared storage, so its rails' numbers are unchecked.", node),
			"Copy the file again.")
	}
	for _, number := range slices.Concat(slices.Collect(maps.Keys(listed)), slices.Collect(maps.Keys(known))) {
		count = max(count, number+1)
	}
	rails := make([]snapshot.Rail, count)
	for i := range rails {
		n := known[i]
		if l, ok := listed[i]; ok {
			l.GIDIndex, l.Transport = cmp.Or(l.GIDIndex, n.GIDIndex), cmp.Or(l.Transport, n.Transport)
			n = l
		}
		rails[i] = snapshot.Rail{Number: i, Status: classify.Up, NIC: n}
	}
	return rails
}
