package probe

import (
	"bytes"
	"encoding/hex"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/go-kit/log"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Nodes of different releases depend on these bytes.
func TestWireFormatIsFixed(t *testing.T) {
	p := Packet{
		Echo: true, Size: 4096, Token: snapshot.Token{0: 0xaa, 15: 0xbb}, Session: 0x0102030405060708, Seq: 9,
		Pair: classify.Pair{Src: 2, Dst: 3}, Flow: 4, Class: Class{SL: 5, TClass: 104}, ReplyTo: 14791, Hops: 4, WrongArrival: true, Epoch: 6,
		LocalDrops: snapshot.LocalDrops{Count: 7},
	}
	header := p.Header()
	expect(t, "bytes", hex.EncodeToString(header[:]),
		"5253435001021000"+"aa0000000000000000000000000000bb"+"0102030405060708"+"00000009"+"02030405"+"000039c7"+"68000401"+"00000006"+
			"00000007")
	parsed, _ := Parse(header[:], 4096)
	expect(t, "parsed", parsed, p)
}

func FuzzParse(f *testing.F) {
	header := Packet{Size: HeaderSize}.Header()
	f.Add(header[:])
	f.Add(header[:20])
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, ok := Parse(data, len(data)); ok {
			again := p.Header()
			if q, ok := Parse(again[:], len(data)); !ok || q != p || p.Size != len(data) {
				t.Errorf("%+v came back as %+v", p, q)
			}
		}
	})
}

// loopback runs the udp method on the loopback interface.
func loopback(t *testing.T) (*Hub, *UDP, []snapshot.Rail) {
	t.Helper()
	lo, err := net.InterfaceByName("lo")
	if err != nil {
		t.Fatal(err)
	}
	hub := NewHub(&fakeNetwork{}, log.NewNopLogger())
	rails := []snapshot.Rail{
		{Status: classify.Up, NIC: snapshot.NIC{Netdev: "lo", IfIndex: lo.Index, MTU: lo.MTU, Address: netip.MustParseAddr("127.0.0.1")}},
	}
	udp := NewUDP(hub, 0)
	t.Cleanup(udp.Close)
	endpoints, obstacles := udp.Sync(t.Context(), rails)
	if len(endpoints) != 1 {
		t.Fatal(obstacles)
	}
	rails[0].Endpoints = map[classify.Method]snapshot.Endpoint{classify.UDP: endpoints[0]}
	hub.SetRails(rails, 1, 0)
	return hub, udp, rails
}

func TestUDPSaysWhichPortItsFirstWayLeavesFrom(t *testing.T) {
	hub, udp, rails := loopback(t)
	peer, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(rails[0].Address, 0)))
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	theirs := rails[0]
	theirs.Endpoints = map[classify.Method]snapshot.Endpoint{classify.UDP: {Port: peer.LocalAddr().(*net.UDPAddr).AddrPort().Port()}}
	advert := &snapshot.Advert{Rails: []snapshot.Rail{theirs}}
	udp.Send(t.Context(), hub.NewPeer("peer").NewBatch(classify.UDP, rails, advert, make([]Probe, 1)))
	_ = peer.SetDeadline(time.Now().Add(time.Minute))
	_, from, err := peer.ReadFromUDPAddrPort(make([]byte, HeaderSize))
	if want := rails[0].Endpoints[classify.UDP].SourcePort; err != nil || from.Port() != want {
		t.Errorf("the probe is from %s, not port %d: %v", from, want, err)
	}
}

func TestUDPEchoesAtFullSize(t *testing.T) {
	hub, udp, rails := loopback(t)
	peer := hub.NewPeer("")
	b := peer.NewBatch(classify.UDP, rails, &snapshot.Advert{Token: hub.Token(), Rails: rails}, []Probe{
		{Size: maxDatagram, Class: Class{TClass: 104}},
	})
	udp.Send(t.Context(), b)
	<-b.Done()
	o := b.Outcomes(0)[0]
	expect(t, "result", o.Result, classify.Pass)
	expect(t, "hops", o.Hops, 1)
	receipts, _ := hub.Receipts(peer.Session)
	expect(t, "receipt", receipts.Arrived(b.Seq(0)), classify.Pass)
	expect(t, "receipt for the next", receipts.Arrived(b.Seq(0)+1), classify.Fail)
}

func TestProbesAreECNCapableInAnyClass(t *testing.T) {
	hub, udp, rails := loopback(t)
	for sent, want := range map[uint8]uint8{0: 2, 104: 106, 105: 105} {
		advert := &snapshot.Advert{Token: hub.Token(), Rails: rails}
		b := hub.NewPeer("").NewBatch(classify.UDP, rails, advert, []Probe{{Class: Class{TClass: sent}}})
		udp.Send(t.Context(), b)
		<-b.Done()
		expect(t, "the class on arrival", b.Outcomes(0)[0].Arrived, ArrivedClass{want, true})
	}
}

