package classify

import "fmt"

// narrowRails names no suspect, as either end may be the cause.
func (a *analysis) narrowRails() (findings []Finding) {
	b := a.Bandwidth
	for _, rail := range b.Narrow() {
		f := NewFinding(KindBandwidthLow, fmt.Sprintf("Rail %d carries %.3g Gb/s from %s to %s, against %.3g Gb/s on its siblings.",
			rail, b.Rails[rail], a.Node.Name, b.Peer, b.usual()))
		f.Rail = &rail
		findings = append(findings, f.against(b.Peer).among(PortPart(a.Node.Name, rail), PortPart(b.Peer, rail), SwitchPart(AnyLeaf),
			SwitchPart(AnySpine)))
	}
	return findings
}
