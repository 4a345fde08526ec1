package audit

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// parseCounters reads the runs of ibqueryerrors. Each ends in a summary, unless it is cut short.
func parseCounters(s segment) (readings []snapshot.CounterReading) {
	if !strings.Contains(s.text, "Errors for") && !strings.Contains(s.text, "ports checked") {
		return nil
	}
	heading := regexp.MustCompile(`^Errors for (?:0x[[:xdigit:]]+ )?"(.*)"$`)
	row := regexp.MustCompile(`^GUID (0x[[:xdigit:]]+) port (\d+):(.*)`)
	summary := regexp.MustCompile(`^## ?(\d{1,9}) ports checked`)
	var name string
	var open *snapshot.CounterReading
	reading := func() *snapshot.CounterReading {
		if open == nil {
			readings = append(readings, snapshot.CounterReading{Time: s.time})
			open = &readings[len(readings)-1]
		}
		return open
	}
	for _, line := range s.lines() {
		if !strings.HasPrefix(line, "Errors") && !strings.HasPrefix(line, "GUID") && !strings.HasPrefix(line, "##") {
			continue
		}
		line = textfile.Squeeze(line)
		if f := heading.FindStringSubmatch(line); f != nil {
			name = shortName(sanitize.Text(f[1], longestName))
			reading()
		} else if f := row.FindStringSubmatch(line); f != nil && open != nil {
			guid, _ := strconv.ParseUint(f[1], 0, 64)
			if counts := parseCounts(f[3]); len(counts) > 0 {
				open.Ports = append(open.Ports, snapshot.PortCounters{Socket: socket(guid, number(f[2])), Name: name, Counts: counts})
			}
		} else if f := summary.FindStringSubmatch(line); f != nil {
			reading().Checked = number(f[1])
			open = nil
		}
	}
	return readings
}

// parseCounts reads: [SymbolErrorCounter == 900] [PortXmitWait == 2160 (2.109K)]
func parseCounts(text string) snapshot.Counts {
	counts := snapshot.Counts{}
	for bracket := range strings.SplitSeq(text, "[") {
		inside, _, closed := strings.Cut(bracket, "]")
		words := strings.Fields(inside)
		if !closed || len(words) < 3 || !subnet.Judged(snapshot.PortCounter(words[0])) {
			continue
		}
		if value, err := strconv.ParseUint(words[2], 10, 64); err == nil && value > 0 {
			counts[snapshot.PortCounter(strings.Clone(words[0]))] = value
		}
	}
	return counts
}

func socket(guid uint64, port int) snapshot.Socket {
	return snapshot.Socket{GUID: guidText(guid), Port: port}
}

// judgeCounters follows the readings as a fleet would have.
func (a *Auditor) judgeCounters(f *fabric) {
	captures := a.describe(f)
	state, r := new(subnet.State).Follow(captures, captures.Time), &a.result
	r.Counters = state.Rises()
	if len(a.counters) == 1 {
		a.note("There is one reading of the counters. A standing count is no fault, so give a later one too, for what rises.")
	}
	if a.counters[len(a.counters)-1].Checked == 0 {
		cut := classify.NewFinding(classify.KindCaptureCut, "The output of ibqueryerrors is cut short: it has no summary.")
		r.Findings = append(r.Findings, cut)
	}
	names := map[string]string{}
	for _, s := range state.Switches {
		names[s.GUID] = s.Name
	}
	for _, t := range state.Troubles() {
		r.Findings = append(r.Findings, blameTrouble(t, names))
	}
	r.Findings, r.Notes = append(r.Findings, state.Congestion()...), append(r.Notes, state.Notes()...)
}

// blameTrouble takes the switches' names by their GUIDs.
func blameTrouble(t subnet.Trouble, names map[string]string) classify.Finding {
	f, c := t.Finding, t.Cable
	f.Tier, f.Suspect = classify.TierLink, t.Ports[0].String()
	if c == nil {
		return f
	}
	var ends []classify.End
	for _, end := range c.Ends {
		ends = append(ends, classify.End{Name: names[end.GUID], Port: strconv.Itoa(end.Port)})
	}
	f.Culprit, f.Suspect = new(classify.LinkPart(ends[0].Name, ends[1].Name)), ends[0].String()
	f.Culprit.Parallel = c.Host == "" // so that it is told from the others between those switches
	if c.Host != "" {
		f = onHost(f, c.Host, c.Rail)
		f.Tier, ends[0] = classify.TierNIC, classify.End{Name: c.Host, Port: c.Adapter}
	}
	f.Culprit.Ends = ends
	f.Summary += " It is the cable " + f.Culprit.Cable() + "."
	return f
}
