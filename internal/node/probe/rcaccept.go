package probe

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// grantLife covers the prober's connecting and its time-out.
	grantLife = 5 * time.Second
	// echoLife leaves an echo time to be acknowledged.
	echoLife = 300 * time.Millisecond
)

type rcRail struct {
	rdmaRail
	connecting chan struct{}
	// tried is when the device was last asked for a queue pair just to see.
	tried time.Time

	mu sync.Mutex
	// granted holds the timer that ends each of the peers' connections.
	granted map[uint32]*time.Timer
}

func (r *rcRail) endpoint() snapshot.Endpoint {
	e := r.baseEndpoint()
	for _, key := range partitions(&r.rail) {
		e.Queues = append(e.Queues, snapshot.QP{PKey: key.Key})
	}
	return e
}

func (r *rcRail) tend() bool {
	const tryEvery = 30 * time.Second
	if time.Since(r.tried) > tryEvery || r.refusals.pending(makingQueuePairs) {
		_ = r.tryQP()
	}
	return r.port.Healthy()
}

// tryQP finds out whether the device gives a queue pair, which probes ask too rarely to show.
func (r *rcRail) tryQP() error {
	r.tried = time.Now()
	qpn, err := r.createQP(partitions(&r.rail)[0].Key, false, false)
	if err == nil {
		r.port.DestroyQP(qpn)
	}
	return err
}

func (r *rcRail) createQP(pkey uint16, bulk, answering bool) (uint32, error) {
	entry, _ := membership(&r.rail, pkey)
	config := verbs.QPConfig{Reliable: true, Bulk: bulk, PKeyIndex: entry.Index, Sends: 1, Receives: 1}
	if bulk && answering {
		config.Receives = streamDepth
	} else if bulk {
		config.Sends = streamDepth
	}
	qpn, err := r.port.CreateQP(config)
	if !bulk {
		r.refusals.note(makingQueuePairs, err)
	}
	return qpn, err
}

func (r *rcRail) connect(resolver *resolver, qpn uint32, to verbs.Route, route snapshot.Route, remote uint32, mtu int) error {
	if !resolver.resolve(&r.rail, to.GID.Unmap(), route) {
		return errNoNeighbour
	}
	r.connecting <- struct{}{}
	defer func() { <-r.connecting }()
	return r.port.Connect(qpn, to, remote, mtu)
}

func (r *rcRail) handle(m verbs.Message, p Packet) {
	reply, ok := r.hub.Handle(Arrival{Method: classify.RC, Rail: r.rail.Number, At: time.Now()}, p)
	if !ok {
		return
	}
	if r.hub.errors.note(classify.RC, r.rail.Number, "sending an echo", r.port.Send(m.QP, verbs.Destination{}, reply.Header(), reply.Size)) {
		r.hub.NoteLocalDrop(classify.RC, r.rail.Number)
	}
	r.endIn(m.QP, echoLife)
}

func (r *rcRail) endIn(qpn uint32, d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if timer := r.granted[qpn]; timer != nil && timer.Stop() {
		timer.Reset(d)
	}
}

// Release implements Acceptor.
func (c *RC) Release(ends []snapshot.End) {
	for _, end := range ends {
		if rail, ok := c.rails.get(end.Rail); ok {
			rail.endIn(end.QPN, 0)
		}
	}
}

// Accept implements Acceptor. The caller has checked who asks.
func (c *RC) Accept(ctx context.Context, ends []snapshot.End) []snapshot.Grant {
	grants := make([]snapshot.Grant, len(ends))
	ctx, cancel := context.WithTimeout(ctx, 2*echoLife)
	defer cancel()
	var accepting sync.WaitGroup
	for i, end := range ends {
		grants[i].Refused = classify.Disturbed
		if !c.grants.Allow() {
			continue
		}
		select {
		case c.granted <- struct{}{}:
			accepting.Go(func() {
				grants[i] = c.accept(end)
				if grants[i].Refused != "" {
					<-c.granted
				}
			})
		case <-ctx.Done():
		}
	}
	accepting.Wait()
	return grants
}

func (c *RC) accept(end snapshot.End) snapshot.Grant {
	rail, ok := c.rails.get(end.Rail)
	if !ok || end.MTU < 256 || end.MTU > rail.info.MTU || end.SL > 15 || end.Bulk && !c.streams {
		return snapshot.Grant{Refused: classify.Unavailable}
	}
	var from netip.Addr
	if rail.rail.Transport == snapshot.RoCE {
		from = end.GID.Unmap()
		if !snapshot.RailAddress(from) {
			return snapshot.Grant{Refused: classify.Unavailable}
		}
	}
	route := c.hub.routeBack(end.Rail, snapshot.GID{}, from)
	if route.Problem != "" {
		return snapshot.Grant{Refused: route.Problem}
	}
	if route.OnLink && !c.hub.reserve(end.Rail, route, incoming) {
		return snapshot.Grant{Refused: classify.NeighbourBudget}
	}
	qpn, err := rail.createQP(end.PKey, end.Bulk, true)
	if c.hub.errors.note(classify.RC, end.Rail, "creating a queue pair for a peer", err) {
		return snapshot.Grant{Refused: classify.Disturbed}
	}
	to := rail.vector(gidIndex(&rail.rail), end.GID, end.LID, Flows+int(end.Flow), Class{end.SL, end.TClass})
	if err := rail.connect(&c.resolver, qpn, to, route, end.QPN, end.MTU); err != nil {
		rail.port.DestroyQP(qpn)
		if unresolved(err) {
			return snapshot.Grant{Refused: classify.LostReturn}
		}
		c.hub.errors.note(classify.RC, end.Rail, "connecting a queue pair for a peer", err)
		return snapshot.Grant{Refused: classify.Disturbed}
	}
	life := grantLife
	if end.Bulk {
		life = streamLife
	}
	rail.mu.Lock()
	defer rail.mu.Unlock()
	rail.granted[qpn] = time.AfterFunc(life, func() {
		rail.mu.Lock()
		delete(rail.granted, qpn)
		rail.mu.Unlock()
		c.hangUp(rail, qpn, false)
		<-c.granted
	})
	return snapshot.Grant{QPN: qpn}
}
