package measure

import (
	"context"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Management is the way between two nodes' management NICs. Each is the only rail of an advert.
type Management struct {
	// Hub, UD and RC are those of our NIC.
	Hub          *probe.Hub
	UD, RC       probe.Opened
	Ours, Theirs *snapshot.Advert
}

// link returns nil where a NIC or the method is missing. The caller closes its session.
func (m Management) link(peer *Peer, method probe.Opened) *link {
	if method.Method == nil || m.Ours == nil || m.Theirs == nil {
		return nil
	}
	return &link{m.Hub, m.Hub.NewPeer(peer.Address), method, m.Ours.Rails, m.Theirs}
}

// TryManagement says whether RDMA passes between the management NICs, if there are two to try.
func (pr *Prober) TryManagement(ctx context.Context, peer *Peer, m Management) (result classify.Result, tried bool) {
	l := m.link(peer, m.UD)
	if l == nil {
		return classify.Unknown, false
	}
	defer l.peer.Close()
	// The first try may go on finding the neighbour.
	for try := 0; try < 2 && result != classify.Pass; try++ {
		result = pr.try(ctx, *l, flowsOf(classify.Pair{}, flowsToFail, probe.Class{}))[classify.Pair{}].Result
	}
	return result, true
}
