package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A pairing is the matrices from one node to one peer, with the layers side by side.
type pairing struct {
	Node, Peer, Verdict string
	PeerLink            link
	Matrices            []snapshot.Matrix
	// Second holds the other methods, which only corroborate those shown.
	Second []snapshot.Matrix
	// alike names the pairs of nodes that look the same.
	alike []string
}

func pairings(s *snapshot.Status) (all []pairing) {
	for _, m := range s.Matrices {
		node := cmp.Or(m.Node, s.Node)
		if len(all) == 0 || all[len(all)-1].Peer != m.Peer || all[len(all)-1].Node != node {
			all = append(all, pairing{Node: node, Peer: m.Peer, PeerLink: link{m.Peer, s.PeerPages[m.Peer]}})
			if k := slices.IndexFunc(s.Peers, func(p classify.PeerReport) bool { return p.Name == m.Peer }); k >= 0 && node == s.Node {
				all[len(all)-1].Verdict = string(s.Peers[k].Verdict)
				if s.Peers[k].SetAside {
					all[len(all)-1].Verdict += ", set aside"
				}
			}
		}
		p := &all[len(all)-1]
		if slices.ContainsFunc(p.Matrices, func(o snapshot.Matrix) bool { return o.Method.RDMA() == m.Method.RDMA() && known(o) >= known(m) }) {
			p.Second = append(p.Second, m)
		} else {
			p.Matrices = append(p.Matrices, m)
		}
	}
	return all
}

// distinctPairings returns the first of each set of pairings that look the same.
func distinctPairings(s *snapshot.Status) (distinct []pairing) {
	first := map[string]int{}
	for _, p := range pairings(s) {
		look := sideBySide(p.Matrices)
		if k, seen := first[look]; seen {
			distinct[k].alike = append(distinct[k].alike, p.Node+" to "+p.Peer)
		} else {
			first[look], distinct = len(distinct), append(distinct, p)
		}
	}
	return distinct
}

// Likeness names the pairs that this one stands for.
func (p pairing) Likeness() string {
	const most = 6
	switch {
	case len(p.alike) > most:
		return fmt.Sprintf("The same from %s, and %d more pairs.", strings.Join(p.alike[:most], ", "), len(p.alike)-most)
	case len(p.alike) > 0:
		return "The same from " + strings.Join(p.alike, ", ") + "."
	default:
		return ""
	}
}

func known(m snapshot.Matrix) int {
	passed, failed := tally(m)
	return passed + failed
}

func tally(m snapshot.Matrix) (passed, failed int) {
	for _, c := range m.All {
		switch c.Result {
		case classify.Pass:
			passed++
		case classify.Fail:
			failed++
		}
	}
	return passed, failed
}

func alsoTried(m snapshot.Matrix) string {
	passed, failed := tally(m)
	return fmt.Sprintf("With %s, %d pass and %d fail.", m.Method, passed, failed)
}
