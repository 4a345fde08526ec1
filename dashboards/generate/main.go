// Command generate writes Railscope's Grafana dashboards into the current folder.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	files, err := render()
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(name, content, 0o644) //nolint:gosec // Grafana reads them as another user
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

// render returns each dashboard's JSON by its file name.
func render() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, builder := range []*dashboard.DashboardBuilder{fleet(), fabric(), nodes(), node(), infiniband(), review()} {
		board, err := builder.Build()
		if err != nil {
			return nil, err
		}
		for i, p := range board.Panels {
			p.Panel.Id = new(uint32(i + 1))
		}
		for i := range board.Links {
			board.Links[i].Placement = nil // the library's default hides them in a menu
		}
		content, err := json.MarshalIndent(board, "", "  ")
		if err != nil {
			return nil, err
		}
		files[*board.Uid+".json"] = append(content, '\n')
	}
	return files, nil
}
