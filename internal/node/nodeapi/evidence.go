package nodeapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/boundedjson"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Evidence fetches what a node has for the fleet. A release without that route gives its status instead.
func (c *Client) Evidence(ctx context.Context, address string) (*snapshot.Evidence, error) {
	content, err := c.call(ctx, http.MethodGet, url.URL{Host: address, Path: evidencePath}, nil)
	if errors.Is(err, statusError(http.StatusNotFound)) {
		content, err = c.call(ctx, http.MethodGet, url.URL{Host: address, Path: "/api/v1/status"}, nil)
	}
	if err != nil {
		return nil, err
	}
	return parseEvidence(content)
}

// parseEvidence reads a status too, whose keys mean the same where it has them.
func parseEvidence(content []byte) (*snapshot.Evidence, error) {
	var e snapshot.Evidence
	// Decoding is most of a fleet's time, and this decoder takes half as long as the standard one.
	unmarshal := func(content []byte, into any) error {
		// It stops at an item of the wrong type, and the objects of evidence are small, so counting them bounds it.
		if bytes.Count(content, []byte("{"))+bytes.Count(content, []byte("null")) > min(1000+len(content)/16, maxBody/64) {
			return boundedjson.ErrTooMany
		}
		return json.Unmarshal(content, into, jsonv1.FormatDurationAsNano(true))
	}
	if err := decodeWith(unmarshal, content, &e); err != nil {
		return nil, err
	}
	if err := VetEvidence(&e); err != nil {
		return nil, fmt.Errorf("its evidence is refused: %w", err)
	}
	return &e, nil
}

// VetEvidence refuses evidence that no node gives, and makes its text harmless.
func VetEvidence(e *snapshot.Evidence) error {
	const maxFindings = 256
	switch {
	case e == nil || e.Version < 1 || e.Node == "":
		return errors.New("it has no version or no node name")
	case len(e.Rails) > snapshot.MaxRails || len(e.Planes) > snapshot.MaxRails || len(e.Findings) > maxFindings:
		return errors.New("it has too many rails or findings")
	case e.Interval < 0 || e.Interval > 24*time.Hour:
		return errors.New("its interval is out of range")
	}
	clean(&e.Node, (*string)(&e.Verdict))
	for _, cells := range [][]snapshot.CellFlows{e.Cells, e.Rewrites} {
		if err := vetCells(cells); err != nil {
			return err
		}
	}
	for i := range e.Rails {
		p, settings := &e.Rails[i], map[string]string{}
		for name, value := range p.Settings {
			settings[sanitize.Text(name, 64)] = sanitize.Text(value, 64)
		}
		p.Gateway, p.Settings = p.Gateway.WithZone(""), settings
	}
	e.Findings = slices.DeleteFunc(e.Findings, func(f classify.Finding) bool { return !f.Severity.AtLeast(classify.Info) })
	sanitize.All(&e.Classes, 253)
	sanitize.All(&e.Rails, 600)
	sanitize.All(&e.Findings, 600)
	return nil
}

func vetCells(cells []snapshot.CellFlows) error {
	isRail := func(rail int) bool { return rail >= 0 && rail < snapshot.MaxRails }
	for i := range cells {
		c := &cells[i]
		if clean(&c.Peer); !isRail(c.Src) || !isRail(c.Dst) || outOfRange(c.IP) || outOfRange(c.ClassTrials) || slices.ContainsFunc(c.Flows, impossible) {
			return errors.New("a cell's rails or counts are out of range")
		}
		for _, f := range c.Flows {
			for hop, router := range f.Path {
				f.Path[hop] = router.WithZone("")
			}
		}
	}
	return nil
}

func impossible(f snapshot.Flow) bool {
	return min(f.Count, f.Reached, int32(f.Outages), int32(f.PartialLosses)) < 0 ||
		min(f.FirstLoss, f.LastLoss, f.LastArrival, f.Traced, slices.Min(f.EarliestLoss[:])) < 0 ||
		outOfRange(f.Repeats) || slices.ContainsFunc(f.Small[:], outOfRange) || slices.ContainsFunc(f.Large[:], outOfRange)
}

func outOfRange(t snapshot.Losses) bool {
	return t.Lost() < 0 || t.Lost() > t.Sent() || t.Sent() > 1<<24
}
