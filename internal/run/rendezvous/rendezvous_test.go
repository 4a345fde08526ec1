package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// process returns a meeting on loopback, with what kills it and leaves its member file.
func process(t *testing.T, config Config) (*Rendezvous, func()) {
	t.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	config.Hosts, config.Port = []string{"127.0.0.1"}, server.Listener.Addr().(*net.TCPAddr).AddrPort().Port()
	if config.Progress == nil {
		config.Progress = func(int) {}
	}
	m := New(config, mux)
	t.Cleanup(func() { m.Close(); server.Close() })
	return m, server.Close
}

func result(name string) snapshot.NodeRun {
	return snapshot.NodeRun{Evidence: classify.Evidence{Node: classify.Node{Name: name}}}
}

// attend plays a whole run, and says how it went.
func attend(ctx context.Context, m *Rendezvous) string {
	if err := m.Join(ctx); err != nil {
		return err.Error()
	}
	if m.Role != Spare {
		if err := m.Barrier(ctx); err != nil {
			return err.Error()
		}
		m.HandIn(result(m.Name))
	}
	if m.Role != Leader {
		status, err := m.Status(ctx)
		return fmt.Sprint(m.Name, " ", m.Role, " ", status, " ", err)
	}
	results, missing := m.Collect(ctx, ctx)
	m.Announce(ctx, 3)
	return fmt.Sprint(m.Name, " leads ", len(results), " without ", missing)
}

