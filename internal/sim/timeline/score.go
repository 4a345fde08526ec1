package timeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// stillFair is for how long after its repair a part may be named. Later, that is a revival.
	stillFair = 90 * time.Second
	// settledAfter is the age from which a fault is expected among the findings.
	settledAfter = time.Minute
	// heavyLoss is the least that no reading may be silent on by then. Slighter loss can take minutes to be sure of.
	heavyLoss = 0.2
)

// A Score is what the readings of one timeline came to.
type Score struct {
	Timeline
	// Wrong describes each finding that named a part which had had no fault, and Revived each
	// that named one long after its repair. Stray describes those whose candidates held no faulty part.
	Wrong, Revived, Stray []string
	// Silent describes each reading that had no finding of a part, while a heavy fault had settled.
	Silent []string
	// Split describes each reading that had more findings of parts than there had been faults.
	Split    []string
	Readings int
	// outcomes is in the order of the faults.
	outcomes []outcome
}

type outcome struct {
	named, candidate bool
	namedAfter       time.Duration
	// readings counts those at which the fault held and had settled, and namedAt those of them that named it.
	readings, namedAt int
}

func newScore(t Timeline) *Score {
	return &Score{Timeline: t, outcomes: make([]outcome, len(t.Faults))}
}

func recent(f synthetic.Fault, at time.Duration) bool {
	return f.Start <= at && (f.End == 0 || at < f.End+stillFair)
}

func settled(f synthetic.Fault, at time.Duration) bool {
	return at >= f.Start+settledAfter && (f.End == 0 || at < f.End)
}

// add scores one reading. trueName says what a part of its map really is.
func (s *Score) add(at time.Duration, reading *snapshot.Fleet, trueName func(classify.Part) string) {
	s.Readings++
	var named, candidates []string
	var findings, faults int
	for _, finding := range reading.Findings {
		if finding.Kind == classify.KindNodeUnreachable || len(finding.Parts()) == 0 {
			continue
		}
		findings++
		var names []string
		for _, p := range finding.Parts() {
			names = append(names, trueName(p))
		}
		candidates = append(candidates, names...)
		if finding.Culprit != nil {
			named = append(named, names...)
		}
		s.judge(at, finding, names)
	}
	for i, f := range s.Faults {
		o, isNamed := &s.outcomes[i], slices.Contains(named, f.String())
		if f.Start <= at {
			faults++
		}
		if !recent(f, at) {
			continue
		}
		if isNamed && !o.named {
			o.named, o.namedAfter = true, at-f.Start
		}
		o.candidate = o.candidate || anyHolds(candidates, f.Part)
		if settled(f, at) {
			o.readings++
			if isNamed {
				o.namedAt++
			}
		}
	}
	if findings > faults {
		s.Split = append(s.Split, fmt.Sprintf("at %.0f s, %d findings for %d faults", at.Seconds(), findings, faults))
	}
	heavy := slices.IndexFunc(s.Faults, func(f synthetic.Fault) bool { return settled(f, at) && f.Loss >= heavyLoss && !f.Routed })
	if heavy >= 0 && candidates == nil {
		s.Silent = append(s.Silent, fmt.Sprintf("at %.0f s, %s beside %s", at.Seconds(), reading.Health, s.Faults[heavy]))
	}
}

func (s *Score) judge(at time.Duration, finding classify.Finding, names []string) {
	var ever, lately bool
	for _, f := range s.Faults {
		matches := names[0] == f.String() || finding.Culprit == nil && anyHolds(names, f.Part)
		ever = ever || matches && f.Start <= at
		lately = lately || matches && recent(f, at)
	}
	text := fmt.Sprintf("at %.0f s, %s %q", at.Seconds(), finding.Kind, names)
	switch {
	case lately:
	case finding.Culprit == nil:
		s.Stray = append(s.Stray, text)
	case ever:
		s.Revived = append(s.Revived, text)
	default:
		s.Wrong = append(s.Wrong, text)
	}
}

// anyHolds reports whether one of the candidates is a part, or stands for it.
func anyHolds(candidates []string, p synthetic.Part) bool {
	standIns := []string{p.String()}
	switch p.Kind {
	case synthetic.Uplink:
		leaf, _, _ := strings.Cut(p.String(), " ")
		standIns = append(standIns, leaf+" spines", "spines")
	case synthetic.Spine:
		standIns = append(standIns, "spines")
	case synthetic.Core, synthetic.CoreLink:
		standIns = append(standIns, "spines", "cores")
	}
	return slices.ContainsFunc(candidates, func(name string) bool { return slices.Contains(standIns, name) })
}

// Missed lists the faults that no reading named.
func (s *Score) Missed() (faults []synthetic.Fault) {
	for i, f := range s.Faults {
		if !s.outcomes[i].named {
			faults = append(faults, f)
		}
	}
	return faults
}

// Summary sums up the scores of many timelines, as a table.
func Summary(scores []*Score) string {
	rows := map[string][]outcome{}
	var wrong, revived, stray, silent, split, readings int
	for _, s := range scores {
		wrong += min(1, len(s.Wrong))
		revived += min(1, len(s.Revived))
		stray += min(1, len(s.Stray))
		silent += min(1, len(s.Silent))
		split += min(1, len(s.Split))
		readings += s.Readings
		for i, f := range s.Faults {
			within := []string{manner(f), "every fault"}
			if !f.Routed && s.Traces == "" {
				within = append(within, "where routes hold and traces follow")
			}
			for _, row := range within {
				rows[row] = append(rows[row], s.outcomes[i])
			}
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d timelines, %d readings. Timelines in which any reading\n", len(scores), readings)
	fmt.Fprintf(&text, "  names a sound part: %d\n  names a part long after its repair: %d\n", wrong, revived)
	fmt.Fprintf(&text, "  gives candidates that hold no faulty part: %d\n", stray)
	fmt.Fprintf(&text, "  finds nothing while a heavy fault is a minute old: %d\n", silent)
	fmt.Fprintf(&text, "  has more findings than faults: %d\n", split)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "faults\tcount\tnamed\tonly a candidate\tmedian time to name\treadings that name it, once a minute old")
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		fmt.Fprintln(table, name+"\t"+summaryRow(rows[name]))
	}
	_ = table.Flush() // a builder never fails
	return text.String()
}

func summaryRow(outcomes []outcome) string {
	var times []time.Duration
	var candidates, readings, namedAt int
	for _, o := range outcomes {
		readings += o.readings
		namedAt += o.namedAt
		if o.named {
			times = append(times, o.namedAfter)
		} else if o.candidate {
			candidates++
		}
	}
	percent := func(part, all int) float64 { return 100 * float64(part) / float64(max(1, all)) }
	var median time.Duration
	if len(times) > 0 {
		slices.Sort(times)
		median = times[len(times)/2]
	}
	return fmt.Sprintf("%d\t%.1f%%\t%.1f%%\t%.0f s\t%.1f%%", len(outcomes),
		percent(len(times), len(outcomes)), percent(candidates, len(outcomes)), median.Seconds(), percent(namedAt, readings))
}
