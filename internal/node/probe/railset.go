package probe

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

var errListenerBroken = errors.New("the device reported an error, went away or lost its address, so the rail is opened again")

// A listener is what one method holds open on one rail.
type listener interface {
	endpoint() snapshot.Endpoint
	// tend does the upkeep of one round, and reports whether the listener still works.
	tend() bool
	// obstacle returns what the device keeps refusing a listener that is open, or nil.
	obstacle() error
	close()
}

// A railSet keeps a method's listeners in step with the rails. Each rail is
// opened, tended and closed by a goroutine of its own, as a sick device can
// block any call.
type railSet[L listener] struct {
	method classify.Method
	errors *errorLog
	// identity returns what a listener depends on, or "" for a rail that needs none.
	identity func(snapshot.Rail) string
	open     func(snapshot.Rail) (L, error)

	mu     sync.Mutex
	slots  map[int]*slot[L]
	closed bool
}

type slot[L listener] struct {
	identity string
	listener L
	ready    bool
	err      error
	// retry is set while err stands, to when it is worth another try.
	retry time.Time
	// Until grace, a failure is put down to a change that is under way: a device that is
	// being added or removed, or an address that another slot is giving up. A slot of the
	// first sync has none.
	grace time.Time
	first bool
	// busy is non-nil while a goroutine works on the slot.
	busy chan struct{}
}

func (s *railSet[L]) sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, busy := range s.start(rails) {
		select {
		case <-busy:
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	endpoints := map[int]snapshot.Endpoint{}
	var obstacles []classify.Obstacle
	for _, r := range rails {
		var err error
		switch slot := s.slots[r.Number]; {
		case slot == nil || slot.identity != s.identity(r):
		case slot.ready:
			endpoints[r.Number], err = slot.listener.endpoint(), slot.listener.obstacle()
		case !slot.retry.IsZero():
			err = slot.err
		}
		if err != nil {
			obstacles = append(obstacles, classify.Obstacle{
				Method: s.method, Rail: r.Number, Cause: cause(s.method, err), Error: sanitize.Text(err.Error(), 200),
			})
		}
	}
	return endpoints, obstacles
}

// start sets every idle slot to work, and returns what to wait for.
func (s *railSet[L]) start(rails []snapshot.Rail) (started []chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.slots == nil
	if first {
		s.slots = map[int]*slot[L]{}
	}
	for _, r := range rails {
		if s.slots[r.Number] == nil {
			s.slots[r.Number] = &slot[L]{first: first}
		}
	}
	for number, slot := range s.slots {
		var r snapshot.Rail
		if number < len(rails) {
			r = rails[number]
		}
		if slot.busy == nil {
			slot.busy = make(chan struct{})
			started = append(started, slot.busy)
			go s.update(slot, *slot, r)
		}
	}
	return started
}

func (s *railSet[L]) update(shared *slot[L], now slot[L], r snapshot.Rail) {
	// Opening a device costs firmware commands, so a failure is not tried each round.
	const retryEvery = 10 * time.Second
	identity := s.identity(r)
	if now.ready && (identity != now.identity || !now.listener.tend()) {
		s.mu.Lock()
		shared.ready = false
		s.mu.Unlock()
		now.listener.close()
		if identity == now.identity {
			s.errors.note(s.method, r.Number, "listening", errListenerBroken)
		}
		now = slot[L]{busy: now.busy}
	}
	if !now.ready && (identity != now.identity || time.Now().After(now.retry)) {
		if now.err == nil && !now.first {
			now.grace = time.Now().Add(retryEvery)
		}
		now = slot[L]{busy: now.busy, identity: identity, grace: now.grace}
		if identity != "" {
			now.listener, now.err = s.open(r)
			now.ready = now.err == nil
			// An IPv6 address is tentative for a moment.
			if !now.ready && time.Now().After(now.grace) && !errors.Is(now.err, unix.EADDRNOTAVAIL) {
				now.retry = time.Now().Add(retryEvery)
				s.errors.note(s.method, r.Number, "opening the rail", now.err)
			}
		}
	}
	s.mu.Lock()
	abandoned := s.closed && now.ready
	*shared, shared.busy = now, nil
	shared.ready = now.ready && !abandoned
	s.mu.Unlock()
	if abandoned {
		now.listener.close()
	}
	close(now.busy)
}

// get returns the rail's listener, if it is open.
func (s *railSet[L]) get(rail int) (listener L, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot := s.slots[rail]; slot != nil && slot.ready {
		return slot.listener, true
	}
	return listener, false
}

// close closes every listener, and waits a moment for that. The kernel frees what is left.
func (s *railSet[L]) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	s.sync(ctx, nil)
}

// pace lets receivers drain between the parts of a burst. It takes how many probes
// had been sent at its last call, and how many now.
func pace(before, now int) {
	const every, pause = 128, time.Millisecond
	if now/every > before/every {
		time.Sleep(pause)
	}
}
