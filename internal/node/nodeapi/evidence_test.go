package nodeapi

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/snapshot"
)

const someEvidence = `{"version":1,"node":"a\u001b","verdict":"full_mesh","rails":[{"status":"up"}],
	"findings":[{"kind":"rail_down","severity":"critical","culprit":{"type":"port","node":"a\u001b","rail":0}}],
	"cells":[{"peer":"b","src":0,"dst":1,"hops":4,"flows":[{"small":[[9,9],[9,9],[9,9]],"path":["10.0.0.1",""],"first_loss":60000,"last_loss":1}]}]}`

func TestEvidenceIsVetted(t *testing.T) {
	e, err := parseEvidence([]byte(someEvidence))
	if err != nil || strings.Contains(e.Node+e.Findings[0].Culprit.Node, "\x1b") {
		t.Fatalf("%+v, %v", e, err)
	}
	for old, bad := range map[string]string{`"dst":1`: `"dst":-1`, `"src":0`: `"src":9999`, `[[9,9]`: `[[1,9]`, `"version":1`: `"version":0`} {
		if _, err := parseEvidence([]byte(strings.Replace(someEvidence, old, bad, 1))); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

func TestAReleaseWithoutEvidenceGivesItsStatus(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/status", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"version":1,"node":"old","verdict":"rail_only","rails":[{"rail":0,"status":"up","state":"ACTIVE"}],"findings":[]}`)
	})
	node := httptest.NewServer(mux)
	defer node.Close()
	e, err := NewClient(time.Minute, nil).Evidence(t.Context(), node.Listener.Addr().String())
	if err != nil || e.Node != "old" || e.Verdict != "rail_only" || e.Cells != nil || e.Rails[0].State != "up" {
		t.Errorf("%+v, %v", e, err)
	}
}

func FuzzEvidence(f *testing.F) {
	f.Add([]byte(someEvidence))
	f.Fuzz(func(t *testing.T, content []byte) {
		if e, err := parseEvidence(content); err == nil && len(fabric.Map(&snapshot.FleetReading{Nodes: []*snapshot.Evidence{e}}).Classify().Nodes) != 1 {
			t.Error("the node is lost")
		}
	})
}
