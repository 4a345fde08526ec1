package classify

import (
	"fmt"
	"slices"
	"strings"
)

// againstOrder compares the node with what it was built to have. Where that is known, it takes
// the place of the comparison with siblings and peers, which the majority wins even when it is wrong.
func (a *analysis) againstOrder() []Finding {
	o := a.Order
	a.found = slices.DeleteFunc(a.found, func(f Finding) bool {
		return f.Kind == KindRateDiffers && o.RateGbps > 0 || f.Kind == KindMTUDiffers && o.MTU > 0 || f.Kind == KindFirmwareDiffers &&
			o.Firmware != nil
	})
	return slices.Concat(a.countRails(),
		a.eachRail(KindRateUnexpected, func(r Rail) string {
			return known(r.RateGbps > 0 && r.RateGbps < o.RateGbps,
				fmt.Sprintf("the link runs at %g Gb/s, where %g is expected.", r.RateGbps, o.RateGbps))
		}),
		a.eachRail(KindMTUUnexpected, func(r Rail) string {
			return known(o.MTU > 0 && r.MTU > 0 && r.MTU != o.MTU, fmt.Sprintf("the MTU is %d, where %d is expected.", r.MTU, o.MTU))
		}),
		a.eachRail(KindFirmwareUnexpected, func(r Rail) string {
			if o.Firmware == nil || ParseFirmware(r.Firmware) == nil || slices.ContainsFunc(o.Firmware, ParseFirmware(r.Firmware).meets) {
				return ""
			}
			return fmt.Sprintf("the firmware is %s, where %s is expected.", r.Firmware, list(o.Firmware, "or"))
		}),
	)
}

// countRails counts a rail whose NIC is missing, as that has a finding of its own.
func (a *analysis) countRails() []Finding {
	have, want := len(slices.DeleteFunc(slices.Clone(a.Node.Rails), func(r Rail) bool { return r.State == Absent })), a.Order.Rails
	if want == 0 || have == want {
		return nil
	}
	a.found = slices.DeleteFunc(a.found, func(f Finding) bool { return f.Kind == KindNoRails })
	f := NewFinding(KindRailsUnexpected, fmt.Sprintf("%s has %d of the %d rails that are expected.", a.Node.Name, have,
		want)).onNode(a.Node.Name, nil)
	if have > want {
		f.Severity, f.Summary = Warning, fmt.Sprintf("%s has %d rails, which is more than the %d expected.", a.Node.Name, have, want)
	}
	return []Finding{f}
}

func (f Firmware) meets(wanted string) bool {
	wanted, orLater := strings.CutPrefix(wanted, ">=")
	version := ParseFirmware(wanted)
	return version != nil && (slices.Equal(f[:min(len(f), len(version))], version) || orLater && version.Older(f))
}
