package report

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A timeline shows the episodes of a node or a fleet, the open ones and then the latest first.
type timeline struct {
	Since time.Time
	Rows  []timelineRow
	// More counts the earlier ones that are left out.
	More int
}

type timelineRow struct {
	snapshot.Episode
	// ID lets a refresh find the row again.
	ID, Gist, Lasted, Nodes string
	// Left and Width place its bar, in percent of the time that the rows cover.
	Left, Width float64
}

// timelineOf returns nil where no episodes are kept.
func timelineOf(episodes []snapshot.Episode, since, now time.Time) *timeline {
	const mostRows, thinnest = 50, 1.5
	if since.IsZero() {
		return nil
	}
	if now.IsZero() {
		now = time.Now()
	}
	end := func(e snapshot.Episode) time.Time { return cmp.Or(e.Ended, now) }
	shown := slices.SortedStableFunc(slices.Values(episodes), func(a, b snapshot.Episode) int {
		return cmp.Or(end(b).Compare(end(a)), b.Since.Compare(a.Since))
	})
	t, first := &timeline{Since: since, More: max(0, len(shown)-mostRows)}, now.Add(-time.Minute)
	shown = shown[:len(shown)-t.More]
	for _, e := range shown {
		if e.Since.Before(first) {
			first = e.Since
		}
	}
	percentOf := func(d time.Duration) float64 { return 100 * d.Seconds() / now.Sub(first).Seconds() }
	for _, e := range shown {
		lasted := end(e).Sub(e.Since)
		width := max(thinnest, percentOf(lasted))
		t.Rows = append(t.Rows, timelineRow{
			Episode: e, ID: fmt.Sprintf("episode-%x-%d", crc32.ChecksumIEEE([]byte(e.Place())), e.Since.UnixMilli()),
			Gist: gist(e.Finding), Lasted: lasted.Round(time.Second).String(), Nodes: natural.Brief(e.Affected, longestList),
			Left: min(percentOf(e.Since.Sub(first)), 100-width), Width: width,
		})
	}
	return t
}

// A freshness is the age of what a live page shows.
type freshness struct {
	Age  time.Duration
	Late bool
}

// freshnessOf returns nil for what has no next reading.
func freshnessOf(read, due time.Time) *freshness {
	if read.IsZero() || due.IsZero() {
		return nil
	}
	return &freshness{Age: time.Since(read).Round(time.Second), Late: time.Now().After(due)}
}
