package measure

import (
	"cmp"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// Evidence returns what is known of a peer, for the classifier.
func (pr *Prober) Evidence(peer *Peer) classify.Peer {
	p := classify.Peer{Node: classify.Node{Name: peer.Name()}, Unmatched: peer.Unmatched, RCFailures: peer.second.failures}
	if peer.Err != nil {
		p.APIError = sanitize.Text(peer.Err.Error(), 200)
	}
	if peer.Advert == nil {
		return p
	}
	if !peer.Down() {
		p.Node = snapshot.Node(peer.Advert.Name, peer.Advert.Rails)
		p.Lag = peer.Advert.Lag
	}
	if time.Since(peer.fetched) < 2*pr.RoundTime() {
		// A node that does not give its view's age is taken to probe as often as we do.
		measured := peer.fetched.Add(-cmp.Or(peer.Advert.ViewAge, 2*pr.RoundTime()))
		p.View, p.ViewOutdated = peer.Advert.View, measured.Before(pr.failingSince)
	} else {
		for i := range p.Rails {
			p.Rails[i].GatewayAnswer = classify.Unknown
		}
	}
	p.ClassTrials = peer.classes.sum(trialIntervals * pr.Flows.Interval())
	if peer.flows.Peer != nil {
		p.Rewrites = peer.flows.Rewrites(pr.Clock.Now())
	}
	for _, method := range pr.Methods {
		if m, ok := pr.matrixOf(peer, method.Name()); ok {
			p.Matrices = append(p.Matrices, m)
		}
	}
	return p
}

func (pr *Prober) matrixOf(peer *Peer, method classify.Method) (classify.Matrix, bool) {
	m, ud := peer.matrices[method], peer.matrices[classify.UD]
	switch {
	case peer.Unmatched:
		unknown := classify.NewMatrix(method, len(pr.Rails), len(peer.Advert.Rails))
		for pair := range unknown.All {
			unknown.Cells[pair.Src][pair.Dst].Reason = classify.RailsUnmatched
		}
		return unknown, true
	case m != nil && m.sparing():
		return m.evidence(rcLife), true
	case m != nil:
		return m.evidence(pr.Expiry()), true
	case method == classify.RC && ud != nil:
		return peer.second.matrix(ud), true
	default:
		return classify.Matrix{}, false
	}
}
