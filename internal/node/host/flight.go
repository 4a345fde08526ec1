package host

import (
	"context"
	"sync"
)

// A flight runs a read that may never return, one at a time. Callers that come
// while it runs share its result, so a stuck device costs one goroutine.
type flight[T any] struct {
	mu      sync.Mutex
	running *landing[T]
}

type landing[T any] struct {
	done  chan struct{}
	value T
	// late is set once a caller has given up. Whatever the read returns after
	// that is old, and nobody waits for it again.
	late     chan struct{}
	markLate sync.Once
}

func (f *flight[T]) start(read func() T) *landing[T] {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running == nil {
		l := &landing[T]{done: make(chan struct{}), late: make(chan struct{})}
		f.running = l
		go func() {
			l.value = read()
			f.mu.Lock()
			f.running = nil
			f.mu.Unlock()
			close(l.done)
		}()
	}
	return f.running
}

func (l *landing[T]) wait(ctx context.Context) (value T, ok bool) {
	select {
	case <-l.late:
		return value, false
	default:
	}
	select {
	case <-l.done:
	case <-ctx.Done():
	}
	select {
	case <-l.done:
		return l.value, true
	default:
		l.markLate.Do(func() { close(l.late) })
		return value, false
	}
}

// A memo remembers what never changes and is slow to read.
type memo struct{ values sync.Map }

func (m *memo) get(key string, read func() bool) bool {
	if value, ok := m.values.Load(key); ok {
		return value == true
	}
	value := read()
	m.values.Store(key, value)
	return value
}
