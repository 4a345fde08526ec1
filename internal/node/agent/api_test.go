package agent

import (
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/snapshot"
)

func TestARailsFarEndIsWhatItsInterfacesAgreeOn(t *testing.T) {
	heard := map[string]snapshot.SwitchPort{
		"eth0": {Switch: "leaf1", Port: "swp1"}, "eth1": {Switch: "leaf1", Port: "swp2"}, "eth2": {Switch: "leaf2", Port: "swp1"},
	}
	for below, want := range map[string]snapshot.SwitchPort{
		"eth3":      {},
		"eth0 eth3": heard["eth0"],
		"eth0 eth1": {Switch: "leaf1", Port: "swp1 and swp2"},
		"eth0 eth2": {},
	} {
		var bond snapshot.Rail
		bond.Netdev, bond.Physical = "bond0", strings.Fields(below)
		if got := farEnd(bond, heard); got != want {
			t.Errorf("a bond of %s goes to %+v", below, got)
		}
	}
}
