package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed document.css
	documentCSS string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// Page renders the status page: one document, with no outside assets.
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
		Policy:   fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:", digest(pageCSS), digest(pageJS)),
		template: templates(),
	}
}

func templates() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":         func() template.CSS { return template.CSS(pageCSS) },     //nolint:gosec // our own file
		"documentStyle": func() template.CSS { return template.CSS(documentCSS) }, //nolint:gosec // our own file
		"script":        func() template.JS { return template.JS(pageJS) },        //nolint:gosec // our own file
		"pairings":      pairings, "title": title, "alsoTried": alsoTried, "standing": standing, "reasons": reasons, "blamed": blamed,
		"railTable": railTable, "topologyNotes": topologyNotes, "cell": newCellView, "badge": badge, "attribution": attribution, "latestChanges": latestChanges, "when": when, "join": strings.Join,
		"provenance": provenance, "sweepLines": sweepLines, "bandwidthLines": bandwidthLines, "affinityLines": affinityLines, "exports": exports,
		"coverageText": coverageText, "settingsText": settingsText, "portTable": portTable, "classLine": classLine, "linkTable": linkTable, "unknowns": unknowns, "fleetSize": fleetSize, "switchTable": switchTable,
	}).ParseFS(templateFiles, "templates/*"))
}

// Write renders a status.
func (p Page) Write(w io.Writer, s *snapshot.Status) error {
	return p.template.ExecuteTemplate(w, "page.html", s)
}

// A cellView tells results apart by symbol and pattern, as well as by colour.
type cellView struct{ Class, Symbol, Figure, Detail string }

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
		v.Symbol, v.Figure = "✓", brief(c.RTT)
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
	return fmt.Sprintf("%s (%s ago)", t.UTC().Format("2006-01-02 15:04:05 UTC"), time.Since(t).Round(time.Second))
}
