package probe

import (
	"encoding/binary"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// WireVersion is the version of the probe format. A node lists the versions that
// it answers in its advert, so a later format can live beside this one.
const WireVersion = 1

// HeaderSize is the smallest payload. Zeros pad a larger one.
const HeaderSize = 56

const (
	magic     = "RSCP"
	typeProbe = 1
	typeEcho  = 2

	wrongArrivalFlag, arrivedClassFlag = 1, 2
)

// Packet is a probe or its echo. docs/protocol.md has the layout.
type Packet struct {
	Echo bool
	// Size is that of the whole payload. An echo has the size of its probe.
	Size int
	// Token is the responder's, and Session is the prober's for this responder.
	Token   snapshot.Token
	Session uint64
	Seq     uint32
	classify.Pair
	Flow  Flow
	Class Class
	// ReplyTo is the prober's UDP port or queue pair. It is in the payload because
	// bnxt_re reports a message's source queue pair wrongly.
	ReplyTo uint32

	// The rest is filled in by the responder.
	Hops int
	// WrongArrival is set when the probe came in by another interface than its rail's.
	WrongArrival bool
	// Arrived is the probe's traffic class at the responder. The first release does not give it.
	Arrived    ArrivedClass
	Epoch      uint32
	LocalDrops snapshot.LocalDrops
}

// ArrivedClass is the traffic class that a packet had when it came in.
type ArrivedClass struct {
	TClass uint8
	Known  bool
}

const ecnBits = 3

// Rewritten reports whether the network has changed the DSCP, or cleared the ECN bits. Many give class 0 a DSCP by design.
func (a ArrivedClass) Rewritten(sent Class) bool {
	return a.Known && (sent.TClass>>2 != 0 && a.TClass>>2 != sent.TClass>>2 || sent.TClass&ecnBits != 0 && a.TClass&ecnBits == 0)
}

// Congested reports whether a switch has marked the packet.
func (a ArrivedClass) Congested(sent Class) bool {
	return a.TClass&ecnBits == ecnBits && sent.TClass&ecnBits != ecnBits
}

// Header encodes the packet.
func (p Packet) Header() (h [HeaderSize]byte) {
	copy(h[:], magic)
	h[4], h[5] = WireVersion, typeProbe
	if p.Echo {
		h[5] = typeEcho
	}
	binary.BigEndian.PutUint16(h[6:], uint16(p.Size))
	copy(h[8:], p.Token[:])
	binary.BigEndian.PutUint64(h[24:], p.Session)
	binary.BigEndian.PutUint32(h[32:], p.Seq)
	h[36], h[37], h[38], h[39] = byte(p.Src), byte(p.Dst), byte(p.Flow), p.Class.SL
	binary.BigEndian.PutUint32(h[40:], p.ReplyTo)
	h[44], h[45], h[46] = p.Class.TClass, byte(p.LocalDrops.Rails), byte(p.Hops)
	if p.WrongArrival {
		h[47] = wrongArrivalFlag
	}
	if p.Echo && p.Arrived.Known { // the prober knows what it sent
		h[44], h[47] = p.Arrived.TClass, h[47]|arrivedClassFlag
	}
	binary.BigEndian.PutUint32(h[48:], p.Epoch)
	binary.BigEndian.PutUint32(h[52:], p.LocalDrops.Count)
	return h
}

// Parse decodes the start of a payload of the given size.
func Parse(h []byte, size int) (Packet, bool) {
	const maxSL = 15
	if len(h) < HeaderSize || size < HeaderSize || string(h[:4]) != magic || h[4] != WireVersion ||
		h[5] != typeProbe && h[5] != typeEcho || int(binary.BigEndian.Uint16(h[6:])) != size ||
		max(h[36], h[37]) >= snapshot.MaxRails || h[39] > maxSL {
		return Packet{}, false
	}
	var arrived ArrivedClass
	if h[5] == typeEcho && h[47]&arrivedClassFlag != 0 {
		arrived = ArrivedClass{h[44], true}
	}
	return Packet{
		Arrived: arrived,
		Echo:    h[5] == typeEcho, Size: size, Token: snapshot.Token(h[8:24]),
		Session: binary.BigEndian.Uint64(h[24:]), Seq: binary.BigEndian.Uint32(h[32:]),
		Pair: classify.Pair{Src: int(h[36]), Dst: int(h[37])}, Flow: Flow(h[38]), Class: Class{SL: h[39], TClass: h[44]},
		ReplyTo: binary.BigEndian.Uint32(h[40:]), Hops: int(h[46]), WrongArrival: h[47]&wrongArrivalFlag != 0,
		Epoch:      binary.BigEndian.Uint32(h[48:]),
		LocalDrops: snapshot.LocalDrops{Count: binary.BigEndian.Uint32(h[52:]), Rails: snapshot.RailMask(h[45])},
	}, true
}

// payload returns the packet with its padding.
func (p Packet) payload() []byte {
	header := p.Header()
	payload := make([]byte, p.Size)
	copy(payload, header[:])
	return payload
}
