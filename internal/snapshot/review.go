package snapshot

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// Review ranks the parts by their episodes in some time.
type Review struct {
	Version int       `json:"version"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	// TimeMeasured is the share of that time for which a fleet had a result.
	TimeMeasured float64        `json:"time_measured_ratio"`
	Parts        []ReviewedPart `json:"parts"`
	Notes        []string       `json:"notes,omitempty"`
}

// ReviewedPart is one port, cable, switch or host, whatever the kinds of its findings.
type ReviewedPart struct {
	Part     string          `json:"part"`
	Tier     classify.Tier   `json:"tier"`
	Kinds    []classify.Kind `json:"kinds"`
	Episodes int             `json:"episodes"`
	Hours    float64         `json:"hours"`
	// NodeHours weighs each hour by the nodes whose traffic could meet the part.
	NodeHours float64   `json:"node_hours"`
	Trend     Course    `json:"trend"`
	LastSeen  time.Time `json:"last_seen"`
	// Open is set if its last episode had not ended.
	Open bool `json:"open"`
}

// Course compares the second half of a time with the first.
type Course string

// The courses.
const (
	CourseWorse  Course = "worse"
	CourseSteady Course = "steady"
	CourseBetter Course = "better"
	// CourseOnce is that of a part with one episode.
	CourseOnce Course = "once"
)
