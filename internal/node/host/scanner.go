package host

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/internal/node/firmware"
	"github.com/railscope/railscope/internal/node/netdev"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

const (
	// scanDeadline is how long a device may take to answer. The first scan reads
	// every GID table, and decides the rails' order, so it gets longer.
	scanDeadline, firstScanDeadline = 3 * time.Second, 10 * time.Second
	// rescanEvery catches the changes that move no file of a fingerprint.
	rescanEvery = time.Minute
)

// Config says where to look, and overrides what is found automatically.
type Config struct {
	Sysfs  string
	Procfs Procfs
	// Devices names the rails in order: RDMA devices, as NAME or NAME:PORT, or
	// plain interfaces. An empty name is a rail that the node is built without.
	Devices []string
	// Exclude matches devices that are never read.
	Exclude  *regexp.Regexp
	GID      GIDChoice
	Class    ClassChoice
	Firmware firmware.Table
}

// Scanner finds a host's rails. One goroutine at a time may call Scan.
type Scanner struct {
	*Network
	config   Config
	root     dir
	kernels  bool // root is the running kernel's sysfs
	gpus     []gpu
	deadline time.Duration
	marks    memo
	devices  map[string]*device
	listing  listing
	links    map[string]*linkWatch
	// peerMemory is read with the listing.
	peerMemory bool

	neighbours     snapshot.NeighbourTable
	neighboursRead time.Time
	statistics     netdev.Statistics
}

// A listing is the RDMA devices by name, with the virtual functions among them.
type listing struct {
	names []string
	// parents is by name, and firstChild by the parent's address.
	parents, firstChild map[string]string
	at                  time.Time
}

type device struct {
	// check is the read that a scan waits for, and rescan the one that it does not.
	check, rescan flight[struct{}]
	last          atomic.Pointer[reading]
	// counted is set once it is known to be a rail: a restricted function logs each read of a counter.
	counted atomic.Bool
}

type reading struct {
	ports []port
	at    time.Time
}

