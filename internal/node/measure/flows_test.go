package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// logged adds up the wanted flows of one series, once all rounds are recorded.
func (b *bench) logged(kind flows.Kind, wanted func(cell classify.Pair, way int) bool) (sent, lost int) {
	b.FlushFlows(b.t.Context())
	r := b.Flows.ReportWithEchoes(b.Clock.Now())
	p := &r.Peers[0]
	return p.Series[kind].Count(flows.Span{To: r.Time}, func(flow int) bool { return wanted(p.Pair(p.Cell(flow)), p.Way(flow)) })
}

func everyFlow(classify.Pair, int) bool { return true }

func (b *bench) rounds(count int) {
	for range count {
		b.round()
	}
}

func TestFlowsAreCountedByTheirWayOut(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(p probe.Probe) bool { return on(0, 1)(p) && p.Flow.Out() == 5 })
		b.rounds(2 * probe.Ways)
		sent, lost := b.logged(flows.Small, func(cell classify.Pair, way int) bool { return cell == classify.Pair{Dst: 1} && way == 5 })
		if allSent, allLost := b.logged(flows.Small, everyFlow); lost == 0 || lost != sent || allLost != lost || allSent != b.sentSmall {
			t.Errorf("the flow has lost %d of %d, and all flows %d of %d, where %d were sent", lost, sent, allLost, allSent, b.sentSmall)
		}
	})
}

func TestTheLossOfALargeProbeIsCounted(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(p probe.Probe) bool { return p.Size > 0 })
		b.rounds(4)
		_, small := b.logged(flows.Small, everyFlow)
		if _, large := b.logged(flows.Large, everyFlow); small > 0 || large < 12 {
			t.Errorf("%d small and %d large probes are lost", small, large)
		}
	})
}

func TestALostEchoCountsAgainstTheFlowBack(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.script = func(method classify.Method, p probe.Probe) fate {
			if method == classify.UD && on(0, 1)(p) && p.Size == 0 && p.Flow.Back() == 5 {
				return unechoed
			}
			return echoed
		}
		b.rounds(probe.Ways + 1)
		_, out := b.logged(flows.Small, everyFlow)
		_, back := b.logged(flows.Echoes, everyFlow)
		if _, byThatWay := b.logged(flows.Echoes, func(_ classify.Pair, way int) bool { return way == 5 }); out != 0 || back == 0 ||
			byThatWay != back {
			t.Errorf("%d are lost on the way out, and %d on the way back, %d of them by way 5", out, back, byThatWay)
		}
	})
}

func TestACellThatLosesRDMASaysWhatUDPDoes(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.script = func(method classify.Method, p probe.Probe) fate {
			if method == classify.UD && on(0, 1)(p) {
				return lost
			}
			return echoed
		}
		b.rounds(4)
		_, rdma := b.logged(flows.Small, everyFlow)
		if sent, lost := b.logged(flows.IP, everyFlow); rdma == 0 || sent == 0 || lost > 0 {
			t.Errorf("ud has lost %d, and udp %d of %d", rdma, lost, sent)
		}
	})
}

func TestEchoesAloneAreNoEvidence(t *testing.T) {
	onBench(t, false, func(b *bench) {
		before, _ := b.logged(flows.Small, everyFlow)
		b.apiError = errors.New("no receipts")
		b.lose(on(0, 1))
		b.rounds(8)
		// The closing of the first round has only controls, which all echo.
		if sent, _ := b.logged(flows.Small, func(cell classify.Pair, _ int) bool { return cell.Cross() }); sent >= before {
			t.Errorf("%d cross-rail probes are counted, where all cells had %d before the losses", sent, before)
		}
	})
}

