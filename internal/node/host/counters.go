package host

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

const (
	// counterDeadline leaves a scrape well within Prometheus's time-out.
	counterDeadline = time.Second
	// maxVendorCounters keeps an 8-rail node within 1,500 series. Error and
	// congestion counters come first. An InfiniBand port has other series to make room for.
	maxVendorCounters, maxInfiniBandCounters = 48, 32
)

// Counters reads the rails' counters afresh on each call. It is safe for concurrent use.
type Counters struct {
	root dir
	// live is set when root is the running kernel's, so that netlink sees the same devices.
	live     bool
	deadline time.Duration

	mu    sync.Mutex
	ports map[portKey]*portCounters
}

type portKey struct {
	device, netdev string
	port, ifindex  int
	// most is how many vendor counters are read.
	most int
}

// NewCounters returns a reader for the sysfs at root.
func NewCounters(root string) *Counters {
	return &Counters{root: dir(root), live: Live(root), deadline: counterDeadline, ports: map[portKey]*portCounters{}}
}

// Read returns the counters of the rails that answer in time, and whether all did.
func (c *Counters) Read(ctx context.Context, rails []snapshot.Rail) (all []snapshot.Counters, complete bool) {
	complete = c.read(ctx, rails, func(port *portCounters, reading snapshot.Counters) {
		reading.Risen = port.rises.totals()
		all = append(all, reading)
	})
	return all, complete
}

func (c *Counters) read(ctx context.Context, rails []snapshot.Rail, take func(*portCounters, snapshot.Counters)) (complete bool) {
	type read struct {
		rail int
		port *portCounters
		*landing[snapshot.Counters]
	}
	pending := make([]read, 0, len(rails))
	c.mu.Lock()
	wanted := make(map[portKey]*portCounters, len(rails))
	for _, r := range rails {
		if r.Transport == "" {
			continue
		}
		key := portKey{r.Device, r.Netdev, r.Port, r.IfIndex, maxVendorCounters}
		if r.Transport == snapshot.InfiniBand {
			key.most = maxInfiniBandCounters
		}
		p := cmp.Or(c.ports[key], &portCounters{portKey: key, from: c})
		delete(c.ports, key)
		wanted[key], pending = p, append(pending, read{r.Number, p, p.flight.start(p.read)})
	}
	for _, gone := range c.ports {
		gone.release()
	}
	c.ports = wanted
	c.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, c.deadline)
	defer cancel()
	complete = true
	for _, r := range pending {
		counters, ok := r.wait(ctx)
		counters.Rail, complete = r.rail, complete && ok
		if ok {
			take(r.port, counters)
		}
	}
	return complete
}

// Close closes every file.
func (c *Counters) Close() { c.Read(context.Background(), nil) }

type portCounters struct {
	portKey
	from   *Counters
	rises  rises
	flight flight[snapshot.Counters]

	// mu is held for a whole read.
	mu       sync.Mutex
	released bool
	listed   time.Time
	files    map[string]*counterFile // by path, so that a refusal outlives a new listing
	standard []source
	vendor   []source
	netdevTx *counterFile
	rdmaLink *netlink.RdmaLink
}

// A source is a counter and its file.
type source struct {
	snapshot.Counter
	key     string // the name as the kernel has it
	file    *counterFile
	traffic snapshot.Traffic
	unit    uint64
}

func (p *portCounters) release() {
	go func() { // a stuck read must not hold up the scrape
		p.mu.Lock()
		defer p.mu.Unlock()
		p.released = true
		p.closeFiles()
	}()
}

func (p *portCounters) closeFiles() {
	for _, f := range p.files {
		f.close()
	}
}

func (p *portCounters) read() snapshot.Counters {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released {
		return snapshot.Counters{}
	}
	if time.Since(p.listed) > rescanEvery {
		p.list()
	}
	out := snapshot.Counters{Traffic: map[snapshot.Traffic]uint64{}, Vendor: make([]snapshot.Counter, 0, len(p.standard)+len(p.vendor))}
	for _, s := range p.standard {
		value, ok := s.file.read()
		s.Value = value
		if ok && s.traffic != "" {
			out.Traffic[s.traffic] = value * s.unit
		} else if ok {
			out.Vendor = append(out.Vendor, s.Counter)
		}
	}
	p.readVendor(&out)
	if p.netdevTx != nil {
		if value, ok := p.netdevTx.read(); ok {
			out.Traffic[snapshot.InterfaceTransmitPackets] = value
		}
	}
	return out
}

func (p *portCounters) readVendor(out *snapshot.Counters) {
	// One netlink call refreshes all of a port's counters; each file may do so again.
	var batch map[string]uint64
	if p.rdmaLink != nil {
		if stats, err := netlink.RdmaPortStatisticList(p.rdmaLink, uint32(p.port)); err == nil {
			batch = stats.Statistics
		} else {
			p.rdmaLink = nil
		}
	}
	sums := map[snapshot.Traffic]uint64{}
	for i, s := range p.vendor {
		if i >= p.most && s.traffic == "" {
			continue
		}
		value, ok := batch[s.key]
		if !ok {
			value, ok = s.file.read()
		}
		s.Value = value
		if !ok || value == math.MaxUint64 {
			continue
		}
		if s.traffic != "" {
			sums[s.traffic] += value
		}
		if i < p.most {
			out.Vendor = append(out.Vendor, s.Counter)
		}
	}
	for traffic, sum := range sums {
		if out.Traffic[traffic] == 0 {
			out.Traffic[traffic] = sum
		}
	}
}

// list finds the port's counter files.
func (p *portCounters) list() {
	p.closeFiles()
	p.listed, p.standard, p.vendor = time.Now(), nil, nil
	if p.netdev != "" {
		p.netdevTx = p.file(p.from.root.path("class/net", p.netdev, "statistics/tx_packets"))
	}
	if p.device == "" {
		return
	}
	device := p.from.root.sub("class/infiniband", p.device)
	port := device.sub("ports", strconv.Itoa(p.port))
	seen := map[string]bool{}
	sources := func(d dir) (found []source) {
		for _, key := range d.names() {
			if name := sanitize.Text(key, 64); isCounter(name) && !seen[name] {
				seen[name] = true
				found = append(found, source{Counter: snapshot.Counter{Name: name, Class: counterClass(name)}, key: key, file: p.file(d.path(key))})
			}
		}
		return found
	}
	for _, s := range sources(port.sub("counters")) {
		s.Max = counterMax(s.Name)
		s.traffic, s.unit = standardTraffic(s.Name)
		p.standard = append(p.standard, s)
	}
	for _, s := range append(sources(port.sub("hw_counters")), sources(device.sub("hw_counters"))...) {
		s.traffic = vendorTraffic(s.Name)
		p.vendor = append(p.vendor, s)
	}
	slices.SortStableFunc(p.vendor, func(a, b source) int { return cmp.Compare(a.rank(), b.rank()) })
	if p.from.live && len(p.vendor) > 0 {
		p.rdmaLink, _ = netlink.RdmaLinkByName(p.device)
	}
}

// rank puts last the counters that say least: plain counts, and numbered families
// such as hfi1's hundred RcvHdrOvrN.
func (s source) rank() int {
	switch last := s.Name[len(s.Name)-1]; {
	case last >= '0' && last <= '9':
		return 2
	case s.Class == snapshot.OtherCounter:
		return 1
	default:
		return 0
	}
}

func (p *portCounters) file(path string) *counterFile {
	if p.files[path] == nil {
		if p.files == nil {
			p.files = map[string]*counterFile{}
		}
		p.files[path] = &counterFile{path: path, fd: -1}
	}
	return p.files[path]
}
