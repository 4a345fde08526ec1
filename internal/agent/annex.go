package agent

import (
	"context"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// annexLife outlasts any step of a check.
const annexLife = 2 * time.Minute

// An annex is what only a check probes: RDMA CM on the rails, and the management
// NIC as a node of its own with one rail. It is open only for a while after a
// check has asked, so that an exporter holds nothing for it otherwise.
type annex struct {
	snapshot.Annex
	cm     probe.Method
	hub    *probe.Hub
	ud, rc probe.Method
	// obstacles are what keeps cm from listening.
	obstacles []classify.Obstacle
}

type annexKeeper struct {
	mu     sync.Mutex
	open   annex
	expiry *time.Timer
}

// Annex opens the annex for a peer that has our token.
func (a *Agent) Annex(ctx context.Context, request snapshot.AnnexRequest) (snapshot.Annex, bool) {
	if !a.Hub.Admits(request.Token) || a.advert.Load() == nil {
		return snapshot.Annex{}, false
	}
	return a.openAnnex(ctx).Annex, true
}

func (a *Agent) openAnnex(ctx context.Context) annex {
	k := &a.annex
	k.mu.Lock()
	defer k.mu.Unlock()
	x := &k.open
	if x.hub == nil {
		hub := a.Hub.Sibling()
		*x = annex{hub: hub, cm: a.NewMethod(a.Hub, classify.CM), ud: a.NewMethod(hub, classify.UD), rc: a.NewMethod(hub, classify.RC)}
		k.expiry = time.AfterFunc(annexLife, k.close)
	}
	k.expiry.Reset(annexLife)
	x.Annex = snapshot.Annex{Version: snapshot.Version}
	if x.cm != nil {
		x.CM, x.obstacles = x.cm.Sync(ctx, a.advert.Load().Rails)
	}
	for _, nic := range a.status.Load().Excluded {
		if nic.Management && x.Management == nil {
			x.openManagement(ctx, a.Name, nic)
		}
	}
	return *x
}

func (x *annex) openManagement(ctx context.Context, name string, nic snapshot.NIC) {
	rail := snapshot.Rail{NIC: nic, Status: nic.Condition()}
	x.hub.SetRails([]snapshot.Rail{rail}, 0, 0)
	endpoints := map[classify.Method]snapshot.Endpoint{}
	for _, m := range []probe.Method{x.ud, x.rc} {
		if m == nil {
			continue
		}
		if ready, _ := m.Sync(ctx, []snapshot.Rail{rail}); len(ready) > 0 {
			endpoints[m.Name()] = ready[0]
		}
	}
	if rail.Endpoints = endpoints; len(endpoints) > 0 {
		x.Management = &snapshot.Advert{Version: snapshot.Version, Name: name, Wire: []int{probe.WireVersion}, Token: x.hub.Token(), Rails: []snapshot.Rail{rail}}
	}
}

// acceptor returns the management NIC's rc method, if the token is its own.
func (k *annexKeeper) acceptor(token snapshot.Token) probe.Method {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open.hub == nil || !k.open.hub.Admits(token) {
		return nil
	}
	return k.open.rc
}

func (k *annexKeeper) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	var closing sync.WaitGroup
	for _, m := range []probe.Method{k.open.cm, k.open.ud, k.open.rc} {
		if m != nil {
			closing.Go(m.Close)
		}
	}
	closing.Wait()
	if k.open = (annex{}); k.expiry != nil {
		k.expiry.Stop()
	}
}
