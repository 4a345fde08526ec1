package agent

import (
	"context"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Status returns the state after the last round. If that is too long ago, as after
// a stall, its verdict has expired.
func (a *Agent) Status() *snapshot.Status {
	s := a.status.Load()
	if s.Time.IsZero() || time.Since(s.Time) <= a.Interval+a.expiry() {
		return s
	}
	expired := *s
	expired.Verdict, expired.Confirmed, expired.Planes = classify.Inconclusive, false, nil
	expired.Matrices, expired.Peers = nil, nil
	return &expired
}

// Advert returns what a prober needs, or nil until the rails are open.
func (a *Agent) Advert(session uint64) *snapshot.Advert {
	published := a.advert.Load()
	if published == nil {
		return nil
	}
	advert := *published
	advert.Receipts, advert.Trouble = a.Hub.Receipts(session)
	return &advert
}

// Connect grants RC queue pairs to a peer that has our token.
func (a *Agent) Connect(ctx context.Context, request snapshot.ConnectRequest) (snapshot.ConnectReply, bool) {
	method := a.method(classify.RC)
	if !a.Hub.Admits(request.Token) {
		method = a.annex.acceptor(request.Token)
	}
	acceptor, ok := method.(probe.Acceptor)
	if !ok || max(len(request.Ends), len(request.Done)) > probe.MaxEnds {
		return snapshot.ConnectReply{}, false
	}
	acceptor.Release(request.Done)
	return snapshot.ConnectReply{Version: snapshot.Version, Ends: acceptor.Accept(ctx, request.Ends)}, true
}
