package main

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

func addInventory(app *kingpin.Application) (*kingpin.CmdClause, command) {
	return app.Command("inventory", "Show this node's rails, GIDs, GPUs and problems."), inventory
}

func inventory(ctx context.Context, f *flags, stdout io.Writer) error {
	// The udp method would take the port of a running exporter.
	f.peers = nil
	n, err := newNode(f, slices.DeleteFunc(f.methods, func(m classify.Method) bool { return !m.RDMA() }))
	if err != nil {
		return err
	}
	defer n.close()
	status := n.Inventory(ctx)
	status.Counters, _ = n.counters.Read(ctx, status.Rails)
	if err := show(stdout, f.format, status, report.Inventory); err != nil {
		return err
	}
	if slices.ContainsFunc(status.Findings, func(f classify.Finding) bool { return f.Severity.AtLeast(classify.Warning) }) {
		return exitProblem
	}
	return nil
}

func show(stdout io.Writer, format string, status *snapshot.Status, text func(*snapshot.Status) string) error {
	if format == "text" {
		_, err := io.WriteString(stdout, text(status))
		return err
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(status)
}
