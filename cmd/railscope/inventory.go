package main

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/check"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/report"
)

func addInventory(app *kingpin.Application) (*kingpin.CmdClause, command) {
	return app.Command("inventory", "Show this node's rails, GIDs, GPUs and problems."), inventory
}

func inventory(ctx context.Context, f *flags, stdout io.Writer) (check.Status, error) {
	// The udp method would take the port of a running exporter.
	f.methods = slices.DeleteFunc(f.methods, func(m classify.Method) bool { return !m.RDMA() })
	f.peers = peer.Config{}
	n, err := newNode(ctx, f, false)
	if err != nil {
		return check.Unusable, err
	}
	defer n.close()
	status := n.Inventory(ctx)
	status.Counters, _ = n.counters.Read(ctx, status.Rails)
	if err := show(stdout, f.format, status, report.Inventory); err != nil {
		return check.Unusable, err
	}
	return check.StatusOfFindings(status.Findings), nil
}

func show[T any](stdout io.Writer, format string, status T, text func(T) string) error {
	if format == "text" {
		_, err := io.WriteString(stdout, text(status))
		return err
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(status)
}
