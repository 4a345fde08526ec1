package mori

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Export returns result.txt and each node's addrs file, by name. The result is that of
// the first node against its first peer with a verdict.
func Export(run *snapshot.Run) map[string]string {
	files := map[string]string{}
	for _, n := range run.Nodes {
		for _, p := range n.Evidence.Peers {
			if len(p.Rails) > 0 {
				files[addrsName(p.Name)] = addrs(p.Node)
			}
		}
	}
	for _, n := range run.Nodes {
		files[addrsName(n.Evidence.Node.Name)] = addrs(n.Evidence.Node)
	}
	if len(run.Nodes) == 0 || len(run.Nodes[0].Evidence.Peers) == 0 {
		return files
	}
	e := run.Nodes[0].Evidence
	peer := e.Peers[0]
	for _, p := range e.Peers {
		if !classify.Judge(peer.Matrices...).Verdict.Conclusive() && len(p.Matrices) > 0 {
			peer = p
		}
	}
	files["result.txt"] = resultText(e.Node, peer, run.Partial)
	return files
}

func addrsName(node string) string { return "addrs." + strings.ReplaceAll(word(node), "/", "_") }

// word keeps a value one field, since the files have no other way to show an empty one.
func word(text string) string { return cmp.Or(strings.Join(strings.Fields(text), "_"), "-") }

func addrs(n classify.Node) string {
	var b strings.Builder
	for i, r := range n.Rails {
		if !r.Address.IsValid() {
			fmt.Fprintf(&b, "%d %s %s\n", i, word(r.Device), word(r.Netdev))
			continue
		}
		family := 6
		if r.Address.Is4() {
			family = 4
		}
		fmt.Fprintf(&b, "%d %s %s %d %d %s\n", i, word(r.Device), word(r.Netdev), family, gid(r), r.Address)
	}
	return b.String()
}

func gid(r classify.Rail) int {
	if r.GIDIndex == nil {
		return 0
	}
	return *r.GIDIndex
}

func resultText(node classify.Node, peer classify.Peer, partial bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "cross-rail fabric test  tester=%s  target=%s  (job railscope)\n", word(node.Name), word(peer.Name))
	fmt.Fprintf(&b, "rails on A=%d  rails on B=%d\nrail map (A): ", len(node.Rails), len(peer.Rails))
	for i, r := range node.Rails {
		fmt.Fprintf(&b, "r%d=%s/%s/gid%d ", i, word(r.Device), word(r.Netdev), gid(r))
	}
	var ip, rdma classify.Matrix
	for _, m := range peer.Matrices {
		if m.Method == classify.UDP {
			ip = m
		} else if m.Method.RDMA() && (rdma.Cells == nil || rdma.Shape() == classify.ShapeUnknown) {
			rdma = m
		}
	}
	b.WriteString("\n\n" + rdmaLines(node, rdma, classify.Judge(peer.Matrices...).Verdict))
	fmt.Fprintf(&b, "\n### IP reachability (udp, bound to the source rail), A -> B\n%-22s %-8s %-6s %s\n", "src_rail", "dst_rail", "stat",
		"kind")
	for p, c := range ip.All {
		// Any status but OK is read as a failure, so an unknown cell has no row.
		if c.Result != classify.Unknown {
			kind := "same-rail"
			if p.Cross() {
				kind = "cross-rail"
			}
			fmt.Fprintf(&b, "%-22s %-8s %-6s %s\n", fmt.Sprintf("rail%d(%s)", p.Src, word(node.Rails[p.Src].Netdev)), fmt.Sprint("rail", p.Dst),
				map[classify.Result]string{classify.Pass: "OK", classify.Fail: "FAIL"}[c.Result], kind)
		}
	}
	if !partial {
		b.WriteString("DONE\n")
	}
	return b.String()
}

// rdmaLines chooses a cell that stands for the verdict, as the report generator reads no other.
func rdmaLines(node classify.Node, m classify.Matrix, verdict classify.Verdict) string {
	want, status := classify.Fail, "UNREACHABLE"
	if verdict == classify.FullMesh {
		want, status = classify.Pass, "REACHABLE"
	}
	for p, c := range m.All {
		if verdict.Conclusive() && p.Cross() && c.Result == want && m.Controlled(p) {
			device := word(node.Rails[p.Src].Device)
			return fmt.Sprintf("### RDMA (%s)\nsame-rail  A.%s -> B.rail%d : REACHABLE\ncross-rail A.%[2]s -> B.rail%[4]d : %s\n", m.Method,
				device, p.Src, p.Dst, status)
		}
	}
	return "### RDMA: SKIPPED (no cross-rail cell with a verdict)\n"
}
