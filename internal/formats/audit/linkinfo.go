package audit

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A portRow is one port as iblinkinfo lists it. Only with --line does it give the far end's GUID.
type portRow struct {
	near, far end
	width     int
	speed     string
}

// linkInfoReader reads iblinkinfo, in its usual form and with --line.
type linkInfoReader struct {
	heading, port, link, far *regexp.Regexp

	// owner is the node of the last heading, and known is set once there has been one.
	owner end
	known bool
	rows  []portRow
}

func looksLikeLinkInfo(s segment) bool {
	return strings.Contains(s.text, "] ==(") || strings.Contains(s.text, "]==(")
}

// parseLinkInfo returns one capture for each run of iblinkinfo.
func parseLinkInfo(s segment) (captures []*capture, err error) {
	r := linkInfoReader{
		heading: regexp.MustCompile(`^(?:Switch:? ?(0x[[:xdigit:]]+) ?|(CA|Router): ?)(.*):$`),
		port:    regexp.MustCompile(`^(0x[[:xdigit:]]+)?\s*(?:"(.*)")?\s*(\d+)\s+(\d+)\[[ \d]*\]\s*==\(([^)]*)\)`),
		link:    regexp.MustCompile(`^\s*(\d+)X\s+([\d.]+) Gbps`),
		far:     regexp.MustCompile(`==>\s*(0x[[:xdigit:]]+)?\s*(\d+)\s+(\d+)\[[ \d]*\]\s*"(.*)"\s*\(`),
	}
	broken := 0
	for number, line := range s.lines() {
		if f := r.heading.FindStringSubmatch(line); f != nil {
			r.owner, r.known = end{kind: map[string]nodeKind{"": switchNode, "Router": routerNode}[f[2]], description: f[3]}, true
			r.owner.guid, _ = strconv.ParseUint(f[1], 0, 64)
		} else if strings.Contains(line, "==(") || strings.Contains(line, "==>") {
			if broken > 0 { // only the last line can be broken by a cut
				return nil, fmt.Errorf("%s:%d: the line is not as iblinkinfo writes it; was it wrapped?", s.path, broken)
			}
			if !r.readPort(line) {
				broken = number
			}
		}
	}
	if len(r.rows) == 0 {
		return nil, fmt.Errorf("%s: it is iblinkinfo output with no link that is up, and so %w", s.path, errOtherKind)
	}
	for _, rows := range splitRuns(r.rows) {
		captures = append(captures, joinRows(s.path, rows))
	}
	last := captures[len(captures)-1]
	last.cut = last.cut || broken > 0
	return captures, nil
}

// readPort reads: lid port[ext] ==( 4X 53.125 Gbps Active/ LinkUp)==> lid port[ext] "description" ( )
func (r *linkInfoReader) readPort(line string) bool {
	f := r.port.FindStringSubmatch(line)
	if f == nil || f[1] == "" && !r.known {
		return false
	}
	if strings.Contains(f[5], "Down") {
		return true
	}
	far := r.far.FindStringSubmatch(line)
	if far == nil {
		return false
	}
	row := portRow{near: r.owner, far: end{description: far[4], lid: number(far[2]), port: number(far[3])}}
	if !r.known { // --line has no headings, and joinRows works out the kinds
		row.near = end{description: strings.TrimSpace(f[2])}
	}
	if f[1] != "" {
		row.near.guid, _ = strconv.ParseUint(f[1], 0, 64)
	}
	row.far.guid, _ = strconv.ParseUint(far[1], 0, 64)
	row.near.lid, row.near.port = number(f[3]), number(f[4])
	if rate := r.link.FindStringSubmatch(f[5]); rate != nil {
		row.width, row.speed = number(rate[1]), speedName(rate[2], strings.Contains(line, "FDR10"))
	}
	r.rows = append(r.rows, row)
	return true
}

// speedName takes a lane's signalling rate in Gb/s.
func speedName(gbps string, fdr10 bool) string {
	rate, _ := strconv.ParseFloat(gbps, 64)
	name := map[int]string{2: "SDR", 5: "DDR", 10: "QDR", 14: "FDR", 25: "EDR", 53: "HDR", 106: "NDR", 212: "XDR"}[int(math.Floor(rate))]
	if fdr10 && name == "QDR" {
		return "FDR10"
	}
	return cmp.Or(name, "???")
}

// splitRuns starts a new run where a port is listed again.
func splitRuns(rows []portRow) (runs [][]portRow) {
	type id struct {
		guid uint64
		port int
	}
	seen, start := map[id]bool{}, 0
	for i, row := range rows {
		if seen[id{row.near.guid, row.near.port}] {
			runs, seen, start = append(runs, rows[start:i]), map[id]bool{}, i
		}
		seen[id{row.near.guid, row.near.port}] = true
	}
	return append(runs, rows[start:])
}

// joinRows finds each far end among the rows, by its LID, port and description.
func joinRows(path string, rows []portRow) *capture {
	type address struct {
		lid, port   int
		description string
	}
	of := func(e end) address { return address{e.lid, e.port, strings.TrimSpace(e.description)} }
	ports := map[uint64]int{}
	for _, row := range rows {
		ports[row.near.guid]++
	}
	// Ports without LIDs may share an address, but not the two ends of a cable.
	byCable := map[[2]address]end{}
	for i := range rows {
		// Each port of an adapter has a GUID of its own.
		if near := &rows[i].near; ports[near.guid] > 1 {
			near.kind = switchNode
		}
		byCable[[2]address{of(rows[i].near), of(rows[i].far)}] = rows[i].near
	}
	c := &capture{path: path, index: map[nodeKey]*node{}}
	for _, row := range rows {
		if far, listed := byCable[[2]address{of(row.far), of(row.near)}]; listed {
			c.addLink(row.near, far, row.width, row.speed)
		} else {
			c.node(row.near)
			c.cut = true
		}
	}
	c.checkEnds()
	return c
}
