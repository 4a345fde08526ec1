// Package rendezvous lets copies of one command on several nodes find each other through
// a shared folder, keep in step, and hand their results to the first of them.
//
// The folder only says where to call. All else goes over HTTP to the process whose
// member file sorts first, so slow or stale storage can delay a meeting but not mislead it.
package rendezvous

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// Config says where and whom to meet.
type Config struct {
	Folder, Name string
	Nodes        int
	// Hosts and Port are where this process listens.
	Hosts []string
	Port  uint16
	// Wait is for late starters, and Gone the silence after which a process counts as dead.
	Wait, Gone time.Duration
	// Progress is told how many nodes have come.
	Progress func(present int)
}

// Rendezvous is one process's part in a run.
type Rendezvous struct {
	Config
	// Roster and Role are set once Join has succeeded.
	Roster []Member
	Role   Role
	// SharedName is one that several hosts seem to have, if there is one. Only the first of them takes part.
	SharedName string

	coordinator *coordinator
	client      *http.Client
	// leader is the member file in use, and address where it answers.
	leader  memberFile
	address string
	// resting holds the member files that did not answer, by their secrets.
	resting map[string]rest
	cleanUp []func()

	mu    sync.Mutex
	next  request
	state reply
	heard time.Time
}

// New puts a coordinator on the mux, which must be served at the configured port.
func New(config Config, mux *http.ServeMux) *Rendezvous {
	own := memberFile{Name: config.Name, Started: time.Now().UnixNano(), Hosts: config.Hosts, Port: config.Port, Secret: rand.Text()}
	m := &Rendezvous{
		Config: config, resting: map[string]rest{}, next: request{Name: own.Name, ID: own.Secret, Port: own.Port},
		coordinator: &coordinator{own: own, nodes: config.Nodes, gone: config.Gone, callers: map[string]*caller{}},
		client: &http.Client{
			Timeout: config.Gone / 2, Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: 2 * time.Second}).DialContext},
		},
	}
	mux.Handle("POST "+Path, m.coordinator)
	return m
}

// Join waits until all nodes have come. When the time is up, those who have come go on without the others.
func (m *Rendezvous) Join(ctx context.Context) error {
	path := filepath.Join(m.Folder, rand.Text()+memberSuffix)
	if err := m.coordinator.own.write(path); err != nil {
		return fmt.Errorf("the meeting folder cannot be written: %w", err)
	}
	m.cleanUp = append(m.cleanUp, func() { _ = os.Remove(path) }, m.client.CloseIdleConnections)
	f := folder{m.Folder, map[string]memberFile{}}
	for deadline := time.Now().Add(m.Wait); ; {
		files := f.read()
		m.next.Late = time.Now().After(deadline)
		state := m.callFirst(ctx, files)
		m.Role, m.Roster = state.Role, state.Roster
		if m.Role == Surplus {
			return fmt.Errorf("%d nodes have already met in %s without this one: it came too late, or --nodes is too low", len(m.Roster),
				m.Folder)
		} else if m.Role != "" {
			m.SharedName = sharedName(files)
			m.keepCalling()
			return nil
		}
		m.Progress(state.Present)
		if m.next.Late && (state.Present < 2 || time.Since(deadline) > m.Gone) {
			return m.whyNot(files, state.Present)
		}
		if !m.pause(ctx) {
			return fmt.Errorf("interrupted while %d of %d nodes had come", state.Present, m.Nodes)
		}
	}
}

