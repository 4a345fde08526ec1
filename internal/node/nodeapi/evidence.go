package nodeapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/boundedjson"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// A FetchFunc gets a node's evidence. Its flows are those since the cursor, or else whole.
type FetchFunc func(ctx context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error)

// Follow returns a node's whole evidence, aligned with our clock. It asks only for what is not yet known, which may be nothing.
func Follow(ctx context.Context, fetch FetchFunc, address string, known *snapshot.Evidence) (*snapshot.Evidence, error) {
	var since snapshot.Cursor
	if known != nil && known.Flows != nil {
		since = snapshot.Cursor{Process: known.Process, Revision: known.Flows.Revision, Digest: known.Digest}
	}
	asked := time.Now()
	e, err := fetch(ctx, address, since)
	if err != nil || e.Flows == nil {
		return e, err
	}
	e.Flows.Align(asked, time.Now())
	if e.Digest != 0 && e.Digest == since.Digest {
		e.Classes, e.Rails, e.Addresses = known.Classes, known.Rails, known.Addresses
	}
	if e.Flows.Base == 0 {
		return e, nil
	}
	if e.Process != since.Process || e.Flows.Base != since.Revision {
		return nil, errors.New("its evidence continues other evidence than was asked for")
	}
	if e.Flows, err = known.Flows.Extend(e.Flows, e.Interval); err != nil {
		return nil, fmt.Errorf("its evidence is refused: %w", err)
	}
	return e, nil
}

// Evidence is a FetchFunc. From a release without timed evidence it returns only the node's name.
func (c *Client) Evidence(ctx context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error) {
	target := url.URL{Host: address, Path: evidencePath}
	if since.Revision != 0 {
		target.RawQuery = fmt.Sprintf("process=%d&since=%d&digest=%d", since.Process, since.Revision, since.Digest)
	}
	content, err := c.call(ctx, http.MethodGet, target, nil)
	if errors.Is(err, statusError(http.StatusNotFound)) {
		return &snapshot.Evidence{Node: peer.Host(address)}, nil
	} else if err != nil {
		return nil, err
	}
	return parseEvidence(content)
}

// cursorOf takes what is no number for 0, which asks for everything.
func cursorOf(query url.Values) snapshot.Cursor {
	process, _ := strconv.ParseUint(query.Get("process"), 10, 32)
	revision, _ := strconv.ParseUint(query.Get("since"), 10, 64)
	digest, _ := strconv.ParseUint(query.Get("digest"), 10, 64)
	return snapshot.Cursor{Process: uint32(process), Revision: revision, Digest: digest}
}

// withoutKnownFacts leaves out what seldom changes, if the reader has it. That is most of a sound node's answer.
func withoutKnownFacts(whole *snapshot.Evidence, since snapshot.Cursor) *snapshot.Evidence {
	e, digest := *whole, fnv.New64a()
	facts := snapshot.Evidence{Classes: e.Classes, Rails: e.Rails, Addresses: e.Addresses}
	_ = jsonv1.NewEncoder(digest).Encode(facts) // a hash takes all
	e.Digest = digest.Sum64()
	if e.Digest == since.Digest {
		e.Classes, e.Rails, e.Addresses = nil, nil, nil
	}
	return &e
}

func parseEvidence(content []byte) (*snapshot.Evidence, error) {
	// No real object takes fewer bytes, and the first thousand are free.
	const leastObjectSize, freeObjects, mostObjects = 16, 1000, maxBody / 64
	var e snapshot.Evidence
	// Decoding is most of a fleet's time, and this decoder takes half as long as the standard one.
	unmarshal := func(content []byte, into any) error {
		// It stops at an item of the wrong type, and the objects of evidence are small, so counting them bounds it.
		objects := bytes.Count(content, []byte("{")) + bytes.Count(content, []byte("null"))
		if objects > min(freeObjects+len(content)/leastObjectSize, mostObjects) {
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
	if e.Flows == nil {
		return &snapshot.Evidence{Node: e.Node, Process: e.Process}, nil
	}
	return &e, nil
}

// VetEvidence refuses evidence that no node gives, and makes its text harmless.
func VetEvidence(e *snapshot.Evidence) error {
	const maxFindings, maxSetting, maxName, maxSentence = 256, 64, 253, 600
	switch {
	case e == nil || e.Node == "" || e.Version < 1 && e.Flows != nil:
		return errors.New("it has no version or no node name")
	case len(e.Rails) > snapshot.MaxRails || len(e.Planes) > snapshot.MaxRails || len(e.Findings) > maxFindings:
		return errors.New("it has too many rails or findings")
	case e.Interval < 0 || e.Interval > 24*time.Hour || e.Flows != nil && e.Interval < time.Millisecond:
		return errors.New("its interval is out of range")
	}
	clean(&e.Node, (*string)(&e.Verdict))
	if e.Flows != nil {
		if err := e.Flows.Vet(e.Interval, snapshot.MaxRails); err != nil {
			return err
		}
		for i := range e.Flows.Peers {
			clean(&e.Flows.Peers[i].Name)
			for _, path := range e.Flows.Peers[i].Paths {
				for hop := range path.Interfaces {
					clean(&path.Interfaces[hop])
				}
			}
		}
	}
	for i := range e.Rails {
		p, settings := &e.Rails[i], map[string]string{}
		for name, value := range p.Settings {
			settings[sanitize.Text(name, maxSetting)] = sanitize.Text(value, maxSetting)
		}
		p.Gateway, p.Settings = p.Gateway.WithZone(""), settings
	}
	e.Findings = slices.DeleteFunc(e.Findings, func(f classify.Finding) bool { return !f.Severity.AtLeast(classify.Info) })
	sanitize.All(&e.Classes, maxName)
	sanitize.All(&e.Rails, maxSentence)
	sanitize.All(&e.Findings, maxSentence)
	return nil
}
