package classify

import "fmt"

// Class is the quality of service that probes were sent in.
type Class struct {
	// TClass is the whole byte of the IP header: the DSCP, and two bits of ECN.
	TClass uint8 `json:"tclass"`
	SL     uint8 `json:"sl"`
	// TClassFrom and SLFrom say where each was read, and are empty where nothing sets it.
	TClassFrom string `json:"tclass_from,omitempty"`
	SLFrom     string `json:"sl_from,omitempty"`
	// Guessed is set if the host is set up for the class, and nothing shows that jobs ask for it.
	Guessed bool `json:"guessed,omitempty"`
}

// DSCP returns the part of the traffic class that switches choose a queue by.
func (c Class) DSCP() int { return int(c.TClass >> 2) }

// String returns words such as "DSCP 26 (traffic class 106)".
func (c Class) String() string {
	level := fmt.Sprint("service level ", c.SL)
	switch {
	case c.TClass == 0 && c.SL == 0:
		return "class 0"
	case c.TClass == 0:
		return level
	default:
		return fmt.Sprintf("DSCP %d (traffic class %d%s)", c.DSCP(), c.TClass, known(c.SL != 0, ", "+level))
	}
}

// ClassTrial counts the recent tries of flows of one cell that had lost a probe in a class. Each try
// sends one probe in that class and one in a control, which ECMP keeps to the same path.
type ClassTrial struct {
	Src     int   `json:"src_rail"`
	Dst     int   `json:"dst_rail"`
	Class   Class `json:"class"`
	Control Class `json:"control"`
	Tries   int   `json:"tries"`
	// OnlyControl counts those in which the control passed, and the class did not.
	OnlyControl int `json:"only_control"`
}

// Rewrite counts the recent probes of one cell that arrived with another DSCP, or without their ECN bits.
type Rewrite struct {
	Src    int `json:"src_rail"`
	Dst    int `json:"dst_rail"`
	Probes int `json:"probes"`
	// Sent and Arrived are the traffic classes of the last of them.
	Sent    uint8 `json:"sent_tclass"`
	Arrived uint8 `json:"arrived_tclass"`
}

// String returns words such as "rewrites DSCP 26 to 0".
func (r Rewrite) String() string {
	cleared := r.Sent&3 != 0 && r.Arrived&3 == 0
	if r.Sent>>2 == r.Arrived>>2 {
		return fmt.Sprintf("clears the ECN bits of DSCP %d", r.Sent>>2)
	}
	return fmt.Sprintf("rewrites DSCP %d to %d%s", r.Sent>>2, r.Arrived>>2, known(cleared, ", and clears the ECN bits"))
}

// Order is what a node was built to have. Zero expects nothing.
type Order struct {
	Rails    int     `json:"rails,omitempty"`
	RateGbps float64 `json:"rate_gbps,omitempty"`
	MTU      int     `json:"mtu,omitempty"`
	// Firmware lists the versions that will do. "28.39" stands for all that start so, and ">=28.39" for those and all later ones.
	Firmware []string `json:"firmware,omitempty"`
}
