package flows

// Orders is what the leader of a check asks one node to measure next. Only the leader has the map, and so knows what is lacking.
type Orders struct {
	// More is set unless all nodes are done.
	More bool `json:"more,omitempty"`
	// Traces is how many flows of each rail are to have been traced.
	Traces int          `json:"traces,omitempty"`
	Probes []ProbeOrder `json:"probes,omitempty"`
	// Slots counts the times at which the nodes send their Loads. No two of one slot share a port or a cable.
	Slots int         `json:"slots,omitempty"`
	Loads []LoadOrder `json:"loads,omitempty"`
}

// A ProbeOrder asks for more probes in one flow.
type ProbeOrder struct {
	Peer       string `json:"peer"`
	BesideRDMA bool   `json:"beside_rdma,omitempty"`
	Flow       int    `json:"flow"`
	Count      int    `json:"count"`
}

// A LoadOrder asks for the bandwidth from one rail to a peer's.
type LoadOrder struct {
	Slot int    `json:"slot"`
	Peer string `json:"peer"`
	Src  int    `json:"src"`
	Dst  int    `json:"dst"`
	// Routers is how many the flow of Way crosses, if it is to be traced, and else 0.
	Way     int `json:"way,omitempty"`
	Routers int `json:"routers,omitempty"`
}

// Fits reports whether the order is one for two nodes with so many rails.
func (o LoadOrder) Fits(rows, columns int) bool {
	const mostRouters = 5
	return min(o.Src, o.Dst, o.Way, o.Routers) >= 0 && o.Src < rows && o.Dst < columns && o.Way < Ways && o.Routers <= mostRouters
}
