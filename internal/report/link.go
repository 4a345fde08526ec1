package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// classLine says which classes were measured, and where they came from. It is empty if that is not known.
func classLine(classes []classify.Class) string {
	var words []string
	for _, c := range classes {
		switch {
		case c.Guessed || unnamed(c):
		case sourceOf(c) != "":
			words = append(words, fmt.Sprintf("%s, from %s", c, sourceOf(c)))
		default:
			words = append(words, c.String())
		}
	}
	if words == nil {
		return classLimit(classes)
	}
	return strings.TrimSpace("Probes are in " + strings.Join(words, "; and in ") + ". " + classLimit(classes))
}

// classLimit is empty unless jobs may use another class than was probed.
func classLimit(classes []classify.Class) string {
	const remedy = "If jobs use another, a fault there is missed: give it in --probe.tclass."
	for _, c := range classes {
		switch {
		case c.Guessed:
			return fmt.Sprintf("NOT known: the jobs' class. Probes are in %s, which is a guess from %s. %s", c, sourceOf(c), remedy)
		case unnamed(c):
			return "NOT known: the jobs' class, so only class 0 is probed. " + remedy
		}
	}
	return ""
}

func sourceOf(c classify.Class) string {
	sources := slices.DeleteFunc([]string{c.TClassFrom, c.SLFrom}, func(from string) bool { return from == "" })
	return strings.Join(slices.Compact(sources), " and ")
}

func unnamed(c classify.Class) bool { return sourceOf(c) == "" && c.TClass == 0 && c.SL == 0 }

// linkTable returns what is known of each rail's link and lossless settings, or nil. What is not known has a question mark.
func linkTable(s *snapshot.Status) [][]string {
	jobs := append(slices.Clip(s.Classes), classify.Class{})[0]
	var columns []string
	var rails []int
	var facts []map[string]string
	for i := range s.Rails {
		if known := linkFacts(&s.Rails[i], jobs); len(known) > 0 {
			columns, rails, facts = append(columns, slices.Collect(maps.Keys(known))...), append(rails, i), append(facts, known)
		}
	}
	if rails == nil {
		return nil
	}
	// There are many settings, so each has a row, and each rail a column.
	table := [][]string{{"Setting"}}
	for _, rail := range rails {
		table[0] = append(table[0], fmt.Sprint("Rail ", rail))
	}
	slices.SortFunc(columns, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	for _, name := range slices.Compact(columns) {
		row := []string{strings.ToUpper(name[:1]) + name[1:]}
		for _, known := range facts {
			row = append(row, cmp.Or(known[name], "?"))
		}
		table = append(table, row)
	}
	if len(rails) == 1 || slices.ContainsFunc(table[1:], func(row []string) bool { return slices.Max(row[1:]) != slices.Min(row[1:]) }) {
		return table
	}
	for i := range table {
		table[i] = table[i][:2]
	}
	table[0][1] = fmt.Sprintf("On %d rails alike", len(rails))
	return table
}

func linkFacts(r *snapshot.Rail, jobs classify.Class) map[string]string {
	facts, link := r.QoS.Settings(jobs), r.Link
	for name, count := range map[string]snapshot.LinkCount{
		"link drops": snapshot.LinkDrops, "bad frames": snapshot.BadFrames, "discards": snapshot.Discards,
		"FEC: corrected bits": snapshot.CorrectedBits,
		"FEC: not corrected":  snapshot.Uncorrected, "PCIe: corrected errors": snapshot.PCIeCorrectable,
		"PCIe: other errors": snapshot.PCIeUncorrectable,
	} {
		if value, ok := link.Counts[count]; ok {
			facts[name] = fmt.Sprint(value)
		}
	}
	if link.Celsius != nil {
		facts["temperature"] = fmt.Sprintf("%.0f C", *link.Celsius)
	}
	if link.Reporters != nil {
		facts["devlink health"] = cmp.Or(strings.Join(link.Events.Unhealthy, ","), "healthy")
	}
	facts["FEC"], facts["down for"] = link.FEC, link.Events.DownReason
	facts["GPUDirect: memory by"], facts["GPUDirect: IOMMU"], facts["GPUDirect: path"] = r.GPUDirect.Memory, r.GPUDirect.IOMMU,
		r.GPUDirect.Path
	maps.DeleteFunc(facts, func(_, value string) bool { return value == "" })
	return facts
}

// unknowns says once why each subject could not be read.
func unknowns(rails []snapshot.Rail) (lines []string) {
	var order []snapshot.Unknown
	on := map[snapshot.Unknown][]string{}
	for _, r := range rails {
		for _, u := range r.Unknown {
			on[u] = append(on[u], fmt.Sprint(r.Number))
			if len(on[u]) == 1 {
				order = append(order, u)
			}
		}
	}
	for _, u := range order {
		where := ""
		if len(on[u]) < len(rails) {
			where = " on rail " + strings.Join(on[u], ", ")
		}
		lines = append(lines, fmt.Sprintf("Not known%s: %s, as %s.", where, u.Subject, u.Why))
	}
	return lines
}
