package sim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// garbling is a management network on which node2's adverts are edited.
type garbling struct {
	*sim.Fabric
	old, replacement []byte
}

func (g garbling) Advert(ctx context.Context, name string, session uint64) (*snapshot.Advert, error) {
	advert, err := g.Fabric.Advert(ctx, name, session)
	if err != nil || name != "node2" {
		return advert, err
	}
	content, err := json.Marshal(advert)
	if err != nil {
		return nil, err
	}
	if len(g.old) == 0 {
		return nodeapi.ParseAdvert(g.replacement)
	}
	return nodeapi.ParseAdvert(bytes.ReplaceAll(content, g.old, g.replacement))
}

// FuzzAdvert edits a working peer's adverts, or replaces them where old is empty, so that
// whatever gets through vetting is probed, classified and shown.
func FuzzAdvert(f *testing.F) {
	for _, seed := range [][2]string{
		{"", "<html>"},
		{"", `{"version":1,"name":"node1","rails":[]}`},
		{
			"", `{"version":1,"name":"x","rails":[{"rail":0,"status":"up"}],"view":{"links":[{"peer":"node1","matrices":[{"method":"ud","cells":[[{}],[]]}]}]}}`,
		},
		{`"node2"`, `"<img src=x>` + "\xff\\n" + `"`},
		{`"node2"`, `"node3"`},
		{`"node1"`, `"node2"`},
		{`"10.`, `"224.`},
		{`"10.`, `"127.`},
		{`"rail":1`, `"rail":-1`},
		{`"rail":1,"summary"`, `"rail":99999999999,"summary"`},
		{`"kind":"`, `"kind":"<img src=x>`},
		{`"pass"`, `"fail"`},
		{`"mtu":`, `"mtu":-`},
		{`"path_mtu":`, `"path_mtu":99`},
		{`"newest":`, `"newest":9`},
		{`"bits":"`, `"bits":"","x":"`},
		{`"cells":[`, `"cells":[[],`},
	} {
		f.Add([]byte(seed[0]), []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, old, replacement []byte) {
		synctest.Test(t, func(t *testing.T) {
			fabric := sim.New(sim.Layout{Nodes: 3, NodesPerLeaf: 1, Rails: 2, Spines: 1})
			fabric.Set(sim.FullMesh, sim.Fault{Kind: sim.PortLoss, Node: 1, Rail: 1, Loss: 1})
			for i := 1; i < fabric.Nodes; i++ {
				fabric.Node(i).Start(sim.Options{})
				defer fabric.Node(i).Stop()
			}
			us := fabric.Node(0)
			a := us.Start(sim.Options{
				Peers:  peer.NewRings([]string{"node2", "node3"}, "node1", func(string) bool { return false }, 3),
				Client: garbling{fabric, old, replacement},
			})
			defer us.Stop()
			time.Sleep(30 * time.Second)

			registry := prometheus.NewPedanticRegistry()
			registry.MustRegister(collector.New(collector.Source{Status: a.Status, Counters: us.ReadCounters}))
			if _, err := registry.Gather(); err != nil {
				t.Error(err)
			}
			if v := string(a.Status().Verdict); strings.HasSuffix(v, "rail_only") {
				t.Errorf("the verdict is %s", v)
			}
			for path, end := range map[string]string{"/": "</html>\n", "/api/v1/status": "}\n"} {
				w := httptest.NewRecorder()
				server.New(a, us.ReadCounters, nil).Handler.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
				if body := w.Body.String(); !strings.HasSuffix(body, end) || strings.Contains(body, "<img") {
					t.Errorf("%s gives\n%s", path, body)
				}
			}
		})
	})
}
