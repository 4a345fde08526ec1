package classify

import "fmt"

// Knob is a setting that a job can choose, and a sweep tries.
type Knob string

// The knobs.
const (
	ServiceLevel Knob = "service_level"
	PathMTU      Knob = "path_mtu"
	TrafficClass Knob = "traffic_class"
	GIDIndex     Knob = "gid_index"
)

// Words returns the knob's name for a sentence.
func (k Knob) Words() string {
	switch k {
	case ServiceLevel:
		return "service level"
	case PathMTU:
		return "path MTU"
	case TrafficClass:
		return "traffic class"
	case GIDIndex:
		return "GID index"
	default:
		return string(k)
	}
}

// Sweep tries each value of a knob on one failing cross-rail cell.
type Sweep struct {
	Knob   Knob    `json:"knob"`
	Peer   string  `json:"peer"`
	Src    int     `json:"src_rail"`
	Dst    int     `json:"dst_rail"`
	Trials []Trial `json:"trials"`
}

// Trial is one value of a sweep. Control is the result of both same-rail cells with that value.
type Trial struct {
	Value   int    `json:"value"`
	Control Result `json:"control"`
	Cross   Result `json:"cross"`
}

// Values returns those with which the cell has the result. Without a passing
// control, a value's result is Unknown.
func (s Sweep) Values(result Result) (values []int) {
	for _, t := range s.Trials {
		if t.Control != Pass {
			t.Cross = Unknown
		}
		if t.Cross == result {
			values = append(values, t.Value)
		}
	}
	return values
}

// Outcome is what a sweep shows.
type Outcome string

// The outcomes.
const (
	Works          Outcome = "works"            // some value crosses rails
	RuledOut       Outcome = "ruled_out"        // none does
	PartlyRuledOut Outcome = "partly_ruled_out" // none with a control does
	NoEvidence     Outcome = "no_evidence"
)

// Outcome says whether the knob explains the failure.
func (s Sweep) Outcome() Outcome {
	switch {
	case s.Values(Pass) != nil:
		return Works
	case s.Values(Fail) == nil:
		return NoEvidence
	case s.Values(Unknown) != nil:
		return PartlyRuledOut
	default:
		return RuledOut
	}
}

// Sentence says the outcome in plain words.
func (s Sweep) Sentence() string {
	name, failed := s.Knob.Words(), len(s.Values(Fail))
	switch outcome := s.Outcome(); {
	case outcome == Works && s.Knob == TrafficClass:
		var dscp []int
		for _, class := range s.Values(Pass) {
			dscp = append(dscp, class/4)
		}
		return fmt.Sprintf("RDMA crosses rails with traffic class %s (DSCP %s).", list(s.Values(Pass), "or"), list(dscp, "or"))
	case outcome == Works:
		return fmt.Sprintf("RDMA crosses rails with %s %s.", name, list(s.Values(Pass), "or"))
	case outcome == RuledOut && failed == 1:
		return fmt.Sprintf("The %s is ruled out: %d is the only usable one, and passes on the same rail.", name, s.Trials[0].Value)
	case outcome == RuledOut:
		return fmt.Sprintf("The %s is ruled out: all %d values pass on the same rail and fail across rails.", name, failed)
	case outcome == PartlyRuledOut:
		return fmt.Sprintf("The %s is ruled out for %d of %d values. The others have no passing control.", name, failed, len(s.Trials))
	default:
		return fmt.Sprintf("The sweep of the %s is no evidence: no value has a passing same-rail control.", name)
	}
}
