package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/text/textfile"
)

type nodeKind uint8

const (
	adapterNode nodeKind = iota
	switchNode
	routerNode
)

// A node is a switch, or one port of an adapter or router. Either has one GUID and one LID.
type node struct {
	kind nodeKind
	guid uint64
	// description is what the node calls itself, and port an adapter's own port number.
	description string
	port        int
	lid, lmc    int
	links       []link

	// Judging fills in the rest.
	subnet int
	name   string
}

// A link is a cable, as one of its ends lists it.
type link struct {
	to           *node
	port, toPort int
	width        int
	speed        string
}

// A capture is one run of ibnetdiscover.
type capture struct {
	path string
	// date is that of its heading, which has no time zone, and time is when it was made, as far as can be told.
	date, time time.Time
	nodes      []*node
	index      map[nodeKey]*node
	// cut is set when it does not hold all that it refers to.
	cut bool
	// twice holds the nodes whose GUID stands for two things.
	twice []*node

	// record is the node whose ports are being listed.
	record end
}

type nodeKey struct {
	kind nodeKind
	guid uint64
}

// An end is one side of a line.
type end struct {
	kind        nodeKind
	guid        uint64
	description string
	port        int
	lid, lmc    int
}

// parseTopology reads the plain, -g, -f and -p forms. It splits at quotes and brackets,
// never at tabs, which do not survive being pasted.
func parseTopology(s segment) (captures []*capture, err error) {
	var c *capture
	begin := func() {
		c = &capture{path: s.path, index: map[nodeKey]*node{}}
		captures = append(captures, c)
	}
	broken := 0
	for number, line := range s.lines() {
		read := readerOf(line, c != nil)
		if strings.HasPrefix(line, "#") && strings.Contains(line, "Topology file") {
			begin()
			_, date, _ := strings.Cut(line, "generated on ")
			c.date, _ = time.Parse(time.ANSIC, strings.TrimSpace(date)) // one that is missing stays zero
			broken = 0
		}
		if read == nil {
			continue
		}
		// Only the last line can be broken by a cut.
		if broken > 0 {
			return nil, fmt.Errorf("%s:%d: the line is not as ibnetdiscover writes it; was it wrapped?", s.path, broken)
		}
		if c == nil {
			begin()
		}
		if !read(c, line) {
			broken, c.cut = number, true
		}
	}
	for _, c := range captures {
		c.checkEnds()
	}
	return captures, nil
}

func readerOf(line string, begun bool) func(*capture, string) bool {
	switch first, _, quoted := strings.Cut(line, `"`); {
	case line[0] == '[' && begun && len(line) > 1 && isDigit(line[1]):
		return (*capture).portLine
	case quoted && startsWith(first, "Switch", "Ca", "Rt") && len(line) > len(first)+2 && line[len(first)+2] == '-':
		return (*capture).recordLine
	case startsWith(line, "SW", "CA", "RT") && (begun || strings.Contains(line, " 0x") && strings.Contains(line, "'")):
		return (*capture).pairLine
	default:
		return nil
	}
}

