package agent

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A pair is two nodes with one InfiniBand rail each, joined by a method that the project does not have.
type pair struct {
	agents map[string]*Agent
	down   atomic.Bool
	logged bytes.Buffer
}

type testHost struct {
	*pair
	number byte
}

func (h testHost) Scan(context.Context) snapshot.Inventory {
	nic := snapshot.NIC{
		Device: "hca0", Port: 1, Transport: snapshot.InfiniBand, State: "ACTIVE", GID: netip.AddrFrom16([16]byte{15: h.number}),
	}
	nic.GUID = fmt.Sprint("0x", h.number)
	nic.LID, nic.Slot.MaxWidth = uint16(h.number), 16
	if h.down.Load() && h.number == 1 {
		nic.State = "DOWN"
	}
	return snapshot.Inventory{NICs: []snapshot.NIC{nic}}
}

func (p *pair) Advert(_ context.Context, name string, session uint64) (*snapshot.Advert, error) {
	return p.agents[name].NodeAPI().Advert(session), nil
}

func (p *pair) Evidence(_ context.Context, name string, since snapshot.Cursor) (*snapshot.Evidence, error) {
	return p.agents[name].FleetEvidence(since), nil
}

func (p *pair) Annex(ctx context.Context, name string, request snapshot.AnnexRequest) (snapshot.Annex, error) {
	annex, _ := p.agents[name].NodeAPI().Annex(ctx, request)
	return annex, nil
}

// newMethod is all that a method has to be.
type newMethod struct {
	*pair
	name classify.Method
	hub  *probe.Hub
}

func (m newMethod) Name() classify.Method { return m.name }
func (newMethod) Close()                  {}

func (newMethod) Sync(context.Context, []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return map[int]snapshot.Endpoint{0: {Queues: []snapshot.QP{{}}}}, nil
}

func (m newMethod) Send(_ context.Context, b *probe.Batch) {
	for i := range b.Probes {
		arrival := probe.Arrival{Method: m.name, At: time.Now()}
		if reply, ok := m.agents[b.Peer.Address].Hub.Handle(arrival, b.Launch(i, 0)); ok {
			m.hub.Handle(arrival, reply.Packet)
		}
	}
}

// onPair gives the test node a, in fake time. Node b only answers.
func onPair(t *testing.T, methods map[classify.Method]probe.Traits, test func(*testing.T, *pair, *Agent)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := &pair{agents: map[string]*Agent{}}
		var specs []probe.Spec
		for name, traits := range methods {
			specs = append(specs, probe.Spec{
				Name: name, Traits: traits, New: func(hub *probe.Hub, _ probe.Options) probe.Method { return newMethod{p, name, hub} },
			})
		}
		slices.SortFunc(specs, func(a, b probe.Spec) int { return strings.Compare(string(b.Name), string(a.Name)) })
		logged := log.NewSyncWriter(&p.logged)
		for i, name := range []string{"a", "b"} {
			logger := log.NewLogfmtLogger(logged)
			a := New(Config{
				Name: name, Interval: 5 * time.Second, Timeout: time.Second, Host: testHost{p, byte(1 + i)}, Hub: probe.NewHub(nil, logger),
				Methods: specs,
				Peers:   peer.NewRings([]string{"a", "b"}, name, func(other string) bool { return other == name }, 1), Client: p, Logger: logger,
			})
			a.scan(t.Context())
			defer a.Close()
			p.agents[name] = a
		}
		test(t, p, p.agents["a"])
	})
}

func udAlone() map[classify.Method]probe.Traits {
	return map[classify.Method]probe.Traits{classify.UD: {}}
}

func (a *Agent) rounds(t *testing.T, count int) *snapshot.Status {
	t.Helper()
	for range count {
		time.Sleep(a.Interval)
		a.runRound(t.Context())
	}
	return a.Status()
}

func TestNodesThatStartTogetherDoNotProbeInStep(t *testing.T) {
	onPair(t, udAlone(), func(t *testing.T, p *pair, a *Agent) {
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		for _, each := range p.agents {
			running.Go(func() { each.Run(ctx) })
		}
		time.Sleep(time.Minute)
		if apart := a.Status().Time.Sub(p.agents["b"].Status().Time).Abs(); apart < time.Second {
			t.Errorf("their rounds are %s apart", apart)
		}
		stop()
		running.Wait()
	})
}

