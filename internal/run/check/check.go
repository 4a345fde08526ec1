// Package check is the one-shot run: it measures with the agent, alone or together with other nodes.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/node/host"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/run/rendezvous"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// Config is what a check is made of.
type Config struct {
	// NewAgent returns an agent, and what ends it.
	NewAgent func() (*agent.Agent, func(), error)
	// PeerCount is for a rendezvous, and Expected names the nodes that should come to it, if that is known.
	PeerCount int
	Expected  []string
	Goal      snapshot.Goal
	Records   snapshot.Records
	// Exporter, if set, asks the exporter on this node for its evidence.
	Exporter func(context.Context) (*snapshot.Evidence, error)
	// Out is the folder to save to, or empty.
	Out      string
	Release  string
	Settings []snapshot.Setting
	// Progress is told each step, and Show the result. Only the leader of a rendezvous calls them.
	Progress func(step string)
	Show     func(result *snapshot.Result, savedIn string) error
}

// Alone checks against running exporters, whose addresses are listed once there is an agent.
func (c Config) Alone(ctx context.Context, listed func() []string) (exit.Status, error) {
	a, end, err := c.NewAgent()
	if err != nil {
		return exit.Unusable, err
	}
	defer end()
	if known, err := a.Peers.Known(); known == 0 {
		return exit.Unusable, cmp.Or(err, errNoPeer)
	}
	r, err := c.begin()
	if err != nil {
		return exit.Unusable, err
	}
	node := c.measure(ctx, a, r, solo{})
	if len(node.Evidence.Peers) == 0 && !node.Partial {
		r.store.Abandon()
		return exit.Unusable, errNoPeer
	}
	r.NotProbed = a.NotProbed(listed())
	return c.finish(r, []snapshot.NodeRun{node}, nil)
}

var errNoPeer = errors.New("no peer: every address given leads to this node, and a node is never measured against itself")

// Together checks with the other processes of a rendezvous, whose server has the mux.
func (c Config) Together(ctx context.Context, m *rendezvous.Rendezvous, mux *http.ServeMux) (exit.Status, error) {
	if err := m.Join(ctx); err != nil {
		return exit.Unusable, err
	}
	// After an interrupt, the nodes get a moment to hand in what they have.
	grace, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, cancel) })()
	if m.Role == rendezvous.Spare {
		return leadersStatus(grace, m)
	}

	var r *record
	var err error
	if m.Role == rendezvous.Leader {
		r, err = c.begin()
	} else {
		c.Progress = func(string) {}
	}
	var a *agent.Agent
	var end func()
	if err == nil {
		a, end, err = c.NewAgent()
	}
	if err != nil {
		if m.Role == rendezvous.Leader {
			m.Announce(grace, int(exit.Unusable))
		}
		return exit.Unusable, err
	}
	defer end() // others may probe us until the run is over
	a.Peers = newRoster(m, c.PeerCount)
	a.NodeAPI().Register(mux)
	running, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		m.AwaitStop(running)
		stop()
	}()
	node := c.measure(running, a, r, m)
	if c.Exporter != nil && node.Flows != nil {
		if e, err := c.Exporter(running); err == nil { // most nodes that are checked have none
			addEarlierPaths(node.Flows, e, m.Roster)
		}
	}
	m.HandIn(node)
	if m.Role != rendezvous.Leader {
		return leadersStatus(grace, m)
	}
	c.Progress("waiting for the other nodes")
	nodes, missing := m.Collect(ctx, grace)
	r.Absent, r.NotProbed = m.Nodes-len(m.Roster), c.absent(m)
	status, err := c.finish(r, nodes, missing)
	if r.Absent > 0 {
		status, err = exit.Unusable, errors.Join(err, whoIsAbsent(m, r.NotProbed))
	}
	m.Announce(grace, int(status))
	return status, err
}

