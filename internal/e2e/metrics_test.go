//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func get(url string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

// metrics is the text of one scrape.
type metrics string

// match returns the samples of a metric that have all the labels, each as name="value".
func (m metrics) match(name string, labels ...string) (lines []string) {
	for line := range strings.Lines(string(m)) {
		rest, ok := strings.CutPrefix(line, "railscope_"+name)
		lacks := func(label string) bool {
			return !strings.Contains(rest, "{"+label) && !strings.Contains(rest, ","+label)
		}
		if ok && (rest[0] == '{' || rest[0] == ' ') && !slices.ContainsFunc(labels, lacks) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func (m metrics) sum(name string, labels ...string) (total float64) {
	for _, line := range m.match(name, labels...) {
		value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
		total += value
	}
	return total
}

// A claim is something that a scrape should show.
type claim func(metrics) error

func is(value float64, name string, labels ...string) claim {
	return func(m metrics) error {
		if len(m.match(name, labels...)) == 0 || m.sum(name, labels...) != value {
			return fmt.Errorf("%s%v is not %g", name, labels, value)
		}
		return nil
	}
}

func label[T any](name string, value T) string { return fmt.Sprintf(`%s="%v"`, name, value) }

func verdict(v string) claim { return is(1, "fabric_verdict", label("verdict", v)) }
func confirmed() claim       { return is(1, "fabric_verdict_confirmed") }

// shape claims one shape of a method against every peer.
func shape(method, s string) claim {
	return func(m metrics) error {
		return is(max(1, m.sum("matrix_shape", label("method", method))), "matrix_shape", label("method", method), label("shape", s))(m)
	}
}

func finding(labels ...string) claim {
	return func(m metrics) error {
		if len(m.match("finding", labels...)) == 0 {
			return fmt.Errorf("no finding has %v", labels)
		}
		return nil
	}
}

// noWarning claims that no finding is of severity warning or above.
func noWarning() claim {
	return func(m metrics) error {
		if got := len(m.match("finding")) - len(m.match("finding", `severity="info"`)); got != 0 {
			return fmt.Errorf("%d warnings", got)
		}
		return nil
	}
}

func healthy() []claim {
	return []claim{verdict("full_mesh"), shape("udp", "full"), shape("ud", "full"), noWarning()}
}

func (g *guest) url() string { return "http://" + g.address + ":14791" }

// await waits until one scrape bears out all the claims, and returns that scrape.
func (g *guest) await(t *testing.T, limit time.Duration, claims ...claim) (m metrics) {
	t.Helper()
	eventually(t, limit, func() error {
		text, err := get(g.url() + "/metrics")
		m = metrics(text)
		errs := []error{err}
		for _, c := range claims {
			errs = append(errs, c(m))
		}
		if err := errors.Join(errs...); err != nil {
			state := slices.DeleteFunc(slices.Concat(m.match("fabric_verdict"), m.match("matrix_shape"), m.match("finding")),
				func(line string) bool { return strings.HasSuffix(line, " 0") })
			return fmt.Errorf("%s: %w\n%s", g.name, err, strings.Join(state, "\n"))
		}
		return nil
	})
	return m
}

// patience is for what has no deadline of its own.
const patience = 90 * time.Second

// rounds lets the exporter run as many more rounds, and returns the scrape after them.
func (g *guest) rounds(t *testing.T, n float64) metrics {
	t.Helper()
	return g.await(t, 2*patience, g.moreRounds(t, n))
}

func (g *guest) moreRounds(t *testing.T, n float64) claim {
	t.Helper()
	goal := g.await(t, patience).sum("rounds_total") + n
	return func(m metrics) error {
		if m.sum("rounds_total") < goal {
			return errors.New("too few rounds")
		}
		return nil
	}
}

func (l *lab) rounds(t *testing.T, n float64) {
	t.Helper()
	goals := map[*guest]claim{}
	for _, g := range l.nodes {
		goals[g] = g.moreRounds(t, n)
	}
	for g, goal := range goals {
		g.await(t, 2*patience, goal)
	}
}

func (l *lab) await(t *testing.T, limit time.Duration, claims ...claim) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for _, g := range l.nodes {
		g.await(t, time.Until(deadline), claims...)
	}
}

func (l *lab) forbid(t *testing.T, pattern string) {
	t.Helper()
	for _, g := range l.nodes {
		g.forbid(t, pattern)
	}
}

func (l *lab) start(t *testing.T, flags ...string) {
	t.Helper()
	for _, g := range l.nodes {
		g.start(t, "", flags...)
	}
}

// Patterns for forbid.
const (
	anyRailOnly = ` verdict=(rdma_)?rail_only`
	notFullMesh = ` verdict=(rdma_rail_only|rail_only|planes|inconclusive)`
	anyWarning  = `msg=finding .*severity=(warning|critical)`
)

// A situation is one case on a running lab. It starts from a healthy fabric.
type situation struct {
	name string
	test func(*testing.T, *lab)
}

func (l *lab) pids() (pids []string) {
	for _, g := range l.nodes {
		pids = append(pids, g.pid)
	}
	return pids
}

func (l *lab) run(t *testing.T, situations []situation) {
	t.Helper()
	l.start(t)
	pids := l.pids()
	for _, s := range situations {
		sound := true
		t.Run(s.name, func(t *testing.T) {
			l.forbid(t, "fatal error")
			sound = false
			// A node may look healthy only because it has not yet noticed a peer's restart.
			if now := l.pids(); !slices.Equal(now, pids) {
				pids = now
				l.rounds(t, 2)
			}
			l.await(t, patience, healthy()...)
			sound = true
			s.test(t, l)
		})
		if !sound {
			t.Fatal("the lab is not healthy, so the remaining cases cannot run")
		}
	}
}
