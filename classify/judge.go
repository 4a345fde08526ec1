package classify

import "slices"

// Judgement is the verdict from the matrices of one peer.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	// Confirmed is true when a second RDMA method agrees, with controls of its own.
	Confirmed bool `json:"confirmed"`
	// Planes holds the groups of rails when the verdict is Planes.
	Planes [][]int `json:"planes,omitempty"`
}

// Carries reports whether the fabric is known to be built to carry a cell.
func (j Judgement) Carries(p Pair) bool {
	return !p.Cross() || j.Verdict == FullMesh ||
		slices.ContainsFunc(j.Planes, func(plane []int) bool { return slices.Contains(plane, p.Src) && slices.Contains(plane, p.Dst) })
}

// Judge reads a verdict from matrices that were measured against one peer at one
// time. RDMA decides; IP only tells the two rail-only verdicts apart.
func Judge(matrices ...Matrix) Judgement { return judge(matrices).Judgement }

type judgement struct {
	Judgement
	rdma reading
	// dissent is an RDMA method that contradicts the deciding one.
	dissent Method
}

func judge(matrices []Matrix) judgement {
	j := judgement{rdma: read(decider(matrices))}
	if j.rdma.m.Spot {
		j.rdma.reach = spotCheck(j.rdma.m, ipMatrix(matrices))
	}
	j.Verdict = j.rdma.reach
	for _, m := range matrices {
		if !m.Method.RDMA() || m.Method == j.rdma.m.Method {
			continue
		}
		agrees, contradicts := compare(j.rdma, m)
		if contradicts && j.dissent != RC {
			j.dissent = m.Method
		}
		j.Confirmed = j.Confirmed || agrees
	}
	// The connection manager can fail where the queue pairs that jobs build by hand work.
	overruled := j.dissent == CM && j.Confirmed
	switch {
	case j.dissent != "" && !overruled || !j.Verdict.Conclusive():
		j.Verdict, j.Confirmed = Inconclusive, false
	case j.Verdict == RailOnly && crosses(ipMatrix(matrices)):
		j.Verdict = RDMARailOnly
	case j.Verdict == Planes:
		j.Planes = j.rdma.groups
	}
	return j
}

// crosses reports whether IP joins the rails. A few stray passes, as when a fault
// reaches the switches one after another, do not show that.
func crosses(ip Matrix) bool {
	passes := ip.count(Pass)
	return passes > ip.count(Fail) || passes > 0 && RailOnly.Below(read(ip).reach)
}

// spotCheck reads one cross-rail cell beside its source's control. That cell speaks
// for all only if IP, where it was measured, treats all alike.
func spotCheck(m, ip Matrix) Verdict {
	for p, c := range m.All {
		if !p.Cross() || c.Result == Unknown || !m.passes(p.Src, p.Src) {
			continue
		}
		routed := ip.count(Pass) > 0
		uneven := read(ip).reach == Planes || routed && ip.fails(p.Src, p.Dst)
		switch {
		case uneven:
		case c.Result == Pass:
			return FullMesh
		case !ip.fails(p.Dst, p.Dst) && (!routed || ip.count(Fail) == 0):
			return RailOnly
		}
	}
	return Inconclusive
}

// decider returns the RDMA matrix with the most controlled evidence. The others
// are often sparse, since a failed RC probe raises NIC error counters.
func decider(matrices []Matrix) Matrix {
	best, most := Matrix{}, -1
	for _, method := range []Method{UD, RC, CM} {
		m := matrixOf(matrices, method)
		known := 0
		for p, c := range m.All {
			if c.Result != Unknown && m.Controlled(p) {
				known++
			}
		}
		if m.Cells != nil && known > most {
			best, most = m, known
		}
	}
	return best
}

// compare sets a second method against the deciding one, cell by cell. It agrees
// only if it repeats the kind of cell that the verdict rests on.
func compare(r reading, second Matrix) (agrees, contradicts bool) {
	decisive := Fail
	if r.reach == FullMesh {
		decisive = Pass
	}
	for p, c := range second.All {
		first := r.m.At(p.Src, p.Dst).Result
		if c.Result == Unknown || first == Unknown || !second.Controlled(p) || !r.m.Controlled(p) {
			continue
		}
		if c.Result != first {
			return false, true
		}
		agrees = agrees || c.Result == decisive && (p.Cross() || r.singleRail())
	}
	return agrees, false
}
