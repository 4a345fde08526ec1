package probe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// MaxEnds is how many connections one request may ask for.
	MaxEnds = 32
	// maxGranted bounds the queue pairs that peers hold on this node, and maxCalls our own. Each locks
	// a page. With pages of 64 KiB, that is what 8 MiB leave beside eight rails and a management NIC.
	maxGranted, maxCalls = 32, 14
	// rcDepth is the most work requests on one rail: those of streams, and as many of probes.
	rcDepth = streamDepth*streamFlows + maxGranted
)

// Dialer asks the peer at an address for the other ends of RC connections.
type Dialer func(ctx context.Context, address string, request snapshot.ConnectRequest) (snapshot.ConnectReply, error)

// RC probes the RDMA layer as jobs use it, with one short connection a probe. A
// failed probe raises the NIC's error counters, so the caller must be sparing.
type RC struct {
	hub      *Hub
	dial     Dialer
	timeout  time.Duration
	rails    railSet[*rcRail]
	resolver resolver
	// dialing lets one set of our own connections exist at a time.
	dialing chan struct{}
	granted chan struct{}
	grants  *rate.Limiter
	streams bool

	mu       sync.Mutex
	failures map[int]uint64
}

// NewRC returns the rc method. A connection gets the time-out to echo.
func NewRC(hub *Hub, o Options) *RC {
	c := &RC{
		hub: hub, dial: o.Dial, timeout: o.Timeout, streams: o.Streams, resolver: resolver{network: hub.network},
		dialing: make(chan struct{}, 1), granted: make(chan struct{}, maxGranted),
		grants: rate.NewLimiter(2*maxGranted, 8*maxGranted), failures: map[int]uint64{},
	}
	c.rails = railSet[*rcRail]{method: classify.RC, errors: hub.errors, identity: rdmaIdentity, open: func(r snapshot.Rail) (*rcRail, error) {
		base, err := openRDMA(hub, o.Verbs, r, verbs.Depth{Receives: rcDepth, Sends: rcDepth})
		if err != nil {
			return nil, err
		}
		rail := &rcRail{rdmaRail: base, connecting: make(chan struct{}, maxCreating), granted: map[uint32]*time.Timer{}}
		if err := rail.tryQP(); err != nil {
			rail.abandon()
			return nil, err
		}
		go rail.receive(classify.RC, rail.handle)
		return rail, nil
	}}
	return c
}

// Name implements Method.
func (*RC) Name() classify.Method { return classify.RC }

// Sync implements Method.
func (c *RC) Sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return c.rails.sync(ctx, rails)
}

// Close implements Method.
func (c *RC) Close() { c.rails.close() }

// Failures implements Acceptor.
func (c *RC) Failures() map[int]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.failures)
}

func (c *RC) hangUp(rail *rcRail, qpn uint32, echoed bool) {
	if clean := rail.port.DestroyQP(qpn); !clean && !echoed {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.failures[rail.rail.Number]++
	}
}

// Send implements Method. Unlike the others it returns only when its connections
// have had their time, so that their number stays bounded.
func (c *RC) Send(ctx context.Context, b *Batch) {
	for first := 0; first < len(b.Probes); first += maxCalls {
		select {
		case c.dialing <- struct{}{}:
			c.sendSome(ctx, b, first, min(first+maxCalls, len(b.Probes)))
			<-c.dialing
		case <-ctx.Done():
			return
		}
	}
}

// A call is our end of one connection.
type call struct {
	index int
	rail  *rcRail
	end   snapshot.End
	// remote is the peer's queue pair, once it has granted one.
	remote uint32
}

func (c *RC) sendSome(ctx context.Context, b *Batch, first, end int) {
	send := func(call call) {
		packet := b.Launch(call.index, 0)
		b.sendFailed(call.index, "sending a probe", call.rail.port.Send(call.end.QPN, verbs.Destination{}, packet.Header(), packet.Size))
	}
	silent := func() bool {
		return slices.ContainsFunc(b.Outcomes(0)[first:end], func(o Outcome) bool { return o.Reason == classify.Timeout })
	}
	c.withCalls(ctx, b, c.prepare(b, first, end, false), send, func() {
		for deadline := time.Now().Add(c.timeout); silent() && time.Now().Before(deadline) && ctx.Err() == nil; {
			time.Sleep(c.timeout / 50)
		}
	})
}