func whoIsAbsent(m *rendezvous.Rendezvous, absent []string) error {
	text := fmt.Sprintf("only %d of %d nodes came within %s, and only they were measured", len(m.Roster), m.Nodes, m.Wait)
	if absent != nil {
		text += "; absent: " + natural.HostList(absent)
	}
	if m.SharedName != "" {
		text += "; several hosts have the name " + m.SharedName + ", so give each its own with --node.name"
	}
	return errors.New(text)
}

// absent returns the expected nodes that have not come.
// It returns none if the names do not add up, as when --node.name differs from the scheduler's.
func (c Config) absent(m *rendezvous.Rendezvous) []string {
	came := map[string]bool{}
	for _, member := range m.Roster {
		short, _, _ := strings.Cut(member.Name, ".")
		came[member.Name], came[short] = true, true
	}
	absent := slices.DeleteFunc(slices.Clone(c.Expected), func(name string) bool { return came[name] })
	if len(absent) == 0 || len(absent) != m.Nodes-len(m.Roster) {
		return nil
	}
	return absent
}

func leadersStatus(ctx context.Context, m *rendezvous.Rendezvous) (exit.Status, error) {
	status, err := m.Status(ctx)
	if err != nil {
		return exit.Inconclusive, err
	}
	return exit.Status(status), nil
}

// A record is the run that the leader keeps.
type record struct {
	snapshot.Run
	store *run.Store
}

func (c Config) begin() (r *record, err error) {
	r = &record{
		Run: snapshot.Run{
			Version: snapshot.RunVersion, Source: snapshot.Railscope, Release: c.Release, Settings: c.Settings, Started: time.Now().UTC(),
			Partial: true, Goal: c.Goal, Records: c.Records,
		},
	}
	if c.Out != "" {
		r.store, err = run.Claim(c.Out, &r.Run)
	}
	return r, err
}

// measure runs this node's part. Before each step it saves what it has, if it keeps
// the record, so that even a killed run leaves something.
func (c Config) measure(ctx context.Context, a *agent.Agent, r *record, others company) snapshot.NodeRun {
	before := host.Capture()
	soFar := func() snapshot.NodeRun {
		node := a.Surveyed()
		node.Before, node.Memlock, node.Partial = before, host.Memlock(), true
		return node
	}
	announce := func(step string) {
		c.Progress(step)
		if r != nil && r.store != nil {
			r.Nodes = []snapshot.NodeRun{soFar()}
			_ = r.store.SaveEvidence(&r.Run) // the last save reports what is wrong
		}
	}
	a.Open(ctx)
	if others.Barrier(ctx) == nil {
		a.Survey(ctx, announce)
	}
	if c.Goal.Loss > 0 {
		announce("probing every port and cable until its loss is bounded")
	}
	lead := c.directorOf(others)
	if c.Goal.Loss > 0 || c.Goal.Bandwidth {
		bound(ctx, a, others, lead)
	}
	if c.Goal.Bandwidth && others.Barrier(ctx) == nil {
		announce("measuring bandwidth")
		a.Bandwidth(ctx)
		load(ctx, a, others, lead)
	}
	node := soFar()
	node.After, node.Partial = host.Capture(), ctx.Err() != nil
	return node
}

func (c Config) finish(r *record, nodes []snapshot.NodeRun, missing []string) (exit.Status, error) {
	r.Nodes, r.Missing, r.Ended, r.Partial = nodes, missing, time.Now().UTC(), len(missing)+r.Absent > 0
	for _, n := range nodes {
		r.Partial = r.Partial || n.Partial
	}
	run.Compact(&r.Run)
	result := run.Conclude(&r.Run, "")
	var savedIn string
	var err error
	if r.store != nil {
		if err = r.store.Save(&r.Run, result); err == nil {
			savedIn = r.store.Folder
		}
	}
	// A result that cannot be saved is still shown.
	if err = errors.Join(err, c.Show(result, savedIn)); err != nil {
		return exit.Unusable, err
	}
	return exit.For(result.Health), nil
}
