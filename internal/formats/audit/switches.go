package audit

import (
	"errors"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Cabling returns the switches of the captures that have been read, with what hangs on each, for the fleet's map.
func (a *Auditor) Cabling() (switches []snapshot.CabledSwitch, err error) {
	f := a.joinCaptures()
	switch {
	case len(f.switches) == 0:
		return nil, errors.New("it holds no switch; give the output of ibnetdiscover")
	case slices.ContainsFunc(f.captures, func(c *capture) bool { return c.cut }):
		return nil, errors.New("it is cut short: it does not list every cable from both ends")
	}
	f.rank()
	for _, s := range f.switches {
		one := snapshot.CabledSwitch{GUID: guidText(s.guid), Name: s.name, Tier: f.tierOf(s)}
		for _, l := range s.links {
			switch guid := guidText(l.to.guid); {
			case l.to.isAdapter():
				one.Ports = append(one.Ports, guid)
			case l.to.kind == switchNode && f.tier[l.to] > f.tier[s] && !slices.Contains(one.Above, guid):
				one.Above = append(one.Above, guid)
			}
		}
		switches = append(switches, one)
	}
	return switches, nil
}

func (f *fabric) tierOf(s *node) classify.Tier {
	tiers := []classify.Tier{classify.TierSpine, classify.TierLeaf, classify.TierSpine, classify.TierCore} // tier 0 has no way to a host
	return tiers[min(f.tier[s], len(tiers)-1)]
}
