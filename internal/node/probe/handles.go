package probe

import (
	"errors"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// handleLife bounds the harm of a MAC address that changed unseen.
	handleLife = 5 * time.Minute
	maxHandles = 4096
	// maxPending handles are being made on one rail, each with maxWaiters sends
	// behind it, and maxCreating of them inside the library.
	maxPending  = 512
	maxWaiters  = 64
	maxCreating = 4
)

var errNoNeighbour = errors.New("the next hop does not resolve")

// handles caches one rail's address handles, and makes new ones off the caller's goroutine.
type handles struct {
	rail     *rdmaRail
	resolver *resolver
	creating chan struct{}

	mu      sync.Mutex
	ready   map[verbs.Route]handle
	pending map[verbs.Route]*request
	// retired handles may still be in use by a send in flight.
	retired []handle
}

type handle struct {
	verbs.Handle
	made       time.Time
	generation uint64
}

type request struct {
	waiters []func(verbs.Handle, error)
	// resolved is when the request began to wait for the library alone.
	resolved time.Time
}

func newHandles(rail *rdmaRail, r *resolver) *handles {
	return &handles{
		rail: rail, resolver: r, creating: make(chan struct{}, maxCreating),
		ready: map[verbs.Route]handle{}, pending: map[verbs.Route]*request{},
	}
}

// with calls use with the handle: at once if it is cached, and else later.
func (h *handles) with(to verbs.Route, route snapshot.Route, use func(verbs.Handle, error)) {
	generation := h.resolver.network.Generation()
	h.mu.Lock()
	cached, ok := h.ready[to]
	r := h.pending[to]
	switch {
	case ok && cached.generation == generation:
		h.mu.Unlock()
		use(cached.Handle, nil)
		return
	case r != nil && len(r.waiters) < maxWaiters:
		r.waiters = append(r.waiters, use)
	case r == nil && len(h.pending) < maxPending && len(h.ready)+len(h.retired) < maxHandles:
		h.retire(to)
		r = &request{waiters: []func(verbs.Handle, error){use}}
		h.pending[to] = r
		go h.create(to, route, r, generation)
	default:
		defer use(0, verbs.ErrBusy)
	}
	h.mu.Unlock()
}

func (h *handles) create(to verbs.Route, route snapshot.Route, r *request, generation uint64) {
	made, err := verbs.Handle(0), errNoNeighbour
	if h.resolver.resolve(&h.rail.rail, to.GID.Unmap(), route) {
		h.mu.Lock()
		r.resolved = time.Now()
		h.mu.Unlock()
		h.creating <- struct{}{}
		made, err = h.rail.port.CreateHandle(to)
		<-h.creating
		h.rail.refusals.note(makingHandles, err)
	}
	h.mu.Lock()
	delete(h.pending, to)
	if err == nil {
		h.ready[to] = handle{made, time.Now(), generation}
	}
	h.mu.Unlock()
	for _, use := range r.waiters {
		use(made, err)
	}
	h.rail.flush(classify.UD)
}

// stuck reports whether a send has long been waiting for the device, and not for the network.
func (h *handles) stuck() bool {
	const long = 500 * time.Millisecond
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.pending {
		if !r.resolved.IsZero() && time.Since(r.resolved) > long {
			return true
		}
	}
	return false
}

func (h *handles) retire(to verbs.Route) {
	if old, ok := h.ready[to]; ok {
		old.made = time.Now()
		h.retired = append(h.retired, old)
		delete(h.ready, to)
	}
}

// sweep retires old handles, and destroys those that were retired a while ago.
func (h *handles) sweep() {
	const inFlight = 2 * time.Second
	generation := h.resolver.network.Generation()
	h.mu.Lock()
	for to, cached := range h.ready {
		if cached.generation != generation || time.Since(cached.made) > handleLife {
			h.retire(to)
		}
	}
	done := 0
	for done < len(h.retired) && time.Since(h.retired[done].made) > inFlight {
		done++
	}
	unused := h.retired[:done]
	h.retired = h.retired[done:]
	h.mu.Unlock()
	for _, old := range unused {
		h.rail.port.DestroyHandle(old.Handle)
	}
}
