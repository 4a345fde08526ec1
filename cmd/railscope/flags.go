package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/exporter-toolkit/web"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/host"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

const defaultPort = 14791

// flags holds those that the commands share.
type flags struct {
	// given reports whether a flag was set, on the command line or in the environment.
	given                                func(name string) bool
	onCommandLine                        map[string]*bool
	web                                  *web.FlagConfig
	host                                 host.Config
	procfs, name, lldpFile, firmwareFile string

	peerEntries []string
	peers       peer.Config
	peerHTTP    string
	// meets is set where the peers come from a rendezvous.
	meets bool

	interval, timeout time.Duration
	probePort         uint16
	order             classify.Order
	methods           []classify.Method
	expect            classify.Verdict
	namesFile         string
	planFiles         []string

	format, logLevel, logFormat string
	verbose                     bool

	// resolve fills these in.
	style       report.Style
	webHost     string
	webPort     uint16
	credentials *nodeapi.Credentials
}

// A parser is a flag's value, whose errors name the flag.
type parser struct {
	flag string
	set  func(string) error
	// repeatable flags may be given many times.
	repeatable bool
}

func (p parser) String() string     { return "" }
func (p parser) IsCumulative() bool { return p.repeatable }

func (p parser) Set(text string) error {
	if err := p.set(text); err != nil {
		return fmt.Errorf("--%s: %w", p.flag, err)
	}
	return nil
}

