package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/formats/placement"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
	"github.com/railscope/railscope/internal/text/textfile"
)

type topologyCommand struct {
	fleetSource
	path, previous, keys string
}

func topologyFormats() []string {
	return []string{"slurm", "slurm-yaml", "labels", "kueue", "plan", "dot"}
}

func addTopology(app *kingpin.Application) command {
	c := &topologyCommand{}
	clause := app.Command("topology", "Print the map for a scheduler, or as a cabling plan. It applies nothing.")
	c.addFlags(clause)
	clause.Flag("previous", "An earlier output, whose names of groups and pods are kept.").PlaceHolder("FILE").StringVar(&c.previous)
	clause.Flag("labels", "Whose keys the labels have: railscope or topograph.").Default("railscope").
		EnumVar(&c.keys, slices.Sorted(maps.Keys(placement.KeysByName()))...)
	clause.Arg("path", "A saved run or an InfiniBand capture, in the place of --peer. - is standard input.").
		SetValue(parser{flag: "path", set: func(path string) error {
			c.path = cmp.Or(path, "-") // kingpin reads a lone dash as nothing
			return nil
		}})
	return command{
		CmdClause: clause, run: c.run, signals: stopSignals(), formats: topologyFormats(),
		flags: []string{
			"peer", "peer.file", "peer.dns", "format", "previous", "labels", "fabric.map", "fabric.names", "fabric.plan", "fabric.reverse-dns",
			"peer.http-config", "probe.timeout",
		},
		examples: []example{
			{"Print Slurm's topology.conf.", "railscope topology --peer 'gpu[001-512]' --previous topology.conf"},
			{"Print the labels for the nodes of an InfiniBand cluster.", "railscope topology --format labels ibnetdiscover.out"},
			{"Print an accepted pod as its plan.", "railscope topology --format plan runs/monday"},
		},
	}
}

func (c *topologyCommand) run(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	keys := placement.KeysByName()[c.keys]
	if f.format == "kueue" && c.path == "" && !c.named(f) { // it is the same for any map
		_, err := io.WriteString(stdout, placement.Kueue(keys))
		return exit.Passed, err
	}
	previous, err := readPrevious(c.previous)
	if err != nil {
		return exit.Unusable, fmt.Errorf("--previous: %w", err)
	}
	whole, err := c.mapOf(ctx, f)
	if err != nil {
		return exit.Unusable, err
	}
	tree, err := placement.New(whole, previous)
	if err != nil {
		return exit.Unusable, err
	}
	writers := map[string]func() string{
		"text": tree.SlurmConf, "slurm": tree.SlurmConf, "slurm-yaml": tree.SlurmYAML,
		"labels": func() string { return tree.Labels(keys) }, "kueue": func() string { return placement.Kueue(keys) },
		"plan": func() string { return report.PlanCSV(whole) }, "dot": func() string { return report.PlanDOT(whole) },
	}
	if write := writers[f.format]; write != nil {
		_, err = io.WriteString(stdout, write())
	} else {
		err = show(stdout, f.format, tree, nil)
	}
	if unread := tree.Unread(); err == nil && len(unread) > 0 {
		return exit.Inconclusive, fmt.Errorf("the leaves of %s are not known; those with names are in the group %s",
			natural.HostList(unread), placement.Unplaced)
	}
	return exit.Passed, err
}

func readPrevious(path string) (placement.Names, error) {
	const maxSize = 256 << 20
	if path == "" {
		return placement.Names{}, nil
	}
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return placement.Names{}, err
	}
	return placement.ParseNames(text)
}

func (c *topologyCommand) mapOf(ctx context.Context, f *flags) (*snapshot.Fleet, error) {
	if c.path != "" {
		records, err := f.records()
		if err != nil {
			return nil, err
		}
		opened, asCapture := fleet.OpenCaptures(append(c.captures, c.path), records.Plan)
		if asCapture != nil {
			saved, asRun := savedMap(c.path, records)
			if asRun != nil {
				return nil, fmt.Errorf("%w; nor is it a capture: %w", asRun, asCapture)
			}
			return saved, nil
		}
		c.opened, c.captures = opened, nil
	}
	if !c.named(f) {
		return nil, errors.New("there is no map to write; give --peer, --peer.file or --peer.dns, a saved run or an InfiniBand capture")
	}
	whole, _, err := c.readOnce(ctx, f)
	return whole, err
}

// savedMap lists the nodes that did not come to a check too.
func savedMap(path string, records snapshot.Records) (*snapshot.Fleet, error) {
	runs, err := run.Load([]string{path})
	if err != nil {
		return nil, err
	}
	if len(runs) != 1 {
		return nil, fmt.Errorf("%s holds %d runs, and a map is that of one", path, len(runs))
	}
	runs[0].Amend(records)
	result := run.Conclude(runs[0].Run, "")
	whole := result.Fleet()
	if result.Coverage == nil {
		return whole, nil
	}
	absent, err := peer.Hosts(result.Coverage.NotMeasured)
	for _, node := range absent {
		if !slices.ContainsFunc(whole.Nodes, func(n snapshot.FleetNode) bool { return n.Name == node }) {
			whole.Nodes = append(whole.Nodes, snapshot.FleetNode{Name: node})
		}
	}
	return whole, err
}
