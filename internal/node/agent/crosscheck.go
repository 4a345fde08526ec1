package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// crossCheck runs, on every cell, each method that the rounds use little or not at all. It
// also tries the management NIC.
func (a *Agent) crossCheck(ctx context.Context) {
	own, peers := a.openAnnex(ctx), a.livePeers()
	a.survey.skip(own.obstacles...)
	var running sync.WaitGroup
	defer running.Wait()
	for _, p := range peers {
		running.Go(func() { a.checkAnnex(ctx, p, own) })
		for _, m := range a.prober.Methods {
			running.Go(func() { a.everyCell(ctx, p, m, nil, nil) })
		}
	}
	for _, spec := range a.Methods {
		if spec.Use == probe.CheckOnly && !spec.Listens && (spec.Name.RDMA() || a.probesIP()) {
			running.Go(func() { a.checkWithoutListener(ctx, peers, spec.Open(a.Hub, a.Options)) })
		}
	}
}

func (a *Agent) probesIP() bool {
	return slices.ContainsFunc(a.Methods, func(s probe.Spec) bool { return s.Name == classify.UDP })
}

// checkWithoutListener runs a method that the peer's kernel answers, as it does ping.
func (a *Agent) checkWithoutListener(ctx context.Context, peers []*measure.Peer, m probe.Opened) {
	defer m.Close()
	endpoints, obstacles := m.Sync(ctx, a.prober.Rails)
	a.survey.skip(obstacles...)
	if len(endpoints) == 0 {
		return
	}
	var running sync.WaitGroup
	for _, p := range peers {
		running.Go(func() { a.everyCell(ctx, p, m, endpoints, endpoints) })
	}
	running.Wait()
}

func (a *Agent) checkAnnex(ctx context.Context, p *measure.Peer, own annex) {
	theirs := a.annexOf(ctx, p)
	own.management.Theirs = theirs.Management
	if result, tried := a.prober.TryManagement(ctx, p, own.management); tried {
		a.survey.mu.Lock()
		a.survey.management[p.Name()] = result
		a.survey.mu.Unlock()
	}
	for _, m := range own.listeners {
		switch ours := own.Listeners[m.Name()]; {
		case len(ours) == 0:
		case len(theirs.Listeners[m.Name()]) == 0:
			a.survey.skip(classify.Obstacle{Method: m.Name(), Error: p.Name() + " does not listen for it"})
		default:
			a.everyCell(ctx, p, m, ours, theirs.Listeners[m.Name()])
		}
	}
}

func (a *Agent) everyCell(ctx context.Context, p *measure.Peer, m probe.Opened, ours, theirs map[int]snapshot.Endpoint) {
	if matrix, ok := a.prober.EveryCell(ctx, p, m, ours, theirs); ok {
		a.survey.mu.Lock()
		defer a.survey.mu.Unlock()
		a.survey.matrices[p.Name()] = append(a.survey.matrices[p.Name()], matrix)
	}
}

// annexOf returns an empty annex for a peer that will not open one.
func (a *Agent) annexOf(ctx context.Context, p *measure.Peer) snapshot.Annex {
	request := snapshot.AnnexRequest{Version: snapshot.Version, Token: p.Advert.Token, Session: p.Session()}
	annex, _ := a.Client.Annex(ctx, p.Address, request)
	return annex
}

// skip keeps the first reason why each method did not run.
func (s *survey) skip(obstacles ...classify.Obstacle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range obstacles {
		if _, known := s.skipped[o.Method]; !known {
			s.skipped[o.Method] = o.Error
		}
	}
}
