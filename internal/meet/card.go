package meet

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/textfile"
)

const cardSuffix = ".railscope-card"

// A card tells the other nodes where a process listens. It proves nothing by itself:
// one from an earlier run is known by the silence at its address.
type card struct {
	Name string `json:"name"`
	// Started orders the copies on one node, which share a clock.
	Started int64    `json:"started_ns"`
	Hosts   []string `json:"hosts"`
	Port    uint16   `json:"port"`
	// Secret shows that a caller can read the folder, and that the card is current.
	Secret string `json:"secret"`
}

func (c card) compare(o card) int {
	return cmp.Or(strings.Compare(c.Name, o.Name), cmp.Compare(c.Started, o.Started), strings.Compare(c.Secret, o.Secret))
}

func (c card) write(path string) error {
	content, err := json.Marshal(c) //nolint:gosec // the card is how the secret reaches the others
	if err != nil {
		return err
	}
	return textfile.Write(path, content, 0o600)
}

// A folder remembers the cards that it has read, as they never change.
type folder struct {
	path  string
	cards map[string]card
}

// read returns the cards in order. One that reads empty, as a new file on shared
// storage can, is tried again next time.
func (f *folder) read() (cards []card) {
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		c, known := f.cards[entry.Name()]
		if !known && strings.HasSuffix(entry.Name(), cardSuffix) && entry.Type().IsRegular() {
			text, err := textfile.ReadFile(filepath.Join(f.path, entry.Name()), 1<<20)
			known = err == nil && json.Unmarshal([]byte(text), &c) == nil && c.Secret != ""
		}
		if known {
			f.cards[entry.Name()], cards = c, append(cards, c)
		}
	}
	slices.SortFunc(cards, card.compare)
	return cards
}
