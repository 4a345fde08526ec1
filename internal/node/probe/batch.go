package probe

import (
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Batch is a set of probes of one method to one peer. Its exported fields are
// fixed, and its methods are safe for concurrent use.
type Batch struct {
	Peer   *Peer
	Method classify.Method
	Local  []snapshot.Rail
	Remote *snapshot.Advert
	Probes []Probe

	first uint32
	done  chan struct{}

	mu       sync.Mutex
	outcomes []Outcome
	// waiting counts, for each cell without an echo, the probes that may yet get one.
	waiting map[classify.Pair]int
}

// Outcome is what has become of one probe so far.
type Outcome struct {
	// Result is Pass for an echo by the right rails, Fail for a probe that got
	// none, and Unknown for one that we did not manage to send.
	Result classify.Result
	Reason classify.Reason
	Sent   time.Time

	// Echoed is set for any echo, and the rest comes from it.
	Echoed     bool
	RTT        time.Duration
	Hops       int
	Arrived    ArrivedClass
	Epoch      uint32
	LocalDrops snapshot.LocalDrops
}

// Ends returns the rails of a probe.
func (b *Batch) Ends(i int) (src, dst *snapshot.Rail) {
	return &b.Local[b.Probes[i].Src], &b.Remote.Rails[b.Probes[i].Dst]
}

// Seq returns a probe's sequence number, as receipts have it.
func (b *Batch) Seq(i int) uint32 { return b.first + uint32(i) }

// Launch returns a probe's packet, and starts its clock.
func (b *Batch) Launch(i int, replyTo uint32) Packet {
	p := b.Probes[i]
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes[i] = Outcome{Result: classify.Fail, Reason: classify.Timeout, Sent: time.Now()}
	return Packet{
		Size: max(p.Size, HeaderSize), Token: b.Remote.Token, Session: b.Peer.Session, Seq: b.Seq(i),
		Pair: p.Pair, Flow: p.Flow, Class: p.Class, ReplyTo: replyTo,
	}
}

// Fail records that the network would not take a probe.
func (b *Batch) Fail(i int, reason classify.Reason) {
	b.settle(i, Outcome{Result: classify.Fail, Reason: reason})
}

// Skip records that a probe was not sent, through no fault of the network.
func (b *Batch) Skip(i int, reason classify.Reason) { b.settle(i, Outcome{Reason: reason}) }

// sendFailed logs a probe's error, if it has one, and records what that means for the probe.
func (b *Batch) sendFailed(i int, doing string, err error) bool {
	switch {
	case unresolved(err): // the network's doing, which a finding reports
		b.Fail(i, classify.NoNeighbour)
	case b.logError(i, doing, err):
		b.Skip(i, classify.Disturbed)
	}
	return err != nil
}

func (b *Batch) logError(i int, doing string, err error) bool {
	return b.Peer.hub.errors.note(b.Method, b.Probes[i].Src, doing, err)
}

func (b *Batch) settle(i int, o Outcome) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outcomes[i] = o
	if cell := b.Probes[i].Pair; b.waiting[cell] > 1 {
		b.waiting[cell]--
	} else {
		b.finish(cell)
	}
}

func (b *Batch) echo(i int, in Arrival, p Packet) {
	probe := b.Probes[i]
	if in.Method != b.Method || in.Rail != probe.Src || p.Pair != probe.Pair || p.Token != b.Remote.Token ||
		p.Size != max(probe.Size, HeaderSize) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	o := &b.outcomes[i]
	if o.Sent.IsZero() || o.Echoed {
		return
	}
	*o = Outcome{
		Result: classify.Pass, Sent: o.Sent, Echoed: true, RTT: max(in.At.Sub(o.Sent), 1), Hops: p.Hops, Arrived: p.Arrived, Epoch: p.Epoch,
		LocalDrops: p.LocalDrops,
	}
	if p.WrongArrival {
		o.Result, o.Reason = classify.Fail, classify.WrongArrival
	} else if in.WrongDevice {
		o.Result, o.Reason = classify.Fail, classify.WrongReturn
	}
	b.finish(probe.Pair)
}

func (b *Batch) finish(cell classify.Pair) {
	if _, open := b.waiting[cell]; open {
		delete(b.waiting, cell)
		if len(b.waiting) == 0 {
			close(b.done)
		}
	}
}

// Done is closed once every cell has an echo, or can get none.
func (b *Batch) Done() <-chan struct{} { return b.done }

// Outcomes returns the fate of each probe. A silent one counts as lost only once
// it is patience old, and a later echo still turns it into a pass.
func (b *Batch) Outcomes(patience time.Duration) []Outcome {
	b.mu.Lock()
	outcomes := slices.Clone(b.outcomes)
	b.mu.Unlock()
	now := time.Now()
	for i, o := range outcomes {
		if o.Reason == classify.Timeout && now.Sub(o.Sent) < patience {
			outcomes[i].Result, outcomes[i].Reason = classify.Unknown, classify.NotProbed
		}
	}
	return outcomes
}

// Close stops taking echoes.
func (b *Batch) Close() { b.Peer.forget(b) }
