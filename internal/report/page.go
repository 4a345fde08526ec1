package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"net/url"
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
	// Find is the search of the fleet's page, which links hand on so that the way back keeps it.
	Find string
}

func (s Site) keepingSearch(page string) string {
	const longest = 500 // each link of a page has it
	address, err := url.Parse(page)
	if page == "" || s.Find == "" || len(s.Find) > longest || err != nil {
		return page
	}
	query := address.Query()
	query.Set("find", s.Find)
	address.RawQuery = query.Encode()
	return address.String()
}

// Demo says what a simulated fabric is showing, and what else it can.
type Demo struct {
	Scenario, Story string
	Choices         []Choice
	// Playing is set while one scenario follows another.
	Playing bool
}

// A Choice is a scenario that can be picked. Note says what else picking it does, or why it cannot be.
type Choice struct {
	Name, Story, Note string
	Disabled          bool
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
		"join":   strings.Join, "ago": ago, "utc": utc, "badge": badge, "table": newTable, "cells": cellViews,
		"title": title, "alsoTried": alsoTried, "reasons": reasons, "standing": standing, "classLine": classLine, "healthSince": healthSince,
		"railTable": railTable, "linkTable": linkTable, "unknowns": unknowns, "topologyNotes": topologyNotes,
		"topologyTable": topologyTable,
		"provenance":    provenance, "runCoverage": runCoverage, "settingsText": settingsText, "portRows": portRows, "cableRows": cableRows,
		"results": resultTable, "sweepLines": sweepLines, "bandwidthLines": bandwidthLines, "affinityLines": affinityLines, "exports": exports,
	}).ParseFS(templateFiles, "templates/*"))
}

// Write renders a node's status.
func (p Page) Write(w io.Writer, s *snapshot.Status, site Site) error {
	s = new(*s)
	s.PeerPages, site.FleetURL = maps.Clone(s.PeerPages), site.keepingSearch(site.FleetURL)
	for name, page := range s.PeerPages {
		if site.PeerPage != nil {
			page = site.PeerPage(name)
		}
		s.PeerPages[name] = site.keepingSearch(page)
	}
	// A round follows the last after one interval, and may take long if probes are lost.
	due := s.Time.Add(2 * (s.Interval + s.Totals.RoundDuration))
	return p.template.ExecuteTemplate(w, "page.html", struct {
		*snapshot.Status
		Site
		Top      top
		Cards    cards
		Pairs    []pairing
		Timeline *timeline
		Fresh    *freshness
	}{
		s, site, topOf(s, "No fault is found."), cardsOf(s.Findings, s.Verdict, s.PeerPages, true), pairings(s),
		timelineOf(s.Episodes, s.EpisodesSince, s.Time), freshnessOf(s.Time, due),
	})
}

func topologyTable(t classify.Topology) [][]string {
	rows := [][]string{{"Rail", "Leaf", "Spines that answered"}}
	for rail, seen := range t.Rails {
		rows = append(rows, []string{fmt.Sprint(rail), address(seen.Leaf), strings.Trim(fmt.Sprint(seen.Spines), "[]")})
	}
	return rows
}

func ago(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

func utc(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