func (m *Rendezvous) whyNot(files []memberFile, present int) error {
	var names []string
	for _, c := range files {
		if c.Name != m.Name && !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	switch shared := sharedName(files); {
	case shared != "":
		return fmt.Errorf("only %d of %d nodes have come, as several hosts have the name %s: give each its own with --node.name", present,
			m.Nodes, shared)
	case len(names) == 0:
		return fmt.Errorf("no peer: no other node has written to %s within %s, so that folder is not shared, "+
			"or the command runs on this node only", m.Folder, m.Wait)
	case len(names)+1 >= m.Nodes:
		return fmt.Errorf("only %d of %d nodes answer after %s: a firewall blocks their TCP ports, "+
			"or these member files in %s are from an earlier run: %s",
			present, m.Nodes, m.Wait, m.Folder, strings.Join(names, ", "))
	default:
		return fmt.Errorf("only %d of %d nodes have come to %s within %s; beside this one it has member files of %s", present, m.Nodes,
			m.Folder, m.Wait, strings.Join(names, ", "))
	}
}

func (m *Rendezvous) post(ctx context.Context, address, secret string, c request) (state reply, err error) {
	c.Sent = time.Now()
	body, err := json.Marshal(c)
	if err != nil {
		return state, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+Path, bytes.NewReader(body))
	if err != nil {
		return state, err
	}
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := m.client.Do(request)
	if err != nil {
		return state, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return state, errors.New(response.Status)
	}
	return state, decode(http.MaxBytesReader(nil, response.Body, maxResult), &state)
}

// pause grows with the cluster, so that the leader gets at most 500 calls a second.
func (m *Rendezvous) pause(ctx context.Context) bool {
	select {
	case <-time.After(min(m.Gone/8, 100*time.Millisecond+time.Duration(m.Nodes)*2*time.Millisecond)):
		return true
	case <-ctx.Done():
		return false
	}
}

// keepCalling reports our step and result until Close. That is also the sign of life.
func (m *Rendezvous) keepCalling() {
	ctx, cancel := context.WithCancel(context.Background())
	var calling sync.WaitGroup
	m.cleanUp = append(m.cleanUp, cancel, calling.Wait)
	m.next.HasRoster, m.heard = true, time.Now()
	calling.Go(func() {
		for more := true; more; more = m.pause(ctx) {
			m.mu.Lock()
			c := m.next
			m.mu.Unlock()
			var state reply
			var err error
			if m.Role == Leader {
				state = m.coordinator.answer(c, "")
			} else if state, err = m.post(ctx, m.address, m.leader.Secret, c); err != nil {
				continue
			}
			m.mu.Lock()
			m.state, m.heard = state, time.Now()
			if m.next.Result == c.Result {
				m.next.Result = nil
			}
			if m.next.SoFar == c.SoFar {
				m.next.SoFar = nil
			}
			m.mu.Unlock()
		}
	})
}

func (m *Rendezvous) await(ctx context.Context, done func(reply) bool) error {
	for {
		m.mu.Lock()
		finished, silent := done(m.state), time.Since(m.heard) > m.Gone
		m.mu.Unlock()
		switch {
		case finished:
			return nil
		case silent:
			return fmt.Errorf("%s, which gathers the results, has stopped answering", m.leader.Name)
		case !m.pause(ctx):
			return ctx.Err()
		}
	}
}

// Barrier waits until every living member has called it as often.
func (m *Rendezvous) Barrier(ctx context.Context) error {
	m.mu.Lock()
	m.next.Step++
	step := m.next.Step
	m.mu.Unlock()
	return m.await(ctx, func(r reply) bool { return r.Step >= step })
}

// Consult gives the leader this node's evidence, and returns its orders. Only the leader calls decide, with that of all living members.
func (m *Rendezvous) Consult(
	ctx context.Context, own *snapshot.Evidence, decide func([]*snapshot.Evidence) map[string]flows.Orders,
) (flows.Orders, error) {
	m.mu.Lock()
	m.next.SoFar = own
	answered := m.next.Step + 2
	m.mu.Unlock()
	if err := m.Barrier(ctx); err != nil {
		return flows.Orders{}, err
	}
	if m.Role == Leader {
		m.coordinator.setOrders(decide(m.coordinator.takeSoFar()), answered)
	}
	err := m.Barrier(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.Orders, err
}

// AwaitStop returns when the leader has been interrupted or is gone, or ctx ends.
func (m *Rendezvous) AwaitStop(ctx context.Context) {
	_ = m.await(ctx, func(r reply) bool { return r.Stop || r.Status != nil }) // each way of ending means the same
}

// HandIn gives the leader this node's result. The node then holds up no barrier.
func (m *Rendezvous) HandIn(result snapshot.NodeRun) {
	const allSteps = 1 << 30
	m.mu.Lock()
	defer m.mu.Unlock()
	m.next.Result, m.next.Step = &result, allSteps
	if m.Role == Leader {
		m.coordinator.answer(m.next, "")
	}
}

// Collect is the leader's wait for the results. If ctx ends first, it asks the others
// for what they have, and gives them as long as grace lasts.
func (m *Rendezvous) Collect(ctx, grace context.Context) (results []snapshot.NodeRun, missing []string) {
	for {
		m.coordinator.mu.Lock()
		m.coordinator.stop = ctx.Err() != nil
		m.coordinator.mu.Unlock()
		results, missing, awaited := m.coordinator.results()
		if !awaited || !m.pause(grace) {
			return results, missing
		}
	}
}

// Announce is the leader's last word. It returns once the others have heard it.
func (m *Rendezvous) Announce(ctx context.Context, status int) {
	m.coordinator.mu.Lock()
	m.coordinator.status = &status
	m.coordinator.mu.Unlock()
	// The last pause lets the last reply leave.
	for told := false; !told; {
		told = m.coordinator.allTold()
		if !m.pause(ctx) {
			return
		}
	}
}

// Status waits for the leader's exit status.
func (m *Rendezvous) Status(ctx context.Context) (status int, err error) {
	err = m.await(ctx, func(r reply) bool {
		if r.Status != nil {
			status = *r.Status
		}
		return r.Status != nil
	})
	return status, err
}

// Close takes our member file away.
func (m *Rendezvous) Close() {
	for _, step := range m.cleanUp {
		step()
	}
}
