package snapshot

import (
	"encoding/hex"
	"errors"
	"net/netip"
	"time"

	"github.com/railscope/railscope/classify"
)

// Advert is what a node tells those who probe it.
type Advert struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Wire lists the versions of the probe format that the node answers.
	Wire []int `json:"wire"`
	// Token must be in every probe. It is new for each process.
	Token Token `json:"token"`
	// Epoch changes whenever an address or endpoint does. Echoes carry it too.
	Epoch uint32 `json:"epoch"`
	// LocalDrops rises whenever the node may have dropped one of the asker's probes itself.
	LocalDrops uint32        `json:"trouble"`
	Rails      []Rail        `json:"rails"`
	Lag        time.Duration `json:"lag_ns,omitempty"`
	View       classify.View `json:"view,omitzero"`
	// ViewAge is how long ago the round began that the view is from. It is 0 from a node that does not say.
	ViewAge  time.Duration `json:"view_age_ns,omitempty"`
	Receipts Receipts      `json:"receipts,omitzero"`
	// StallAge is how long ago the node's last stall stopped casting doubt on its silence, or 0 if it has had none.
	StallAge time.Duration `json:"stall_age_ns,omitempty"`
}

// Token is a responder's secret, written in hexadecimal.
type Token [16]byte

// MarshalText implements encoding.TextMarshaler.
func (t Token) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, t[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Token) UnmarshalText(text []byte) error {
	if len(text) != 2*len(t) {
		return errors.New("a token has 32 hexadecimal digits")
	}
	_, err := hex.Decode(t[:], text)
	return err
}

// Receipts say which of one prober's recent probes arrived.
type Receipts struct {
	// Newest is the highest sequence number seen. Bit seq mod 8×len(Bits), counted
	// from the low bit of the first byte, is set for each recent one that arrived.
	Newest uint32 `json:"newest"`
	Bits   []byte `json:"bits"`
	// Refused lists the cells whose probes arrive and cannot be answered.
	Refused []Refusal `json:"refused,omitempty"`
	// Drops holds what the next echo of udp and of ud would say of the responder's own drops.
	Drops map[classify.Method]LocalDrops `json:"drops,omitempty"`
}

// Refusal is why a responder does not answer a cell.
type Refusal struct {
	Src    int             `json:"src_rail"`
	Dst    int             `json:"dst_rail"`
	Reason classify.Reason `json:"reason"`
}

// Arrived says whether a probe reached the responder, if it still remembers.
func (r Receipts) Arrived(seq uint32) classify.Result {
	size := uint32(8 * len(r.Bits))
	age := int32(r.Newest - seq)
	switch {
	case size == 0 || age >= 0 && uint32(age) >= size:
		return classify.Unknown
	case age >= 0 && r.Bits[seq%size/8]&(1<<(seq%8)) != 0:
		return classify.Pass
	default:
		return classify.Fail
	}
}

// ConnectRequest asks a responder for RC queue pairs, each good for one echo.
type ConnectRequest struct {
	Version int   `json:"version"`
	Token   Token `json:"token"`
	// Session is that of the caller's probes, which show that it is on the rails.
	Session uint64 `json:"session,string"`
	Ends    []End  `json:"ends"`
	// Done names earlier grants that are no longer needed, by rail and the responder's queue pair.
	Done []End `json:"done,omitempty"`
}

// End is the prober's end of one RC connection.
type End struct {
	// Rail is the responder's rail to connect to.
	Rail   int        `json:"rail"`
	GID    netip.Addr `json:"gid,omitzero"`
	LID    uint16     `json:"lid,omitempty"`
	PKey   uint16     `json:"pkey,omitempty"`
	QPN    uint32     `json:"qpn"`
	MTU    int        `json:"mtu"`
	Flow   uint8      `json:"flow"`
	SL     uint8      `json:"sl"`
	TClass uint8      `json:"tclass"`
	// Bulk asks for a stream, which only a check with --bandwidth grants.
	Bulk bool `json:"bulk,omitempty"`
}

// ConnectReply answers a ConnectRequest, end for end.
type ConnectReply struct {
	Version int     `json:"version"`
	Ends    []Grant `json:"ends"`
}

// Grant is a connected queue pair, or the reason why there is none.
type Grant struct {
	QPN     uint32          `json:"qpn,omitempty"`
	Refused classify.Reason `json:"refused,omitempty"`
}

// AnnexRequest asks a node to open, for a while, what only a check probes.
type AnnexRequest struct {
	Version int   `json:"version"`
	Token   Token `json:"token"`
	// Session is as in a ConnectRequest.
	Session uint64 `json:"session,string"`
}

// Annex answers an AnnexRequest.
type Annex struct {
	Version int `json:"version"`
	// Listeners holds, by method and rail, those of the methods that only a check uses.
	Listeners map[classify.Method]map[int]Endpoint `json:"listeners,omitempty"`
	// Management has the management NIC as its only rail, if that is an RDMA device.
	Management *Advert `json:"management,omitempty"`
}
