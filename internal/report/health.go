package report

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A badgeView shows health by a symbol and a word, as well as by colour.
type badgeView struct{ Class, Label string }

func badge(health classify.Health) badgeView {
	look := map[classify.Health][2]string{
		classify.HealthOK: {"good", "✓"}, classify.HealthDegraded: {"warning", "!"}, classify.HealthFailed: {"critical", "✕"},
		classify.HealthUnknown: {"info", "?"},
	}[health]
	return badgeView{look[0], look[1] + " Health: " + string(health)}
}

// healthSince returns when the health last changed, or the zero time.
func healthSince(events []snapshot.Event) time.Time {
	for _, e := range slices.Backward(events) {
		if e.Type == snapshot.HealthChanged {
			return e.Time
		}
	}
	return time.Time{}
}