// startsWith reports whether one of the words comes first, and then a number.
func startsWith(line string, words ...string) bool {
	for _, word := range words {
		if rest, ok := strings.CutPrefix(line, word); ok {
			rest = strings.TrimSpace(rest)
			return rest != "" && isDigit(rest[0])
		}
	}
	return false
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// recordLine reads: Switch 65 "S-guid" # "description" enhanced port 0 lid 73 lmc 0
func (c *capture) recordLine(line string) bool {
	_, rest, _ := strings.Cut(line, `"`)
	id, rest, _ := strings.Cut(rest, `"`)
	e, ok := parseID(id)
	_, description, after, named := quoted(rest)
	e.description, e.lid, e.lmc = description, numberAfter(after, "lid"), numberAfter(after, "lmc")
	c.record = e
	if ok && named && e.kind == switchNode {
		if n := c.node(e); len(n.links) > 0 {
			c.twice = append(c.twice, n)
		}
	}
	return ok && named
}

// portLine reads: [1](guid) "S-guid"[2](guid) # lid 38 lmc 0 "description" lid 119 4xNDR
// The GUIDs in brackets are those of adapters' ports, and only an adapter has the first LID.
func (c *capture) portLine(line string) bool {
	near, rest, _ := strings.Cut(line, `"`)
	id, rest, _ := strings.Cut(rest, `"`)
	before, description, after, named := quoted(rest)
	far, comment, _ := strings.Cut(before, "#")
	from := c.record
	to, ok := parseID(id)
	if !ok || !named || from.guid == 0 || !from.readPort(near) || !to.readPort(far) {
		return false
	}
	if from.kind != switchNode {
		from.lid, from.lmc = numberAfter(comment, "lid"), numberAfter(comment, "lmc")
	}
	to.description, to.lid = description, numberAfter(after, "lid")
	for word := range strings.FieldsSeq(after) {
		if width, speed, ok := parseRate(word); ok {
			c.addLink(from, to, width, speed)
			return true
		}
	}
	return false
}

// pairLine reads: CA 134 1 0xguid 4x EDR - SW 1719 10 0xguid ( 'description' - 'description' )
func (c *capture) pairLine(line string) bool {
	numbers, names, _ := strings.Cut(line, "'")
	fields := strings.Fields(numbers)
	if len(fields) < 6 {
		return false
	}
	from, ok := pairEnd(fields)
	if len(fields) == 6 { // a port with no cable
		from.description, _ = strings.CutSuffix(names, "'")
		if ok && from.kind == switchNode {
			c.node(from)
		}
		return ok && strings.HasSuffix(names, "'")
	}
	names, closed := strings.CutSuffix(strings.TrimRight(names, ") \t"), "'")
	width, speed, rated := parseRate(fields[4] + fields[5])
	if !ok || !closed || !rated || len(fields) < 11 || !strings.HasSuffix(line, ")") {
		return false
	}
	to, ok := pairEnd(fields[7:])
	var both bool
	from.description, to.description, both = strings.Cut(textfile.Squeeze(names), "' - '")
	if ok && both {
		c.addLink(from, to, width, speed)
	}
	return ok && both
}

func pairEnd(fields []string) (e end, ok bool) {
	e.kind = map[string]nodeKind{"SW": switchNode, "RT": routerNode}[fields[0]]
	lid, lidErr := strconv.ParseUint(fields[1], 10, 16)
	port, portErr := strconv.ParseUint(fields[2], 10, 8)
	guid, guidErr := strconv.ParseUint(fields[3], 0, 64)
	e.lid, e.port, e.guid = int(lid), int(port), guid
	return e, lidErr == nil && portErr == nil && guidErr == nil
}

func parseID(id string) (e end, ok bool) {
	kind, digits, _ := strings.Cut(id, "-")
	guid, err := strconv.ParseUint(digits, 16, 64)
	switch e.guid = guid; kind {
	case "S":
		e.kind = switchNode
	case "R":
		e.kind = routerNode
	}
	return e, err == nil && len(kind) == 1
}

// readPort reads "[1]", "[1][ext 3]" or "[1](guid)".
func (e *end) readPort(text string) bool {
	number, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "["), "]")
	port, err := strconv.ParseUint(number, 10, 8)
	if _, rest, ok := strings.Cut(rest, "("); ok && err == nil && e.kind != switchNode {
		digits, _, _ := strings.Cut(rest, ")")
		e.guid, err = strconv.ParseUint(digits, 16, 64)
	}
	e.port = int(port)
	return err == nil
}

// quoted cuts a text at its first and last quote, as a description may hold more.
func quoted(text string) (before, inside, after string, ok bool) {
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	if first == last {
		return "", "", "", false
	}
	return text[:first], text[first+1 : last], text[last+1:], true
}

func numberAfter(text, word string) int {
	_, rest, _ := strings.Cut(text, word)
	rest = strings.TrimSpace(rest)
	n, _ := strconv.ParseUint(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))], 10, 16)
	return int(n)
}

// parseRate reads "4xNDR". A width or speed that the tool did not know is question marks.
func parseRate(word string) (width int, speed string, ok bool) {
	lanes, speed, found := strings.Cut(word, "x")
	if !found {
		return 0, "", strings.HasPrefix(word, "??")
	}
	n, err := strconv.ParseUint(lanes, 10, 8)
	return int(n), speed, err == nil && len(speed) < 8 && (strings.HasSuffix(speed, "DR") || speed == "FDR10" || speed == "???")
}

func (c *capture) node(e end) *node {
	n := c.index[nodeKey{e.kind, e.guid}]
	if n == nil {
		n = &node{kind: e.kind, guid: e.guid, description: e.description, port: e.port, lid: e.lid}
		c.index[nodeKey{e.kind, e.guid}], c.nodes = n, append(c.nodes, n)
	}
	n.lmc = min(max(n.lmc, e.lmc), 7)
	return n
}

func (c *capture) addLink(from, to end, width int, speed string) {
	const mostPorts = 1024 // four switches with one GUID
	a, b := c.node(from), c.node(to)
	l := link{to: b, port: from.port, toPort: to.port, width: width, speed: speed}
	for _, known := range a.links {
		if known.port == l.port && known.to == l.to && known.toPort == l.toPort {
			return
		} else if known.port == l.port || a.kind != switchNode {
			c.twice = append(c.twice, a)
			break
		}
	}
	if len(a.links) < mostPorts {
		a.links = append(a.links, l)
	}
}

// checkEnds finds out whether the capture is cut: a whole one lists every cable from both ends.
func (c *capture) checkEnds() {
	type cable struct {
		from, to *node
		port     int
	}
	listed := make(map[cable]struct{}, 2*len(c.nodes))
	for _, n := range c.nodes {
		for _, l := range n.links {
			listed[cable{n, l.to, l.port}] = struct{}{}
		}
	}
	for _, n := range c.nodes {
		for _, l := range n.links {
			if _, ok := listed[cable{l.to, n, l.toPort}]; !ok && len(c.twice) == 0 {
				c.cut = true
			}
		}
	}
	c.cut = c.cut || len(listed) == 0
}

func (c *capture) anySwitch() (guid string) {
	if k := slices.IndexFunc(c.nodes, func(n *node) bool { return n.kind == switchNode }); k >= 0 {
		return guidText(c.nodes[k].guid)
	}
	return ""
}
