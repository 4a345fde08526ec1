package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/fitness"
	"github.com/railscope/railscope/internal/node/nodeapi"
)

func addHealth(app *kingpin.Application) command {
	var policy fitness.Policy
	clause := app.Command("health", "Ask this node's exporter whether the node is fit for a job. The status is 0 for yes, "+
		"1 for no and 3 for not known.")
	clause.Flag("severity", "The least severe fault that fails: warning or critical.").Default("critical").
		SetValue(parser{flag: "severity", set: oneOf(&policy.Severity, classify.Warning, classify.Critical)})
	clause.Flag("ignore", "Kinds of finding that never fail, with commas. Repeatable.").PlaceHolder("KINDS").SetValue(parser{flag: "ignore",
		repeatable: true, set: func(text string) error {
			for _, item := range items(text) {
				if _, known := classify.Kind(item).Entry(); !known {
					return fmt.Errorf("%q is no kind of finding; railscope explain lists them", item)
				}
				policy.Ignore = append(policy.Ignore, classify.Kind(item))
			}
			return nil
		}})
	clause.Flag("hold.fail", "How long a fault must have lasted.").Default("30s").DurationVar(&policy.Fail)
	clause.Flag("hold.recover", "How long it must have been gone.").Default("2m").DurationVar(&policy.Recover)

	ask := func(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
		const patience = 2 * time.Second // schedulers wait for 5 s
		client, host := nodeapi.NewClient(patience, f.credentials), f.webHost
		defer client.Close()
		if address, err := netip.ParseAddr(host); host == "" || err == nil && address.IsUnspecified() {
			host = "127.0.0.1"
		}
		own, err := client.Faults(ctx, net.JoinHostPort(host, strconv.Itoa(int(f.webPort))))
		status, line := exit.Inconclusive, fitness.Line("UNKNOWN", fmt.Sprint("no answer from the exporter: ", err))
		if err == nil {
			status, line = policy.Judge(own)
		}
		_, err = fmt.Fprintln(stdout, line)
		return status, err
	}
	return command{
		CmdClause: clause, run: ask, flags: []string{
			"severity", "ignore", "hold.fail", "hold.recover", "web.listen-address", "peer.http-config",
		},
		examples: []example{
			{"Is this node fit?", "railscope health"},
			{
				"Fail on warnings too, but not for the firmware.",
				"railscope health --severity warning --ignore firmware_differs,firmware_advisory",
			},
		},
	}
}
