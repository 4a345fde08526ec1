package agent

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/snapshot"
)

// hostFacts are what one scan shows of this host. The status and the advert are each made from them.
type hostFacts struct {
	rails      []snapshot.Rail
	excluded   []snapshot.NIC
	gpus       []snapshot.GPU
	neighbours snapshot.NeighbourTable
	obstacles  []classify.Obstacle
	railGuess  string
	classes    []classify.Class
}

// scan reads the inventory, brings the methods in step with it, and tells the peers.
func (a *Agent) scan(ctx context.Context) {
	inventory, before := a.Host.Scan(ctx), a.prober.Rails
	host := &hostFacts{
		rails: a.numbering.Update(inventory), gpus: inventory.GPUs, neighbours: inventory.Neighbours, railGuess: inventory.Guess,
	}
	host.classes = inventory.Classes
	if host.classes == nil {
		host.classes = []classify.Class{{}}
	}
	a.prober.SetClasses(host.classes)
	for _, nic := range inventory.NICs {
		if !slices.ContainsFunc(host.rails, func(r snapshot.Rail) bool { return r.Name() == nic.Name() }) {
			nic.Excluded = cmp.Or(nic.Excluded, "was no rail when the process started")
			host.excluded = append(host.excluded, nic)
		}
	}
	// Listeners answer as soon as they open, and need the new addresses for it.
	if !slices.EqualFunc(host.rails, before, sameAddress) {
		a.epoch++
		a.Hub.SetRails(host.rails, a.epoch, host.neighbours.Limit)
	}
	host.rails, host.obstacles = a.openRails(ctx, host.rails)
	if !slices.EqualFunc(host.rails, before, sameEndpoints) {
		a.epoch++
	}
	a.prober.Rails = host.rails
	a.Hub.SetRails(host.rails, a.epoch, host.neighbours.Limit)
	a.host.Store(host)
	a.advertise()
}

// openRails returns a copy of the rails with each method's endpoint, and what keeps a method from having one.
func (a *Agent) openRails(ctx context.Context, rails []snapshot.Rail) ([]snapshot.Rail, []classify.Obstacle) {
	methods := a.prober.Methods
	endpoints := make([]map[int]snapshot.Endpoint, len(methods))
	obstacles := make([][]classify.Obstacle, len(methods))
	var syncing sync.WaitGroup
	for i, m := range methods {
		syncing.Go(func() { endpoints[i], obstacles[i] = m.Sync(ctx, rails) })
	}
	syncing.Wait()
	opened := slices.Clone(rails)
	for i := range opened {
		r := &opened[i]
		r.Endpoints = map[classify.Method]snapshot.Endpoint{}
		for k, m := range methods {
			if e, ok := endpoints[k][i]; ok {
				r.Endpoints[m.Name()] = e
				if m.Name().RDMA() {
					r.PathMTU, r.Limits = e.MTU, e.Limits
				}
			}
		}
	}
	return opened, slices.Concat(obstacles...)
}

func sameAddress(a, b snapshot.Rail) bool {
	return a.Status == b.Status && a.Device == b.Device && a.Address == b.Address && a.GID == b.GID &&
		a.LID == b.LID && a.SMLID == b.SMLID && a.RoutableGID == b.RoutableGID && slices.Equal(a.PKeys, b.PKeys)
}

func sameEndpoints(a, b snapshot.Rail) bool {
	for method, x := range a.Endpoints {
		y, ok := b.Endpoints[method]
		samePorts := x.Port == y.Port && x.SourcePort == y.SourcePort
		if !ok || !samePorts || x.MTU != y.MTU || x.Stalled != y.Stalled || !slices.Equal(x.Queues, y.Queues) {
			return false
		}
	}
	return len(a.Endpoints) == len(b.Endpoints)
}

func (a *Agent) advertise() {
	next := nodeapi.NewAdvert(a.Name, a.Hub.Token(), a.epoch, a.withGateways())
	next.Lag, next.View = a.prober.Lag(), a.report.View
	a.advert.Store(&advert{next, a.measured})
}

// withGateways returns the rails with what routes and traces say of their first hop.
func (a *Agent) withGateways() []snapshot.Rail {
	rails := append([]snapshot.Rail{}, a.prober.Rails...)
	for i := range rails {
		r := &rails[i]
		traced, answer, heard := a.prober.Tracer.FirstHop(i)
		r.Gateway, r.GatewayAnswer, r.GatewayHeard = a.prober.Gateway(r), answer, heard
		if !r.Gateway.IsGlobalUnicast() && traced.IsValid() {
			r.Gateway = traced // a link-local gateway names no router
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
	s.Interval, s.Findings = 0, classify.Classify(a.evidence(s.Rails)).Findings
	for i := range s.Findings {
		s.Findings[i].Since = s.Time
	}
	s.Health = s.Condition().Health()
	return s
}
