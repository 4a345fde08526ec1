package report

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
)

// cards is the findings of a page.
type cards struct {
	Cards []card
	// More counts those that are left out. Live is set where the page has its script.
	More int
	Live bool
}

type card struct {
	classify.Finding
	// ID lets a refresh find the card again.
	ID, Class, Label, Part string
	Facts                  []fact
	Pages                  []link
	// Repair draws the cables to move.
	Repair *drawing
}

type fact struct{ Name, Value string }

// A link with no URL is plain text.
type link struct{ Text, URL string }

// cardsOf takes the nodes' pages by name. A saved report has none, and shows every finding.
func cardsOf(findings []classify.Finding, verdict classify.Verdict, pages map[string]string, live bool) cards {
	const mostLive = 100
	all, seen := cards{Live: live}, map[classify.Key]int{}
	if live && len(findings) > mostLive {
		findings, all.More = findings[:mostLive], len(findings)-mostLive
	}
	for _, f := range findings {
		seen[f.Key()]++
		c := card{
			Finding: f, ID: fmt.Sprintf("finding-%x-%d", crc32.ChecksumIEEE(fmt.Append(nil, f.Key())), seen[f.Key()]),
			Class: string(f.Severity), Label: string(f.Severity), Part: cardHeading(f), Facts: factsOf(f), Pages: pagesOf(f, pages),
		}
		if verdict.Below(classify.FullMesh) && limitsReach(f.Kind) {
			c.Label = "the cause, " + c.Label
			if f.Severity == classify.Info {
				c.Class, c.Label = "warning", "the cause"
			}
		}
		all.Cards = append(all.Cards, c)
	}
	return all
}

// limitsReach holds for the kinds that say why rails do not cross. They are only information where that is the design.
func limitsReach(kind classify.Kind) bool {
	return slices.Contains([]classify.Kind{
		classify.KindRoCEFiltered, classify.KindNoRoute, classify.KindWrongEgress, classify.KindStrictRPFilter,
		classify.KindClassDropped, classify.KindNoSharedPKey, classify.KindLimitedMembers,
	}, kind)
}

func cardHeading(f classify.Finding) string {
	noun := map[classify.Tier]string{
		classify.TierHost: "Host", classify.TierNIC: "Port", classify.TierLeaf: "Leaf", classify.TierLink: "Link",
		classify.TierSpine: "Spine", classify.TierCore: "Core", classify.TierSubnet: "Subnet",
	}[f.Tier]
	switch {
	case f.Suspect != "" && noun != "":
		return noun + ": " + partName(f)
	case f.Candidates != nil:
		return strings.TrimSuffix("One of several parts, on "+partName(f), ", on ")
	case f.Kind == classify.KindLeafMissing:
		return "Leaf: the missing one of " + partName(f)
	default:
		return cmp.Or(partName(f), noun, "No one part")
	}
}

func factsOf(f classify.Finding) (facts []fact) {
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, fact{name, value})
		}
	}
	if !f.Since.IsZero() {
		add("Since", utc(f.Since))
	}
	if f.LossRatio > 0 {
		add("Probes lost", percent(f.LossRatio))
	}
	if f.Culprit != nil {
		add("Cable", f.Culprit.Cable())
	}
	add("Candidates", candidates(f))
	add("Seen by", firstFew(f.SeenBy))
	add("Against", firstFew(f.Against))
	if f.Derived {
		add("Rests on", "inference as well as measurement")
	}
	return facts
}

func percent(ratio float64) string {
	if ratio >= 0.1 {
		return fmt.Sprintf("%.0f%%", 100*ratio)
	}
	return fmt.Sprintf("%.2g%%", 100*ratio)
}

func pagesOf(f classify.Finding, pages map[string]string) (links []link) {
	const most = 6
	var names []string
	for _, part := range f.Parts() {
		names = append(names, part.Node)
	}
	for _, name := range append(names, f.Against...) {
		if l := (link{name, pages[name]}); l.URL != "" && len(links) < most && !slices.Contains(links, l) {
			links = append(links, l)
		}
	}
	return links
}
