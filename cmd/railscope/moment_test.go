package main

import (
	"testing"
	"time"
)

func TestTimesAsPeopleGiveThem(t *testing.T) {
	now := time.Date(2026, time.December, 30, 13, 0, 0, 0, time.FixedZone("CET", 3600))
	for want, texts := range map[string][]string{
		"2026-12-29T22:00:05Z": {
			"2026-12-29 22:00:05 UTC", "2026-12-29T22:00:05Z", "2026-12-29 23:00:05", "2026-12-29 23:00:05 CET", "2026-12-30 00:00:05 +02:00",
			"2026-12-29T17:00:05-0500", "2026-12-30T03:30:05+05:30", "2026-12-29 22:00:05.25 +0000 UTC", "1798581605", "@1798581605.5",
			"1798581605123",
		},
		"2026-12-29T22:00:00Z": {"2026-12-29 23:00", "2026-12-29 22:00 utc", "2026-12-29T14:00-08", "14h"},
		"2026-12-30T10:30:00Z": {"1.5h", "90m", "now-1h30m", "-1.5h"},
		"2026-12-28T12:00:00Z": {"2d"},
		"2026-12-30T12:00:00Z": {"now"},
		"refused":              {"", "yesterday", "2026-12-29 22:00 PST", "20261229", "12", "2026-13-01", "29.12.2026", "2026-12-29 25:00"},
	} {
		for _, text := range texts {
			got := "refused"
			if p, err := parsePeriod(text, now); err == nil {
				got = p.start.Format(time.RFC3339)
			}
			if got != want {
				t.Errorf("%q is %s, not %s", text, got, want)
			}
		}
	}
	day, _ := parsePeriod("2026-12-29", now)
	if day.start.Format(time.RFC3339) != "2026-12-28T23:00:00Z" || day.end.Sub(day.start) != 24*time.Hour {
		t.Errorf("a date is %v", day)
	}
}

func FuzzPeriod(f *testing.F) {
	f.Add("2026-12-29 22:00:05 +02:00")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePeriod(text, time.Unix(1_800_000_000, 0)); err == nil && p.end.Before(p.start) {
			t.Errorf("%q is %v", text, p)
		}
	})
}