// withCalls connects the calls, uses each that it could, and hangs up after linger.
func (c *RC) withCalls(ctx context.Context, b *Batch, calls []call, use func(call), linger func()) {
	if len(calls) == 0 {
		return
	}
	request := snapshot.ConnectRequest{Version: snapshot.Version, Token: b.Remote.Token, Session: b.Peer.Session}
	for _, call := range calls {
		request.Ends = append(request.Ends, call.end)
	}
	reply, err := c.dial(ctx, b.Peer.Address, request)
	if ctx.Err() == nil {
		b.logError(calls[0].index, "asking the peer for queue pairs", err)
	}
	if err != nil || len(reply.Ends) != len(calls) {
		reply.Ends = slices.Repeat([]snapshot.Grant{{Refused: classify.Unavailable}}, len(calls))
	}
	var connecting sync.WaitGroup
	for k, call := range calls {
		connecting.Go(func() {
			if c.connect(b, call, reply.Ends[k]) {
				call.remote = reply.Ends[k].QPN
				use(call)
			}
		})
	}
	connecting.Wait()
	linger()

	request.Ends = nil
	outcomes := b.Outcomes(0)
	for k, call := range calls {
		echoed := outcomes[call.index].Echoed
		c.hangUp(call.rail, call.end.QPN, echoed)
		if !echoed && reply.Ends[k].Refused == "" {
			request.Done = append(request.Done, snapshot.End{Rail: call.end.Rail, QPN: reply.Ends[k].QPN})
		}
	}
	if request.Done != nil {
		_, _ = c.dial(ctx, b.Peer.Address, request) // or else they end by themselves
	}
}

func (c *RC) prepare(b *Batch, first, end int, bulk bool) (calls []call) {
	for i := first; i < end; i++ {
		src, dst := b.Ends(i)
		p, ours, theirs := b.Probes[i], src.Endpoints[classify.RC], dst.Endpoints[classify.RC]
		rail, open := c.rails.get(p.Src)
		partition, shared := sharedPartition(src, dst, ours, theirs)
		if !open || !shared {
			b.Skip(i, classify.Unavailable)
			continue
		}
		qpn, err := rail.createQP(partition.PKey, bulk, false)
		if b.sendFailed(i, "creating a queue pair", err) {
			continue
		}
		calls = append(calls, call{index: i, rail: rail, end: snapshot.End{
			Rail: p.Dst, GID: gidFor(src, dst), LID: src.LID, PKey: partition.PKey, QPN: qpn,
			MTU: min(ours.MTU, theirs.MTU), Flow: uint8(p.Flow), SL: p.Class.SL, TClass: p.Class.TClass, Bulk: bulk,
		}})
	}
	return calls
}

func (c *RC) connect(b *Batch, call call, grant snapshot.Grant) (connected bool) {
	i, p := call.index, b.Probes[call.index]
	switch grant.Refused {
	case "":
	case classify.PeerNoRoute, classify.PeerWrongEgress, classify.LostReturn:
		b.Fail(i, grant.Refused)
		return false
	case classify.Unavailable:
		b.Skip(i, grant.Refused)
		return false
	default:
		b.Skip(i, classify.Disturbed)
		return false
	}
	src, dst := b.Ends(i)
	to := call.rail.vector(gidIndex(src), gidFor(dst, src), dst.LID, int(p.Flow), p.Class)
	err := call.rail.connect(&c.resolver, call.end.QPN, to, p.Route, grant.QPN, call.end.MTU)
	call.rail.refusals.note(connectingQueuePairs, err)
	return !b.sendFailed(i, "connecting a queue pair", err)
}
