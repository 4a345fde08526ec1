package trace

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

func loopback() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// A pair is a socket on loopback, and a listener for it to send to.
type pair struct {
	*Socket
	t        *testing.T
	listener *ipv4.PacketConn
	to       netip.AddrPort
}

func newPair(t *testing.T) pair {
	t.Helper()
	listener, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback(), 0)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	withHopLimit := ipv4.NewPacketConn(listener)
	s, err := Open("lo", loopback())
	if err := errors.Join(err, withHopLimit.SetControlMessage(ipv4.FlagTTL, true)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return pair{s, t, withHopLimit, listener.LocalAddr().(*net.UDPAddr).AddrPort()}
}

func (p pair) receive() (payload []byte, hopLimit, port int) {
	p.t.Helper()
	payload = make([]byte, 100)
	size, control, from, err := p.listener.ReadFrom(payload)
	if err != nil {
		p.t.Fatal(err)
	}
	return payload[:size], control.TTL, from.(*net.UDPAddr).Port
}

func TestAWalkAsksEachHopInOneFlow(t *testing.T) {
	p, header := newPair(t), [HeaderSize]byte{1, 2, 3, 4, 5, 6, 7, 8}
	answers, err := p.Walk(t.Context(), Walk{To: p.to, First: 1, Hops: 3, Header: header, Size: 30, Wait: time.Millisecond})
	routers := answers.Routers
	if err != nil || len(routers) != 3 || routers[1].IsValid() || routers[2].IsValid() {
		t.Fatalf("with no router on the way, it gives %v, %v", routers, err)
	}
	for hop := 1; hop < 3; hop++ {
		payload, hopLimit, port := p.receive()
		if hopLimit != hop+1 || len(payload) != 30 || !bytes.HasPrefix(payload, append(header[:], tag, byte(hop))) || port != int(p.Share()) {
			t.Errorf("hop %d gets %v with a hop limit of %d, from port %d", hop, payload, hopLimit, port)
		}
	}
	if err := p.Send(p.to, []byte("probe"), 0); err != nil {
		t.Fatal(err)
	}
	if payload, hopLimit, _ := p.receive(); string(payload) != "probe" || hopLimit != HopLimit {
		t.Errorf("after the walk, %q arrives with a hop limit of %d", payload, hopLimit)
	}
}

func TestAWalkEndsWithItsContext(t *testing.T) {
	p := newPair(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Walk(ctx, Walk{To: p.to, Hops: 1, Wait: time.Hour}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestASharedSocketSendsInTheSameFlow(t *testing.T) {
	p := newPair(t)
	own := p.Share()
	shared, err := OpenShared("lo", netip.AddrPortFrom(loopback(), own))
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	if err := shared.Send(p.to, []byte("trace"), 106); err != nil {
		t.Fatal(err)
	}
	if _, _, port := p.receive(); port != int(own) {
		t.Errorf("it sends from port %d, not %d", port, own)
	}
}

func TestAMissingInterfaceIsNamed(t *testing.T) {
	if _, err := Open("no-such-rail", loopback()); !errors.Is(err, unix.ENODEV) || !strings.Contains(err.Error(), "no-such-rail") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAnExpiredPacketNamesARouter(t *testing.T) {
	for want, data := range map[string][]byte{
		"192.0.2.1":   {4: unix.SO_EE_ORIGIN_ICMP, 5: 11, 20: 192, 0, 2, 1},
		"2001:db8::1": {4: unix.SO_EE_ORIGIN_ICMP6, 5: 3, 24: 0x20, 0x01, 0x0d, 0xb8, 39: 1},
		"invalid IP":  {4: unix.SO_EE_ORIGIN_ICMP, 5: 3, 20: 192, 0, 2, 1}, // unreachable
	} {
		if router, _ := expiredAt(data); router.String() != want {
			t.Errorf("got %s, want %s", router, want)
		}
	}
}

// A stallingContext holds up whoever asks it, as a busy host may between any two statements.
type stallingContext struct {
	context.Context
	stall time.Duration
}

func (c stallingContext) Err() error {
	time.Sleep(c.stall)
	return c.Context.Err()
}

func TestAWalkThatStallsPastItsDeadlineEnds(t *testing.T) {
	const wait = 20 * time.Millisecond
	p := newPair(t)
	answers, err := p.Walk(stallingContext{t.Context(), 2 * wait}, Walk{To: p.to, Hops: 2, Wait: wait})
	if err != nil || len(answers.Routers) != 2 || answers.Routers[0].IsValid() {
		t.Errorf("with no router on the way, it gives %v, %v", answers.Routers, err)
	}
}
