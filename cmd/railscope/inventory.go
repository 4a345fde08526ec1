package main

import (
	"context"
	"io"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/peer"
)

func addInventory(app *kingpin.Application) command {
	return command{
		CmdClause: app.Command("inventory", "Show this node's rails, GIDs, GPUs and problems."), run: inventory,
		flags: slices.Concat([]string{"format", "verbose"}, orderFlags(), []string{
			"rail.devices", "rail.exclude", "rail.gid-index", "fabric.expect", "probe.tclass", "probe.sl", "probe.methods", "node.name",
			"path.sysfs", "path.procfs",
			"log.level", "log.format",
		}),
		examples: []example{
			{"See which ports are taken for rails, and why the others are not.", "railscope inventory"},
			{"Check a node against its order.", "railscope inventory --expect.rails 8 --expect.rate 400 --expect.mtu 9000"},
			{"Read a copy of another node's sysfs.", "railscope inventory --path.sysfs ./gpu017-sys --format json"},
		},
	}
}

func inventory(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	// The udp method would take the port of a running exporter.
	f.methods = slices.DeleteFunc(f.methods, func(m classify.Method) bool { return !m.RDMA() })
	f.peers = peer.Config{}
	n, err := newNode(ctx, f, false)
	if err != nil {
		return exit.Unusable, err
	}
	defer n.close()
	status := n.Inventory(ctx)
	status.Counters, _ = n.counters.Read(ctx, status.Rails)
	if err := show(stdout, f.format, status, f.style.Inventory); err != nil {
		return exit.Unusable, err
	}
	return exit.For(status.Health), nil
}
