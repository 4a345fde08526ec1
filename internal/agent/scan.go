package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// scan reads the inventory, brings the methods in step with it, and tells the peers.
func (a *Agent) scan(ctx context.Context) {
	a.inventory = a.Host.Scan(ctx)
	rails := a.numbering.update(a.inventory)
	// Listeners answer as soon as they open, and need the new addresses for it.
	if !slices.EqualFunc(rails, a.rails, sameAddress) {
		a.epoch++
		a.Hub.SetRails(slices.Clone(rails), a.epoch, a.inventory.Neighbours.Limit)
	}

	endpoints := make([]map[int]snapshot.Endpoint, len(a.methods))
	obstacles := make([][]classify.Obstacle, len(a.methods))
	var syncing sync.WaitGroup
	for i, m := range a.methods {
		syncing.Go(func() { endpoints[i], obstacles[i] = m.Sync(ctx, rails) })
	}
	syncing.Wait()
	a.obstacles = slices.Concat(obstacles...)
	rails = slices.Clone(rails)
	for i := range rails {
		r := &rails[i]
		r.Endpoints = map[classify.Method]snapshot.Endpoint{}
		for k, m := range a.methods {
			if e, ok := endpoints[k][i]; ok {
				if r.Endpoints[m.Name()] = e; m.Name().RDMA() {
					r.PathMTU, r.Limits = e.MTU, e.Limits
				}
			}
		}
	}
	if !slices.EqualFunc(rails, a.rails, sameEndpoints) {
		a.epoch++
	}
	a.rails = rails
	a.Hub.SetRails(rails, a.epoch, a.inventory.Neighbours.Limit)
	a.advertise()
}

func sameAddress(a, b snapshot.Rail) bool {
	return a.Status == b.Status && a.Device == b.Device && a.Address == b.Address && a.GID == b.GID &&
		a.LID == b.LID && a.SMLID == b.SMLID && slices.Equal(a.PKeys, b.PKeys)
}

func sameEndpoints(a, b snapshot.Rail) bool {
	for method, x := range a.Endpoints {
		if y, ok := b.Endpoints[method]; !ok || x.Port != y.Port || x.MTU != y.MTU || !slices.Equal(x.Queues, y.Queues) {
			return false
		}
	}
	return len(a.Endpoints) == len(b.Endpoints)
}

func (a *Agent) advertise() {
	a.advert.Store(&snapshot.Advert{
		Version: snapshot.Version, Name: a.Name, Wire: []int{probe.WireVersion}, Token: a.Hub.Token(), Epoch: a.epoch,
		Rails: a.withGateways(), Lag: a.lag(), View: a.report.View,
	})
}

// withGateways returns the rails with what routes and traces say of their first hop.
func (a *Agent) withGateways() []snapshot.Rail {
	rails := append([]snapshot.Rail{}, a.rails...)
	for i := range rails {
		traced, answer, heard := a.tracing.firstHop(i)
		rails[i].Gateway, rails[i].GatewayAnswer, rails[i].GatewayHeard = a.numbering.slots[i].gateway, answer, heard
		if !rails[i].Gateway.IsGlobalUnicast() && traced.IsValid() {
			rails[i].Gateway = traced // a link-local gateway names no router
		}
	}
	return rails
}

// Inventory returns the host's state as one scan shows it. It opens the methods,
// to learn what would keep them from running, and sends nothing.
func (a *Agent) Inventory(ctx context.Context) *snapshot.Status {
	a.scan(ctx)
	a.Close()
	s := a.newStatus()
	s.Findings = classify.Classify(a.evidence()).Findings
	s.Interval = 0
	return s
}
