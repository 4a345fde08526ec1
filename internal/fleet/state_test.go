package fleet

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

const firstState = "../../testdata/states/version-1.json"

// withoutASpine is a fleet of 8 nodes that has had a dead port, and whose spine routing takes out after a minute.
func withoutASpine() *synthetic.Clos {
	return &synthetic.Clos{
		Groups: 2, Size: 4, Rails: 4, Spines: 4, Pods: 1, Cores: 1, Answers: synthetic.FromTheWayIn,
		Faults: []synthetic.Fault{
			{Part: synthetic.Part{Kind: synthetic.Port, Node: 3, Rail: 1}, Loss: 1, Start: 30 * time.Second, End: time.Minute},
			{Part: synthetic.Part{Kind: synthetic.Spine, Spine: 1}, Loss: 1, Start: time.Minute, Routed: true},
		},
	}
}

// runWith watches a made-up fleet for some time from its start, in simulated time, and returns the last result and the log.
func runWith(t *testing.T, c *synthetic.Clos, path string, length time.Duration) (*snapshot.Fleet, string) {
	t.Helper()
	began, log := time.Now(), &bytes.Buffer{}
	player := c.Play(began)
	var addresses []string
	for n := range c.Nodes() {
		addresses = append(addresses, strconv.Itoa(n))
	}
	w := &Watcher{
		Addresses: func() []string { return addresses }, Every: 5 * time.Second,
		State: &StateFile{Path: path, Logger: slog.New(slog.NewTextHandler(log, nil))},
	}
	w.Fetch = func(_ context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error) {
		return player.Evidence(slices.Index(addresses, address), time.Since(began), since), nil
	}
	time.Sleep(2 * w.Every) // for the nodes' first round
	ctx, cancel := context.WithTimeout(t.Context(), length+time.Second)
	defer cancel()
	w.Run(ctx)
	return w.Latest(), log.String()
}

func ids(f *snapshot.Fleet) (all []string) {
	for _, s := range f.Switches {
		all = append(all, s.ID)
	}
	return all
}

// Nodes that have started since the spine went have never seen it.
func startedLater() *synthetic.Clos {
	c := withoutASpine()
	c.Faults = c.Faults[1:]
	c.Faults[0].Start = 0
	return c
}

func TestTheStateOutlastsTheServiceAndTheNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.json")
		before, _ := runWith(t, withoutASpine(), path, 3*time.Minute)
		for _, length := range []time.Duration{0, time.Minute} {
			after, log := runWith(t, startedLater(), path, length)
			if len(before.Episodes) != 2 || !slices.EqualFunc(after.Episodes, before.Episodes, sameEpisode) || log != "" ||
				!after.Findings[0].Since.Equal(before.Findings[0].Since) || !slices.Equal(ids(after), ids(before)) {
				t.Errorf("after %s, %v and %+v have become %v and %+v: %s", length, ids(before), before.Episodes, ids(after), after.Episodes, log)
			}
		}
	})
}

func TestTheStateOfEachReleaseOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.json")
		content, err := os.ReadFile(firstState)
		if err != nil || os.WriteFile(path, content, 0o600) != nil {
			t.Fatal(err)
		}
		f, log := runWith(t, startedLater(), path, time.Minute)
		if len(f.Episodes) != 2 || len(f.Findings) != 1 || f.Findings[0].Kind != classify.KindSwitchWithdrawn || len(f.Links) != 32 {
			t.Errorf("it has %d links and the episodes %+v: %s", len(f.Links), f.Episodes, log)
		}
	})
}

func TestADamagedStateIsSetAsideAndStopsNothing(t *testing.T) {
	for _, content := range []string{"", `{"version": 1, "map": {"swi`, `{"version": 2}`, `{"version": 1, "map": {"switches": [{}]}}`} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state.json")
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			f, log := runWith(t, startedLater(), path, time.Minute)
			aside, _ := filepath.Glob(path + ".damaged-*")
			kept, _ := os.ReadFile(append(aside, "")[0])
			fresh, _ := os.ReadFile(path)
			if _, err := parseState(fresh); err != nil || f.Health != classify.HealthOK || len(aside) != 1 || string(kept) != content ||
				strings.Count(log, "set aside") != 1 {
				t.Errorf("with %q, the fleet is %s, and %v is set aside: %v: %s", content, f.Health, aside, err, log)
			}
		})
	}
}

func TestAStateThatCannotBeWrittenIsSaidOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, log := runWith(t, startedLater(), filepath.Join(t.TempDir(), "nowhere", "state.json"), 2*time.Minute)
		if f.Health != classify.HealthOK || strings.Count(log, "cannot be written") != 1 {
			t.Errorf("the fleet is %s: %s", f.Health, log)
		}
	})
}

func FuzzState(f *testing.F) {
	content, err := os.ReadFile(firstState)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(content)
	reading := withoutASpine().Reading(time.Minute)
	f.Fuzz(func(t *testing.T, content []byte) {
		s, err := parseState(content)
		if err != nil {
			return
		}
		d := diagnose.Open(reading, s.Map).Diagnose()
		if d.Once(diagnose.Own{}); d.Memory() != nil && d.Memory().Vet() != nil {
			t.Error(d.Memory().Vet())
		}
	})
}
