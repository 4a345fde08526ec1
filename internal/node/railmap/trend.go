package railmap

import (
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// A trend remembers what has lately happened to an InfiniBand port.
type trend struct {
	managerChanges []time.Time
	symbolErrors   []rise
}

type rise struct {
	at time.Time
	by uint64
}

func masterChanged(before, now snapshot.NIC) bool {
	return before.SMLID != 0 && now.SMLID != 0 && before.SMLID != now.SMLID
}

// note takes two readings of a port that was up at both.
func (t *trend) note(before, now snapshot.NIC) {
	if masterChanged(before, now) {
		t.managerChanges = append(t.managerChanges, time.Now())
	}
	if before.SymbolErrors != nil && now.SymbolErrors != nil && *now.SymbolErrors > *before.SymbolErrors {
		t.symbolErrors = append(t.symbolErrors, rise{time.Now(), *now.SymbolErrors - *before.SymbolErrors})
	}
}

func (t *trend) recent() (r snapshot.Recent) {
	t.managerChanges = slices.DeleteFunc(t.managerChanges, func(at time.Time) bool { return time.Since(at) > time.Hour })
	t.symbolErrors = slices.DeleteFunc(t.symbolErrors, func(e rise) bool { return time.Since(e.at) > 15*time.Minute })
	r.SMChanges = len(t.managerChanges)
	if len(t.symbolErrors) > 1 { // a link that trains counts one burst
		for _, e := range t.symbolErrors {
			r.SymbolErrors += e.by
		}
	}
	return r
}
