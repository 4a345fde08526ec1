package nodeapi

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// vet refuses an advert that we cannot safely act on, and makes its text harmless.
func vet(a *snapshot.Advert) error {
	switch {
	case a.Version < 1:
		return errors.New("it has no version")
	case a.Name == "":
		return errors.New("it has no node name")
	case len(a.Rails) > snapshot.MaxRails:
		return fmt.Errorf("it has %d rails, and the limit is %d", len(a.Rails), snapshot.MaxRails)
	}
	clean(&a.Name)
	for i := range a.Rails {
		r := &a.Rails[i]
		if r.Number != i {
			return fmt.Errorf("rail %d is in place %d", r.Number, i)
		}
		if !unicast(r.Address) || r.Transport == snapshot.RoCE && r.GID.Unmap() != r.Address {
			return fmt.Errorf("the address of rail %d is not that of one port", i)
		}
		const firstMulticastLID = 0xc000
		if max(r.LID, snapshot.FLID(r.RoutableGID)) >= firstMulticastLID || len(r.PKeys) > 1024 {
			return fmt.Errorf("the LID or P_Keys of rail %d are out of range", i)
		}
		clean(&r.Device, &r.Netdev, &r.Model, &r.Firmware, &r.PCI, &r.Driver, &r.GUID, &r.Prefix)
		r.GIDs = slices.DeleteFunc(r.GIDs, func(g snapshot.GID) bool { return !snapshot.RailAddress(g.GID.Unmap()) || g.GID.Zone() != "" })
		r.BondDown, r.Local, r.Gateway = nil, snapshot.Local{}, r.Gateway.WithZone("")
	}
	vetView(&a.View)
	return nil
}

// unicast allows loopback and link-local addresses, which a probe uses only from a rail with one of their kind.
func unicast(a netip.Addr) bool {
	return !a.IsValid() || a.Zone() == "" && (snapshot.RailAddress(a) || a.IsLoopback())
}

func vetView(v *classify.View) {
	const maxLinks, maxMatrices, maxFindings = 32, 5, 64
	v.Links = slices.DeleteFunc(v.Links[:min(len(v.Links), maxLinks)], func(l classify.Link) bool {
		return len(l.Matrices) > maxMatrices || slices.ContainsFunc(l.Matrices, func(m classify.Matrix) bool {
			rows, columns := m.Size()
			return max(rows, columns) > snapshot.MaxRails
		})
	})
	for i := range v.Links {
		clean(&v.Links[i].Peer)
	}
	// Findings may be passed on as ours, and so end up in labels.
	tiers := []classify.Tier{classify.TierHost, classify.TierNIC, classify.TierLeaf, classify.TierSubnet}
	v.Findings = slices.DeleteFunc(v.Findings[:min(len(v.Findings), maxFindings)], func(f classify.Finding) bool {
		return !f.Severity.AtLeast(classify.Info) || !slices.Contains(tiers, f.Tier)
	})
	for i := range v.Findings {
		f := &v.Findings[i]
		f.Culprit, f.Candidates, f.Culprits, f.SeenBy, f.Against = nil, nil, nil, nil, nil
		clean(&f.Suspect, (*string)(&f.Kind))
		f.Summary, f.NextStep = sanitize.Text(f.Summary, 600), sanitize.Text(f.NextStep, 600)
	}
}

func clean(texts ...*string) {
	for _, text := range texts {
		*text = sanitize.Text(*text, 253)
	}
}
