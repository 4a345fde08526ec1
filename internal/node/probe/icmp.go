package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
)

// ICMP pings, to show what a person would see. The peer's kernel answers, by
// whichever rail it likes, so the method decides nothing.
type ICMP struct{ rails railSet[*icmpRail] }

type icmpRail struct {
	conn    *net.UDPConn
	stopped chan struct{}
}

const icmpHeader = 8

// NewICMP returns the icmp method.
func NewICMP(hub *Hub) *ICMP {
	return &ICMP{railSet[*icmpRail]{method: classify.ICMP, errors: hub.errors, identity: ipIdentity,
		open: func(r snapshot.Rail) (*icmpRail, error) {
			file, err := trace.OpenPing(r.Netdev, r.Address)
			if errors.Is(err, unix.EACCES) {
				return nil, fmt.Errorf("net.ipv4.ping_group_range leaves this user out: %w", os.ErrPermission)
			} else if err != nil {
				return nil, err
			}
			defer file.Close()
			conn, err := net.FilePacketConn(file)
			if err != nil {
				return nil, err
			}
			rail := &icmpRail{conn.(*net.UDPConn), make(chan struct{})}
			go rail.receive(hub, r.Number)
			return rail, nil
		}}}
}

// Name implements Method.
func (*ICMP) Name() classify.Method { return classify.ICMP }

// Sync implements Method.
func (m *ICMP) Sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return m.rails.sync(ctx, rails)
}

// Close implements Method.
func (m *ICMP) Close() { m.rails.close() }

// Send implements Method.
func (m *ICMP) Send(_ context.Context, b *Batch) {
	const echoRequest4, echoRequest6 = 8, 128
	for i, p := range b.Probes {
		rail, ok := m.rails.get(p.Src)
		if !ok {
			b.Skip(i, classify.Unavailable)
			continue
		}
		_, dst := b.Ends(i)
		header := [icmpHeader]byte{echoRequest4} // the kernel fills in the rest
		if dst.Address.Is6() {
			header[0] = echoRequest6
		}
		_, err := rail.conn.WriteToUDPAddrPort(append(header[:], b.Launch(i, 0).payload()...), netip.AddrPortFrom(dst.Address, 0))
		noteSendError(b, i, err)
	}
}

func (r *icmpRail) receive(hub *Hub, rail int) {
	defer close(r.stopped)
	buffer := make([]byte, icmpHeader+HeaderSize)
	for {
		size, err := r.conn.Read(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		// The payload comes back as it went.
		if p, ok := Parse(buffer[icmpHeader:], size-icmpHeader); ok && err == nil {
			p.Echo = true
			hub.Handle(Arrival{Method: classify.ICMP, Rail: rail, At: time.Now()}, p)
		}
	}
}

func (*icmpRail) endpoint() snapshot.Endpoint {
	return snapshot.Endpoint{MTU: HeaderSize, OneFlow: true}
}

func (*icmpRail) tend() bool { return true }

func (*icmpRail) obstacle() error { return nil }

func (r *icmpRail) close() {
	_ = r.conn.Close()
	<-r.stopped
}
