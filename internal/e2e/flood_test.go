//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A flood is one kind of load on a node. Each worker repeats it while the test looks on.
type flood struct {
	name    string
	workers int
	once    func(random *rand.Rand)
}

func (g *guest) advert(t *testing.T) (advert snapshot.Advert) {
	t.Helper()
	if text, err := get(g.url() + "/api/v1/node"); err != nil || json.Unmarshal([]byte(text), &advert) != nil {
		t.Fatal("no advert:", err)
	}
	return advert
}

func (f flood) run(t *testing.T, meanwhile func()) {
	t.Helper()
	var workers sync.WaitGroup
	done := make(chan struct{})
	defer workers.Wait()
	defer close(done)
	for i := range f.workers {
		workers.Go(func() {
			for random := rand.New(rand.NewPCG(1, uint64(i))); ; {
				select {
				case <-done:
					return
				default:
					f.once(random)
				}
			}
		})
	}
	meanwhile()
}

// badProbe is random, truncated, oversized, of another version, or a replay.
func badProbe(random *rand.Rand, token snapshot.Token) []byte {
	header := probe.Packet{Size: probe.HeaderSize, Token: token, Session: 1, Seq: 1, ReplyTo: 9}.Header()
	payload := header[:]
	switch random.IntN(5) {
	case 0:
		for i := range payload {
			payload[i] = byte(random.Uint32())
		}
	case 1:
		payload = payload[:random.IntN(len(payload))]
	case 2:
		payload = append(payload, make([]byte, 1+random.IntN(9000))...)
	case 3:
		payload[4]++
	}
	return payload
}

func TestFloodsChangeNoFinding(t *testing.T) {
	router := plainCluster(t, 5, "f", 2, 4)
	sh(t, "ip link add flood up type veth peer name flood netns %[1]s; ip address add 10.99.0.2/24 dev flood; "+
		"ip -n %[1]s address add 10.99.0.1/24 dev flood\n"+
		"ip -n %[1]s link set flood up; ip route add 10.100.1.2 via 10.99.0.1", router)
	log := filepath.Join(t.TempDir(), "log")
	var nodes []*exporter
	for n := 1; n <= 2; n++ {
		nodes = append(nodes, startExporter(t, fmt.Sprint("f", n), fmt.Sprint("198.19.5.", n), log, t.TempDir(),
			"--peer", "198.19.5.[1-2]", "--rail.devices", "rail0,rail1,rail2,rail3", "--probe.interval", "250ms"))
	}
	us := nodes[0]
	us.await(t, patience, shape("udp", "full"))
	token := us.advert(t).Token
	rail, err := new(net.Dialer).DialContext(t.Context(), "udp", "10.100.1.2:14791")
	if err != nil {
		t.Fatal(err)
	}
	defer rail.Close()

	for _, f := range []flood{
		{"scrapes", 100, func(*rand.Rand) {
			if _, err := get(us.url() + "/metrics"); err != nil {
				t.Error(err)
			}
		}},
		{"slow clients", 100, func(random *rand.Rand) {
			if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", us.address+":14791"); err == nil {
				const request = "GET /metrics HTTP/1.1\r\nHost: f1\r\n\r\n"
				_, _ = conn.Write(bytes.Repeat([]byte(request), 20)[:1+random.IntN(20*len(request))])
				time.Sleep(2 * time.Second) // and reads nothing
				_ = conn.Close()
			}
		}},
		{"bad probes", 1, func(random *rand.Rand) { _, _ = rail.Write(badProbe(random, token)) }},
	} {
		t.Run(f.name, func(t *testing.T) {
			f.run(t, func() { t.Logf("the last round took %.3f s", us.rounds(t, 16).sum("round_duration_seconds")) })
			for _, e := range nodes {
				e.await(t, patience, shape("udp", "full"), noWarning())
			}
		})
	}
	if in := sh(t, "ip netns exec f1 cat /sys/class/net/rail0/statistics/rx_packets"); len(in) < 5 {
		t.Errorf("only %s packets arrived", in)
	}
	if content, _ := os.ReadFile(log); regexp.MustCompile(anyWarning + "|panic").Match(content) {
		t.Errorf("the log:\n%s", content)
	}
}

// testQueuePairFlood asks a node for more queue pairs than it grants, in its peer's name, and never uses them.
func testQueuePairFlood(t *testing.T, l *lab) {
	us, peer := l.nodes[0], l.nodes[1]
	l.forbid(t, notFullMesh+"|"+anyWarning)
	ask := snapshot.ConnectRequest{Version: snapshot.Version, Token: us.advert(t).Token}
	for _, r := range peer.advert(t).Rails {
		ask.Ends = append(ask.Ends, snapshot.End{Rail: r.Number, GID: r.GID, PKey: 0x7fff, QPN: 1 << 20, MTU: 1024})
	}
	ask.Session = 4711
	body, err := json.Marshal(ask)
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range []string{"rc", "annex"} {
		if status := sh(t, "curl --silent --noproxy '*' --output /dev/null --write-out '%%{http_code}' --data-binary @%s %s/api/v1/%s",
			writeFile(t, "request", string(body)), us.url(), route); status != "403" {
			t.Errorf("with the token alone, %s answers %s", route, status)
		}
	}
	knock := probe.Packet{Size: probe.HeaderSize, Token: ask.Token, Session: ask.Session, ReplyTo: 9}.Header()
	sh(t, "ip netns exec %s bash -c 'cat %s >/dev/udp/%s/14791'", l.leaf(0), writeFile(t, "knock", string(knock[:])),
		us.advert(t).Rails[0].Address)
	held := func() int {
		count, _ := strconv.Atoi(us.run(t, "rdma resource show qp | grep -c pid"))
		return count
	}
	before := held()
	var granted, refused atomic.Int32
	flood{"queue pairs", 2, func(*rand.Rand) {
		var reply snapshot.ConnectReply
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, us.url()+"/api/v1/rc", bytes.NewReader(body))
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = json.NewDecoder(response.Body).Decode(&reply)
			_ = response.Body.Close()
		}
		for _, g := range reply.Ends {
			if g.Refused == "" {
				granted.Add(1)
			} else {
				refused.Add(1)
			}
		}
	}}.run(t, func() {
		us.rounds(t, 2)
		// The grants, and a round of our own rc probes.
		if now := held(); now > before+32+2*labRails {
			t.Errorf("it holds %d queue pairs, and held %d", now, before)
		}
	})
	t.Logf("%d granted, %d refused", granted.Load(), refused.Load())
	if granted.Load() == 0 || refused.Load() == 0 {
		t.Error("that was no flood")
	}
	l.await(t, patience, append(healthy(), confirmed())...)
}
