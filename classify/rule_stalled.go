package classify

// stalledPorts reports the ports, here and at our peers, that take sends and do not transmit them.
func (a *analysis) stalledPorts() (findings []Finding) {
	for _, n := range a.nodes() {
		for number, r := range n.Rails {
			if r.State != Up || !r.Stalled {
				continue
			}
			f := NewFinding(KindPortStalled, railName(n, number)+
				" has link and accepts RDMA sends, but has not transmitted them for seconds.").onNode(n.Name, &number)
			a.accountForPort(n.Name, number)
			if n.Name != a.Node.Name {
				f = f.against(n.Name)
			}
			findings = append(findings, f)
		}
	}
	return findings
}
