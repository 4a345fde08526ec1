package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

const (
	stateVersion = 1
	// The state is written when an episode opens, changes or ends, when switches come or go, and else after saveEvery.
	saveEvery = time.Minute
)

// state is all that a watcher remembers.
type state struct {
	Version  int                `json:"version"`
	Time     time.Time          `json:"time"`
	Map      *topology.Memory   `json:"map"`
	Episodes []snapshot.Episode `json:"episodes"`
	// Since is the time from which it has all episodes.
	Since time.Time `json:"episodes_since,omitzero"`
}

// A StateFile keeps a watcher's memory. Nothing that goes wrong with it stops the watcher.
type StateFile struct {
	Path   string
	Logger *slog.Logger

	saved state
	// failing is set while writes fail, so that they are logged once.
	failing bool
}

func parseState(content []byte) (s state, err error) {
	if err := json.Unmarshal(content, &s); err != nil {
		return state{}, err
	}
	if s.Version != stateVersion {
		return state{}, fmt.Errorf("it has version %d, and this release reads version %d", s.Version, stateVersion)
	}
	if s.Map != nil {
		if err := s.Map.Vet(); err != nil {
			return state{}, err
		}
	}
	sanitize.All(&s, len(content))
	return s, nil
}

// load returns an empty state if there is none that can be used.
func (f *StateFile) load() state {
	content, err := os.ReadFile(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return state{}
	}
	if err != nil {
		f.Logger.Warn("The state file cannot be read, so the map and the episodes start afresh", "err", err)
		return state{}
	}
	if f.saved, err = parseState(content); err != nil {
		aside := f.Path + ".damaged-" + time.Now().UTC().Format("20060102T150405Z")
		f.Logger.Warn("The state file is damaged and is set aside, so the map and the episodes start afresh",
			"file", aside, "err", errors.Join(err, os.Rename(f.Path, aside)))
	}
	return f.saved
}

func (s *state) switches() int {
	if s.Map == nil {
		return 0
	}
	return len(s.Map.Switches)
}

func sameEpisode(a, b snapshot.Episode) bool { return a.Key() == b.Key() && a.Ended.Equal(b.Ended) }

// keep writes the state if it is time to.
func (f *StateFile) keep(s state) {
	if s.Time.Sub(f.saved.Time).Abs() < saveEvery && s.switches() == f.saved.switches() &&
		slices.EqualFunc(s.Episodes, f.saved.Episodes, sameEpisode) {
		return
	}
	s.Version = stateVersion
	content, err := json.Marshal(s)
	if err == nil {
		err = textfile.Write(f.Path, content, 0o600)
	}
	if err != nil && !f.failing {
		f.Logger.Warn("The state file cannot be written, so a restart will lose the map's ids and the episodes", "err", err)
	}
	f.saved, f.failing = s, err != nil
}
