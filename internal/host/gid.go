package host

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"github.com/railscope/railscope/internal/snapshot"
)

const roceV2 = "RoCE v2"

// GIDChoice overrides the choice of GID. The zero value leaves it automatic.
type GIDChoice struct {
	Index   *int
	Network netip.Prefix
}

// ParseGIDChoice reads an index such as "3" or a network such as "10.0.0.0/8".
func ParseGIDChoice(text string) (GIDChoice, error) {
	if text == "" || text == "auto" {
		return GIDChoice{}, nil
	}
	if index, err := strconv.ParseUint(text, 10, 8); err == nil {
		return GIDChoice{Index: new(int(index))}, nil
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		return GIDChoice{Network: network}, nil
	}
	return GIDChoice{}, fmt.Errorf("%q is neither an index from 0 to 255 nor a network such as 10.0.0.0/8", text)
}

func (c GIDChoice) allows(g snapshot.GID) bool {
	return (c.Index == nil || *c.Index == g.Index) && (!c.Network.IsValid() || c.Network.Contains(g.GID.Unmap()))
}

// readRoCEGIDs scans the whole table, holes and all, and picks the best RoCE v2 GID.
func (p *port) readRoCEGIDs(choice GIDChoice) {
	for _, index := range p.dir.sub("gids").numbered() {
		if index > math.MaxUint8 {
			break // an address vector can name no higher index
		}
		slot := strconv.Itoa(index)
		gid, err := netip.ParseAddr(p.dir.text("gids/" + slot))
		if err != nil || gid.IsUnspecified() || !gid.Is6() {
			continue
		}
		netdev := p.dir.text("gid_attrs/ndevs/" + slot)
		if p.Netdev == "" {
			p.Netdev = netdev
		}
		if p.dir.text("gid_attrs/types/"+slot) == roceV2 && gid.Unmap().IsGlobalUnicast() {
			p.GIDs = append(p.GIDs, snapshot.GID{Index: index, GID: gid, Netdev: netdev})
		}
	}
	// A GID without a readable interface belongs to another network namespace.
	rank := func(g snapshot.GID) (worse int) {
		if g.Netdev == "" {
			worse += 2
		}
		if !g.GID.Is4In6() {
			worse++
		}
		return worse
	}
	allowed := slices.DeleteFunc(slices.Clone(p.GIDs), func(g snapshot.GID) bool { return !choice.allows(g) })
	if len(allowed) == 0 {
		return
	}
	best := slices.MinFunc(allowed, func(a, b snapshot.GID) int { return cmp.Compare(rank(a), rank(b)) })
	for _, g := range allowed {
		// A live queue pair keeps a stale copy of its GID in the table.
		if rank(g) == rank(best) && (g.GID != best.GID || g.Index == best.Index) {
			p.GIDChoices++
		}
	}
	p.GID, p.GIDIndex, p.GIDType, p.Address = best.GID, &best.Index, roceV2, best.GID.Unmap()
	p.Netdev = cmp.Or(best.Netdev, p.Netdev)
}