func addFlags(app *kingpin.Application) *flags {
	f := &flags{web: kingpinflag.AddFlags(app, fmt.Sprint(":", defaultPort))}
	add := func(name, help, value string, set func(string) error) *kingpin.FlagClause {
		clause := app.Flag(name, help)
		if value != "" {
			clause.Default(value)
		}
		clause.SetValue(parser{flag: name, set: set, repeatable: name == "rail.devices"})
		return clause
	}
	app.Flag("path.sysfs", "Where sysfs is mounted, or a capture of it.").Default("/sys").StringVar(&f.host.Sysfs)
	app.Flag("path.procfs", "Where procfs is mounted, or a capture of it.").Default("/proc").StringVar(&f.procfs)
	app.Flag("node.name", "This node's name. The default is the host name.").PlaceHolder("NAME").StringVar(&f.name)
	app.Flag("peer", "A peer: host, host:port, or a list such as gpu[001-128]. Repeatable. This node's own name is skipped.").
		PlaceHolder("HOST").StringsVar(&f.peerEntries)
	app.Flag("peer.file", "A Prometheus file_sd or plain host file, read again when it changes. Repeatable.").
		PlaceHolder("FILE").StringsVar(&f.peers.Files)
	app.Flag("peer.dns", "A name with A or AAAA records, or one with SRV records that starts with _. Repeatable.").
		PlaceHolder("NAME").StringsVar(&f.peers.Names)
	add("peer.count", "How many peers this node probes.", "3", number(&f.peers.Count, 1, 16))
	app.Flag("peer.http-config", "TLS and authentication towards peers, in the form of Prometheus's http_config.").
		PlaceHolder("FILE").StringVar(&f.peerHTTP)

	add("probe.interval", "Time between rounds. A changed cell is probed again at once.", "5s", duration(&f.interval))
	add("probe.timeout", "How long to wait for an echo.", "1s", duration(&f.timeout))
	add("probe.port", "The udp method's port. 0 picks a free one.", strconv.Itoa(defaultPort), number(&f.probePort, 0, 65535))
	inRounds := commas(methodsWhere(func(s probe.Spec) bool { return s.Use != probe.CheckOnly }))
	inChecks := commas(methodsWhere(func(s probe.Spec) bool { return s.Use == probe.CheckOnly }))
	add("probe.methods", "The methods to run, of "+inRounds+". Only a check has "+inChecks+
		", and it runs all by default. Drop rc where nodes are drained on NIC error counters.",
		inRounds, f.setMethods)
	add("probe.sl", "The service level of RDMA probes, or several with commas. auto takes the jobs'.", "auto",
		classList(&f.host.Class.SLs, 15))
	add("probe.tclass", "The traffic class of probes, which is 4 times the DSCP plus 2 for ECN, or several with commas. "+
		"The verdict is that of the first. auto takes the jobs'.",
		"auto", classList(&f.host.Class.TClasses, 255))

	add("rail.devices", "The rails in order, with commas: RDMA devices, or plain interfaces for IP only. "+
		"0=mlx5_0,2=mlx5_1 gives their numbers. The default is automatic.",
		"", f.addDevices).PlaceHolder("DEVICES")
	add("expect.rails", "How many rails the node should have.", "", number(&f.order.Rails, 1, snapshot.MaxRails)).PlaceHolder("N")
	add("expect.rate", "The rate that each rail should have, in Gb/s.", "", rate(&f.order.RateGbps, 1)).PlaceHolder("GBPS")
	add("expect.mtu", "The MTU that each rail's interface should have.", "", number(&f.order.MTU, 68, 65535)).PlaceHolder("BYTES")
	add("expect.firmware", "The firmware that the rails should have: versions with commas, such as 28.39.1002, 28.41 or >=28.39.", "",
		f.setFirmware).PlaceHolder("VERSIONS")
	app.Flag("firmware.table", "A CSV file of bad and minimum firmware versions, which extends the built-in one.").
		PlaceHolder("FILE").StringVar(&f.firmwareFile)
	add("rail.exclude", "A regular expression for whole names of RDMA devices that are never read.", "", f.setExclude).PlaceHolder("PATTERN")
	add("rail.gid-index", "The GID to use on every rail: an index, or a network such as 10.0.0.0/8.", "auto", func(text string) (err error) {
		f.host.GID, err = host.ParseGIDChoice(text)
		return err
	})
	app.Flag("lldp.file", "The output of lldpcli -f json0 show neighbors, which gives the fleet the leaves' names. "+
		"It is read when it is needed, and may be absent.").
		PlaceHolder("FILE").StringVar(&f.lldpFile)
	add("fabric.expect", "The verdict that this fabric is designed to have: full_mesh, planes, rdma_rail_only or rail_only.", "",
		f.setExpect).PlaceHolder("VERDICT")
	app.Flag("fabric.names", "A file with an address or a network, and the name of its switch, on each line.").
		PlaceHolder("FILE").StringVar(&f.namesFile)
	app.Flag("fabric.plan", "The cables that should be there: our own table, NetBox's export, UFM's NDT or a point-to-point sheet, "+
		"as CSV or .xlsx, or PTM's topology.dot. Repeatable.").PlaceHolder("FILE").StringsVar(&f.planFiles)

	add("format", "The output of one-shot commands: text or json. check, fleet and report also have csv and junit, diff has html, "+
		"and audit has prometheus. topology has slurm, which is its text, slurm-yaml, labels, kueue, plan and dot.",
		"text", oneOf(&f.format, append([]string{"text", "json", "prometheus", "csv", "junit", "html"}, topologyFormats()...)...))
	app.Flag("verbose", "Leave nothing out of the text: every finding, matrix and table, and the advice for jobs.").BoolVar(&f.verbose)
	add("log.level", "The least severe messages to log: debug, info, warn or error.", "info",
		oneOf(&f.logLevel, "debug", "info", "warn", "error"))
	add("log.format", "The format of the log: logfmt or json.", "logfmt", oneOf(&f.logFormat, "logfmt", "json"))

	set := map[string]*bool{}
	f.onCommandLine = set
	for _, flag := range app.Model().Flags {
		set[flag.Name] = new(bool)
		app.GetFlag(flag.Name).IsSetByUser(set[flag.Name])
	}
	f.given = func(name string) bool { return *set[name] || app.GetFlag(name).HasEnvarValue() }
	return f
}

