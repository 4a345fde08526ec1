package fabric

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestAPortOnAnotherRailsLeaf(t *testing.T) {
	c := synthetic.Small(10, 1)
	r := c.Reading()
	// The cables of rails 1 and 2 of the group's first node change places.
	swapped := []int{0, 2, 1, 3}
	r.Nodes[8].Rails[1], r.Nodes[8].Rails[2] = r.Nodes[8].Rails[2], r.Nodes[8].Rails[1]
	for _, n := range r.Nodes {
		for i := range n.Cells {
			if cell := &n.Cells[i]; n.Node == "n8" {
				cell.Src = swapped[cell.Src]
			} else if cell.Peer == "n8" {
				cell.Dst = swapped[cell.Dst]
			}
		}
	}
	f := Map(r).Classify()
	if describe(c, f) != "port_miscabled n8r1; port_miscabled n8r2" || f.Findings[0].Summary != "Rail 1 of n8 hangs on leaf-r2-n9, a leaf of rail 2." {
		t.Errorf("%s: %+v", describe(c, f), f.Findings)
	}
}

// infiniBand takes away what only IP shows, and returns the cabling.
func infiniBand(c *synthetic.Clos, r *snapshot.FleetReading) []snapshot.CabledSwitch {
	cabling := []snapshot.CabledSwitch{{GUID: "0xff", Name: "the spine", Tier: classify.TierSpine}}
	for _, leaf := range c.Parts(synthetic.Leaf) {
		cabling = append(cabling, snapshot.CabledSwitch{GUID: fmt.Sprint("0x", len(cabling)), Name: leaf.String(), Tier: classify.TierLeaf, Above: []string{"0xff"}})
	}
	for k, n := range r.Nodes {
		for rail := range n.Rails {
			leaf := &cabling[1+k/c.Size*c.Rails+rail]
			n.Rails[rail].Gateway, n.Rails[rail].GUID = netip.Addr{}, fmt.Sprintf("0x%x0%x", k, rail)
			leaf.Ports = append(leaf.Ports, n.Rails[rail].GUID)
		}
		for i := range n.Cells {
			n.Cells[i].Hops = 0
		}
	}
	return cabling
}

func TestACaptureTellsAPortFromItsLeaf(t *testing.T) {
	for part, want := range map[string]string{"n3r1": "port_dead n3", "leaf1r2": "leaf_dead leaf1r2"} {
		c := synthetic.Small(11, 1)
		c.Answers, c.Faults = never, []synthetic.Fault{faultOn(c, part, 1)}
		r := c.Reading()
		r.Cabling = infiniBand(c, r)
		f := Map(r).Classify()
		if len(f.Findings) != 1 || fmt.Sprint(f.Findings[0].Kind, " ", f.Findings[0].Suspect) != want || len(f.Switches) != 17 || len(f.Links) != 16 {
			t.Errorf("%s gives %d switches, %d links and %+v", part, len(f.Switches), len(f.Links), f.Findings)
		}
	}
}
