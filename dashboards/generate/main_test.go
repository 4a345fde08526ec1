package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheCommittedDashboardsAreCurrent(t *testing.T) {
	files, err := render()
	if err != nil || len(files) == 0 {
		t.Fatalf("%d dashboards: %v", len(files), err)
	}
	for name, want := range files {
		if got, _ := os.ReadFile("../" + name); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run make generate", name)
		}
	}
}

func TestLinksShowAndRatesSpanFourSlowScrapes(t *testing.T) {
	files, _ := render()
	for name, content := range files {
		if bytes.Contains(content, []byte("inControlsMenu")) ||
			bytes.Count(content, []byte(`"interval": "1m"`)) != bytes.Count(content, []byte(`"expr"`)) {
			t.Errorf("%s hides its links, or has a query with no least step", name)
		}
	}
}