// measuringFlags and hostFlags name what the help of both serve and check shows.
func measuringFlags() []string {
	return []string{
		"rail.devices", "rail.exclude", "rail.gid-index", "probe.tclass", "probe.sl", "probe.methods", "probe.timeout", "probe.port",
	}
}

func orderFlags() []string {
	return []string{"expect.rails", "expect.rate", "expect.mtu", "expect.firmware", "firmware.table"}
}

func hostFlags() []string {
	return []string{"node.name", "lldp.file", "path.sysfs", "path.procfs", "log.level", "log.format"}
}

func methodsWhere(test func(probe.Spec) bool) (names []classify.Method) {
	for _, spec := range probe.Registry() {
		if test(spec) {
			names = append(names, spec.Name)
		}
	}
	return names
}

func commas(methods []classify.Method) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(methods), "[]"), " ", ",")
}

// resolve works out what depends on several flags.
func (f *flags) resolve() (err error) {
	if f.name == "" {
		if f.name, err = os.Hostname(); err != nil {
			return fmt.Errorf("--node.name is needed: %w", err)
		}
	}
	if f.name != sanitize.Text(f.name, 253) {
		return fmt.Errorf("--node.name: %.80q is not printable text of at most 253 characters", f.name)
	}
	for _, address := range slices.Backward(*f.web.WebListenAddresses) {
		if strings.HasPrefix(address, "vsock:") {
			continue
		}
		name, port, err := net.SplitHostPort(address)
		if err == nil {
			f.webHost, err = name, number(&f.webPort, 0, 65535)(port)
		}
		if err != nil {
			return fmt.Errorf("--web.listen-address: %w", err)
		}
	}
	if err := web.Validate(*f.web.WebConfigFile); err != nil {
		return fmt.Errorf("--web.config.file: %s: %w", *f.web.WebConfigFile, nodeapi.WithoutSecrets(err))
	}
	f.peers.Name, f.peers.Port, f.peers.Resolver = f.name, cmp.Or(f.webPort, defaultPort), net.DefaultResolver
	f.peers.Own = peer.InterfaceAddresses
	if f.peers.Addresses, err = peer.Parse(f.peerEntries, f.peers.Port); err != nil {
		return fmt.Errorf("--peer: %w", err)
	}
	if f.peerHTTP != "" {
		if f.credentials, err = nodeapi.LoadCredentials(f.peerHTTP); err != nil {
			return fmt.Errorf("--peer.http-config: %w", err)
		}
	}
	return nil
}

// settings returns those that decide what a check measures, to be saved with it.
func (f *flags) settings() []snapshot.Setting {
	order := func(value float64) string { return strings.TrimPrefix(fmt.Sprint(value), "0") }
	return []snapshot.Setting{
		{Name: "peer.count", Value: strconv.Itoa(f.peers.Count)}, {Name: "probe.methods", Value: commas(f.methods)},
		{Name: "probe.timeout", Value: f.timeout.String()},
		{Name: "fabric.expect", Value: string(f.expect)}, {Name: "expect.rails", Value: order(float64(f.order.Rails))},
		{Name: "expect.rate", Value: order(f.order.RateGbps)},
		{Name: "expect.mtu", Value: order(float64(f.order.MTU))}, {Name: "expect.firmware", Value: strings.Join(f.order.Firmware, ",")},
	}
}

func (f *flags) hasPeers() bool {
	return len(f.peers.Addresses)+len(f.peers.Files)+len(f.peers.Names) > 0
}

// logger returns one without a time stamp, which the slog adapter adds itself.
func (f *flags) logger() log.Logger {
	logger := log.NewLogfmtLogger(log.NewSyncWriter(os.Stderr))
	if f.logFormat == "json" {
		logger = log.NewJSONLogger(log.NewSyncWriter(os.Stderr))
	}
	return level.NewFilter(logger, level.Allow(level.ParseDefault(f.logLevel, level.InfoValue())))
}
