//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const servedAt = "http://127.0.0.1:14792"

// A service is fleet --serve on a clos, with a state file.
type service struct {
	*clos
	stateFile string
	cmd       *exec.Cmd
}

func (c *clos) serve(t *testing.T) *service {
	t.Helper()
	s := &service{clos: c, stateFile: filepath.Join(t.TempDir(), "fleet.json")}
	t.Cleanup(s.stop)
	s.restart(t, c.everyNode())
	s.await(t, patience)
	return s
}

func (s *service) stop() {
	if s.cmd != nil {
		_, _, s.cmd = s.cmd.Process.Signal(syscall.SIGTERM), s.cmd.Wait(), nil
	}
}

func (s *service) restart(t *testing.T, peers string) {
	t.Helper()
	s.stop()
	//nolint:noctx // it outlives the subtest that restarts it
	s.cmd = exec.Command(binary, "fleet", "--serve", noDNS, "--peer", peers, "--state.file", s.stateFile)
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
}

func (*service) status(t *testing.T) (f snapshot.Fleet) {
	t.Helper()
	eventually(t, patience, func() error {
		text, err := get(servedAt + "/api/v1/status")
		if err == nil {
			err = json.Unmarshal([]byte(text), &f)
		}
		if err == nil && f.Time.IsZero() {
			return fmt.Errorf("it has read nothing yet: %s", text)
		}
		return err
	})
	return f
}

// await waits for exactly the wanted findings. A finding that is among others ends in "among", as the truth is one of its candidates.
// Meanwhile, only the parts that are wanted, or that were named at first, may be named.
func (s *service) await(t *testing.T, limit time.Duration, want ...string) snapshot.Fleet {
	t.Helper()
	began, last := time.Now(), ""
	f := s.status(t)
	allowed := slices.Concat(want, s.named(f))
	eventually(t, limit, func() error {
		f = s.status(t)
		found := s.named(f)
		if now := fmt.Sprint(f.Health, found); now != last {
			t.Logf("after %.0f s: %s", time.Since(began).Seconds(), now)
			last = now
		}
		s.expectOnly(t, found, allowed)
		for i, one := range found {
			if strings.HasPrefix(partOf(one), "among") {
				found[i], _, _ = strings.Cut(one, " [")
			}
		}
		if !slices.Equal(found, want) || f.Health == classify.HealthUnknown {
			return fmt.Errorf("the fleet is %s, and finds %q, with the notes %q", f.Health, found, f.Notes)
		}
		return nil
	})
	return f
}

// expectOnly fails if a finding names a part that none of the allowed findings does.
func (s *service) expectOnly(t *testing.T, found, allowed []string) {
	t.Helper()
	for _, one := range found {
		if !strings.HasPrefix(one, "node_unreachable") {
			s.expectFaulty(t, one, partsOf(allowed)...)
		}
	}
}

// hold fails if the findings change within some time.
func (s *service) hold(t *testing.T, length time.Duration) {
	t.Helper()
	kinds := func() (all []string) {
		for _, one := range s.named(s.status(t)) {
			kind, _, _ := strings.Cut(one, " [")
			all = append(all, kind)
		}
		return all
	}
	want := kinds()
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(time.Second) {
		if got := kinds(); !slices.Equal(got, want) {
			t.Fatalf("the findings have changed from %q to %q", want, s.named(s.status(t)))
		}
	}
}

func shapeOf(f snapshot.Fleet) string {
	tiers := map[classify.Tier]int{}
	for _, s := range f.Switches {
		tiers[s.Tier]++
	}
	return fmt.Sprintf("%d leaves, %d spines, %d cores, %d links", tiers["leaf"], tiers["spine"], tiers["core"], len(f.Links))
}

func idsOf(f snapshot.Fleet) (ids []string) {
	for _, s := range f.Switches {
		ids = append(ids, s.ID)
	}
	return ids
}
