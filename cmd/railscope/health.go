package main

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/fitness"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/textfile"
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

	settingsFile := clause.Flag("exporter.settings", "The exporter's environment file. Its address and its settings towards peers "+
		"are used where no flag gives them.").Default("/etc/default/railscope").PlaceHolder("FILE").String()

	ask := func(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
		own, err := askExporter(ctx, f, *settingsFile)
		status, line := exit.Inconclusive, fitness.Line("UNKNOWN", fmt.Sprint("no answer from the exporter: ", err))
		if err == nil {
			status, line = policy.Judge(own)
		}
		_, err = fmt.Fprintln(stdout, line)
		return status, err
	}
	return command{
		CmdClause: clause, run: ask, flags: []string{
			"severity", "ignore", "hold.fail", "hold.recover", "web.listen-address", "peer.http-config", "exporter.settings",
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

func askExporter(ctx context.Context, f *flags, settingsFile string) (*snapshot.OwnFaults, error) {
	const patience = 2 * time.Second // schedulers wait for 5 s
	if err := f.takeExportersSettings(settingsFile); err != nil {
		return nil, err
	}
	client, host, port := nodeapi.NewClient(patience, f.credentials), f.webHost, strconv.Itoa(int(f.webPort))
	defer client.Close()
	if address, err := netip.ParseAddr(host); host == "" || err == nil && address.IsUnspecified() {
		host = "127.0.0.1"
	}
	own, err := client.Faults(ctx, net.JoinHostPort(host, port))
	// A certificate that is the node's own has the name that its peers call it by.
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok && f.webHost == "" {
		return client.Faults(ctx, net.JoinHostPort(ownName(wrong.Certificate, f.name), port))
	}
	return own, err
}

func ownName(certificate *x509.Certificate, node string) string {
	for _, name := range certificate.DNSNames {
		if strings.HasPrefix(name, node+".") {
			return name
		}
	}
	return node
}

// takeExportersSettings reads a file in the form of systemd's EnvironmentFile, which no shell can be trusted to source.
func (f *flags) takeExportersSettings(path string) error {
	const maxSize = 1 << 20
	text, err := textfile.ReadFile(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, line := range textfile.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.Trim(value, " \t\"'")
		switch {
		case name == "RAILSCOPE_WEB_LISTEN_ADDRESS" && !f.given("web.listen-address") && value != "":
			*f.web.WebListenAddresses = []string{value}
		case name == "RAILSCOPE_PEER_HTTP_CONFIG" && !f.given("peer.http-config"):
			f.peerHTTP = value
		}
	}
	return f.resolve()
}
