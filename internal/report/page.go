package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Site is what a server adds to its pages.
type Site struct {
	FleetURL string
	// PeerPage, if set, returns the URL of a peer's page in the place of its address.
	PeerPage func(name string) string
	Demo     *Demo
}

// Demo says what a simulated fabric is showing, and what else it can.
type Demo struct {
	Scenario, Story string
	Scenarios       []string
	// Playing is set while one scenario follows another.
	Playing bool
}

// Page renders the live pages. Each is one document, with no outside assets.
type Page struct {
	// Policy is a Content-Security-Policy that allows the page's own style and script only.
	Policy   string
	template *template.Template
}

// NewPage parses the page's template.
func NewPage() Page {
	digest := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return Page{
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; form-action 'self'",
			digest(pageCSS), digest(pageJS)),
		template: templates(),
	}
}

func templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(pageCSS) }, //nolint:gosec // our own file
		"script": func() template.JS { return template.JS(pageJS) },    //nolint:gosec // our own file
		"join":   strings.Join, "when": when, "utc": utc, "badge": badge, "table": newTable, "cell": newCellView,
		"title": title, "alsoTried": alsoTried, "reasons": reasons, "standing": standing, "classLine": classLine, "healthSince": healthSince,
		"latestChanges": latestChanges,
		"railTable":     railTable, "linkTable": linkTable, "unknowns": unknowns, "topologyNotes": topologyNotes,
		"topologyTable": topologyTable,
		"provenance":    provenance, "runCoverage": runCoverage, "settingsText": settingsText, "portRows": portRows, "cableRows": cableRows,
		"sweepLines": sweepLines, "bandwidthLines": bandwidthLines, "affinityLines": affinityLines, "exports": exports,
	}).ParseFS(templateFiles, "templates/*"))
}

// Write renders a node's status.
func (p Page) Write(w io.Writer, s *snapshot.Status, site Site) error {
	if site.PeerPage != nil {
		s = new(*s)
		s.PeerPages = maps.Clone(s.PeerPages)
		for name := range s.PeerPages {
			s.PeerPages[name] = site.PeerPage(name)
		}
	}
	return p.template.ExecuteTemplate(w, "page.html", struct {
		*snapshot.Status
		Site
		Top   top
		Cards cards
		Pairs []pairing
	}{s, site, topOf(s, "No fault is found."), cardsOf(s.Findings, s.Verdict, s.PeerPages, true), pairings(s)})
}

func topologyTable(t classify.Topology) [][]string {
	rows := [][]string{{"Rail", "Leaf", "Spines that answered"}}
	for rail, seen := range t.Rails {
		rows = append(rows, []string{fmt.Sprint(rail), address(seen.Leaf), strings.Trim(fmt.Sprint(seen.Spines), "[]")})
	}
	return rows
}

// A cellView tells results apart by symbol and pattern, as well as by colour.
type cellView struct {
	Class, Symbol, Figure, Detail string
	// TabIndex makes the first cell, and each that has something to say, a stop for the Tab key.
	TabIndex int
}

func newCellView(src, dst int, c classify.Cell) cellView {
	v := cellView{Class: c.Result.String(), Symbol: "?"}
	details := []string{fmt.Sprintf("Rail %d to rail %d: %s", src, dst, c.Result)}
	switch {
	case c.Result == classify.Fail:
		v.Symbol = "✕"
	case c.Result == classify.Pass && c.Lost > 0:
		v.Class, v.Symbol, v.Figure = "lossy", fmt.Sprintf("%d%%", lossPercent(c)), brief(c.RTT)
	case c.Result == classify.Pass && losesLarge(c):
		v.Class, v.Symbol, v.Figure = "lossy", "MTU", brief(c.RTT)
	case c.Result == classify.Pass:
		v.Symbol, v.Figure, v.TabIndex = "✓", brief(c.RTT), -min(1, src+dst)
	}
	if c.Reason != "" {
		details = append(details, reasonText(c.Reason))
	}
	if c.Sent > 0 {
		details = append(details, fmt.Sprintf("lost %d of the last %d", c.Lost, c.Sent))
	}
	if c.LostOut+c.LostBack > 0 {
		details = append(details, fmt.Sprintf("%d on the way out and %d back", c.LostOut, c.LostBack))
	}
	if c.LargeLost > 0 {
		details = append(details, fmt.Sprintf("lost %d of %d at full size", c.LargeLost, c.LargeSent))
	}
	if c.RTT > 0 {
		details = append(details, "fastest round trip "+brief(c.RTT))
	}
	v.Detail = strings.Join(details, "; ")
	return v
}

func when(t time.Time) string {
	return fmt.Sprintf("%s (%s ago)", utc(t), time.Since(t).Round(time.Second))
}

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
