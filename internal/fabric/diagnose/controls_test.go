package diagnose

import (
	"slices"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestAPortIsNamedOnlyForLossesOfItsOwn(t *testing.T) {
	for name, each := range map[string]struct {
		beside losses
		// want is the tier of the candidate that the port gains once it has lost no flow under its leaf.
		want classify.Tier
	}{
		"alone":                        {},
		"beside a lossy spine":         {losses{"spine0s3": .1}, classify.TierSpine},
		"beside its leaf's uplink":     {losses{"leaf0r1 spine0s3": .1}, classify.TierLink},
		"beside a far slighter spine":  {beside: losses{"spine0s3": .01}},
		"beside another leaf's uplink": {beside: losses{"leaf1r2 spine0s3": .1}},
		"beside many lossy nodes":      {losses{"n4r0": .1, "n5r2": .1, "n9r3": .1, "n12r0": .1}, classify.TierSpine},
		"beside a few lossy nodes":     {beside: losses{"n4r0": .1, "n5r2": .1, "n9r3": .1}},
	} {
		c := synthetic.Small(2, 1)
		c.Groups = 2
		c.Faults = []synthetic.Fault{faultOn(c, "n3r1", .1)}
		for other, loss := range each.beside {
			c.Faults = append(c.Faults, faultOn(c, other, loss))
		}
		d := Open(c.Reading(length), nil).Diagnose()
		f := faultOfPort(t, d, "n3")
		f.keepFlows((*way).goesUp)
		d.askForOwnLosses(f)
		var got classify.Tier
		if !f.named() {
			got = f.candidates[1].tier
		}
		if got != each.want {
			t.Errorf("%s: with no loss under its leaf, the port's candidates are %v", name, f.ids())
		}
	}
}

func TestBesideALossySpineOnlyFlowsUnderALeafClearIt(t *testing.T) {
	for name, each := range map[string]struct {
		portsOfALeaf int
		loss         losses
		want         string
	}{
		"two ports":                  {2, losses{"n3r1": .1}, "port_lossy n3r1"},
		"two ports, beside a spine":  {2, losses{"n3r1": .1, "spine0s3": .1}, "path_lossy [leaf1r1, n3r1]; spine_lossy spine0s3"},
		"four ports, beside a spine": {4, losses{"n3r1": .1, "spine0s3": .1}, "port_lossy n3r1; spine_lossy spine0s3"},
	} {
		c := synthetic.Small(2, 1)
		c.Groups, c.Size = 3, each.portsOfALeaf
		for part, loss := range each.loss {
			c.Faults = append(c.Faults, faultOn(c, part, loss))
		}
		if got := describe(c, Reading(c.Reading(length))); got != each.want {
			t.Errorf("%s: got %s, want %s", name, got, each.want)
		}
	}
}

// faultOfPort returns the one that names a port of a node.
func faultOfPort(t *testing.T, d *Diagnosis, node string) *fault {
	t.Helper()
	k := slices.IndexFunc(d.faults, func(f *fault) bool { return f.named() && f.part().port != nil && f.part().node == node })
	if k < 0 {
		t.Fatalf("no port of %s is named", node)
	}
	return d.faults[k]
}

// keepFlows takes the other flows from a fault.
func (f *fault) keepFlows(kept func(w *way) bool) {
	f.Flows = slices.DeleteFunc(f.Flows, func(flow *locate.Flow) bool { return !kept(&f.model.lossy[flow.ID]) })
}

func TestWhereHalfOfItsSiblingsAreLossyAPortNeedsLossesUnderItsLeaf(t *testing.T) {
	for name, each := range map[string]struct {
		siblings int
		rate     float64
		named    bool
	}{
		"one of four":    {1, .1, true},
		"two of four":    {2, .1, false},
		"two dead ports": {2, 1, true},
	} {
		c := synthetic.Small(2, 1)
		c.Groups, c.Size = 3, 5
		c.Faults = []synthetic.Fault{faultOn(c, "n3r1", .1)}
		d := Open(c.Reading(length), nil).Diagnose()
		f := faultOfPort(t, d, "n3")
		for _, port := range f.part().port.Leaf.Ports[:each.siblings] {
			sibling := *f
			sibling.main.Rate = each.rate
			sibling.candidates, sibling.Faults = []part{portPart(port)}, []locate.Fault{sibling.main}
			d.faults = append(d.faults, &sibling)
		}
		f.keepFlows((*way).goesUp)
		d.askForOwnLosses(f)
		if f.named() != each.named {
			t.Errorf("beside %s, the port's candidates are %v", name, f.ids())
		}
	}
}

func TestAPortThatLosesOnlyToOneOtherLeafIsNotNamed(t *testing.T) {
	c := synthetic.Small(2, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n3r1", .1)}
	d := Open(c.Reading(length), nil).Diagnose()
	f := faultOfPort(t, d, "n3")
	f.keepFlows(func(w *way) bool { return w.goesUp() && w.src == f.part().port })
	far := f.model.lossy[f.Flows[0].ID].dst.Leaf
	f.keepFlows(func(w *way) bool { return w.dst.Leaf == far })
	d.checkTheModel()
	for _, leaf := range []*topology.Switch{f.part().port.Leaf, far} {
		if !slices.Contains(f.candidates, part{tier: classify.TierLink, lower: leaf, unmapped: true}) {
			t.Errorf("the uplinks of both leaves are not among %v", f.ids())
		}
	}
}