// NewScanner checks the configuration and reads what never changes.
func NewScanner(config Config, network *Network) (*Scanner, error) {
	if info, err := os.Stat(config.Sysfs); err != nil {
		return nil, fmt.Errorf("--path.sysfs: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("--path.sysfs: %s is not a folder", config.Sysfs)
	}
	if len(config.Devices) > snapshot.MaxRails {
		return nil, fmt.Errorf("--rail.devices: %d rails, and the limit is %d", len(config.Devices), snapshot.MaxRails)
	}
	for i, name := range config.Devices {
		if strings.ContainsAny(name, "/ ") || strings.HasPrefix(name, ".") {
			return nil, fmt.Errorf("--rail.devices: %q is not a device name", name)
		}
		if name != "" && slices.Contains(config.Devices[:i], name) {
			return nil, fmt.Errorf("--rail.devices: %s is named twice", name)
		}
	}
	root := dir(config.Sysfs)
	return &Scanner{
		Network: network, config: config, root: root, kernels: Live(config.Sysfs), gpus: findGPUs(root), deadline: firstScanDeadline,
		devices: map[string]*device{}, links: map[string]*linkWatch{},
	}, nil
}

// Scan returns the host's ports as they are now.
func (s *Scanner) Scan(ctx context.Context) snapshot.Inventory {
	ports := s.readAll(ctx)
	slices.SortStableFunc(ports, func(a, b *port) int {
		return cmp.Or(compareNames(a.PCI, b.PCI), compareNames(a.Device, b.Device), cmp.Compare(a.Port, b.Port))
	})
	inventory := snapshot.Inventory{Ordered: len(s.config.Devices) > 0}
	if inventory.Ordered {
		ports = s.named(ports)
	} else {
		exclude(slices.DeleteFunc(candidates(ports), func(p *port) bool { return !s.acceleratesFrontEnd(p) }),
			"management: it has no address, and only speeds up the interface with the default route")
		inventory.Guess = chooseRails(ports, len(s.gpus), func(p *port) bool { return s.live(p).defaultRoute })
	}
	rails := candidates(ports)
	for _, p := range rails[min(len(rails), snapshot.MaxRails):] {
		p.Excluded = fmt.Sprintf("beyond the limit of %d rails", snapshot.MaxRails)
	}
	for _, p := range rails {
		if d := s.devices[p.Device]; d != nil {
			d.counted.Store(true)
		}
	}
	if s.config.GID == (GIDChoice{}) {
		dropStrayLinkLocal(rails)
	}
	pairGPUs(rails, s.gpus)
	for _, p := range ports {
		s.addLiveFacts(p)
	}
	inventory.Classes = s.config.Class.classes(s.watchLinks(ctx, rails), s.gpus)
	for _, p := range rails {
		p.FirmwareAdvisory = s.config.Firmware.Advisory(&p.NIC)
		if len(s.gpus) > 0 && p.dir != "" {
			p.GPUDirect = s.gpuDirect(p)
		}
	}
	for _, p := range ports {
		inventory.NICs = append(inventory.NICs, p.NIC)
	}
	for _, g := range s.gpus {
		inventory.GPUs = append(inventory.GPUs, g.GPU)
	}
	inventory.Neighbours = s.neighbourTable(inventory.NICs)
	return inventory
}

// readAll reads the physical functions first, as they show which virtual ones matter.
func (s *Scanner) readAll(ctx context.Context) []*port {
	names := s.list()
	maps.DeleteFunc(s.devices, func(name string, _ *device) bool { return !slices.Contains(names, name) })
	virtual := func(name string) bool { return s.listing.parents[name] != "" }
	physical := s.readPorts(ctx, slices.DeleteFunc(slices.Clone(names), virtual), nil)
	ports := slices.Concat(physical, s.readPorts(ctx, slices.Collect(maps.Keys(s.listing.parents)), physical))
	s.deadline = scanDeadline
	fillInUnreadable(ports)
	return ports
}

// readPorts reads devices at once, so that a stuck one holds up no other.
func (s *Scanner) readPorts(ctx context.Context, names []string, physical []*port) (ports []*port) {
	pending := map[string]*landing[struct{}]{}
	for _, name := range names {
		if reason := s.excluded(name, physical); reason != "" {
			ports = append(ports, &port{NIC: snapshot.NIC{Device: sanitize.Text(name, 64), Excluded: reason}, parent: s.listing.parents[name]})
			continue
		}
		d := s.devices[name]
		if d == nil {
			d = &device{}
			s.devices[name] = d
		}
		pending[name] = d.check.start(func() struct{} { return s.refresh(name, d) })
	}
	ctx, cancel := context.WithTimeout(ctx, s.deadline)
	defer cancel()
	for name, l := range pending {
		_, ok := l.wait(ctx)
		last := s.devices[name].last.Load()
		if last == nil {
			last = &reading{ports: []port{s.placeholder(name)}}
		}
		for _, p := range last.ports {
			p.Unreadable = !ok
			ports = append(ports, &p)
		}
	}
	return ports
}

// refresh brings d.last up to date.
func (s *Scanner) refresh(name string, d *device) (done struct{}) {
	last := d.last.Load()
	read := func() struct{} {
		ports := s.readDevice(name)
		for i := range ports {
			if p := &ports[i]; d.counted.Load() && p.Transport == snapshot.InfiniBand && p.Active() {
				p.SymbolErrors = s.symbolErrors(p)
			}
		}
		d.last.Store(&reading{ports, time.Now()})
		return done
	}
	switch {
	case last == nil || len(last.ports) == 0 || slices.ContainsFunc(last.ports, func(p port) bool { return !s.current(&p) }):
		read()
	case time.Since(last.at) > rescanEvery:
		d.rescan.start(read)
	}
	return done
}

// placeholder keeps the place of a device that has never answered.
func (s *Scanner) placeholder(name string) port {
	d := s.root.sub("class/infiniband", name)
	p := port{function: findFunction(d.sub("device")), parent: parentOf(d)}
	if parent := d.text("parent"); !p.function.exists() && parent != "" {
		p.function = findFunction(s.root.sub("class/net", parent, "device"))
	}
	p.Device, p.Port, p.PCI = sanitize.Text(name, 64), 1, p.function.address
	return p
}

// fillInUnreadable takes a silent device to be of the kind of the rails, so that
// those after it keep their numbers.
func fillInUnreadable(ports []*port) {
	known := slices.DeleteFunc(candidates(ports), func(p *port) bool { return p.Transport == "" })
	for _, p := range candidates(ports) {
		if p.Transport == "" && len(known) > 0 {
			p.Transport = coreBuild(known).transport
		}
	}
}

// excluded decides by name and links alone: reading a restricted function fills the kernel log.
func (s *Scanner) excluded(name string, physical []*port) string {
	listed := slices.ContainsFunc(s.config.Devices, func(d string) bool { return d == name || strings.HasPrefix(d, name+":") })
	switch {
	case s.config.Exclude != nil && s.config.Exclude.MatchString(name):
		return "matches --rail.exclude"
	case listed:
		return ""
	case len(s.config.Devices) > 0:
		return "not in --rail.devices"
	case strings.HasPrefix(name, "smi"):
		return "subnet management interface of another device"
	case s.listing.parents[name] != "" && !s.worthReading(name, physical):
		return virtualFunction
	default:
		return ""
	}
}

// list returns the devices' names. Following their links costs more than the rest of
// a scan, so it waits for a change.
func (s *Scanner) list() []string {
	names := s.root.sub("class/infiniband").names()
	if !slices.Equal(names, s.listing.names) || time.Since(s.listing.at) > rescanEvery {
		s.peerMemory = hasPeerMemory(s.root)
		s.listing = listing{names: names, at: time.Now(), parents: map[string]string{}, firstChild: map[string]string{}}
		for _, name := range slices.SortedFunc(slices.Values(names), compareNames) {
			if parent := parentOf(s.root.sub("class/infiniband", name)); parent != "" {
				s.listing.parents[name], s.listing.firstChild[parent] = parent, cmp.Or(s.listing.firstChild[parent], name)
			}
		}
	}
	return names
}

// named returns the rails of --rail.devices in order, and then the other ports.
func (s *Scanner) named(ports []*port) (ordered []*port) {
	for _, name := range s.config.Devices {
		k := slices.IndexFunc(ports, func(p *port) bool {
			return p.Excluded == "" && (p.Name() == name || fmt.Sprintf("%s:%d", p.Device, p.Port) == name)
		})
		switch {
		case name == "":
			ordered = append(ordered, &port{NIC: snapshot.NIC{Local: snapshot.Local{Gap: true}}})
		case k < 0:
			ordered = append(ordered, s.plainInterface(name))
		default:
			ordered, ports = append(ordered, ports[k]), slices.Delete(ports, k, k+1)
		}
	}
	for _, p := range ports {
		p.Excluded = cmp.Or(p.Excluded, "not in --rail.devices")
	}
	return append(ordered, ports...)
}

// plainInterface returns a rail for IP only, or a missing one.
func (s *Scanner) plainInterface(name string) *port {
	p := &port{}
	l := s.link(name)
	if l.index == 0 {
		p.Device = sanitize.Text(name, 64)
		return p
	}
	p.Netdev, p.Transport, p.State, p.MTU, p.InVRF = name, snapshot.IPOnly, "DOWN", l.mtu, l.inVRF
	if l.up {
		p.State = "ACTIVE"
	}
	return p
}

// addLiveFacts adds what only the running kernel knows.
func (s *Scanner) addLiveFacts(p *port) {
	l := s.live(p)
	if p.Transport == snapshot.IPOnly {
		l = s.link(p.Netdev)
	}
	p.IfIndex = l.index
	if p.Transport == snapshot.RoCE && p.Excluded == "" && l.up && !l.inVRF && p.Address.Is4() {
		p.AnswersAnyARP = s.config.Procfs.answersAnyARP(p.Netdev)
	}
	if p.Transport == snapshot.RoCE || !l.up {
		return
	}
	for _, a := range l.addresses {
		usable := a.IsGlobalUnicast() || a.IsLoopback()
		if usable && (!s.config.GID.Network.IsValid() || s.config.GID.Network.Contains(a)) &&
			(!p.Address.IsValid() || a.Is4() && p.Address.Is6()) {
			p.Address = a
		}
	}
}

// acceleratesFrontEnd knows the function that a cloud enslaves to a guest's synthetic interface. It can be given no GID.
func (s *Scanner) acceleratesFrontEnd(p *port) bool {
	if p.Transport != snapshot.RoCE || p.Bonded || p.Address.IsValid() || p.Netdev == "" {
		return false
	}
	master := s.root.sub("class/net", p.Netdev).target("master")
	return master != "" && s.link(master).defaultRoute
}

// live returns the running kernel's interface for a port. In a capture, an
// interface of the same name is the same only if it has the same address.
func (s *Scanner) live(p *port) link {
	l := s.link(p.Netdev)
	if s.kernels || l.index == 0 || slices.Contains(l.addresses, p.Address) || l.mac != "" &&
		s.root.text("class/net/"+p.Netdev+"/address") == l.mac {
		return l
	}
	return link{}
}
