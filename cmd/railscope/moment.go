package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// A period is what a time on the command line stands for: a moment, or a whole day.
type period struct{ start, end time.Time }

// parsePeriod reads a date, a time, epoch seconds, or how long ago. What has no zone is in that of now.
func parsePeriod(text string, now time.Time) (period, error) {
	text = strings.TrimSpace(text)
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return period{day.UTC(), day.AddDate(0, 0, 1).UTC()}, nil
	}
	for _, parse := range []func(string, time.Time) (time.Time, bool){parseEpoch, parseAgo, parseClock} {
		if t, ok := parse(text, now); ok {
			return period{t.UTC(), t.UTC()}, nil
		}
	}
	return period{}, fmt.Errorf("%q is not a time such as '2026-03-01 22:00', with UTC or an offset if it is not local, "+
		"or 12h for so long ago", text)
}

// parseEpoch takes seconds, and the milliseconds of Grafana's links. No other number has that many digits.
func parseEpoch(text string, _ time.Time) (time.Time, bool) {
	match := regexp.MustCompile(`^@?(\d{10})(\d{3}|\.\d+)?$`).FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(match[1], 10, 64)
	return time.Unix(seconds, 0), err == nil
}

func parseAgo(text string, now time.Time) (time.Time, bool) {
	if text == "now" {
		return now, true
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "now"), "-")
	if ago, err := time.ParseDuration(text); err == nil { // it has fractions
		return now.Add(-ago), true
	}
	ago, err := model.ParseDuration(text) // it has days and weeks
	return now.Add(-time.Duration(ago)), err == nil
}

// parseClock takes no abbreviation but UTC's and the local one, as the others are ambiguous.
func parseClock(text string, now time.Time) (time.Time, bool) {
	match := regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[ Tt]+(\d\d?:\d\d)(:[\d.]+)? *([+-]\d\d(?::?\d\d)?)? *([A-Za-z]*)$`).FindStringSubmatch(text)
	if match == nil {
		return time.Time{}, false
	}
	clock, offset, name := match[1]+" "+match[2]+match[3], strings.ReplaceAll(match[4], ":", ""), strings.ToUpper(match[5])
	layout, zone := time.DateTime, now.Location()
	if match[3] == "" {
		layout = "2006-01-02 15:04"
	}
	if offset != "" {
		t, err := time.Parse(layout+"-0700"[:len(offset)], clock+offset)
		return t, err == nil
	}
	if name == "Z" || name == "UTC" || name == "GMT" {
		name, zone = "", time.UTC
	}
	t, err := time.ParseInLocation(layout, clock, zone)
	local, _ := t.Zone()
	return t, err == nil && (name == "" || name == local)
}
