package nodeapi

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

const someEvidence = `{"version":1,"node":"a\u001b","verdict":"full_mesh","rails":[{"status":"up"}],
	"findings":[{"kind":"rail_down","severity":"critical","culprit":{"type":"port","node":"a\u001b","rail":0}}],
	"interval_ns":5000000000,"flows":{"time":9000,"until":8000,"revision":7,"peers":[{"name":"b","rows":1,"columns":2,"hops":[2,4],
		"renewals":[{"at":500,"dst":[1]}],
		"series":{"small":[{"from":1000,"to":1000,"runs":"AQEJCQ"}]},"paths":[{"flow":1,"routers":["10.0.0.1",""]}]}]}}`

func TestEvidenceIsVetted(t *testing.T) {
	e, err := parseEvidence([]byte(someEvidence))
	if err != nil || strings.Contains(e.Node+e.Findings[0].Culprit.Node, "\x1b") {
		t.Fatalf("%+v, %v", e, err)
	}
	for _, change := range [][2]string{
		{`"rows":1`, `"rows":9999`}, {`[2,4]`, `[2]`}, {`"flow":1`, `"flow":32`}, {`"version":1`, `"version":0`}, {`"to":1000`, `"to":9001`},
		{`"at":500`, `"at":500` + strings.Repeat(`},{"at":600`, flows.MostRenewals)}, {`"dst":[1]`, `"dst":[0,1,1]`},
		{`AQEJCQ`, `AQEBCQ`},     // more lost than sent
		{`AQEJCQ`, `IAEJCQ`},     // a flow that the peer does not have
		{`AQEJCQ`, `AQH//wMA`},   // 65,535 probes in one burst
		{`AQEJCQ`, `AQGAgIAIAA`}, // 2^24
	} {
		old, bad := change[0], change[1]
		if _, err := parseEvidence([]byte(strings.Replace(someEvidence, old, bad, 1))); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

func serving(t *testing.T, answer func(w http.ResponseWriter, r *http.Request)) string {
	t.Helper()
	node := httptest.NewServer(http.HandlerFunc(answer))
	t.Cleanup(node.Close)
	return node.Listener.Addr().String()
}

func TestNothingButItsNameIsTakenFromAnOldRelease(t *testing.T) {
	withWindows := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"version":1,"node":"old","verdict":"full_mesh","findings":[{"kind":"port_dead","severity":"critical"}],"cells":[]}`)
	}
	for name, address := range map[string]string{"old": serving(t, withWindows), "127.0.0.1": serving(t, http.NotFound)} {
		e, err := Follow(t.Context(), NewClient(time.Minute, nil).Evidence, address, nil)
		if err != nil || !reflect.DeepEqual(e, &snapshot.Evidence{Node: name}) {
			t.Errorf("%+v, %v", e, err)
		}
	}
}

func TestAReaderThatAsksOnlyForWhatIsNewHasItAll(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Spine}, Loss: .2, Start: time.Minute}}
	c.Pauses = []synthetic.Pause{{Start: 602 * time.Second, End: 603 * time.Second, Restarts: true}}
	player := c.Play(time.Now())
	var at time.Duration
	var updates int
	address := serving(t, func(w http.ResponseWriter, r *http.Request) {
		e := player.Evidence(0, at, cursorOf(r.URL.Query()))
		if e.Flows.Base != 0 {
			updates++
		}
		WriteJSON(w, e)
	})
	var known *snapshot.Evidence
	var err error
	// The third step is so long that the node has merged what the reader has with what it lacks.
	for _, step := range slices.Repeat([]time.Duration{5, 20, 150, 5, 5, 40}, 4) {
		at += step * time.Second
		if known, err = Follow(t.Context(), NewClient(time.Minute, nil).Evidence, address, known); err != nil {
			t.Fatal(err)
		}
		whole := player.Evidence(0, at, snapshot.Cursor{}).Flows
		for i, p := range whole.Peers {
			scale := flows.Scale{Now: whole.Time, Interval: known.Interval}
			for kind, series := range p.Series {
				p.Series[kind], known.Flows.Peers[i].Series[kind] = series.Coarsen(scale), known.Flows.Peers[i].Series[kind].Coarsen(scale)
			}
		}
		want, _ := json.Marshal(whole.Peers)
		if got, _ := json.Marshal(known.Flows.Peers); string(got) != string(want) {
			t.Fatalf("after %s, the reader has\n%s\nand the node\n%s", at, got, want)
		}
	}
	if updates < 15 {
		t.Errorf("only %d answers were updates", updates)
	}
}

func FuzzEvidence(f *testing.F) {
	f.Add([]byte(someEvidence))
	f.Fuzz(func(t *testing.T, content []byte) {
		if e, err := parseEvidence(content); err == nil &&
			len(diagnose.Reading(&snapshot.FleetReading{Nodes: []*snapshot.Evidence{e}}).Nodes) != 1 {
			t.Error("the node is lost")
		}
	})
}
