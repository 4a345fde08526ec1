package demo

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/sim"
)

// A playlist shows one scenario after another, or stays with the one that a visitor has picked.
type playlist struct {
	// order is what is played, over and over. choices holds all that can be picked.
	order   []string
	choices []sim.Scenario

	mu      sync.Mutex
	picked  string
	showing sim.Scenario
	// interrupt ends the scenario that is being shown.
	interrupt context.CancelFunc
}

func (p *playlist) scenario(name string) (sim.Scenario, bool) {
	k := slices.IndexFunc(p.choices, func(s sim.Scenario) bool { return s.Name == name })
	return p.choices[max(0, k)], k >= 0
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
		scenario, _ := p.scenario(name)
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
	for _, s := range p.choices {
		d.Scenarios = append(d.Scenarios, s.Name)
	}
	return report.Site{Demo: d}
}

// around adds the route of the page's form to a server's.
func (p *playlist) around(pages http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", pages)
	mux.HandleFunc("POST /scenario", func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, 1<<10)
		name := r.PostFormValue("scenario")
		if _, known := p.scenario(name); !known && name != "" {
			http.Error(w, "There is no such scenario.", http.StatusBadRequest)
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.picked = name
		if p.interrupt != nil {
			p.interrupt()
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
	return mux
}
