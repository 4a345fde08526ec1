package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/run/rendezvous"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// An outcome is what a check has returned, shown and saved.
type outcome struct {
	status       exit.Status
	err          error
	shown, saved *snapshot.Result
}

// alone checks from the first node of a simulated cluster, whose others run exporters. It calls atStep with each step.
func alone(t *testing.T, nodes int, atStep func(interrupt func()), faults ...sim.Fault) (o outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.Layout{Nodes: nodes, Rails: 3, Spines: 2})
		fabric.Set(sim.FullMesh, faults...)
		for i := 1; i < nodes; i++ {
			fabric.Node(i).Start(sim.Options{})
			defer fabric.Node(i).Stop()
		}
		synctest.Wait()
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		config := Config{Out: t.TempDir(), Progress: func(string) { atStep(interrupt) }}
		config.NewAgent = func() (*agent.Agent, func(), error) {
			return fabric.Node(0).Launch(sim.Options{}, func(ctx context.Context, a *agent.Agent) {
				<-ctx.Done()
				a.Close()
			}), fabric.Node(0).Stop, nil
		}
		config.Show = func(result *snapshot.Result, savedIn string) error {
			runs, err := run.Load([]string{savedIn})
			if err == nil {
				o.shown, o.saved = result, run.Conclude(runs[0].Run, "")
			}
			return err
		}
		o.status, o.err = config.Alone(ctx, fabric.Names)
	})
	return o
}

func goOn(func()) {}

func summary(r *snapshot.Result) string {
	text := fmt.Sprint(r.Health, " ", r.Verdict)
	for _, f := range r.Findings {
		text += fmt.Sprint(", ", f.Kind, " ", f.Culprit)
	}
	return text
}

func TestACheckShowsWhatItSaves(t *testing.T) {
	for want, each := range map[string]struct {
		faults []sim.Fault
		status exit.Status
	}{
		"ok full_mesh": {nil, exit.Passed},
		"failed full_mesh, port_dead node2 rail 1": {[]sim.Fault{{Kind: sim.PortLoss, Node: 1, Rail: 1, Loss: 1}}, exit.Problem},
	} {
		o := alone(t, 3, goOn, each.faults...)
		if o.err != nil {
			t.Fatal(o.err)
		}
		if o.status != each.status || summary(o.shown) != want || summary(o.saved) != want {
			t.Errorf("the status is %d. It shows %q and saves %q, not %q", o.status, summary(o.shown), summary(o.saved), want)
		}
	}
}

func TestAnInterruptedCheckSavesAPartialRunAndDoesNotPass(t *testing.T) {
	o := alone(t, 2, func(interrupt func()) { interrupt() })
	if o.err != nil || o.status == exit.Passed || !o.saved.Partial {
		t.Errorf("the status is %d, with %v and %+v", o.status, o.err, o.saved)
	}
}

func TestANodeIsNotCheckedAgainstItself(t *testing.T) {
	if o := alone(t, 1, goOn); o.status != exit.Unusable || !errors.Is(o.err, errNoPeer) || o.shown != nil {
		t.Errorf("the status is %d, with %v", o.status, o.err)
	}
}

func TestAbsentNodesAreNamedOnlyIfTheNamesAddUp(t *testing.T) {
	m := &rendezvous.Rendezvous{Roster: []rendezvous.Member{{Name: "a.example"}, {Name: "b"}}}
	m.Nodes = 3
	if got := (Config{Expected: []string{"a", "b", "c"}}).absent(m); !slices.Equal(got, []string{"c"}) {
		t.Errorf("got %q", got)
	}
	if got := (Config{Expected: []string{"x", "y", "z"}}).absent(m); got != nil {
		t.Errorf("with other names, got %q", got)
	}
}
