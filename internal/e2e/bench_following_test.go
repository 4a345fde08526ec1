//go:build e2e && bench

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

var followedNodes = flag.Int("followed-nodes", 4096, "the size of the fleet that the service follows; making up 16,384 nodes takes 12 GB")

// loopbackBytes counts both directions, with all headers.
func loopbackBytes(t *testing.T) float64 {
	t.Helper()
	return number(t, sh(t, `awk '$1 == "lo:" { print $2 }' /proc/net/dev`))
}

// TestBenchTraffic has the service follow one of several real agents, at default flags.
func TestBenchTraffic(t *testing.T) {
	const warmUp, measured = 90 * time.Second, time.Minute // the first traces are done by then
	fabric := sim.New(sim.Layout{Nodes: 4, NodesPerLeaf: 2, Rails: 8, Spines: 4})
	defer fabric.Stop()
	mux := http.NewServeMux()
	for n := range fabric.Nodes {
		if a := fabric.Node(n).Start(sim.Options{}); n == 0 {
			a.NodeAPI().Register(mux)
		}
	}
	spawn(t, binary, "fleet", "--serve", noDNS, "--peer", "127.0.0.1:"+serveOnLoopback(t, mux))
	time.Sleep(warmUp)
	before := loopbackBytes(t)
	time.Sleep(measured)
	row(t, "the service's traffic with a sound node of 8 rails: %.0f bytes a second", (loopbackBytes(t)-before)/measured.Seconds())
}

// serveOnLoopback answers at all of its addresses, as the tests' namespace has no others, and returns the port.
func serveOnLoopback(t *testing.T, handler http.Handler) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", ":0")
	if err != nil {
		t.Fatal(err)
	}
	s := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.Serve(listener) }() // returns when closed
	t.Cleanup(func() { _ = s.Close() })
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// playOverHTTP runs made-up nodes up to an age, and from then on in real time. It returns a file of their addresses, and their clock.
func playOverHTTP(t *testing.T, c *synthetic.Clos, age time.Duration) (list string, now func() time.Duration) {
	t.Helper()
	player, byHost := c.Play(time.Now()), map[string]http.Handler{}
	var began atomic.Pointer[time.Time]
	now = func() time.Duration { return age + time.Since(*began.Load()) }
	port := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { byHost[r.Host].ServeHTTP(w, r) }))
	var addresses []string
	var warming errgroup.Group
	warming.SetLimit(2)
	for n := range c.Nodes() {
		var one sync.Mutex
		mux, address := http.NewServeMux(), fmt.Sprintf("127.1.%d.%d:%s", n/200, 1+n%200, port)
		nodeapi.Handlers{Evidence: func(since snapshot.Cursor) *snapshot.Evidence {
			one.Lock()
			defer one.Unlock()
			return player.Evidence(n, now(), since)
		}}.Register(mux)
		byHost[address], addresses = mux, append(addresses, address)
		warming.Go(func() error { player.Evidence(n, age, snapshot.Cursor{}); return nil })
	}
	_ = warming.Wait() // none fails
	began.Store(new(time.Now()))
	return writeFile(t, "nodes", strings.Join(addresses, "\n")), now
}

// TestBenchFollowing has 50 faults for every 16,384 nodes. The nodes are made up on the same two cores.
func TestBenchFollowing(t *testing.T) {
	const age = 3 * time.Minute
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	nodes := *followedNodes
	c := synthetic.Troubled(nodes, (50*nodes+16383)/16384, age/2)
	dies := age + 30*time.Second + time.Duration(nodes)*6*time.Millisecond // the service has read all nodes a few times by then
	c.Faults = append(c.Faults, synthetic.Fault{Part: synthetic.Part{Kind: synthetic.Port, Node: 7, Rail: 1}, Loss: 1, Start: dies})
	list, now := playOverHTTP(t, c, age)
	service := spawn(t, binary, "fleet", "--serve", noDNS, "--peer.file", list)
	time.Sleep(dies - now())
	used, readings := cpu(t, service.pid), map[time.Time]bool{}
	var f snapshot.Fleet
	eventually(t, 5*time.Minute, func() error {
		text, err := get(strings.Replace(service.url, "metrics", "?find=n7", 1))
		if at := regexp.MustCompile(`Read at <time>(.*?) UTC`).FindStringSubmatch(text); at != nil {
			read, _ := time.Parse(time.DateTime, at[1])
			readings[read] = true
		}
		return errors.Join(err, lacks(text, []string{"Rail 1 of n7 passes nothing"}))
	})
	took := now() - dies
	row(t, "%d nodes, %d faults: a dead port is named after %.0f s and %d readings, on %.2f cores and in %.0f MB", nodes, len(c.Faults),
		took.Seconds(), len(readings)-1, (cpu(t, service.pid)-used).Seconds()/took.Seconds(), procField(t, service.pid, "status", "VmHWM")/1000)
	text, err := get(strings.Replace(service.url, "metrics", "api/v1/status", 1))
	if err := errors.Join(err, json.Unmarshal([]byte(text), &f)); err != nil {
		t.Fatal(err)
	}
	named := slices.DeleteFunc(f.Findings, func(one classify.Finding) bool { return one.LossRatio == 0 || one.Culprit == nil })
	for _, one := range named {
		if name := c.TrueName(&f, *one.Culprit); !slices.ContainsFunc(c.Faults, func(x synthetic.Fault) bool { return x.String() == name }) {
			t.Errorf("%s is sound", name)
		}
	}
	row(t, "%d of the faults are named", len(named))

	before := procField(t, service.pid, "status", "VmHWM")
	sh(t, "curl --silent --fail --noproxy '*' --parallel --parallel-immediate --parallel-max 100 '%s?[1-100]' >/dev/null", service.url)
	row(t, "100 scrapes at once raise the peak from %.0f to %.0f MB", before/1000, procField(t, service.pid, "status", "VmHWM")/1000)
}
