package cabling

import (
	"fmt"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// The tests of packages diagnose and audit compare whole fabrics.

func TestPortsAreComparedOnlyWithinOneScheme(t *testing.T) {
	for ports, want := range map[[2]string]string{
		{"swp1", "SWP1"}: "same", {"Ethernet1/1", "Et1/1"}: "same", {"swp1s0", "swp1s1"}: "other", {"21", "22"}: "other",
		{"Ethernet0", "Eth1/1"}: "", {"Ethernet0", "etp1"}: "", {"1/2/1", "3"}: "", {"", "swp1"}: "", {"swp1", "swp1s0"}: "",
	} {
		got := ""
		if same, known := samePort(ports[0], ports[1]); same {
			got = "same"
		} else if known {
			got = "other"
		}
		if got != want {
			t.Errorf("%q are %q", ports, got)
		}
	}
}

func TestAHostsPortGoesByItsDeviceItsInterfaceOrItsRail(t *testing.T) {
	for _, c := range []struct{ interfaces, planned [2]string }{
		{[2]string{"ens1", "ens2"}, [2]string{"MLX5_0/P1", "mlx5_1:1"}},
		{[2]string{"ens1", "ens2"}, [2]string{"ens1", "Rail 1"}},
		{[2]string{"ens1", "ens2"}, [2]string{"rail1", "rail2"}},
		{[2]string{"rail1", "rail0"}, [2]string{"rail1", "rail0"}},
	} {
		host := &Device{Name: "gpu1.example", Tier: classify.TierHost}
		f := Fabric{Devices: []*Device{host}}
		var rows []snapshot.PlannedCable
		for rail := range 2 {
			leaf := &Device{Tier: classify.TierLeaf}
			end := End{Device: host, Port: fmt.Sprint("mlx5_", rail), Aliases: []string{c.interfaces[rail]}, Rail: rail}
			f.Devices, f.Cables = append(f.Devices, leaf), append(f.Cables, &Cable{Lower: end, Upper: End{Device: leaf}, InUse: true})
			rows = append(rows, snapshot.PlannedCable{Ends: [2]snapshot.PlannedEnd{
				{Device: fmt.Sprint("leaf", rail), Port: "swp1"}, {Device: "GPU1", Port: c.planned[rail]},
			}})
		}
		if got := Compare(rows, f); f.Devices[1].PlannedName != "leaf0" || f.Devices[2].PlannedName != "leaf1" || got.Differences != nil {
			t.Errorf("%v gives %+v", c, got)
		}
	}
}