// A rail that is opened again listens on the same port as before, and sends probes and echoes from others.
func TestARailThatComesBackWithOtherPortsIsRenewed(t *testing.T) {
	onBench(t, false, func(b *bench) {
		open := func(rails []snapshot.Rail, sourcePort uint16) []snapshot.Rail {
			rails = slices.Clone(rails)
			rails[1].Endpoints = map[classify.Method]snapshot.Endpoint{classify.UDP: {MTU: 4120}}
			if sourcePort != 0 {
				rails[1].Endpoints[classify.UD] = snapshot.Endpoint{MTU: 4096, Port: 4791, SourcePort: sourcePort}
			}
			return rails
		}
		const closed = 0
		for _, sourcePort := range []uint16{50000, closed, 50000, closed, 50001} {
			b.Rails = open(b.Rails, sourcePort)
			b.round()
		}
		for _, sourcePort := range []uint16{60000, 60001} {
			advert := *b.peer.Advert
			advert.Rails = open(advert.Rails, sourcePort)
			b.peer.Advert = &advert
			b.round()
		}
		var got []string
		for _, r := range b.Flows.Report(b.Clock.Now(), 0).Peers[0].Renewals {
			got = append(got, fmt.Sprint("ours ", r.Src, ", theirs ", r.Dst))
		}
		if want := []string{"ours [1], theirs []", "ours [], theirs [1]"}; !slices.Equal(got, want) {
			t.Errorf("the renewals are %q", got)
		}
	})
}

func TestTheWatchdogTellsOneStallFromMany(t *testing.T) {
	onBench(t, false, func(b *bench) {
		ctx, stop := context.WithCancel(b.t.Context())
		defer stop()
		late := make(chan time.Duration, 2)
		go b.Watchdog.Run(ctx, func(ctx context.Context, nap time.Duration) {
			select {
			case by := <-late:
				nap += by
			default:
			}
			Sleep(ctx, nap)
		})
		for stalls, want := range []struct{ stalled, stalling bool }{{false, false}, {true, false}, {true, true}} {
			time.Sleep(time.Minute)
			began := time.Now()
			for range stalls {
				late <- 2 * time.Second
			}
			time.Sleep(10 * time.Second)
			if b.Watchdog.StalledSince(began) != want.stalled || b.Watchdog.Stalling() != want.stalling {
				t.Errorf("after %d stalls: stalled %t, stalling %t", stalls, b.Watchdog.StalledSince(began), b.Watchdog.Stalling())
			}
		}
		if stalls := b.Flows.Report(b.Clock.Now(), 0).Stalls; len(stalls) < 2 {
			t.Errorf("the log has the stalls %v", stalls)
		}
	})
}

// A round ends once each cell has an echo. A queue that overflows on the rest of the burst shows in no echo of that round.
func TestADropThatShowsAfterItsRoundIsNoLoss(t *testing.T) {
	for _, tt := range []struct {
		name     string
		theirs   bool
		method   classify.Method
		rail     int
		wantLost int
	}{
		{"the peer's rail", true, classify.UD, 1, 0}, {"our rail", false, classify.UD, 0, 0},
		{"another rail of the peer", true, classify.UD, 2, 8}, {"another rail of ours", false, classify.UD, 2, 8},
		{"another method of the peer", true, classify.UDP, 1, 8}, {"another method of ours", false, classify.UDP, 0, 8},
	} {
		onBench(t, false, func(b *bench) {
			logged := b.peer.flows
			flow := logged.Flow(logged.matrix.index(classify.Pair{Dst: 1}), 0)
			b.Flows.Follow(flows.Orders{Probes: []flows.ProbeOrder{{Peer: "b", Flow: int(flow), Count: 8}}})
			b.lose(func(p probe.Probe) bool { return p.Repeat })
			b.round()
			dropper := b.Hub
			if tt.theirs {
				dropper = b.responder
			}
			dropper.NoteLocalDrop(tt.method, tt.rail)
			if _, lost := b.logged(flows.Small, everyFlow); lost != tt.wantLost {
				t.Errorf("after a drop on %s, %d probes are lost, not %d", tt.name, lost, tt.wantLost)
			}
		})
	}
}

// With no echo to show that the peer drops nothing more, its adverts must.
func TestAnOldDropHidesNoLossOfAMethodThatIsSilent(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.responder.NoteLocalDrop(classify.UD, 1)
		b.script = func(method classify.Method, _ probe.Probe) fate {
			if method == classify.UD {
				return lost
			}
			return echoed
		}
		b.rounds(4)
		_, before := b.logged(flows.Small, everyFlow)
		b.sentSmall = 0
		b.rounds(4)
		if _, after := b.logged(flows.Small, everyFlow); after == before || after-before != b.sentSmall {
			t.Errorf("%d of %d probes are lost", after-before, b.sentSmall)
		}
	})
}
