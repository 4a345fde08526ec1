package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/text/natural"
)

// Config says where a node's peers come from.
type Config struct {
	// Addresses are from Parse. Files and Names are followed as they change.
	Addresses, Files, Names []string
	// Name, Own and Port are this node's. Peers have the same port, unless they say otherwise.
	Name     string
	Own      func() []netip.Addr
	Port     uint16
	Count    int
	Resolver *net.Resolver
}

// List is the peers of all sources together. It is safe for concurrent use.
type List struct {
	config Config
	// One goroutine at a time refreshes these.
	files []*file
	names []*name

	mu        sync.Mutex
	addresses []string
	isSelf    func(address string) bool
	rings     *Rings
	err       error
}

// NewList reads every source once. A file must be readable then. A name need not be
// yet, as a Kubernetes service has no records before its first pod.
func NewList(ctx context.Context, config Config) (*List, error) {
	l := &List{config: config, rings: &Rings{}}
	for _, path := range config.Files {
		f := &file{path: path, port: config.Port}
		f.refresh()
		if f.err != nil {
			return nil, fmt.Errorf("--peer.file: %w", f.err)
		}
		l.files = append(l.files, f)
	}
	for _, text := range config.Names {
		n, err := parseName(text, config.Port)
		if err != nil {
			return nil, fmt.Errorf("--peer.dns: %w", err)
		}
		l.names = append(l.names, n)
	}
	l.refresh(ctx)
	return l, nil
}

// Follow looks at the sources until ctx ends. It runs beside the probes, which a hung
// file server or resolver must not delay.
func (l *List) Follow(ctx context.Context, every time.Duration) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for len(l.files)+len(l.names) > 0 {
		select {
		case <-ticker.C:
			l.refresh(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (l *List) refresh(ctx context.Context) {
	sources, errs := [][]string{l.config.Addresses}, []error{}
	for _, f := range l.files {
		f.refresh()
		sources, errs = append(sources, f.addresses), append(errs, f.err)
	}
	for _, n := range l.names {
		n.refresh(ctx, l.config.Resolver)
		sources, errs = append(sources, n.addresses), append(errs, n.err)
	}
	addresses := sources[len(sources)-1]
	if slices.ContainsFunc(sources[:len(sources)-1], func(s []string) bool { return len(s) > 0 }) {
		addresses = slices.Concat(sources...)
	}
	l.mu.Lock()
	same := slices.Equal(addresses, l.addresses)
	l.err = errors.Join(errs...)
	l.mu.Unlock()
	if same {
		return
	}
	isSelf := findSelf(ctx, l.config, addresses)
	rings := NewRings(addresses, l.config.Name, isSelf, l.config.Count)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addresses, l.isSelf, l.rings = addresses, isSelf, rings
}

// Choose is that of Rings. A node that has met itself takes that place in the rings.
func (l *List) Choose(state func(address string) State) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	met := func(address string) bool { return state(address) == Self }
	if slices.ContainsFunc(l.rings.ahead, func(ahead []string) bool { return slices.ContainsFunc(ahead, met) }) {
		l.rings = NewRings(l.addresses, l.config.Name, func(address string) bool { return met(address) || l.isSelf(address) }, l.config.Count)
	}
	return l.rings.Choose(state)
}

// All returns every address, this node's among them.
func (l *List) All() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Compact(slices.SortedFunc(slices.Values(l.addresses), natural.Compare))
}

// Known returns how many peers there are, and why a source is out of date, if one is.
func (l *List) Known() (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rings.size, l.err
}

// Others returns every address but this node's.
func (l *List) Others() []string {
	all := l.All()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(all, func(address string) bool { return l.isSelf(address) })
}