func TestOnlyACallerWhoseProbeCameByARailIsTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := NewHub(&fakeNetwork{}, log.NewNopLogger())
		hub.SetRails([]snapshot.Rail{{}}, 1, 0)
		const stranger, peer = 1, 2
		_, echoed := hub.Handle(Arrival{WrongDevice: true, OffTheRails: true, At: time.Now()}, Packet{Token: hub.Token(), Session: stranger})
		hub.Handle(Arrival{At: time.Now()}, Packet{Token: hub.Token(), Session: peer})
		expect(t, "an echo for the management network", echoed, false)
		expect(t, "the token alone", hub.Trusts(hub.Token(), 0), false)
		expect(t, "a probe by the management network", hub.Trusts(hub.Token(), stranger), false)
		expect(t, "a probe by a rail", hub.Trusts(hub.Token(), peer), true)
		expect(t, "another token", hub.Trusts(snapshot.Token{}, peer), false)
		time.Sleep(time.Hour)
		expect(t, "an old probe", hub.Trusts(hub.Token(), peer), false)
	})
}

func TestOnlyGoodProbesAreAnswered(t *testing.T) {
	hub, _, rails := loopback(t)
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	probe := func(seq uint32, change func(*Packet)) []byte {
		p := Packet{Size: 100, Token: hub.Token(), Session: 1, Seq: seq, ReplyTo: uint32(conn.LocalAddr().(*net.UDPAddr).Port)}
		change(&p)
		return p.payload()
	}
	good := func(*Packet) {}
	otherVersion := probe(5, good)
	otherVersion[4]++
	// The responder works in order, so the echo of the last proves the silence of the rest.
	for _, payload := range [][]byte{
		probe(1, good), probe(1, good), {}, bytes.Repeat([]byte{0xff}, 100), probe(2, good)[:HeaderSize], otherVersion,
		probe(3, func(p *Packet) { p.Token[7]++ }), probe(4, func(p *Packet) { p.Size = 9000 }),
		probe(6, func(p *Packet) { p.Dst = 1 }), probe(7, func(p *Packet) { p.Echo = true }), probe(8, good),
	} {
		if _, err := conn.WriteToUDPAddrPort(payload, udpAddress(&rails[0])); err != nil {
			t.Fatal(err)
		}
	}
	buffer := make([]byte, 10000)
	for _, seq := range []uint32{1, 8} {
		size, err := conn.Read(buffer)
		if echo, ok := Parse(buffer[:size], size); err != nil || !ok || echo.Seq != seq || size != 100 {
			t.Fatalf("got %d bytes for probe %d, want 100 for %d: %v", size, echo.Seq, seq, err)
		}
	}
}

func TestALateEchoIsDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub := NewHub(&fakeNetwork{}, log.NewNopLogger())
		b := hub.NewPeer("").NewBatch(classify.UD, nil, &snapshot.Advert{}, []Probe{{}})
		echo := b.Launch(0, 0)
		expect(t, "at once", b.Outcomes(time.Second)[0].Result, classify.Unknown)
		time.Sleep(3 * time.Second)
		expect(t, "after the time-out", b.Outcomes(time.Second)[0].Result, classify.Fail)
		echo.Echo = true
		hub.Handle(Arrival{Method: classify.UDP, At: time.Now()}, echo)
		expect(t, "after an echo of another method", b.Outcomes(time.Second)[0].Result, classify.Fail)
		hub.Handle(Arrival{Method: classify.UD, At: time.Now()}, echo)
		expect(t, "after the echo", b.Outcomes(time.Second)[0].RTT, 3*time.Second)
	})
}

// The clock stands still, or a slow machine would keep within the rate limit.
func TestTheResponderIsBounded(t *testing.T) { synctest.Test(t, testTheResponderIsBounded) }

func testTheResponderIsBounded(t *testing.T) {
	hub := NewHub(&fakeNetwork{}, log.NewNopLogger())
	hub.SetRails([]snapshot.Rail{{}}, 1, 1024)
	answered, now := 0, time.Now()
	for i := range 40_000 {
		from := netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)})
		if _, ok := hub.Handle(Arrival{Method: classify.UDP, From: from, At: now},
			Packet{Token: hub.Token(), Session: uint64(i % 300), Seq: uint32(i)}); ok {
			answered++
		}
	}
	expect(t, "neighbours answered", answered, 512)
	expect(t, "sessions", len(hub.sessions), maxSessions)
	expect(t, "the rate limit is owned up to", hub.LocalDrops(classify.UDP).Count > 0, true)
}

func TestOurProbesTakeAQuarterOfTheNeighbourTable(t *testing.T) {
	hub := NewHub(&fakeNetwork{}, log.NewNopLogger())
	hub.SetRails(nil, 1, 1024)
	rail := snapshot.Rail{Status: classify.Up, Endpoints: map[classify.Method]snapshot.Endpoint{classify.UDP: {}}}
	refused := 0
	for i := range 300 {
		dst := rail
		dst.Address = netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)})
		if _, cell := hub.Check(classify.UDP, &rail, &dst); cell == (classify.Cell{Reason: classify.NeighbourBudget}) {
			refused++
		}
	}
	expect(t, "cells left unknown", refused, 300-256)
}
