//go:build e2e && bench

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
)

// The benchmarks print figures, and fail only where they could not measure.

// unitsTimerSlack has a guest's exporter run as it does under the systemd unit.
const unitsTimerSlack = "echo 2000000 >/proc/self/timerslack_ns"

func row(t *testing.T, format string, args ...any) {
	t.Helper()
	t.Logf("| "+format, args...)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func number(t *testing.T, text string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestBenchLab(t *testing.T) {
	l := newLab(t, softRoCE, 1, 4, 2)
	sh(t, `cc -O2 -Wall -Werror -o %[1]s/prober testdata/prober.c -libverbs; cp "$(command -v ib_write_bw)" %[1]s
		cp $(ldd %[1]s/ib_write_bw | grep -oE '=> /\S+' | cut -c4-) %[1]s`, l.shared)
	for _, g := range l.nodes {
		g.run(t, "mkdir /peers; cp /shared/* /peers")
	}
	for _, s := range []situation{{"Round", benchRound}, {"ColdStart", benchColdStart}, {"Check", benchCheck}, {"Fault", benchFault},
		{"Memory", benchMemory}, {"Matrix", benchMatrix}} {
		t.Run(s.name, func(t *testing.T) {
			s.test(t, l)
			for _, g := range l.nodes {
				g.stop(t)
			}
		})
	}
}

// benchRound takes turns between the two, as an emulator's speed drifts.
func benchRound(t *testing.T, l *lab) {
	us, peer := l.nodes[0], l.nodes[1]
	pid := peer.run(t, "/peers/prober %d 2 >/tmp/qpns 2>&1 & echo $!", labRails)
	defer peer.run(t, "kill %s", pid)
	qpns := peer.run(t, "until [ -s /tmp/qpns ]; do sleep 0.1; done; cat /tmp/qpns")
	peer.start(t, unitsTimerSlack, "--probe.methods ud --probe.interval 1h")
	var ours, whole, theirs []float64
	for range 3 {
		theirs = append(theirs, number(t, us.run(t, "/peers/prober %d 1 2 15 %s", labRails, qpns)))
		us.start(t, unitsTimerSlack, "--probe.methods ud --probe.interval 700ms --log.level debug")
		us.await(t, patience, shape("ud", "full"))
		// The first 16 rounds make address handles, as the other's first does.
		log := us.run(t, "until [ $(grep -c msg=round /tmp/log) -ge 32 ]; do sleep 2; done; grep msg=round /tmp/log | tail -n 15")
		for _, match := range regexp.MustCompile(`seconds=(\S+) probing=(\S+)`).FindAllStringSubmatch(log, -1) {
			whole, ours = append(whole, 1000*number(t, match[1])), append(ours, 1000*number(t, match[2]))
		}
		us.stop(t)
		us.run(t, "rm /tmp/log")
	}
	row(t, "a healthy ud round: %.0f ms, against %.0f ms in C: %.2f×", median(ours), median(theirs), median(ours)/median(theirs))
	row(t, "with its reading of the inventory: %.0f ms: %.2f×", median(whole), median(whole)/median(theirs))
}

// awaitLog returns the guest's time of the first new line that matches.
func (g *guest) awaitLog(t *testing.T, skip, pattern string) time.Time {
	t.Helper()
	line := g.run(t, "until tail -n +$((%s + 1)) /tmp/log | grep -m 1 '%s'; do sleep 2; done", skip, pattern)
	at, err := time.Parse(time.RFC3339Nano, regexp.MustCompile(`time=(\S+)`).FindStringSubmatch(line)[1])
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// mark returns the length of the log, and the guest's time.
func (g *guest) mark(t *testing.T) (lines string, now time.Time) {
	t.Helper()
	out := strings.Fields(g.run(t, "touch /tmp/log; wc -l </tmp/log; adjtimex | sed -n 's/.*tv_u*sec: *//p'"))
	return out[0], time.Unix(int64(number(t, out[1])), 1000*int64(number(t, out[2])))
}

func benchColdStart(t *testing.T, l *lab) {
	us, peer := l.nodes[0], l.nodes[1]
	l.inject(t, l.roceFilter())
	peer.start(t, unitsTimerSlack)
	peer.rounds(t, 1)
	var took []float64
	for range 5 {
		us.stop(t)
		lines, began := us.mark(t)
		us.start(t, unitsTimerSlack)
		took = append(took, us.awaitLog(t, lines, " verdict=rdma_rail_only").Sub(began).Seconds())
	}
	row(t, "first rail-only verdict from a cold start: %.1f s, the median of %.1f", median(took), took)
}

func benchCheck(t *testing.T, l *lab) {
	l.inject(t, l.roceFilter())
	var together, alone []float64
	measure := func(into *[]float64, run func(*testing.T, string) outcome) {
		for range 3 {
			o := run(t, "")
			o.is(t, "0", classify.RDMARailOnly, classify.ShapeFull, classify.ShapeDiagonal)
			o.swept(t, "")
			*into = append(*into, o.took.Seconds())
		}
	}
	measure(&together, l.checkTogether)
	l.nodes[1].start(t, unitsTimerSlack)
	l.nodes[1].rounds(t, 1)
	measure(&alone, func(t *testing.T, _ string) outcome {
		o, err := l.nodes[0].check("--peer node2")
		if err != nil {
			t.Fatal(err)
		}
		return o
	})
	row(t, "a confirmed check with sweeps: %.1f s in a rendezvous, %.1f s with --peer", together, alone)
}

func benchFault(t *testing.T, l *lab) {
	us, random := l.nodes[0], rand.New(rand.NewPCG(1, 1))
	l.start(t)
	l.await(t, patience, healthy()...)
	var took []float64
	for range 20 {
		time.Sleep(time.Duration(random.Int64N(int64(5 * time.Second)))) // any point of the interval
		lines, began := us.mark(t)
		repair := l.inject(t, l.roceFilter())
		took = append(took, us.awaitLog(t, lines, " verdict=rdma_rail_only").Sub(began).Seconds())
		repair()
		us.await(t, patience, verdict("full_mesh"))
	}
	slices.Sort(took)
	row(t, "fault to changed verdict: median %.1f s, 19th of 20 %.1f s, worst %.1f s", median(took), took[18], took[19])
}

func benchMemory(t *testing.T, l *lab) {
	us := l.nodes[0]
	l.start(t)
	l.await(t, patience, append(healthy(), confirmed())...)
	us.rounds(t, 12)
	row(t, "resident on Soft-RoCE, with one peer: %s kB", us.run(t, "awk '/^VmRSS/ { print $2 }' /proc/%s/status", us.pid))
	t.Log(us.run(t, `awk '$1 ~ /-/ { file = $6 } /^Rss/ { kB[file] += $2 } END { for (file in kB) print kB[file], `+
		`file }' /proc/%s/smaps | sort -rn | head -n 12`, us.pid))
}

// benchMatrix measures the same fabric as scripts do: a row of eight cells at a time.
func benchMatrix(t *testing.T, l *lab) {
	l.inject(t, l.roceFilter())
	const each = "for rail in 0 1 2 3 4 5 6 7; do (LD_LIBRARY_PATH=/peers timeout 15 /peers/ib_write_bw -x 1 -s 64 -n 5 -F -p %d$rail -d " +
		"%s >/dev/null 2>&1 && echo passed) & done; wait"
	began, passed := time.Now(), 0
	for src := range labRails {
		served := make(chan error)
		go func() {
			_, err := l.nodes[1].shell(fmt.Sprintf(each, 1850+src, "rxe$rail"))
			served <- err
		}()
		l.nodes[1].run(t, "until [ $(netstat -ltn | grep -c ':%d. ') -ge 8 ]; do sleep 0.1; done", 1850+src)
		passed += strings.Count(l.nodes[0].run(t, each, 1850+src, fmt.Sprint("rxe", src, " node2")), "passed")
		if err := <-served; err != nil {
			t.Fatal(err)
		}
	}
	row(t, "the matrix with ib_write_bw: %.0f s", time.Since(began).Seconds())
	if passed != labRails {
		t.Errorf("%d cells passed", passed)
	}
}
