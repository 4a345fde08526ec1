package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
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
	"github.com/railscope/railscope/internal/host"
	"github.com/railscope/railscope/internal/nodeapi"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/sanitize"
)

const defaultPort = 14791

// flags holds those that the commands share.
type flags struct {
	// given reports whether a flag was set, on the command line or in the environment.
	given                  func(name string) bool
	web                    *web.FlagConfig
	host                   host.Config
	procfs, name, lldpFile string

	peerEntries []string
	peers       peer.Config
	peerHTTP    string

	interval, timeout time.Duration
	probePort         uint16
	class             probe.Class
	methods           []classify.Method
	expect            classify.Verdict

	format, logLevel, logFormat string

	// resolve fills these in.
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
	app.Flag("peer.file", "A Prometheus file_sd or plain host file, read again when it changes. Repeatable.").PlaceHolder("FILE").StringsVar(&f.peers.Files)
	app.Flag("peer.dns", "A name with A or AAAA records, or one with SRV records that starts with _. Repeatable.").PlaceHolder("NAME").StringsVar(&f.peers.Names)
	add("peer.count", "How many peers this node probes.", "3", number(&f.peers.Count, 1, 16))
	app.Flag("peer.http-config", "TLS and authentication towards peers, in the form of Prometheus's http_config.").PlaceHolder("FILE").StringVar(&f.peerHTTP)

	add("probe.interval", "Time between rounds. A changed cell is probed again at once.", "5s", duration(&f.interval))
	add("probe.timeout", "How long to wait for an echo.", "1s", duration(&f.timeout))
	add("probe.port", "The udp method's port. 0 picks a free one.", strconv.Itoa(defaultPort), number(&f.probePort, 0, 65535))
	inRounds := commas(methodsWhere(func(s probe.Spec) bool { return s.Use != probe.CheckOnly }))
	inChecks := commas(methodsWhere(func(s probe.Spec) bool { return s.Use == probe.CheckOnly }))
	add("probe.methods", "The methods to run, of "+inRounds+". Only a check has "+inChecks+", and it runs all by default. Drop rc where nodes are drained on NIC error counters.",
		inRounds, f.setMethods)
	add("probe.sl", "The service level of RDMA probes.", "0", number(&f.class.SL, 0, 15))
	add("probe.tclass", "The traffic class of probes: the jobs' DSCP times 4.", "0", number(&f.class.TClass, 0, 255))

	add("rail.devices", "The rails in order, with commas: RDMA devices, or plain interfaces for IP only. The default is automatic.", "", func(text string) error {
		f.host.Devices = append(f.host.Devices, items(text)...)
		return nil
	}).PlaceHolder("DEVICES")
	add("rail.exclude", "A regular expression for whole names of RDMA devices that are never read.", "", f.setExclude).PlaceHolder("PATTERN")
	add("rail.gid-index", "The GID to use on every rail: an index, or a network such as 10.0.0.0/8.", "auto", func(text string) (err error) {
		f.host.GID, err = host.ParseGIDChoice(text)
		return err
	})
	app.Flag("lldp.file", "The output of lldpcli -f json0 show neighbors, which gives the fleet the leaves' names. It is read when it is needed, and may be absent.").
		PlaceHolder("FILE").StringVar(&f.lldpFile)
	add("fabric.expect", "The verdict that this fabric is designed to have: full_mesh, planes, rdma_rail_only or rail_only.", "", f.setExpect).PlaceHolder("VERDICT")

	add("format", "The output of one-shot commands: text or json, or for audit also prometheus.", "text", oneOf(&f.format, "text", "json", "prometheus"))
	add("log.level", "The least severe messages to log: debug, info, warn or error.", "info", oneOf(&f.logLevel, "debug", "info", "warn", "error"))
	add("log.format", "The format of the log: logfmt or json.", "logfmt", oneOf(&f.logFormat, "logfmt", "json"))

	set := map[string]*bool{}
	for _, flag := range app.Model().Flags {
		set[flag.Name] = new(bool)
		app.GetFlag(flag.Name).IsSetByUser(set[flag.Name])
	}
	f.given = func(name string) bool { return *set[name] || app.GetFlag(name).HasEnvarValue() }
	return f
}

// measuringFlags and hostFlags name what the help of both serve and check shows.
func measuringFlags() []string {
	return []string{"rail.devices", "rail.exclude", "rail.gid-index", "probe.tclass", "probe.sl", "probe.methods", "probe.timeout", "probe.port"}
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

func items(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func number[T int | uint8 | uint16](into *T, least, most int) func(string) error {
	return func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return fmt.Errorf("%q is not a number from %d to %d", text, least, most)
		}
		*into = T(n)
		return nil
	}
}

func duration(into *time.Duration) func(string) error {
	return func(text string) (err error) {
		if *into, err = time.ParseDuration(text); err != nil || *into < 10*time.Millisecond || *into > 24*time.Hour {
			return fmt.Errorf("%q is not a duration from 10ms to 24h", text)
		}
		return nil
	}
}

func oneOf[T ~string](into *T, choices ...T) func(string) error {
	return func(text string) error {
		if *into = T(text); !slices.Contains(choices, *into) {
			return fmt.Errorf("%q is not one of %s", text, strings.Trim(fmt.Sprint(choices), "[]"))
		}
		return nil
	}
}

func (f *flags) setMethods(text string) error {
	all := methodsWhere(func(probe.Spec) bool { return true })
	for _, item := range items(text) {
		if err := oneOf(new(classify.Method), all...)(item); err != nil {
			return err
		}
	}
	f.methods = slices.DeleteFunc(all, func(m classify.Method) bool { return !slices.Contains(items(text), string(m)) })
	if len(f.methods) == 0 {
		return errors.New("name at least one method")
	}
	return nil
}

func (f *flags) setExclude(text string) (err error) {
	if _, err = regexp.Compile(text); err == nil {
		f.host.Exclude, err = regexp.Compile("^(?:" + text + ")$")
	}
	return err
}

func (f *flags) setExpect(text string) error {
	if text == "" || text == "none" {
		return nil
	}
	return oneOf(&f.expect, classify.FullMesh, classify.Planes, classify.RDMARailOnly, classify.RailOnly)(text)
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
		return fmt.Errorf("--web.config.file: %w", err)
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
