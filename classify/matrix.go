package classify

import "time"

// Cell is the round trip from one of our rails to one of the peer's. Only Result
// is needed for a verdict; the rest helps to name a culprit.
type Cell struct {
	Result Result `json:"result"`
	Reason Reason `json:"reason,omitempty"`

	// Sent and Lost count recent small probes while the cell passed. LostOut and
	// LostBack are the losses whose direction the peer could tell.
	Sent     int `json:"sent,omitempty"`
	Lost     int `json:"lost,omitempty"`
	LostOut  int `json:"lost_out,omitempty"`
	LostBack int `json:"lost_back,omitempty"`

	// LargeSent and LargeLost count probes of full path MTU whose flow carried a
	// small probe at the same time.
	LargeSent int `json:"large_sent,omitempty"`
	LargeLost int `json:"large_lost,omitempty"`

	// RTT is the fastest recent round trip, which scheduling disturbs least.
	RTT time.Duration `json:"rtt_ns,omitempty"`
	// Hops is one more than the routers on the way out, or 0 when unknown.
	Hops int `json:"hops,omitempty"`
}

// Matrix is one method's results against one peer. Cells[i][j] runs from our
// rail i to the peer's rail j. It need not be square.
type Matrix struct {
	Method Method   `json:"method"`
	Cells  [][]Cell `json:"cells"`
	// Spot marks the work of a tool that tries one cross-rail cell, with one control.
	Spot bool `json:"spot,omitempty"`
	// StandIn marks the ICMP matrix of a tool that has no other for the IP layer.
	StandIn bool `json:"stand_in,omitempty"`
}

// NewMatrix returns a matrix of unknown cells.
func NewMatrix(method Method, rows, columns int) Matrix {
	all := make([]Cell, rows*columns)
	m := Matrix{Method: method, Cells: make([][]Cell, rows)}
	for i := range m.Cells {
		m.Cells[i] = all[i*columns : (i+1)*columns : (i+1)*columns]
	}
	return m
}

// At returns a cell, or an unknown one outside the matrix.
func (m Matrix) At(src, dst int) Cell {
	if src < 0 || src >= len(m.Cells) || dst < 0 || dst >= len(m.Cells[src]) {
		return Cell{}
	}
	return m.Cells[src][dst]
}

// Size returns the number of source and destination rails.
func (m Matrix) Size() (rows, columns int) {
	for _, row := range m.Cells {
		columns = max(columns, len(row))
	}
	return len(m.Cells), columns
}

// All yields every cell with its source and destination rail.
func (m Matrix) All(yield func(Pair, Cell) bool) {
	for i, row := range m.Cells {
		for j, c := range row {
			if !yield(Pair{i, j}, c) {
				return
			}
		}
	}
}

// Pair names a cell.
type Pair struct{ Src, Dst int }

// Cross reports whether the cell joins two different rails.
func (p Pair) Cross() bool { return p.Src != p.Dst }

// Controlled reports whether both same-rail cells of p pass.
func (m Matrix) Controlled(p Pair) bool {
	return m.passes(p.Src, p.Src) && m.passes(p.Dst, p.Dst)
}

// Shape returns the pattern of the matrix.
func (m Matrix) Shape() Shape {
	var passed, failed, crossed int
	for p, c := range m.All {
		switch c.Result {
		case Pass:
			passed++
			if p.Cross() {
				crossed++
			}
		case Fail:
			failed++
		}
	}
	r := read(m)
	switch {
	case passed == 0 && len(r.sick) > len(r.unsure):
		return ShapeDead
	case passed == 0:
		return ShapeUnknown
	case failed == 0 && r.reach == FullMesh:
		return ShapeFull
	case failed > 0 && (crossed > 0 || len(r.sick) > 0):
		return ShapeRagged
	case r.reach == RailOnly:
		return ShapeDiagonal
	default:
		return ShapeUnknown
	}
}

func (m Matrix) passes(src, dst int) bool { return m.At(src, dst).Result == Pass }
func (m Matrix) fails(src, dst int) bool  { return m.At(src, dst).Result == Fail }

func (m Matrix) anyPass() bool {
	for _, c := range m.All {
		if c.Result == Pass {
			return true
		}
	}
	return false
}

// failsInNetwork reports whether a same-rail cell fails for no reason that either host knows.
func (m Matrix) failsInNetwork() bool {
	for p, c := range m.All {
		if !p.Cross() && c.Result == Fail && c.Reason.inNetwork() {
			return true
		}
	}
	return false
}

// rails returns how many rail numbers both ends have.
func (m Matrix) rails() int {
	rows, columns := m.Size()
	return min(rows, columns)
}

// count returns how many controlled cross-rail cells have the result.
func (m Matrix) count(result Result) (n int) {
	for p, c := range m.All {
		if c.Result == result && p.Cross() && m.Controlled(p) {
			n++
		}
	}
	return n
}

func ipMatrix(matrices []Matrix) Matrix {
	if ping := matrixOf(matrices, ICMP); ping.StandIn {
		return ping
	}
	return matrixOf(matrices, UDP)
}

func matrixOf(matrices []Matrix, method Method) Matrix {
	for _, m := range matrices {
		if m.Method == method {
			return m
		}
	}
	return Matrix{}
}
