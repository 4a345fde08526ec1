package measure

import (
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
)

// sockets holds the interface of its leaf that each rail is plugged into. A leaf is asked only where routers name their interfaces.
// It is safe for concurrent use.
type sockets struct {
	mu     sync.Mutex
	byRail map[int]socket
}

type socket struct {
	name  string
	heard time.Time
}

// A leaf is asked again after askAgain, as a cable may have been moved, and its word is dropped after socketLife.
const askAgain, socketLife = 25 * time.Second, 5 * time.Minute

func (s *sockets) due(rail *snapshot.Rail) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, routersName := s.byRail[rail.Number]
	return routersName && time.Since(known.heard) > askAgain
}

func (s *sockets) note(rail *snapshot.Rail, answers trace.Answers) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRail == nil {
		s.byRail = map[int]socket{}
	}
	if answers.Routers[0].IsValid() {
		s.byRail[rail.Number] = socket{answers.Interfaces[0], time.Now()}
	} else if _, known := s.byRail[rail.Number]; !known && slices.Max(answers.Interfaces) != "" {
		s.byRail[rail.Number] = socket{}
	}
}

// Socket returns the interface that a rail's leaf has lately named, or "". Any goroutine may ask.
func (pr *Prober) Socket(rail int) string {
	pr.sockets.mu.Lock()
	defer pr.sockets.mu.Unlock()
	if known := pr.sockets.byRail[rail]; time.Since(known.heard) < socketLife {
		return known.name
	}
	return ""
}
