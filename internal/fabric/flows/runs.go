package flows

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// A Run says that each of Count flows, from First on, sent and lost as many probes. All cells take
// the same way in a round, so the round of a sound fabric is one run.
type Run struct{ First, Count, Sent, Lost uint16 }

// End returns the flow after the run's last.
func (r Run) End() int { return int(r.First) + int(r.Count) }

// Runs are in the order of their flows, and do not overlap.
type Runs []Run

// A Probe is one that a flow has sent.
type Probe struct {
	Flow uint16
	Lost bool
}

// RunsOf counts some probes, and sorts them on the way.
func RunsOf(probes []Probe) (runs Runs) {
	slices.SortFunc(probes, func(a, b Probe) int { return int(a.Flow) - int(b.Flow) })
	var sent, lost int
	for i, p := range probes {
		sent++
		if p.Lost {
			lost++
		}
		if i+1 == len(probes) || probes[i+1].Flow != p.Flow {
			runs = runs.Append(int(p.Flow), sent, lost)
			sent, lost = 0, 0
		}
	}
	return runs
}

// Append adds the counts of a flow that comes after all others. It scales down those that are too large for a run.
func (rs Runs) Append(flow, sent, lost int) Runs {
	if sent > math.MaxUint16 {
		sent, lost = math.MaxUint16, lost*math.MaxUint16/sent
	}
	if len(rs) > 0 {
		last := &rs[len(rs)-1]
		if last.End() == flow && int(last.Sent) == sent && int(last.Lost) == lost && last.Count < math.MaxUint16 {
			last.Count++
			return rs
		}
	}
	return append(rs, Run{uint16(flow), 1, uint16(sent), uint16(lost)})
}

// MarshalText writes base64 of four varints for each run: the flows since the last run's end, Count, Sent and Lost.
// As JSON numbers they would take most of the time that a fleet needs to read its nodes.
func (rs Runs) MarshalText() ([]byte, error) {
	packed, end := make([]byte, 0, 4*len(rs)), 0
	for _, r := range rs {
		for _, number := range [...]uint16{r.First - uint16(end), r.Count, r.Sent, r.Lost} {
			packed = binary.AppendUvarint(packed, uint64(number))
		}
		end = r.End()
	}
	return base64.RawStdEncoding.AppendEncode(nil, packed), nil
}

var errRuns = errors.New("the counts of a burst are not runs of flows")

// UnmarshalText is the reverse of MarshalText.
func (rs *Runs) UnmarshalText(text []byte) error {
	packed, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errRuns
	}
	*rs = make(Runs, 0, len(packed)/4)
	for end := 0; len(packed) > 0; end = (*rs)[len(*rs)-1].End() {
		var numbers [4]uint16
		for i := range numbers {
			number, size := binary.Uvarint(packed)
			if size <= 0 || number > math.MaxUint16 {
				return errRuns
			}
			numbers[i], packed = uint16(number), packed[size:]
		}
		first := end + int(numbers[0])
		if first > math.MaxUint16 {
			return errRuns
		}
		*rs = append(*rs, Run{uint16(first), numbers[1], numbers[2], numbers[3]})
	}
	return nil
}
