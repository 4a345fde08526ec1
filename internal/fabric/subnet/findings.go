package subnet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file says what the counters show, for the fleet and for an audit alike.

// A Trouble is a finding with no culprit yet, and the ports that it is about. Cable is nil if no topology has them.
type Trouble struct {
	classify.Finding
	Cable *Cable
	Ports []*Port
	// Until is the time of the last rise.
	Until time.Time
}

// Troubles returns one of each kind for each cable.
func (s *State) Troubles() (troubles []Trouble) {
	type key struct {
		kind classify.Kind
		ends [2]snapshot.Socket
	}
	if len(s.Ports) == 0 {
		return nil
	}
	cables, places := s.bySocket(), map[key]int{}
	add := func(kind classify.Kind, p *Port, rise Rise, sentence string) {
		k, cable := key{kind, [2]snapshot.Socket{p.Socket}}, cables[p.Socket]
		if cable != nil {
			k.ends = cable.Ends
		}
		if _, known := places[k]; !known {
			places[k] = len(troubles)
			troubles = append(troubles, Trouble{Finding: classify.NewFinding(kind, ""), Cable: cable})
		}
		t := &troubles[places[k]]
		t.Summary, t.Ports = strings.TrimSpace(t.Summary+" "+sentence), append(t.Ports, p)
		if t.Since.IsZero() || rise.From.Before(t.Since) {
			t.Since = rise.From
		}
		if rise.To.After(t.Until) {
			t.Until = rise.To
		}
	}
	for i := range s.Ports {
		p := &s.Ports[i]
		if cable := cables[p.Socket]; cable != nil && !cable.Present() {
			continue
		}
		if rise := p.Risen(Damage); rise.Counts != nil {
			add(classify.KindLinkErrors, p, rise, p.sentence(rise))
		}
		if counters := s.saturated(p, Damage); counters != nil {
			names := strings.ReplaceAll(strings.Trim(fmt.Sprint(counters), "[]"), " ", " and ")
			add(classify.KindCounterSaturated, p, Rise{}, fmt.Sprintf("At %s, %s can count no further.", p, names))
		}
	}
	return troubles
}

func (p *Port) String() string { return fmt.Sprintf("%s port %d", p.Name, p.Port) }

func (p *Port) sentence(rise Rise) string {
	var words []string
	for _, counter := range slices.Sorted(maps.Keys(rise.Counts)) {
		words = append(words, fmt.Sprintf("%s has risen by %d", counter, rise.Counts[counter]))
	}
	when := "between two captures"
	if gap := rise.To.Sub(rise.From).Round(time.Second); gap > 0 {
		when = "in " + gap.String()
	}
	return fmt.Sprintf("At %s, %s %s.", p, strings.Join(words, " and "), when)
}

// Congestion returns one finding for all ports that discard or wait, if there are any. Jobs make
// ports wait by design, and the cause lies further on, so it blames no part.
func (s *State) Congestion() []classify.Finding {
	var worst *Port
	var most Rise
	ports := 0
	for i := range s.Ports {
		rise := s.Ports[i].Risen(Congestion)
		if rise.Counts == nil {
			continue
		}
		ports++
		if slices.Compare(weight(rise), weight(most)) > 0 {
			worst, most = &s.Ports[i], rise
		}
	}
	if worst == nil {
		return nil
	}
	summary := worst.sentence(most) + " Discards and waits are congestion, and no fault of that cable."
	if ports > 1 {
		summary += fmt.Sprintf(" %d other ports have them too.", ports-1)
	}
	return []classify.Finding{classify.NewFinding(classify.KindCongested, summary)}
}

// Notes says where congestion can no longer be seen. That is common on a subnet that has run for long, and no fault.
func (s *State) Notes() []string {
	var first string
	ports := 0
	for i := range s.Ports {
		if counters := s.saturated(&s.Ports[i], Congestion); counters != nil {
			first, ports = cmp.Or(first, fmt.Sprintf("%s at %s", counters[0], &s.Ports[i])), ports+1
		}
	}
	if ports == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Ports with a saturated counter of congestion: %d, such as %s. ibqueryerrors --clear-errors resets them.",
		ports, first)}
}

// weight puts discards before waits.
func weight(rise Rise) (counts []uint64) {
	for _, r := range rules() {
		counts = append(counts, rise.Counts[r.counter])
	}
	return counts
}

// Doubts returns the findings on the captures themselves. With any, the subnets may have changed unseen.
func (s *State) Doubts(captures *snapshot.Captures, now time.Time) (findings []classify.Finding) {
	add := func(kind classify.Kind, summary string) {
		f := classify.NewFinding(kind, summary)
		f.Severity = classify.Info
		findings = append(findings, f)
	}
	const effect = " Nothing is taken to have gone or come back since."
	if captures.Error != "" {
		add(classify.KindCaptureCut, "The captures cannot be read again: "+captures.Error+"."+effect)
	}
	if last := len(captures.Topologies) - 1; last < 0 || captures.Topologies[last].Cut {
		add(classify.KindCaptureCut, "The newest capture has no whole topology: it is cut short, or lists no cable."+effect)
	}
	if last := len(captures.Counters) - 1; last >= 0 && captures.Counters[last].Checked == 0 {
		add(classify.KindCaptureCut, "The newest reading of the counters is cut short, so errors may rise unseen.")
	}
	for _, id := range slices.Sorted(maps.Keys(s.Subnets)) {
		switch subnet := s.Subnets[id]; {
		case id == "":
		case subnet.Shown > 0:
			add(classify.KindCaptureCut, fmt.Sprintf("The newest capture has only %d switches, less than half of its subnet. "+
				"The host that captures may be cut off.", subnet.Shown)+effect)
		case subnet.Captured.IsZero():
			add(classify.KindCaptureOld, "The capture has no date."+effect)
		case now.Sub(subnet.Captured) >= OldAfter:
			add(classify.KindCaptureOld, "The last whole capture is from "+subnet.Captured.UTC().Format(time.DateTime)+" UTC."+effect)
		case subnet.Checked > 0 && now.Sub(subnet.Counted) >= OldAfter:
			add(classify.KindCaptureOld, "The counters were last read at "+subnet.Counted.UTC().Format(time.DateTime)+" UTC.")
		}
	}
	return findings
}
