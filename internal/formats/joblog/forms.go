package joblog

import (
	"bytes"
	"cmp"
	"iter"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/text/sanitize"
)

// This file knows the messages. Their forms change with each release and plugin, so values are found by their keys.

const completion, modification, efa = "Got completion", "ibv_modify_qp failed", "completed with error"

// mayHoldAnError is quick, as nearly no line does. It looks for single words, as a mail may have changed the spaces.
func mayHoldAnError(line []byte) bool {
	has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	return has("completion") || has("ibv_modify_qp") || has("NET/OFI") && has("error") || has("async") && has("NET/IB")
}

type parser struct {
	start, prefix, time                                *regexp.Regexp
	status, peer, local, remote, device, port, failure *regexp.Regexp
}

func newParser() *parser {
	const gid = `(?:: | |)(?:fi_addr_efa://\[)?([[:xdigit:]:.]+)`
	return &parser{
		start: regexp.MustCompile(`NET/IB\S* ?: (?:\S+:\d+ (?:Got )?[\w -]*async |` + completion + `)|` + completion + `|Call to ` +
			modification + `|NET/OFI [^\n]{0,80}?` + efa),
		prefix:  regexp.MustCompile(`([A-Za-z0-9][\w.-]*):\d+:\d+ \[-?\d+\] `),
		time:    regexp.MustCompile(`\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)[.\d]*\] \S+:\d+:\d+ `),
		status:  regexp.MustCompile(`with (?:error |status=)(?:\w+\()?(\d+)`),
		peer:    regexp.MustCompile(`from peer \[?([\w.:-]+)`),
		local:   regexp.MustCompile(`(?:localGid|local GID|My EFA addr)` + gid),
		remote:  regexp.MustCompile(`(?:remoteGids?|remote GID|Peer EFA addr)` + gid),
		device:  regexp.MustCompile(`(?:hca|on dev) ([\w.-]+)`),
		port:    regexp.MustCompile(`^NET/IB\S* ?: ([\w.-]+):\d+ `),
		failure: regexp.MustCompile(`(?i)timed out|unreachable|no route to host|unresponsive`),
	}
}

// errorsIn yields the errors of a line, with whether each is only a flush. Ranks that write at once leave several on one line.
func (p *parser) errorsIn(line string) iter.Seq2[Error, bool] {
	const longestText, longestPrefix = 400, 300
	// Logs that are kept as JSON have these escaped.
	line = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\/`, "/", `\n`, "\n", "\t", " ").Replace(line)
	line = strings.ReplaceAll(line, "  ", " ")
	return func(yield func(Error, bool) bool) {
		starts, from := p.start.FindAllStringIndex(line, -1), 0
		for i, start := range starts {
			end := len(line)
			if i+1 < len(starts) {
				end = starts[i+1][0]
			}
			before := line[max(from, start[0]-longestPrefix):start[0]]
			before = before[strings.LastIndexByte(before, '\n')+1:]
			message, _, _ := strings.Cut(line[start[0]:end], "\n")
			e, flush, known := p.read(message)
			e.Local.Host, from = last(p.prefix, before), start[1]
			e.Time, _ = time.ParseInLocation(time.DateTime, last(p.time, before), time.Local) // one that is missing stays zero
			e.Text = strings.Clone(sanitize.Text(strings.TrimSpace(message), longestText))
			if known && !yield(e, flush) {
				return
			}
		}
	}
}

// first and last return the group of a match, or "". It is a copy, so that no line is kept.
func first(pattern *regexp.Regexp, text string) string {
	return groupOf(pattern.FindAllStringSubmatch(text, 1))
}

func last(pattern *regexp.Regexp, text string) string {
	return groupOf(pattern.FindAllStringSubmatch(text, -1))
}

func groupOf(matches [][]string) string {
	const longestName = 253
	if matches == nil {
		return ""
	}
	group := matches[len(matches)-1][1]
	return strings.Clone(group[:min(len(group), longestName)])
}

func gidOf(text string) netip.Addr {
	gid, _ := netip.ParseAddr(strings.TrimRight(text, ".")) // one that is cut stays unknown
	if gid.IsUnspecified() {
		return netip.Addr{}
	}
	return gid.Unmap()
}

func (p *parser) read(message string) (e Error, flush, known bool) {
	e.Local = End{Device: cmp.Or(first(p.port, message), first(p.device, message)), GID: gidOf(first(p.local, message))}
	e.Remote = End{Host: first(p.peer, message), GID: gidOf(first(p.remote, message))}
	switch {
	case strings.Contains(message, completion):
		status, err := strconv.Atoi(first(p.status, message))
		e.Cause = causeOf(status)
		return e, status == statusFlushed, err == nil && status != 0
	case strings.Contains(message, modification), strings.Contains(message, efa):
		if !p.failure.MatchString(message) {
			e.Cause = OwnHost
		}
		return e, strings.Contains(message, "Operation canceled"), true
	case strings.Contains(message, "port error"):
		e.Cause = PortEvent
		return e, false, true
	default: // other events, such as a port that becomes active, do no harm unless they are fatal
		e.Cause = OwnHost
		return e, false, strings.Contains(message, "async fatal event") || strings.Contains(message, "catastrophic")
	}
}

// These are of enum ibv_wc_status.
const (
	statusFlushed              = 5
	statusRemoteInvalidRequest = 9
	statusRemoteAccess         = 10
	statusRemoteOperation      = 11
	statusRetriesExceeded      = 12
	statusReceiverNotReady     = 13
	statusResponseTimeout      = 20
)

func causeOf(status int) Cause {
	switch status {
	case statusRetriesExceeded, statusResponseTimeout:
		return Unanswered
	case statusRemoteInvalidRequest, statusRemoteAccess, statusRemoteOperation, statusReceiverNotReady:
		return PeerHost
	default:
		return OwnHost
	}
}
