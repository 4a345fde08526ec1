package railmap

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/snapshot"
)

// nics returns the NICs of the given slots of a node. edit may change each.
func nics(node int, slots string, edit ...func(*snapshot.NIC)) (inventory snapshot.Inventory) {
	for _, digit := range slots {
		slot := int(digit - '0')
		nic := snapshot.NIC{
			Device: fmt.Sprint("d", slot), Port: 1, Transport: snapshot.RoCE, State: "ACTIVE",
			PCI: fmt.Sprintf("0000:%02x:00.0", slot), Address: netip.AddrFrom4([4]byte{10, byte(node), byte(slot), 2}),
		}
		for _, e := range edit {
			e(&nic)
		}
		inventory.NICs = append(inventory.NICs, nic)
	}
	return inventory
}

func railsOf(inventory snapshot.Inventory) []snapshot.Rail { return new(Numbering).Update(inventory) }

func expectRails(t *testing.T, rails []snapshot.Rail, want string) {
	t.Helper()
	var words []string
	for _, r := range rails {
		if r.Transport == "" {
			r.Device = string(r.Status)
		}
		words = append(words, r.Device)
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNumbersAreFixedOnceAgreed(t *testing.T) {
	var n Numbering
	expectRails(t, n.Update(nics(1, "13")), "d1 d3")
	rails := n.Update(nics(1, "123")) // a late NIC still takes its place
	expectRails(t, rails, "d1 d2 d3")
	n.Align(rails, [][]snapshot.Rail{railsOf(nics(2, "123"))})
	expectRails(t, n.Update(nics(1, "13")), "d1 missing d3")
	expectRails(t, n.Update(nics(1, "123", func(nic *snapshot.NIC) { nic.Device = "new" + nic.Device })), "newd1 newd2 newd3")
	expectRails(t, n.Update(nics(1, "0123")), "d1 d2 d3 d0")
}

func TestManagementStaysOutWhenItsRouteGoes(t *testing.T) {
	var n Numbering
	inventory := nics(1, "012")
	inventory.NICs[0].Excluded = "management"
	n.Update(inventory)
	expectRails(t, n.Update(nics(1, "012")), "d1 d2")
}

func TestAShortNodeTakesItsPeersNumbers(t *testing.T) {
	noPCI := func(nic *snapshot.NIC) { nic.PCI = "" }
	noAddress := func(nic *snapshot.NIC) { nic.Address = netip.Addr{} }
	shifted := nics(1, "023")
	shifted.NICs[1].PCI, shifted.NICs[2].PCI = "0000:01:00.0", "0000:02:00.0"
	for name, c := range map[string]struct {
		ours  snapshot.Inventory
		peers []string
		want  string
	}{
		"by PCI address":           {nics(1, "023", noAddress), []string{"0123"}, "d0 missing d2 d3"},
		"by addressing plan":       {nics(1, "023", noPCI), []string{"0123"}, "d0 missing d2 d3"},
		"by neither":               {nics(1, "023", noPCI, noAddress), []string{"0123"}, "d0 d2 d3"},
		"not when the two differ":  {shifted, []string{"0123"}, "d0 d2 d3"},
		"not from one odd peer":    {nics(1, "023"), []string{"0123", "023", "023"}, "d0 d2 d3"},
		"one of two":               {nics(1, "1"), []string{"01"}, "missing d1"},
		"another build is no loss": {nics(1, "02"), []string{"0123", "02", "02"}, "d0 absent d2 absent"},
	} {
		t.Run(name, func(t *testing.T) {
			var n Numbering
			var peers [][]snapshot.Rail
			for _, slots := range c.peers {
				peers = append(peers, railsOf(nics(2, slots)))
			}
			n.Align(n.Update(c.ours), peers)
			rails := n.Update(c.ours)
			expectRails(t, rails, c.want)
			if matched := len(rails) == len(peers[0]); SameNumbers(rails, peers[0]) != matched {
				t.Errorf("the numbers should be the same: %t", matched)
			}
		})
	}
}

func TestChangesAreCounted(t *testing.T) {
	var n Numbering
	at := func(index int) func(*snapshot.NIC) { return func(nic *snapshot.NIC) { nic.GIDIndex = &index } }
	n.Update(nics(1, "0", at(3)))
	n.Update(nics(1, "0", func(nic *snapshot.NIC) { nic.State = "DOWN" }))
	if got, want := n.Update(nics(1, "0", at(8)))[0].Changes, (snapshot.Changes{State: 2, GIDIndex: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEveryDropIsTwoChangesWhereverTheScansFall(t *testing.T) {
	const up, down = "ACTIVE", "DOWN"
	var n Numbering
	for _, scan := range []struct {
		state string
		drops uint64
		want  int
	}{{up, 3, 0}, {up, 5, 4}, {down, 8, 9}, {down, 10, 13}, {up, 11, 16}, {down, 11, 17}, {up, 0, 18}} {
		rails := n.Update(nics(1, "1", func(nic *snapshot.NIC) {
			nic.State, nic.Link.Counts = scan.state, map[snapshot.LinkCount]uint64{snapshot.LinkDrops: scan.drops}
		}))
		if got := rails[0].Changes.State; got != scan.want {
			t.Errorf("at %+v there are %d changes", scan, got)
		}
	}
}
