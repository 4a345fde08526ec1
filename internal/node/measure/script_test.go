package measure

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A fate is what a script decides for one probe: how long its echo takes, or one of these.
type fate = time.Duration

const (
	echoed fate = 0
	lost   fate = -1
	// unechoed probes arrive, and their echoes do not.
	unechoed fate = -2
)

// A bench is a prober whose methods follow a script, against one peer that is only a hub.
type bench struct {
	*Prober
	t         *testing.T
	peer      *Peer
	responder *probe.Hub
	script    func(classify.Method, probe.Probe) fate
	// apiError is the peer's answer to a call of its node API, if it gives no advert.
	apiError error
	// batch is the one that is being sent.
	batch *probe.Batch
	// sent counts the probes of each method.
	sent map[classify.Method]int
	// sentSmall counts the small ones of ud.
	sentSmall int
}

type scripted struct {
	name  classify.Method
	bench *bench
}

func (m scripted) Name() classify.Method { return m.name }
func (scripted) Close()                  {}

func (scripted) Sync(context.Context, []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return nil, nil
}

func (m scripted) Send(_ context.Context, batch *probe.Batch) {
	b := m.bench
	b.batch = batch
	for i, p := range batch.Probes {
		packet := batch.Launch(i, 0)
		echo := func() {
			if reply, ok := b.responder.Handle(probe.Arrival{Method: m.name, Rail: p.Dst, At: time.Now()}, packet); ok {
				b.Hub.Handle(probe.Arrival{Method: m.name, Rail: p.Src, At: time.Now()}, reply.Packet)
			}
		}
		b.sent[m.name]++
		if m.name == classify.UD && p.Size == 0 {
			b.sentSmall++
		}
		switch delay := b.script(m.name, p); delay {
		case echoed:
			echo()
		case lost:
		case unechoed:
			b.responder.Handle(probe.Arrival{Method: m.name, Rail: p.Dst, At: time.Now()}, packet)
		default:
			time.AfterFunc(delay, echo)
		}
	}
}

// routed is a network in which every rail has a gateway.
type routed struct{}

func (routed) Route(_ string, src, _ netip.Addr) snapshot.Route {
	return snapshot.Route{NextHop: src.Prev()}
}
func (routed) Neighbour(int, netip.Addr) snapshot.Neighbour  { return snapshot.Resolved }
func (routed) Solicit(string, netip.Addr, netip.Addr)        {}
func (routed) OnWithdrawal(func(snapshot.Withdrawal)) func() { return func() {} }
func (routed) Generation() uint64                            { return 0 }

func threeRails(node byte, oneFlow bool) []snapshot.Rail {
	rails := make([]snapshot.Rail, 3)
	for i := range rails {
		rails[i] = snapshot.Rail{
			Number: i, Status: classify.Up, NIC: snapshot.NIC{Transport: snapshot.RoCE, Address: netip.AddrFrom4([4]byte{10, byte(i), node, 2})},
			Endpoints: map[classify.Method]snapshot.Endpoint{classify.UDP: {MTU: 4120}, classify.UD: {MTU: 4096, OneFlow: oneFlow}},
		}
	}
	return rails
}

// onBench runs a test in fake time, after one round in which all was echoed.
func onBench(t *testing.T, oneFlow bool, test func(*bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, responder: probe.NewHub(routed{}, log.NewNopLogger()), sent: map[classify.Method]int{}}
		b.script = func(classify.Method, probe.Probe) fate { return echoed }
		theirs := threeRails(2, oneFlow)
		b.responder.SetRails(theirs, 0, 0)
		b.Prober = New(Config{
			Hub: probe.NewHub(routed{}, log.NewNopLogger()), Interval: 5 * time.Second, Timeout: time.Second,
			Methods: []probe.Opened{{Method: scripted{classify.UDP, b}}, {Method: scripted{classify.UD, b}}},
			Fetch: func(_ context.Context, _ string, session uint64) (*snapshot.Advert, error) {
				advert := &snapshot.Advert{
					Name: "b", Wire: []int{probe.WireVersion}, Token: b.responder.Token(), Rails: theirs, ViewAge: 4500 * time.Millisecond,
				}
				advert.Receipts, advert.LocalDrops = b.responder.Receipts(session)
				return advert, b.apiError
			},
		})
		b.peer = b.NewPeer("b:1", "b")
		b.Rails, b.Peers = threeRails(1, oneFlow), []*Peer{b.peer}
		b.Refresh(t.Context(), b.Peers)
		b.expect("+++ +++ +++")
		test(b)
		time.Sleep(time.Minute) // for late echoes
	})
}

// round waits an interval, runs one, and returns the ud probes that it took.
func (b *bench) round() (sent int) {
	time.Sleep(b.Interval)
	b.CollectReceipts(b.t.Context())
	b.Settle(4 * b.Timeout)
	b.LogFlows()
	before := b.sent[classify.UD]
	b.Round(b.t.Context())
	return b.sent[classify.UD] - before
}

func (b *bench) ud() classify.Matrix { return b.Evidence(b.peer).Matrices[1] }

// expect runs a round, after which the ud matrix must have these rows: + passes, . fails and ? is unknown.
func (b *bench) expect(want string) (sent int) {
	b.t.Helper()
	sent = b.round()
	var rows []string
	for _, cells := range b.ud().Cells {
		var row []byte
		for _, c := range cells {
			row = append(row, "?+."[c.Result])
		}
		rows = append(rows, string(row))
	}
	if got := strings.Join(rows, " "); got != want {
		b.t.Fatalf("the matrix is %s, not %s: %+v", got, want, b.ud().Cells)
	}
	return sent
}

// lose makes both methods lose the probes that match.
func (b *bench) lose(match func(probe.Probe) bool) {
	b.script = func(_ classify.Method, p probe.Probe) fate {
		if match(p) {
			return lost
		}
		return echoed
	}
}

func on(src, dst int) func(probe.Probe) bool {
	return func(p probe.Probe) bool { return p.Src == src && p.Dst == dst }
}