func TestAMeetingSurvivesItsFolder(t *testing.T) {
	config := Config{Folder: t.TempDir(), Nodes: 3, Wait: time.Minute, Gone: 30 * time.Second}
	// An earlier run was killed, and one of its member files reads empty.
	config.Name = "a"
	old, kill := process(t, config)
	kill()
	if old.coordinator.own.write(filepath.Join(config.Folder, "old"+memberSuffix)) != nil ||
		os.WriteFile(filepath.Join(config.Folder, "empty"+memberSuffix), nil, 0o600) != nil {
		t.Fatal("the folder cannot be prepared")
	}
	var mu sync.Mutex
	var got []string
	var running, waiting sync.WaitGroup
	for _, name := range []string{"c", "b", "b", "a"} {
		config.Name, config.Progress = name, nil
		if name == "a" { // the node that will lead comes last
			waiting.Wait()
		} else {
			waiting.Add(1)
			done := sync.OnceFunc(waiting.Done)
			config.Progress = func(int) { done() }
		}
		m, _ := process(t, config)
		running.Go(func() {
			outcome := attend(t.Context(), m)
			mu.Lock()
			defer mu.Unlock()
			got = append(got, outcome)
		})
	}
	running.Wait()
	want := []string{"a leads 3 without []", "b follower 3 <nil>", "b spare 3 <nil>", "c follower 3 <nil>"}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestANodeThatDiesHoldsNobodyUp(t *testing.T) {
	for dies, want := range map[string]string{"b": "a leads 1 without [b]", "a": "a, which gathers the results, has stopped answering"} {
		config := Config{Folder: t.TempDir(), Name: dies, Nodes: 2, Wait: time.Minute, Gone: 3 * time.Second}
		doomed, kill := process(t, config)
		config.Name = map[string]string{"a": "b", "b": "a"}[dies]
		survivor, _ := process(t, config)
		joined := make(chan error)
		survivor.Progress = func(int) {}
		go func() { joined <- survivor.Join(t.Context()) }()
		if doomed.Join(t.Context()) != nil || <-joined != nil {
			t.Fatal("the nodes do not meet")
		}
		doomed.Close()
		kill()
		got := fmt.Sprint(survivor.Barrier(t.Context()))
		if survivor.Role == Leader {
			survivor.HandIn(result("a"))
			results, missing := survivor.Collect(t.Context(), t.Context())
			got = fmt.Sprint("a leads ", len(results), " without ", missing)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTwoCopiesOnOneNodeAreNoMeeting(t *testing.T) {
	config := Config{Folder: t.TempDir(), Name: "a", Nodes: 2, Wait: 500 * time.Millisecond, Gone: 30 * time.Second}
	var running sync.WaitGroup
	for range 2 {
		m, _ := process(t, config)
		running.Go(func() {
			if got := attend(t.Context(), m); !strings.Contains(got, "no peer") || !strings.Contains(got, "not shared") {
				t.Errorf("got %q", got)
			}
		})
	}
	running.Wait()
}

func TestTheDeskNeedsTheCardsSecret(t *testing.T) {
	m, _ := process(t, Config{Name: "a", Nodes: 2, Gone: time.Minute})
	if _, err := m.post(t.Context(), fmt.Sprint("127.0.0.1:", m.Port), "guess", request{Name: "b"}); !strings.Contains(fmt.Sprint(err),
		"403") {
		t.Errorf("a stranger gets %v", err)
	}
}

func TestThoseWhoHaveComeGoOnWhenTheTimeIsUp(t *testing.T) {
	config := Config{Folder: t.TempDir(), Name: "a", Nodes: 3, Wait: time.Hour, Gone: 30 * time.Second}
	waiting := make(chan struct{})
	once := sync.OnceFunc(func() { close(waiting) })
	config.Progress = func(int) { once() }
	first, _ := process(t, config)
	led := make(chan string)
	go func() { led <- attend(t.Context(), first) }()
	<-waiting
	config.Name, config.Wait = "b", 0
	second, _ := process(t, config)
	if got := attend(t.Context(), second) + "; " + <-led; got != "b follower 3 <nil>; a leads 2 without []" {
		t.Error(got)
	}
}

// Were the twelve calls made in turn, the first would wait for the others for ever.
func TestHostsThatAreOffAreCalledAtOnce(t *testing.T) {
	config := Config{Folder: t.TempDir(), Name: "z", Nodes: 2, Wait: time.Hour, Gone: time.Hour}
	var called sync.WaitGroup
	called.Add(12)
	off := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		called.Done()
		called.Wait()
		w.WriteHeader(http.StatusForbidden)
	}))
	defer off.Close()
	m, _ := process(t, config)
	var files []memberFile
	for _, name := range []string{"a", "b"} {
		files = append(files, memberFile{
			Name: name, Secret: name, Hosts: slices.Repeat([]string{"127.0.0.1"}, 6), Port: off.Listener.Addr().(*net.TCPAddr).AddrPort().Port(),
		})
	}
	for range 2 { // the second time, they rest
		if state := m.callFirst(t.Context(), files); state.Present != 1 || m.leader.Name != "z" {
			t.Errorf("%s leads %+v", m.leader.Name, state)
		}
	}
}

func TestOneNameOnSeveralHostsIsSaid(t *testing.T) {
	m, _ := process(t, Config{Folder: t.TempDir(), Name: "localhost", Nodes: 2, Gone: time.Minute})
	twin := memberFile{Name: m.Name, Started: time.Now().Add(time.Hour).UnixNano(), Secret: "s", Hosts: []string{"127.0.0.2"}}
	if err := errors.Join(twin.write(filepath.Join(m.Folder, "twin"+memberSuffix)), m.Join(t.Context())); !strings.Contains(fmt.Sprint(err),
		"several hosts have the name localhost") {
		t.Error(err)
	}
}

func TestEachNodeGetsItsOwnOrdersInEachTurn(t *testing.T) {
	config := Config{Folder: t.TempDir(), Nodes: 3, Wait: time.Minute, Gone: 30 * time.Second}
	var running sync.WaitGroup
	for _, name := range []string{"a", "bb", "ccc"} {
		config.Name = name
		m, _ := process(t, config)
		running.Go(func() {
			err := m.Join(t.Context())
			for turn := 1; turn <= 2 && err == nil; turn++ {
				own := &snapshot.Evidence{Version: 1, Node: name, Interval: time.Second, Flows: &flows.Report{Revision: uint64(turn)}}
				var orders flows.Orders
				orders, err = m.Consult(t.Context(), own, func(all []*snapshot.Evidence) map[string]flows.Orders {
					orders := map[string]flows.Orders{}
					for _, e := range all {
						orders[e.Node] = flows.Orders{Slots: len(all), Traces: len(e.Node) * int(e.Flows.Revision)}
					}
					return orders
				})
				if orders.Slots != 3 || orders.Traces != len(name)*turn {
					t.Errorf("in turn %d, %s gets %+v", turn, name, orders)
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
}
