package report

import (
	"fmt"
	"iter"
	"strings"

	"github.com/railscope/railscope/classify"
)

// Catalog returns a line for each kind of finding, under its topic.
func Catalog(entries []classify.Entry) string {
	var b strings.Builder
	b.WriteString("Give one of these kinds to railscope explain for its meaning and its next step.\n")
	for topic, kinds := range byTopic(entries) {
		var rows [][]string
		for _, e := range kinds {
			first, _, _ := strings.Cut(e.Meaning, ". ")
			rows = append(rows, []string{"  " + string(e.Kind), string(e.Severities[0]), strings.TrimSuffix(first, ".") + "."})
		}
		section(&b, topic+":\n", rows)
	}
	return b.String()
}

// byTopic yields each run of entries that have one topic.
func byTopic(entries []classify.Entry) iter.Seq2[string, []classify.Entry] {
	return func(yield func(string, []classify.Entry) bool) {
		for start, end := 0, 0; start < len(entries); start = end {
			for end < len(entries) && entries[end].Topic == entries[start].Topic {
				end++
			}
			if !yield(entries[start].Topic, entries[start:end]) {
				return
			}
		}
	}
}

// Entry returns all that the catalogue says of one kind.
func Entry(e classify.Entry) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n%s\n\n%s\n", e.Kind, wrap(e.Meaning, ""), wrap("Next: "+e.NextStep, ""))
	rows := [][]string{{"Severity", either(e.Severities)}, {"Tier", either(e.Tiers)}, {"Whose fault", string(e.Owner)}}
	if e.Patience > 0 {
		rows = append(rows, []string{"Hold-down", plural(e.Patience, "probe interval")})
	}
	section(&b, "", rows)
	return b.String()
}

func either[T ~string](values []T) string {
	var words []string
	for _, v := range values {
		words = append(words, string(v))
	}
	return strings.Join(words, ", ")
}
