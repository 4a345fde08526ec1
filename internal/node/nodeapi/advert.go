package nodeapi

import (
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// NewAdvert returns what peers need to probe these rails. The host's local facts stay behind.
func NewAdvert(name string, token snapshot.Token, epoch uint32, rails []snapshot.Rail) *snapshot.Advert {
	a := &snapshot.Advert{
		Version: snapshot.Version, Name: name, Wire: []int{probe.WireVersion}, Token: token, Epoch: epoch,
		Rails: append([]snapshot.Rail{}, rails...),
	}
	for i := range a.Rails {
		a.Rails[i].Local = snapshot.Local{}
	}
	return a
}
