package nodeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sanitize"
	"github.com/railscope/railscope/internal/snapshot"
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
	if err := decode(content, &e); err != nil {
		return nil, err
	}
	if err := vetEvidence(&e); err != nil {
		return nil, fmt.Errorf("its evidence is refused: %w", err)
	}
	return &e, nil
}

func vetEvidence(e *snapshot.Evidence) error {
	const maxFindings = 256
	isRail := func(rail int) bool { return rail >= 0 && rail < snapshot.MaxRails }
	switch {
	case e.Version < 1 || e.Node == "":
		return errors.New("it has no version or no node name")
	case len(e.Rails) > snapshot.MaxRails || len(e.Planes) > snapshot.MaxRails || len(e.Findings) > maxFindings:
		return errors.New("it has too many rails or findings")
	case e.Interval < 0 || e.Interval > 24*time.Hour:
		return errors.New("its interval is out of range")
	}
	clean(&e.Node, (*string)(&e.Verdict))
	for i := range e.Cells {
		c := &e.Cells[i]
		if clean(&c.Peer); !isRail(c.Src) || !isRail(c.Dst) || slices.ContainsFunc(c.Flows, impossible) {
			return errors.New("a cell's rails or counts are out of range")
		}
		for _, f := range c.Flows {
			for hop, router := range f.Path {
				f.Path[hop] = router.WithZone("")
			}
		}
	}
	for i := range e.Rails {
		e.Rails[i].Gateway = e.Rails[i].Gateway.WithZone("")
	}
	e.Findings = slices.DeleteFunc(e.Findings, func(f classify.Finding) bool { return !f.Severity.AtLeast(classify.Info) })
	for i := range e.Findings {
		cleanFinding(&e.Findings[i])
	}
	return nil
}

func impossible(f snapshot.Flow) bool {
	return f.Count < 0 || slices.ContainsFunc(slices.Concat(f.Small[:], f.Large[:]), func(t snapshot.Losses) bool {
		return t.Lost() < 0 || t.Lost() > t.Sent() || t.Sent() > 1<<24
	})
}

// cleanFinding makes a node's words safe to show as ours.
func cleanFinding(f *classify.Finding) {
	clean(&f.Suspect, &f.Affected, (*string)(&f.Kind), (*string)(&f.Tier))
	f.Summary, f.NextStep = sanitize.Text(f.Summary, 600), sanitize.Text(f.NextStep, 600)
	cleanPart := func(p *classify.Part) {
		clean(&p.Node, (*string)(&p.Type))
		for i := range p.Switches {
			clean(&p.Switches[i])
		}
	}
	if f.Culprit != nil {
		cleanPart(f.Culprit)
	}
	for i := range f.Candidates.All() {
		cleanPart(&f.Candidates.All()[i])
	}
	for _, names := range [][]string{f.SeenBy.All(), f.Against.All()} {
		for i := range names {
			clean(&names[i])
		}
	}
}
