package report

import (
	"fmt"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// jobLogText quotes each line whole, so that it can be searched for.
func jobLogText(l *snapshot.JobLog) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n%s\n", wrap(l.Summary, ""))
	for _, line := range l.Lines {
		fmt.Fprintf(&b, "  line %d: %s\n", line.Number, strings.TrimSpace(line.Host+" "+line.Text))
	}
	if more := l.Errors - len(l.Lines); more > 0 {
		fmt.Fprintf(&b, "  It has errors on %s more.\n", plural(more, "connection"))
	}
	if l.Errors == 0 && l.Flushes > 0 {
		fmt.Fprintln(&b, wrap("It has only flushes, which follow an error that is not in it. Give the other ranks' output too.", "  "))
	}
	if l.UnknownCount > 0 {
		text := "No node has reported " + strings.Join(l.Unknown, ", ")
		if more := l.UnknownCount - len(l.Unknown); more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintln(&b, wrap(text+". They may be of pods, or of nodes that were not read.", "  "))
	}
	if l.NextStep != "" {
		fmt.Fprintln(&b, wrap("Next: "+l.NextStep, "  "))
	}
	return b.String()
}
