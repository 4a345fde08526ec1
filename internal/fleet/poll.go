package fleet

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// mostAtOnce bounds the memory of the answers that are being decoded.
	mostAtOnce = 256
	// turnLength is how long a node holds one of those places. One that is switched off would keep it until its time-out.
	turnLength = 500 * time.Millisecond
)

// A poller keeps each node's evidence, so that it need ask only for what is new.
type poller struct {
	mu      sync.Mutex
	sources map[string]*source
}

// A source is one address, with its last answer.
type source struct {
	evidence *snapshot.Evidence
	err      error
	// name is the last that it has given.
	name string
	// asking is set while a call to it is under way, or waits its turn.
	asking bool
}

// poll returns an answer for each address. It does not wait for those that gave none
// last time: they are asked meanwhile, and count again once they have answered.
func (p *poller) poll(ctx context.Context, addresses []string, fetch nodeapi.FetchFunc, progress func(done, all int)) []source {
	answering, silent := p.claim(addresses)
	go p.ask(ctx, silent, fetch, nil)
	p.ask(ctx, answering, fetch, progress)
	p.mu.Lock()
	defer p.mu.Unlock()
	answers := make([]source, len(addresses))
	for i, address := range addresses {
		answers[i] = *p.sources[address]
	}
	return answers
}

// claim forgets the addresses that are no longer listed, and returns those to ask.
func (p *poller) claim(addresses []string) (answering, silent []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sources == nil {
		p.sources = map[string]*source{}
	}
	listed := setOf(addresses)
	maps.DeleteFunc(p.sources, func(address string, _ *source) bool { return !listed[address] })
	for _, address := range addresses {
		if p.sources[address] == nil {
			p.sources[address] = &source{}
		}
		switch s := p.sources[address]; {
		case s.asking:
		case s.err == nil:
			s.asking, answering = true, append(answering, address)
		default:
			s.asking, silent = true, append(silent, address)
		}
	}
	return answering, silent
}

func (p *poller) ask(ctx context.Context, addresses []string, fetch nodeapi.FetchFunc, progress func(done, all int)) {
	places := make(chan struct{}, mostAtOnce)
	var done atomic.Int64
	var asking sync.WaitGroup
	for _, address := range addresses {
		places <- struct{}{}
		leave := sync.OnceFunc(func() { <-places })
		turn := time.AfterFunc(turnLength, leave)
		asking.Go(func() {
			p.askOne(ctx, address, fetch)
			turn.Stop()
			leave()
			if progress != nil {
				progress(int(done.Add(1)), len(addresses))
			}
		})
	}
	asking.Wait()
}

func (p *poller) askOne(ctx context.Context, address string, fetch nodeapi.FetchFunc) {
	p.mu.Lock()
	s := p.sources[address]
	p.mu.Unlock()
	if s == nil {
		return
	}
	evidence, err := nodeapi.Follow(ctx, fetch, address, s.evidence) // only the one who asks writes that
	p.mu.Lock()
	defer p.mu.Unlock()
	*s = source{evidence: evidence, err: err, name: s.name}
	if err == nil {
		s.name = evidence.Node
	}
}
