package classify

import (
	"fmt"
	"slices"
	"strings"
)

// Method is a way to probe a cell.
type Method string

// The methods. ICMP is shown but decides nothing.
const (
	UDP  Method = "udp"
	ICMP Method = "icmp"
	UD   Method = "ud"
	RC   Method = "rc"
	CM   Method = "cm"
)

// Methods lists those methods, IP layer first.
func Methods() []Method { return []Method{UDP, ICMP, UD, RC, CM} }

// RDMA reports whether the method probes the RDMA layer. A method that this package
// does not know says so by a name that starts with "rdma_".
func (m Method) RDMA() bool {
	return m == UD || m == RC || m == CM || strings.HasPrefix(string(m), "rdma_")
}

// Shape is the pattern of one matrix.
type Shape string

// The shapes.
const (
	ShapeFull     Shape = "full"     // nothing fails
	ShapeDiagonal Shape = "diagonal" // only same-rail cells pass
	ShapeRagged   Shape = "ragged"   // any other mix of passes and failures
	ShapeDead     Shape = "dead"     // the peer lives and nothing echoes
	ShapeUnknown  Shape = "unknown"  // too few cells are known
)

// Shapes lists every shape.
func Shapes() []Shape {
	return []Shape{ShapeFull, ShapeDiagonal, ShapeRagged, ShapeDead, ShapeUnknown}
}

// Verdict says what an RDMA job would get from the fabric.
type Verdict string

// The verdicts.
const (
	FullMesh     Verdict = "full_mesh"      // every rail reaches every rail
	Planes       Verdict = "planes"         // groups of rails reach only each other
	RDMARailOnly Verdict = "rdma_rail_only" // IP crosses rails, RDMA does not
	RailOnly     Verdict = "rail_only"      // nothing crosses rails
	Inconclusive Verdict = "inconclusive"   // the evidence supports none of the above
)

// Verdicts lists every verdict, widest reach first.
func Verdicts() []Verdict {
	return []Verdict{FullMesh, Planes, RDMARailOnly, RailOnly, Inconclusive}
}

// Conclusive reports whether v says anything about the fabric.
func (v Verdict) Conclusive() bool { return v.reach() > 0 }

// Below reports whether v gives RDMA less reach than other. Both rail-only
// verdicts give the same reach, and an inconclusive verdict compares with none.
func (v Verdict) Below(other Verdict) bool {
	return v.Conclusive() && v.reach() < other.reach()
}

func (v Verdict) reach() int {
	switch v {
	case FullMesh:
		return 3
	case Planes:
		return 2
	case RailOnly, RDMARailOnly:
		return 1
	default:
		return 0
	}
}

// Sentence says the verdict in plain words.
func (v Verdict) Sentence() string {
	switch v {
	case FullMesh:
		return "Every rail reaches every other rail over RDMA."
	case Planes:
		return "Rails reach each other over RDMA only within their own plane."
	case RDMARailOnly:
		return "RDMA does not cross rails, although ping and other IP traffic do."
	case RailOnly:
		return "Each rail reaches only the same rail on other nodes."
	case "":
		return "Nothing is probed."
	default:
		return "There is not enough evidence to say whether RDMA crosses rails."
	}
}

// Tier is the layer of the cluster that a finding blames.
type Tier string

// The tiers.
const (
	TierHost    Tier = "host"   // a node's configuration
	TierNIC     Tier = "nic"    // a NIC, with its cable and leaf port
	TierLeaf    Tier = "leaf"   // a first-hop switch, with its uplinks
	TierSpine   Tier = "spine"  // the switches above the leaves
	TierCore    Tier = "core"   // the switches above the spines, where hop counts show them
	TierLink    Tier = "link"   // the cables between two switches, which only a fleet can name
	TierSubnet  Tier = "subnet" // InfiniBand management
	TierUnknown Tier = "unknown"
)

// Severity says how urgent a finding is.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// AtLeast reports whether s is as severe as other.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

func (s Severity) rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) }

// Result is what is known about one cell. The zero value is Unknown.
type Result uint8

// The results.
const (
	Unknown Result = iota
	Pass
	Fail
)

func (r Result) String() string {
	switch r {
	case Pass:
		return "pass"
	case Fail:
		return "fail"
	default:
		return "unknown"
	}
}

// MarshalText writes "pass", "fail" or "unknown".
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (r *Result) UnmarshalText(text []byte) error {
	for _, known := range []Result{Unknown, Pass, Fail} {
		if string(text) == known.String() {
			*r = known
			return nil
		}
	}
	return fmt.Errorf("cell result %q is not pass, fail or unknown", text)
}
