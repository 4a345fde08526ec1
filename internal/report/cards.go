package report

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/text/natural"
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
	// Folded stands for the affected nodes, if their list is long. Ask is whom to ask.
	Folded, Ask string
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
			Ask: whomToAsk(f),
		}
		if count := natural.Brief(f.Affected, longestList); count != f.Affected {
			c.Folded, c.Summary = count, strings.ReplaceAll(f.Summary, f.Affected, count)
		}
		if verdict.Below(classify.FullMesh) && f.Kind.LimitsReach() {
			c.Label = "the cause, " + c.Label
			if f.Severity == classify.Info {
				c.Class, c.Label = "warning", "the cause"
			}
		}
		all.Cards = append(all.Cards, c)
	}
	return all
}

// linkToSearch gives each card that affects several nodes a link to all of them.
func (all cards) linkToSearch() {
	for i := range all.Cards {
		c := &all.Cards[i]
		text := c.Affected
		if c.Folded != "" {
			text = c.Suspect // the nodes behind a switch are found by its name too
		}
		if count := natural.Count(c.Affected); count > 1 && text != "" {
			c.Pages = slices.Insert(c.Pages, 0, link{fmt.Sprintf("All %d nodes", count), "?find=" + url.QueryEscape(text)})
		}
	}
}

func cardHeading(f classify.Finding) string {
	noun := map[classify.Tier]string{
		classify.TierHost: "Host", classify.TierNIC: "Port", classify.TierLeaf: "Leaf", classify.TierLink: "Link",
		classify.TierSpine: "Spine", classify.TierCore: "Core", classify.TierSubnet: "Subnet",
	}[f.Tier]
	switch {
	case f.Suspect != "" && noun != "":
		return noun + ": " + f.Place()
	case f.Candidates != nil:
		return strings.TrimSuffix("One of several parts, on "+f.Place(), ", on ")
	case f.Kind == classify.KindLeafMissing:
		return "Leaf: the missing one of " + f.Place()
	default:
		return cmp.Or(f.Place(), noun, "No one part")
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
	affected, _ := peer.Hosts(f.Affected) // names that make no host list get no links
	for _, name := range slices.Concat(names, affected[:min(len(affected), most)], f.Against) {
		if l := (link{name, pages[name]}); l.URL != "" && len(links) < most && !slices.Contains(links, l) {
			links = append(links, l)
		}
	}
	return links
}
