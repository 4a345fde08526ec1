package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// Status returns a running node's.
func (st Style) Status(s *snapshot.Status) string {
	return st.health(s) + st.findings(s.Findings) + st.matrices(s) + "\n" + verdictText(s) + paragraph(st.classes(s.Classes), "")
}

// health begins every text. The findings follow, so it only counts them, and gives words to what they do not say.
func (st Style) health(s *snapshot.Status) string {
	counts := map[classify.Severity]int{}
	for _, f := range s.Findings {
		counts[f.Severity]++
	}
	var faults []string
	if n := counts[classify.Critical]; n > 0 {
		faults = append(faults, plural(n, "critical fault"))
	}
	if n := counts[classify.Warning]; n > 0 {
		faults = append(faults, plural(n, "warning"))
	}
	text := st.paint(colourOfHealth(s.Health), "Health: "+string(s.Health))
	if faults != nil {
		text += " (" + strings.Join(faults, " and ") + ")"
	}
	fine := "No findings."
	if len(s.Findings) > 0 {
		fine = "The findings are only information."
	}
	if faults == nil || s.Verdict.Below(s.Expect) {
		return text + "\n" + paragraph(topOf(s, fine).Headline, "")
	}
	return text + "\n"
}

func verdictText(s *snapshot.Status) string {
	label := "Verdict: " + string(s.Verdict)
	if s.Confirmed {
		label += ", confirmed"
	}
	return label + "\n" + paragraph(reach(s)+" "+standing(s), "")
}

// classes is brief where the jobs' class is known, as that is routine.
func (st Style) classes(classes []classify.Class) string {
	if st.verbose() {
		return classLine(classes)
	}
	return classLimit(classes)
}

func (st Style) findings(all []classify.Finding) string {
	const most = 8
	var b strings.Builder
	shown := st.limit(len(all), most)
	for _, f := range all[:shown] {
		severity := st.paint(colourOfSeverity(f.Severity), strings.ToUpper(string(f.Severity)))
		fmt.Fprintf(&b, "\n%s %s (%s)\n", severity, st.paint(bold, string(f.Kind)), blamed(f))
		for _, line := range append([]string{f.Summary, "Next: " + f.NextStep}, st.attribution(f)...) {
			b.WriteString(paragraph(line, "  "))
		}
	}
	if shown < len(all) {
		fmt.Fprintf(&b, "\nThose are the worst %d of %d findings. --verbose shows all.\n", shown, len(all))
	}
	return b.String()
}

// attribution writes where a fault may be, who has seen it and since when, and whom to ask.
func (st Style) attribution(f classify.Finding) (lines []string) {
	if affected := st.hosts(f.Affected); affected != f.Affected {
		lines = append(lines, "Affected: "+affected+", which --verbose lists.")
	} else if affected != "" {
		lines = append(lines, "Affected: "+affected+".")
	}
	if f.Culprit != nil && f.Culprit.Cable() != "" && !strings.Contains(f.Summary, f.Culprit.Ends[1].String()) {
		lines = append(lines, "Cable: "+f.Culprit.Cable()+".")
	}
	if names := candidates(f); names != "" {
		lines = append(lines, "Candidates: "+names+".")
	}
	seen := ""
	if nodes := f.SeenBy; len(nodes) > 0 {
		seen += " by " + firstFew(nodes)
	}
	if peers := f.Against; len(peers) > 0 {
		seen += " against " + firstFew(peers)
	}
	if !f.Since.IsZero() {
		seen += " since " + utc(f.Since)
	}
	if seen != "" {
		seen = "Seen" + seen + ". "
	}
	return append(lines, seen+"Ask "+whomToAsk(f)+".")
}

func (st Style) hosts(list string) string {
	if st.verbose() {
		return list
	}
	return natural.Brief(list, longestList)
}

// hint says what a brief text has left out.
func (st Style) hint(more string) string {
	if st.verbose() {
		return ""
	}
	return "--verbose adds " + more + ".\n"
}

// paragraph returns whole lines, or nothing for no text.
func paragraph(text, indent string) string {
	if text == "" {
		return ""
	}
	return wrap(text, indent) + "\n"
}

func paragraphs(texts ...string) (all string) {
	for _, text := range texts {
		all += paragraph(text, "")
	}
	return all
}

// list returns nothing unless an item has some text.
func list(heading string, items ...string) (text string) {
	for _, item := range items {
		if item != "" {
			text += "  - " + strings.TrimSpace(wrap(item, "    ")) + "\n"
		}
	}
	if text == "" {
		return ""
	}
	return "\n" + heading + "\n" + text
}

func wrap(text, indent string) string {
	const width = 88
	lines := []string{indent}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == indent:
			*last += word
		case len(*last)+1+len(word) > width:
			lines = append(lines, indent+word)
		default:
			*last += " " + word
		}
	}
	return strings.Join(lines, "\n")
}

func section(b *strings.Builder, heading string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	b.WriteString("\n" + heading)
	aligned := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	_ = aligned.Flush()
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
