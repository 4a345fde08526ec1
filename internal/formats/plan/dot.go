package plan

import (
	"fmt"
	"regexp"
	"strings"

	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"

	"github.com/railscope/railscope/internal/snapshot"
)

// graphIn returns the graph of a text, with blank lines for what stands above it, or "".
func graphIn(text string) string {
	at := regexp.MustCompile(`(?im)^[ \t]*(strict\s+)?(di)?graph\b[^{,;]*\{`).FindStringIndex(text)
	if at == nil {
		return ""
	}
	graph := text[at[0]:]
	if end := strings.LastIndexByte(graph, '}'); end >= 0 {
		graph = graph[:end+1]
	}
	return strings.Repeat("\n", strings.Count(text[:at[0]], "\n")) + graph
}

// A graph is the cables of a DOT file, and the nodes that it calls servers.
type graph struct {
	cables  []snapshot.PlannedCable
	servers map[string]bool
}

func parseDOT(text string) ([]snapshot.PlannedCable, error) {
	const deepest = 10_000
	if strings.Count(text, "{") > deepest {
		return nil, fmt.Errorf("it has over %d subgraphs", deepest)
	}
	file, err := dot.ParseString(text)
	if err != nil {
		line := regexp.MustCompile(`line=(\d+)|^(\d+):`).FindStringSubmatch(err.Error())
		if line == nil {
			return nil, fmt.Errorf("it is not DOT: %w", err)
		}
		return nil, fmt.Errorf(`line %s%s is not DOT, or the file is cut short; a cable is written "leaf1":"swp1" -- "gpu1":"eth2"`,
			line[1], line[2])
	}
	g := graph{servers: map[string]bool{}}
	for _, one := range file.Graphs {
		if err := g.add(one.Stmts); err != nil {
			return nil, err
		}
	}
	for i, c := range g.cables {
		for side, end := range c.Ends {
			g.cables[i].Ends[side].Host = g.servers[end.Device]
		}
	}
	return g.cables, nil
}

func (g *graph) add(statements []ast.Stmt) (err error) {
	for i := 0; i < len(statements) && err == nil; i++ {
		switch s := statements[i].(type) {
		case *ast.Subgraph:
			err = g.add(s.Stmts)
		case *ast.NodeStmt: // as NVIDIA Air has them
			function := attribute(s.Attrs, "function")
			g.servers[unquoted(s.Node.ID)] = function == "server" || function == "host"
		case *ast.EdgeStmt:
			err = g.addEdges(s)
		}
	}
	return err
}

func (g *graph) addEdges(s *ast.EdgeStmt) error {
	for from, edge := s.From, s.To; edge != nil; from, edge = edge.Vertex, edge.To {
		c := snapshot.PlannedCable{Label: attribute(s.Attrs, "label")}
		for side, vertex := range []ast.Vertex{from, edge.Vertex} {
			node, isNode := vertex.(*ast.Node)
			if !isNode || node.Port == nil || node.Port.ID == "" {
				return fmt.Errorf(`%.100q has no port; a cable is written "leaf1":"swp1" -- "gpu1":"eth2"`, unquoted(vertex.String()))
			}
			c.Ends[side] = snapshot.PlannedEnd{Device: unquoted(node.ID), Port: unquoted(node.Port.ID)}
		}
		g.cables = append(g.cables, c)
	}
	return nil
}

func attribute(all []*ast.Attr, key string) string {
	for _, a := range all {
		if unquoted(a.Key) == key {
			return unquoted(a.Val)
		}
	}
	return ""
}

func unquoted(id string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(id, `"`), `"`), `\"`, `"`))
}
