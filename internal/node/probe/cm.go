package probe

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

// CM probes with the handshake of the RDMA connection manager, in which the kernel
// builds the path. The probe is the request's private data, and the echo the answer's.
type CM struct {
	hub     *Hub
	open    Opener
	timeout time.Duration
	rails   railSet[*cmRail]
	// asking bounds the requests in flight.
	asking chan struct{}
}

type cmRail struct {
	*verbs.CM
	stopped chan struct{}
}

// NewCM returns the cm method. A request gets timeout to be answered.
func NewCM(hub *Hub, open Opener, timeout time.Duration) *CM {
	c := &CM{hub: hub, open: open, timeout: timeout, asking: make(chan struct{}, 64)}
	c.rails = railSet[*cmRail]{method: classify.CM, errors: hub.errors, open: c.listen, identity: func(r snapshot.Rail) string {
		if !r.Address.IsValid() { // InfiniBand without IPoIB
			return ""
		}
		return rdmaIdentity(r)
	}}
	return c
}

// Name implements Method.
func (*CM) Name() classify.Method { return classify.CM }

// Sync implements Method.
func (c *CM) Sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return c.rails.sync(ctx, rails)
}

// Close implements Method.
func (c *CM) Close() { c.rails.close() }

func (c *CM) listen(r snapshot.Rail) (*cmRail, error) {
	id, err := verbs.OpenCM(r.Address, r.NodeGUID, r.Port)
	if err != nil {
		return nil, err
	}
	if err := id.Listen(); err != nil {
		id.Close()
		return nil, err
	}
	rail := &cmRail{id, make(chan struct{})}
	go func() {
		defer close(rail.stopped)
		_ = id.Serve(func(head [HeaderSize]byte) (echo [HeaderSize]byte) { // ends with the identifier or its device
			if p, ok := Parse(head[:], HeaderSize); ok {
				if reply, ok := c.hub.Handle(Arrival{Method: classify.CM, Rail: r.Number, At: time.Now()}, p); ok {
					return reply.Header()
				}
			}
			return echo
		})
	}()
	return rail, nil
}

func (r *cmRail) endpoint() snapshot.Endpoint {
	return snapshot.Endpoint{Port: r.Port, MTU: HeaderSize, OneFlow: true}
}

func (*cmRail) obstacle() error { return nil }

func (r *cmRail) tend() bool {
	select {
	case <-r.stopped:
		return false
	default:
		return true
	}
}

func (r *cmRail) close() {
	r.Close()
	<-r.stopped
}

// Send implements Method. It returns when every request has had its time.
func (c *CM) Send(ctx context.Context, b *Batch) {
	ports := map[int]Port{}
	var asking sync.WaitGroup
	for i, p := range b.Probes {
		src, _ := b.Ends(i)
		if ports[p.Src] == nil {
			port, err := c.open(src.Device, src.Port, verbs.Depth{Receives: cap(c.asking), Sends: cap(c.asking)})
			if b.logError(i, "opening the device", err) {
				b.Skip(i, classify.Unavailable)
				continue
			}
			defer port.Close()
			ports[p.Src] = port
		}
		port := ports[p.Src]
		select {
		case c.asking <- struct{}{}:
			asking.Go(func() {
				c.ask(b, i, port)
				<-c.asking
			})
		case <-ctx.Done():
		}
	}
	asking.Wait()
}

func (c *CM) ask(b *Batch, i int, port Port) {
	src, dst := b.Ends(i)
	qpn, err := port.CreateQP(verbs.QPConfig{Reliable: true, Sends: 1})
	if b.sendFailed(i, "creating a queue pair", err) {
		return
	}
	defer port.DestroyQP(qpn)
	id, err := verbs.OpenCM(src.Address, src.NodeGUID, src.Port)
	if b.logError(i, "opening the connection manager", err) {
		b.Skip(i, classify.Unavailable)
		return
	}
	defer id.Close()
	var head [HeaderSize]byte
	if err = id.Resolve(netip.AddrPortFrom(dst.Address, dst.Endpoints[classify.CM].Port), b.Probes[i].Class.TClass, c.timeout); err == nil {
		if head, err = id.Request(qpn, b.Launch(i, 0).Header(), c.timeout); errors.Is(err, os.ErrDeadlineExceeded) {
			return // a launched probe is lost until it is echoed
		}
	}
	echo, ok := Parse(head[:], HeaderSize)
	switch {
	case ok && echo.Echo:
		c.hub.Handle(Arrival{Method: classify.CM, Rail: src.Number, At: time.Now()}, echo)
	case errors.Is(err, verbs.ErrRejected):
		b.Fail(i, classify.Rejected)
	case !b.sendFailed(i, "requesting a connection", err):
		b.Skip(i, classify.Disturbed)
	}
}
