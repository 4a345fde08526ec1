package host

import (
	"encoding/hex"
	"net/netip"
	"strconv"

	"github.com/railscope/railscope/internal/snapshot"
)

// readSubnet reads an InfiniBand port's identity and, while it is active, what
// the subnet manager gave it. A down port keeps old values.
func (p *port) readSubnet() {
	const unassigned = 0xffff
	lid := p.dir.number("lid")
	p.used = p.used || lid != 0 && lid != unassigned
	if gid, err := netip.ParseAddr(p.dir.text("gids/0")); err == nil && gid.Is6() && !gid.IsUnspecified() {
		raw := gid.As16()
		p.GID, p.GIDIndex, p.GIDType = gid, new(0), "IB"
		p.GUID = "0x" + hex.EncodeToString(raw[8:])
		if p.Active() {
			p.Prefix = "0x" + hex.EncodeToString(raw[:8])
		}
	}
	if !p.Active() {
		return
	}
	if gid, err := netip.ParseAddr(p.dir.text("gids/" + strconv.Itoa(snapshot.RoutableGIDIndex))); err == nil && snapshot.FLID(gid) != 0 {
		p.RoutableGID = gid
	}
	if lid < unassigned {
		p.LID = uint16(lid)
	}
	p.LMC, p.SMLID = p.dir.number("lid_mask_count"), uint16(p.dir.number("sm_lid"))
	for _, index := range p.dir.sub("pkeys").numbered() {
		const fullMember = 0x8000
		if value := p.dir.number("pkeys/" + strconv.Itoa(index)); value&^fullMember != 0 && value <= 0xffff {
			p.PKeys = append(p.PKeys, snapshot.PKey{Index: index, Key: uint16(value &^ fullMember), Full: value&fullMember != 0})
		}
	}
}

// symbolErrors reads the one counter that a rule needs, unless it has refused before.
func (s *Scanner) symbolErrors(p *port) (count *uint64) {
	file := counterFile{path: p.dir.path("counters/symbol_error"), fd: -1}
	defer file.close()
	read := func() bool {
		if value, ok := file.read(); ok {
			count = &value
		}
		return !file.refused
	}
	if s.marks.get(file.path, read) && count == nil {
		read()
	}
	return count
}
