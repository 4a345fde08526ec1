package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// The queries themselves meet a real Prometheus in the lab.
func TestThePast(t *testing.T) {
	from := time.Unix(1000, 0).UTC()
	series := func(steps int, labels ...string) *model.SampleStream {
		s := &model.SampleStream{Metric: model.Metric{}}
		for i := 0; i < len(labels); i += 2 {
			s.Metric[model.LabelName(labels[i])] = model.LabelValue(labels[i+1])
		}
		for i := range steps {
			s.Values = append(s.Values, model.SamplePair{Timestamp: model.TimeFromUnix(from.Unix() + 5*int64(i)), Value: 1})
		}
		return s
	}
	finding := func(node, kind, tier, suspect, spared string) *model.SampleStream {
		return series(3, "nodename", node, "kind", kind, "severity", "critical", "fault_tier", tier, "suspect", suspect, "spared", spared)
	}
	type scraped = map[string]model.Matrix
	both, fleet := model.Matrix{series(21, "nodename", "a.example"), series(21, "nodename", "b")}, model.Matrix{series(21)}
	for want, answers := range map[string]scraped{
		"no ok []":               {"verdict": both, "nodes_read": fleet, "railscope_finding": {finding("a", "port_dead", "nic", "a", "")}},
		"yes failed [leaf_dead]": {"verdict": both, "nodes_read": fleet, "node_finding": {finding("b", "leaf_dead", "leaf", "leaf02", "")}},
		"no ok [] in one pod": {
			"verdict": both, "nodes_read": fleet, "node_finding": {
				finding("a", "spine_lossy", "core", "c", "pod"), finding("b", "spine_lossy", "core", "c", "pod"),
			},
		},
		"not_known unknown []":      {"verdict": both[:1], "nodes_read": fleet},
		"not_known unknown [] half": {"verdict": {both[0], series(10, "nodename", "b")}, "nodes_read": fleet},
		"yes failed [port_dead]":    {"verdict": both, "railscope_finding": {finding("a", "port_dead", "nic", "b", "")}},
		"no ok [] a peer's port":    {"verdict": both, "railscope_finding": {finding("a", "port_dead", "nic", "z", "")}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			result := model.Matrix{}
			for word, matrix := range answers {
				if strings.Contains(r.FormValue("query"), word) {
					result = matrix
				}
			}
			content, _ := json.Marshal(result)
			fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "matrix", "result": %s}}`, content)
		}))
		client, _ := api.NewClient(api.Config{Address: server.URL})
		f, err := History{API: prometheus.NewAPI(client), Nodes: []string{"a", "b"}, From: from,
			To: from.Add(100 * time.Second)}.Read(t.Context())
		server.Close()
		if err != nil {
			t.Fatal(err)
		}
		var kinds []string
		for _, one := range f.Findings {
			kinds = append(kinds, string(one.Kind))
		}
		if got := fmt.Sprint(f.For.Answer, " ", f.Health, " ", kinds); !strings.HasPrefix(want, got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
