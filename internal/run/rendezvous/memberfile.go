package rendezvous

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/text/textfile"
)

const memberSuffix = ".railscope-card"

// A memberFile tells the other nodes where a process listens. It proves nothing by itself:
// one from an earlier run is known by the silence at its address.
type memberFile struct {
	Name string `json:"name"`
	// Started orders the copies on one node, which share a clock.
	Started int64    `json:"started_ns"`
	Hosts   []string `json:"hosts"`
	Port    uint16   `json:"port"`
	// Secret shows that a caller can read the folder, and that the member file is current.
	Secret string `json:"secret"`
}

func (c memberFile) compare(o memberFile) int {
	return cmp.Or(strings.Compare(c.Name, o.Name), cmp.Compare(c.Started, o.Started), strings.Compare(c.Secret, o.Secret))
}

func (c memberFile) write(path string) error {
	content, err := json.Marshal(c) //nolint:gosec // the member file is how the secret reaches the others
	if err != nil {
		return err
	}
	return textfile.Write(path, content, 0o600)
}

// A folder remembers the member files that it has read, as they never change.
type folder struct {
	path  string
	files map[string]memberFile
}

// read returns the member files in order. One that reads empty, as a new file on shared
// storage can, is tried again next time.
func (f *folder) read() (files []memberFile) {
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		c, known := f.files[entry.Name()]
		if !known && strings.HasSuffix(entry.Name(), memberSuffix) && entry.Type().IsRegular() {
			text, err := textfile.ReadFile(filepath.Join(f.path, entry.Name()), 1<<20)
			known = err == nil && json.Unmarshal([]byte(text), &c) == nil && c.Secret != ""
		}
		if known {
			f.files[entry.Name()], files = c, append(files, c)
		}
	}
	slices.SortFunc(files, memberFile.compare)
	return files
}

// sharedName returns a name that hosts with other addresses have written. Two copies on one host have the same.
func sharedName(sorted []memberFile) string {
	for i := 1; i < len(sorted); i++ {
		if sorted[i].Name == sorted[i-1].Name && !slices.Equal(sorted[i].Hosts, sorted[i-1].Hosts) {
			return sorted[i].Name
		}
	}
	return ""
}
