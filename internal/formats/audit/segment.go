package audit

import (
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/text/textfile"
)

// A segment is the output of one command: a whole file, or a part of a terminal log.
type segment struct {
	path, text string
	// skipped is the number of lines before it.
	skipped int
	// prompted is set if a command has written it, and not a login.
	prompted bool
	// time is when it was written, or zero.
	time time.Time
}

// headSize is how much of a segment tells its kind.
const headSize = 8192

// stamp returns the time that a segment is, as date -u +%FT%TZ writes it.
func (s segment) stamp() (_ time.Time, ok bool) {
	stamp, err := time.Parse(time.RFC3339, strings.TrimSpace(s.text))
	return stamp, err == nil
}

func (s segment) lines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for number, line := range textfile.Lines(s.text) {
			if !yield(s.skipped+number, line) {
				return
			}
		}
	}
}

// segments cuts a text at shell prompts and the like, and leaves those out.
func segments(text string) (all []segment) {
	prompt := regexp.MustCompile(`^(\(\S+\) )?(\[?[\w.-]+@[\w.-]+([: ][^$#%]*)?[$#%]|[\w.~/:-]*\$|\w*sh-[\d.]+#|PS [^>]*>)( |$)`)
	start, first, offset, number := 0, 0, 0, 0
	prompted := false
	for line := range strings.Lines(text) {
		number++
		trimmed := strings.TrimSpace(line)
		divides := strings.ContainsAny(trimmed, "@$>") || strings.HasPrefix(trimmed, "bash-") || strings.HasPrefix(trimmed, "sh-")
		command := divides && prompt.MatchString(trimmed)
		divides = command
		for _, opening := range []string{"Last login:", "Script started", "Script done", "```", "[sudo] ", "=~=~=", "Connection to ",
			"logout"} {
			divides = divides || strings.HasPrefix(trimmed, opening)
		}
		if divides {
			all = append(all, segment{text: text[start:offset], skipped: first, prompted: prompted})
			start, first, prompted = offset+len(line), number, command
		}
		offset += len(line)
	}
	return append(all, segment{text: text[start:], skipped: first, prompted: prompted})
}

// isComplaint is true of what the tools and the shell write to standard error.
func isComplaint(line string) bool {
	for _, opening := range []string{"ibwarn:", "ibpanic:", "src/", "sudo:", "cat:", "bash:", "-bash:", "-W-", "-E-"} {
		if strings.HasPrefix(line, opening) {
			return true
		}
	}
	return false
}

// withoutComments returns the start of a segment. The comments of a configuration file may quote any tool.
func withoutComments(s segment) string {
	var text strings.Builder
	for _, line := range s.lines() {
		if !strings.HasPrefix(line, "#") && !isComplaint(line) && text.Len() < headSize {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}
