package track

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
)

func port(node string) classify.Part {
	return classify.Part{Type: classify.PartPort, Node: node, Rail: new(1)}
}

func finding(word byte) classify.Finding {
	named := func(kind classify.Kind, node string) classify.Finding {
		f := classify.NewFinding(kind, string(word))
		f.Suspect, f.Culprit = node, new(port(node))
		return f
	}
	among := func(kind classify.Kind, a, b string) classify.Finding {
		f := classify.NewFinding(kind, string(word))
		f.Candidates = &classify.List[classify.Part]{port(a), port(b)}
		return f
	}
	onRail := func(kind classify.Kind, node string, rail int) classify.Finding {
		f := named(kind, node)
		f.Rail = &rail
		return f
	}
	return map[byte]classify.Finding{
		'f': onRail(classify.KindLeafLossy, "leaf", 1), 'p': onRail(classify.KindPortLossy, "p", 1), 'q': onRail(classify.KindPortLossy, "q", 2),
		'a': named(classify.KindPortDead, "a"), 'b': named(classify.KindPortDead, "b"), 'n': named(classify.KindNoRoute, "n"),
		'x': among(classify.KindPathDead, "a", "c"), 'y': among(classify.KindPathDead, "d", "e"), 'l': among(classify.KindPathLossy, "a", "c"),
	}[word]
}

// Each word is one round's findings, and - is none. What is shown has the round in which it began.
func TestTracker(t *testing.T) {
	for name, c := range map[string]struct{ rounds, shown, changes string }{
		"a fact is shown at once":                            {"n n - - -", "n0 n0 n0 - -", "+n -n"},
		"an inference must last":                             {"a a a a - - -", "? ? ? a0 a0 - -", "+a -a"},
		"a brief one is never shown":                         {"a a - a a -", "? ? - ? ? -", ""},
		"one missed round does not end it":                   {"a a a a - a", "? ? ? a0 a0 a0", "+a"},
		"another suspect starts afresh":                      {"a a b b b b", "? ? ? ? ? b2", "+b"},
		"two faults with one key are two":                    {"x x xy xy xy xy y y", "? ? ? x0 x0 x0y2 x0y2 y2", "+x +y -x"},
		"a located fault keeps its age":                      {"x x x x a a a a", "? ? ? x0 x0 x0 x0 a0", "+x +a -x"},
		"a port waits until its leaf's losses are forgotten": {"f f f f f pq pq pq pq pq p p p p p p p p", "- - - f0 f0 f0 - - - q5 q5 - - - - - - p5", "+f -f +q -q +p"},
		"but not while the leaf is lossy":                    {"f f f f fp fp fp fp fp", "- - - f0 f0 f0 f0 f0 f0p4", "+f +p"},
		"so does one that changes kind":                      {"x l x l", "? - ? l0", "+l"},
	} {
		var tracker Tracker
		var shown, changes []string
		start := time.Unix(1e9, 0)
		for round, words := range strings.Fields(c.rounds) {
			var findings []classify.Finding
			for _, word := range []byte(strings.Trim(words, "-")) {
				findings = append(findings, finding(word))
			}
			r, text := tracker.Update(findings, start.Add(time.Duration(round)*time.Second), time.Second), ""
			for _, f := range r.Shown {
				text += fmt.Sprint(f.Summary, f.Since.Sub(start).Seconds())
			}
			if text == "" {
				text = map[bool]string{true: "?", false: "-"}[r.CriticalHeld]
			}
			shown = append(shown, text)
			for _, f := range r.Raised {
				changes = append(changes, "+"+f.Summary)
			}
			for _, f := range r.Cleared {
				changes = append(changes, "-"+f.Summary)
			}
		}
		if diff := cmp.Diff([]string{c.shown, c.changes}, []string{strings.Join(shown, " "), strings.Join(changes, " ")}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
