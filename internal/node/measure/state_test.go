package measure

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

// settledRound is what a round takes when nothing has changed: a probe a cell, and one of full size a rail.
const settledRound = 9 + 3

func TestTransitions(t *testing.T) {
	for before, want := range map[memory][5]state{
		unremarkable:  {skipped, up, suspect, failing, unjudged},
		confirmedDown: {skipped, up, stillDown, stillDown, unjudged},
		echoedLate:    {skipped, up, unjudged, unjudged, unjudged},
	} {
		for i, o := range []observation{notProbed, echo, fewLost, manyLost, onePathLost} {
			if got := before.next(o); got != want[i] {
				t.Errorf("memory %d and observation %d give state %d, not %d", before, o, got, want[i])
			}
		}
	}
}

func TestACellFailsAfterManyFlowsAndStaysDownOnOne(t *testing.T) {
	onBench(t, false, func(b *bench) {
		flows := map[probe.Flow]bool{}
		b.lose(func(p probe.Probe) bool {
			if on(0, 1)(p) {
				flows[p.Flow] = true
			}
			return on(0, 1)(p)
		})
		b.expect("+.+ +++ +++")
		if len(flows) < flowsToFail {
			t.Errorf("it failed after %d flows", len(flows))
		}
		if sent := b.expect("+.+ +++ +++"); sent != settledRound {
			t.Errorf("keeping it down takes %d probes", sent)
		}
		b.lose(on(-1, -1))
		b.expect("+++ +++ +++")
	})
}

func TestLostFlowsAreLossAndNoFailure(t *testing.T) {
	onBench(t, false, func(b *bench) {
		// One dead spine of two, on the way out and on the way back.
		b.lose(func(p probe.Probe) bool { return p.Cross() && (p.Flow.Out()%2 == 0 || p.Flow.Back()%4 < 2) })
		for range 10 {
			b.expect("+++ +++ +++")
		}
		if cross, control := b.ud().At(0, 1), b.ud().At(0, 0); 2*cross.Lost < cross.Sent || cross.Sent == 0 || control.Lost > 0 {
			t.Errorf("a cross-rail cell has %+v, and a control %+v", cross, control)
		}
	})
}

func TestAllCrossRailCellsShareTheirFlows(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(probe.Probe.Cross)
		if sent := b.expect("+.. .+. ..+"); sent > 2*6*flowsToFail {
			t.Errorf("it took %d probes", sent)
		}
	})
}

func TestNoCellFailsWithoutItsControlsAfterwards(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(p probe.Probe) bool {
			inClosing := !slices.ContainsFunc(b.batch.Probes, probe.Probe.Cross)
			return on(0, 1)(p) || on(0, 0)(p) && inClosing
		})
		b.expect("+++ +++ +++")
	})
}

func TestDropsAtEitherEndAreNoEvidence(t *testing.T) {
	for end, rail := range map[string]int{"ours": 0, "theirs": 1} {
		onBench(t, false, func(b *bench) {
			b.lose(func(p probe.Probe) bool {
				map[string]*probe.Hub{"ours": b.Hub, "theirs": b.responder}[end].NoteLocalDrop(classify.UD, rail)
				return on(0, 1)(p)
			})
			b.expect("+++ +++ +++")
			for range 3 { // until its last pass expires
				b.round()
			}
			b.expect("+?+ +++ +++")
		})
	}
}

func TestDropsOnOneRailVoidNothingOnAnother(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(p probe.Probe) bool {
			b.Hub.NoteLocalDrop(classify.UD, 2)
			b.responder.NoteLocalDrop(classify.UD, 2)
			return on(0, 1)(p)
		})
		b.expect("+.+ +++ +++")
	})
}

func TestSilenceCountsOnlyIfThePeerLives(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(probe.Probe) bool { return true })
		b.apiError = errors.New("connection refused")
		b.expect("??? ??? ???")
		if b.ud().At(0, 0).Reason != classify.PeerSilent || !b.peer.Down() {
			t.Errorf("the reason is %s", b.ud().At(0, 0).Reason)
		}
		b.apiError = nil
		b.Consult(b.t.Context(), false)
		b.expect("... ... ...")
	})
}

func TestALateEchoIsDelayAndNoLoss(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.script = func(_ classify.Method, p probe.Probe) fate { return fateIf(on(0, 1)(p), 7*time.Second) }
		b.expect("+.+ +++ +++")
		b.expect("+++ +++ +++")
		b.expect("+++ +++ +++")
	})
}

// With cables swapped between two planes, the old passes and the new would make a full mesh.
func TestAnUndecidedCellKeepsItsPassOnlyWhileNoOtherRecovers(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(on(2, 1))
		b.expect("+++ +++ +.+")
		undecidable := func(others func(probe.Probe) bool) {
			b.lose(func(p probe.Probe) bool {
				b.Hub.NoteLocalDrop(classify.UD, 0)
				return on(0, 1)(p) || others(p)
			})
		}
		undecidable(on(2, 1))
		b.expect("+++ +++ +.+")
		undecidable(on(-1, -1))
		b.expect("+?+ +++ +++")
	})
}

func TestANICThatKeepsToOnePathLeansOnIP(t *testing.T) {
	for want, ipLoses := range map[string]func(probe.Probe) bool{
		"+.+ +++ +++": on(-1, -1),
		"+?+ +++ +++": func(p probe.Probe) bool { return p.Cross() && p.Flow.Out()%2 == 0 },
	} {
		onBench(t, true, func(b *bench) {
			b.script = func(method classify.Method, p probe.Probe) fate {
				return fateIf(method == classify.UD && on(0, 1)(p) || method == classify.UDP && ipLoses(p), lost)
			}
			b.expect(want)
		})
	}
}

func TestAViewFromBeforeOurFailureIsOutdated(t *testing.T) {
	onBench(t, false, func(b *bench) {
		outdated := func() bool {
			b.Consult(b.t.Context(), true)
			return b.Evidence(b.peer).ViewOutdated
		}
		before := outdated()
		b.lose(on(0, 1))
		b.round()
		during := outdated()
		b.round()
		if before || !during || outdated() {
			t.Errorf("outdated before the fault: %t; in its first round: %t; later: %t", before, during, outdated())
		}
	})
}

func TestTheLargestPacketIsThatOfTheNarrowestPath(t *testing.T) {
	for name, limits := range map[string][4]int{
		"every spine":       {1500, 1500, 1500, 1500},
		"one spine of four": {9000, 9000, 1500, 9000},
		"two that differ":   {9000, 2400, 1500, 9000},
	} {
		onBench(t, false, func(b *bench) {
			b.script = func(method classify.Method, p probe.Probe) fate {
				size := probe.PacketSize(method, b.Rails[0].Address, p.Size)
				return fateIf(p.Cross() && size > min(limits[p.Flow.Out()%4], limits[p.Flow.Back()/4]), lost)
			}
			for round := 0; b.LargestPacket() == 0 && round < 30; round++ {
				b.round()
				b.SearchSize(b.t.Context(), true)
			}
			if got := b.LargestPacket(); got != 1500 {
				t.Errorf("%s: the largest packet has %d bytes", name, got)
			}
			b.SearchSize(b.t.Context(), false)
			if b.LargestPacket() != 0 {
				t.Errorf("%s: the size outlives the finding", name)
			}
		})
	}
}

// fateIf returns a fate for the probes that match, and lets the others through.
func fateIf(matches bool, f fate) fate {
	if matches {
		return f
	}
	return 0
}
