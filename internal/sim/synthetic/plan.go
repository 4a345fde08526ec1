package synthetic

import (
	"fmt"

	"github.com/railscope/railscope/internal/snapshot"
)

// Plan returns the fabric's cabling plan, with the switches under their true names.
func (c *Clos) Plan(withAddresses bool) (plan []snapshot.PlannedCable) {
	used := map[Part]int{}
	socket := func(s Part) snapshot.PlannedEnd {
		used[s]++
		return snapshot.PlannedEnd{Device: s.String(), Port: fmt.Sprint("swp", used[s]), Rack: fmt.Sprint(string(s.Kind[0]), s.Group)}
	}
	add := func(ends ...snapshot.PlannedEnd) {
		plan = append(plan, snapshot.PlannedCable{Ends: [2]snapshot.PlannedEnd(ends), Label: fmt.Sprint("C", len(plan))})
	}
	for _, p := range c.Parts(Port) {
		host := snapshot.PlannedEnd{Device: c.NameOf(p.Node), Port: fmt.Sprint("rail ", p.Rail)}
		add(host, socket(Part{Kind: Leaf, Group: p.Node / c.Size, Rail: p.Rail}))
	}
	for _, link := range append(c.Parts(Uplink), c.Parts(CoreLink)...) {
		for cable := 0; cable == 0 || cable == 1 && c.Parallel; cable++ {
			lower, upper := socket(link.ends()[0]), socket(link.ends()[1])
			if withAddresses {
				lower.Address, upper.Address = c.answer(link, cable, 0), c.answer(link, cable, 1)
			}
			add(lower, upper)
		}
	}
	return plan
}
