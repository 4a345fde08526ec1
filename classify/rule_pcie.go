package classify

import (
	"fmt"
	"slices"
)

// degradedPCIe reports NICs that have trained below what they and their slots allow. It leaves
// out those that a comparison with other NICs has already shown.
func (a *analysis) degradedPCIe() []Finding {
	var rails []int
	for number, r := range a.Node.Rails {
		below := r.PCIeWidth > 0 && r.PCIeWidth < r.PCIeBestWidth || r.PCIeSpeed > 0 && r.PCIeSpeed < r.PCIeBestSpeed
		if r.State == Up && below && !slices.ContainsFunc(a.found, func(f Finding) bool {
			return f.Kind == KindPCIeDiffers && (f.Rail == nil || *f.Rail == number)
		}) {
			rails = append(rails, number)
		}
	}
	if len(rails) == 0 {
		return nil
	}
	r := a.Node.Rails[rails[0]]
	summary := fmt.Sprintf("The PCIe link has trained low on %s of %s: rail %d runs %s, where the NIC and its slot allow %s.",
		railList(rails), a.Node.Name, rails[0], pcieLink(r.PCIeWidth, r.PCIeSpeed), pcieLink(r.PCIeBestWidth, r.PCIeBestSpeed))
	return []Finding{NewFinding(KindPCIeDegraded, summary).onNode(a.Node.Name, onlyRail(rails))}
}

func pcieLink(width int, speed float64) string {
	return fmt.Sprint("x", width, known(speed > 0, fmt.Sprintf(" at %g GT/s", speed)))
}
