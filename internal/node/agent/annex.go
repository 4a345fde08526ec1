package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// annexLife outlasts any step of a check.
const annexLife = 2 * time.Minute

// An annex is what only a check probes: the listeners of methods such as cm, and the
// management NIC as a node of its own with one rail. It is open only for a while after a
// check has asked, so that an exporter holds nothing for it otherwise.
type annex struct {
	snapshot.Annex
	listeners  []probe.Opened
	management measure.Management
	// obstacles are what keeps the listeners from opening.
	obstacles []classify.Obstacle
}

type annexKeeper struct {
	mu     sync.Mutex
	open   *annex
	expiry *time.Timer
}

// annexFor opens the annex for a peer on the rails.
func (a *Agent) annexFor(ctx context.Context, request snapshot.AnnexRequest) (snapshot.Annex, bool) {
	if !a.Hub.Trusts(request.Token, request.Session) || a.advert.Load() == nil {
		return snapshot.Annex{}, false
	}
	return a.openAnnex(ctx).Annex, true
}

func (a *Agent) openAnnex(ctx context.Context) annex {
	k := &a.annex
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open == nil {
		k.open, k.expiry = a.newAnnex(), time.AfterFunc(annexLife, k.close)
	}
	k.expiry.Reset(annexLife)
	x, host := k.open, a.host.Load()
	x.Annex, x.obstacles = snapshot.Annex{Version: snapshot.Version, Listeners: map[classify.Method]map[int]snapshot.Endpoint{}}, nil
	for _, m := range x.listeners {
		endpoints, obstacles := m.Sync(ctx, host.rails)
		x.Listeners[m.Name()] = endpoints
		x.obstacles = append(x.obstacles, obstacles...)
	}
	for _, nic := range host.excluded {
		if nic.Management && x.Management == nil {
			x.openManagement(ctx, a.Name, nic)
		}
	}
	x.management.Ours = x.Management
	return *x
}

func (a *Agent) newAnnex() *annex {
	x := &annex{management: measure.Management{Hub: a.Hub.Sibling()}}
	for _, spec := range a.Methods {
		switch {
		case spec.Listens:
			x.listeners = append(x.listeners, spec.Open(a.Hub, a.Options))
		case spec.Name == classify.UD:
			x.management.UD = spec.Open(x.management.Hub, a.Options)
		case spec.Name == classify.RC:
			x.management.RC = spec.Open(x.management.Hub, a.Options)
		}
	}
	return x
}

func (x *annex) managementMethods() []probe.Opened {
	return slices.DeleteFunc([]probe.Opened{x.management.UD, x.management.RC}, func(m probe.Opened) bool { return m.Method == nil })
}

func (x *annex) openManagement(ctx context.Context, name string, nic snapshot.NIC) {
	rail, hub := snapshot.Rail{NIC: nic, Status: nic.Condition()}, x.management.Hub
	hub.SetRails([]snapshot.Rail{rail}, 0, 0)
	endpoints := map[classify.Method]snapshot.Endpoint{}
	for _, m := range x.managementMethods() {
		if ready, _ := m.Sync(ctx, []snapshot.Rail{rail}); len(ready) > 0 {
			endpoints[m.Name()] = ready[0]
		}
	}
	rail.Endpoints = endpoints
	if len(endpoints) > 0 {
		x.Management = nodeapi.NewAdvert(name, hub.Token(), 0, []snapshot.Rail{rail})
	}
}

// acceptor returns the management NIC's rc method, if the token is its own.
func (k *annexKeeper) acceptor(token snapshot.Token) probe.Acceptor {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open == nil || !k.open.management.Hub.Admits(token) {
		return nil
	}
	acceptor, _ := k.open.management.RC.Method.(probe.Acceptor)
	return acceptor
}

func (k *annexKeeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open == nil {
		return
	}
	var closing sync.WaitGroup
	for _, m := range append(k.open.managementMethods(), k.open.listeners...) {
		closing.Go(m.Close)
	}
	closing.Wait()
	k.open = nil
	k.expiry.Stop()
}
