package demo

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/sim"
)

// A playlist shows one scenario after another, or stays with the one that a visitor has picked.
type playlist struct {
	// order is what is played, over and over, and root is the path of its page.
	order []string
	root  string
	// obstacle, if set, says why a scenario cannot be shown, or returns "".
	obstacle func(sim.Scenario) string
	// fleet, if set, shows the scenarios that take one. It is started by the first call.
	fleet func() *fleetShow

	mu      sync.Mutex
	picked  string
	showing sim.Scenario
	// interrupt ends the scenario that is being shown.
	interrupt context.CancelFunc
}

// Scenarios lists all that can be shown.
func Scenarios() []sim.Scenario { return slices.Concat(sim.Scenarios(), sim.FleetScenarios()) }

func scenarioNamed(name string) (sim.Scenario, bool) {
	all := Scenarios()
	k := slices.IndexFunc(all, func(s sim.Scenario) bool { return s.Name == name })
	return all[max(0, k)], k >= 0
}

func needsFleet(name string) bool {
	return slices.ContainsFunc(sim.FleetScenarios(), func(s sim.Scenario) bool { return s.Name == name })
}

// play calls show, which returns once the fabric has settled, and then leaves time to read the page.
func (p *playlist) play(ctx context.Context, config Config, show func(context.Context, sim.Scenario)) {
	const toRead = 20 * time.Second
	for turn := 0; ctx.Err() == nil; turn++ {
		p.mu.Lock()
		scene, cancel := context.WithCancel(ctx)
		name, stays := p.picked, p.picked != ""
		if !stays {
			name = p.order[turn%len(p.order)]
		}
		scenario, _ := scenarioNamed(name)
		p.showing, p.interrupt = scenario, cancel
		p.mu.Unlock()

		show(scene, scenario)
		if config.Once && (stays || turn == len(p.order)-1) {
			cancel()
			return
		}
		if !config.Once {
			if !stays {
				time.AfterFunc(toRead, cancel)
			}
			<-scene.Done()
		}
		cancel()
	}
}

func (p *playlist) site() report.Site {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := &report.Demo{Scenario: p.showing.Name, Story: p.showing.Story, Playing: p.picked == ""}
	for _, s := range Scenarios() {
		d.Choices = append(d.Choices, p.choice(s))
	}
	return report.Site{Demo: d}
}

func (p *playlist) choice(s sim.Scenario) report.Choice {
	c := report.Choice{Name: s.Name, Story: s.Story}
	switch {
	case p.obstacle != nil && p.obstacle(s) != "":
		c.Note, c.Disabled = "That "+p.obstacle(s)+".", true
	case p.fleet != nil && needsFleet(s.Name):
		c.Note = fmt.Sprintf("That opens a fleet of %d nodes.", sim.SmallFleet)
	}
	return c
}

// pick returns the page that shows the scenario.
func (p *playlist) pick(name string) string {
	if p.fleet != nil && needsFleet(name) {
		return p.fleet().list.pick(name)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.picked = name
	if p.interrupt != nil {
		p.interrupt()
	}
	return p.root
}

// fleetRoot is where a few nodes show their fleet.
const fleetRoot = "/fleet"

// around adds the route of the page's form to a server's.
func (p *playlist) around(pages http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", pages)
	mux.HandleFunc("POST /scenario", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1<<10)
		name := r.PostFormValue("scenario")
		if s, known := scenarioNamed(name); name != "" && (!known || p.choice(s).Disabled) {
			http.Error(w, "There is no such scenario here.", http.StatusBadRequest)
			return
		}
		http.Redirect(w, r, p.pick(name), http.StatusSeeOther) //nolint:gosec // it is one of our own two roots
	})
	if p.fleet != nil {
		mux.HandleFunc(fleetRoot+"/", func(w http.ResponseWriter, r *http.Request) { http.StripPrefix(fleetRoot, p.fleet()).ServeHTTP(w, r) })
	}
	return mux
}