func TestHealthFollowsAFault(t *testing.T) {
	onPair(t, udAlone(), func(t *testing.T, p *pair, a *Agent) {
		healths := []classify.Health{a.Status().Health, a.rounds(t, 1).Health}
		p.down.Store(true)
		began := a.rounds(t, 1)
		s := a.rounds(t, 3)
		if len(s.Findings) != 1 || !s.Findings[0].Since.Equal(began.Time) || !began.Pending {
			t.Errorf("pending at first: %t; the findings are %+v", began.Pending, s.Findings)
		}
		p.down.Store(false)
		healths = append(healths, began.Health, s.Health, a.rounds(t, 3).Health)
		if want := []classify.Health{"unknown", "ok", "unknown", "failed", "ok"}; !slices.Equal(healths, want) {
			t.Errorf("got %v, want %v", healths, want)
		}
		if !strings.Contains(p.logged.String(), "msg=health health=failed was=unknown") {
			t.Errorf("the log is\n%s", &p.logged)
		}
	})
}

func TestAStatusThatExpiresSaysSo(t *testing.T) {
	onPair(t, udAlone(), func(t *testing.T, p *pair, a *Agent) {
		p.down.Store(true)
		if s := a.rounds(t, 5); s.Stale || len(s.Findings) != 1 || a.advertFor(0).View.Findings == nil {
			t.Fatalf("before the stall, the status is %+v", s)
		}
		time.Sleep(time.Minute)
		if s := a.Status(); !s.Stale || s.Health != classify.HealthUnknown || len(s.Findings) > 0 || s.Matrices != nil ||
			a.advertFor(0).View.Findings != nil {
			t.Errorf("after it, the status is %+v", s)
		}
	})
}

func TestTheLastChangesAreKept(t *testing.T) {
	onPair(t, udAlone(), func(t *testing.T, p *pair, a *Agent) {
		for range 50 {
			p.down.Store(true)
			a.rounds(t, 5)
			p.down.Store(false)
			a.rounds(t, 3)
		}
		events := a.Status().Events
		var last []snapshot.EventType
		for _, e := range events[len(events)-7:] {
			last = append(last, e.Type)
		}
		want := []snapshot.EventType{"verdict", "health", "finding_raised", "health", "verdict", "finding_cleared", "health"}
		if len(events) != 200 || !slices.Equal(last, want) || events[len(events)-2].Finding.Kind != classify.KindRailDown {
			t.Errorf("of %d changes, the last are %v", len(events), last)
		}
	})
}

func TestLocalFactsAreInTheStatusAndNotInTheAdvert(t *testing.T) {
	onPair(t, udAlone(), func(t *testing.T, _ *pair, a *Agent) {
		if ours, told := a.rounds(t, 1).Rails[0], a.advertFor(0).Rails[0]; ours.Slot.MaxWidth != 16 || told.Slot.MaxWidth != 0 {
			t.Errorf("the status has %+v, and the advert %+v", ours.Slot, told.Slot)
		}
	})
}

func TestANewMethodNeedsOnlyItsRegistration(t *testing.T) {
	for _, traits := range []probe.Traits{{Use: probe.EveryRound}, {Use: probe.CheckOnly}, {Use: probe.CheckOnly, Listens: true}} {
		onPair(t, map[classify.Method]probe.Traits{classify.UD: {}, "rdma_new": traits}, func(t *testing.T, _ *pair, a *Agent) {
			a.Open(t.Context())
			a.Survey(t.Context(), func(string) {})
			e := a.Surveyed().Evidence
			matrices := e.Peers[0].Matrices
			if len(matrices) != 2 || matrices[1].Method != "rdma_new" || matrices[1].Shape() != classify.ShapeFull ||
				!classify.Classify(e).Confirmed {
				t.Errorf("with %+v, the matrices are %+v", traits, matrices)
			}
		})
	}
}

func TestAnotherHostOfOurNameIsAFinding(t *testing.T) {
	onPair(t, udAlone(), func(t *testing.T, p *pair, a *Agent) {
		p.agents["b"].Name = "a"
		p.agents["b"].scan(t.Context())
		s := a.rounds(t, 4)
		if !slices.ContainsFunc(s.Findings, func(f classify.Finding) bool { return f.Kind == classify.KindNameShared }) || len(s.Peers) > 0 {
			t.Errorf("the findings are %v, and the peers %v", s.Findings, s.Peers)
		}
	})
}
