// Package joblog finds the network's errors in a job's output: those of NCCL, RCCL and their plugins.
package joblog

import (
	"bufio"
	"bytes"
	"io"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/railscope/railscope/internal/text/textfile"
)

const (
	// longestLine is read whole. A longer one, as of a progress bar, is read in pieces.
	longestLine = 1 << 20
	// mostErrors bounds the memory. The first ones say most, as later ones follow from them.
	mostErrors = 20_000
)

// A Cause is where an error points.
type Cause int

// The causes.
const (
	// Unanswered is a connection whose packets got no answer.
	Unanswered Cause = iota
	// PortEvent is a NIC's own word that its port has gone down.
	PortEvent
	// OwnHost and PeerHost are of memory, GPUDirect or software at that end.
	OwnHost
	PeerHost
)

// An End is as much as a line says of one end of a connection.
type End struct {
	// Host is a name, or the address of the bootstrap socket, which is seldom that of a rail.
	Host, Device string
	GID          netip.Addr
}

// An Error is the first of one connection.
type Error struct {
	Cause         Cause
	Local, Remote End
	// Line is its number, and Text the message. Time is set where NCCL has written one, in a zone that it does not give.
	Line int
	Text string
	Time time.Time
}

// A Log is what a job's output holds.
type Log struct {
	Errors []Error
	// Flushes counts the completions that only follow an error, and Dropped the errors beyond the limit.
	Flushes, Dropped int

	seen map[[2]End]bool
}

// Read adds the errors of one more file.
func (l *Log) Read(from io.Reader) error {
	lines, p := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop))), newParser()
	lines.Buffer(nil, longestLine)
	number, ended := 0, true
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		size := pieceSize(data, atEOF)
		if size == 0 {
			return 0, nil, nil
		}
		return size, data[:size], nil
	})
	for lines.Scan() {
		raw := lines.Bytes()
		if ended {
			number++
		}
		if ended = raw[len(raw)-1] == '\n'; !mayHoldAnError(raw) {
			continue
		}
		// A file that several ranks write at once can have holes.
		text, _ := textfile.Decode(strings.ReplaceAll(string(raw), "\x00", ""))
		for e, flush := range p.errorsIn(text) {
			e.Line = number
			l.add(e, flush)
		}
	}
	return lines.Err()
}

// pieceSize returns that of the next line, or 0 if more is needed. A line that fills the buffer is cut before its last message.
func pieceSize(data []byte, atEOF bool) int {
	const longestMessage = 4096
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1
	}
	switch {
	case atEOF:
		return len(data)
	case len(data) < longestLine:
		return 0
	}
	if end := bytes.LastIndexByte(data, '\r'); end >= 0 {
		return end + 1
	}
	return len(data) - longestMessage
}

func (l *Log) add(e Error, flush bool) {
	if l.seen == nil {
		l.seen = map[[2]End]bool{}
	}
	switch connection := [2]End{e.Local, e.Remote}; {
	case flush:
		l.Flushes++
	case l.seen[connection]:
	case len(l.Errors) >= mostErrors:
		l.Dropped++
	default:
		l.seen[connection], l.Errors = true, append(l.Errors, e)
	}
}
