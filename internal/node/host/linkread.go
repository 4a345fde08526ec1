package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs/sysfs"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/netdev"
	"github.com/railscope/railscope/internal/snapshot"
)

// A linkReading is a port's settings and counters at one moment.
type linkReading struct {
	snapshot.Link
	qos     classify.QoS
	unknown []snapshot.Unknown
	// forcedClass and defaultClass are the traffic classes that the driver and the connection manager give.
	forcedClass, defaultClass *uint8
	// classesByRule are those that the driver forces towards some addresses.
	classesByRule []uint8
	// pausesRead is set if the port counts the time of each kind of pause that it has on.
	pausesRead bool
	at         time.Time
}

// readLink reads a port. It asks the kernel only if the interface is one of the running kernel's.
func (s *Scanner) readLink(p *port, counters map[string]*counterFile) *linkReading {
	r := &linkReading{at: time.Now(), Link: snapshot.Link{Counts: map[snapshot.LinkCount]uint64{}}}
	r.readSysfs(p, counters)
	r.readFunction(p.function)
	if p.Transport != snapshot.RoCE {
		return r
	}
	if p.IfIndex > 0 {
		r.askKernel(p, p.Physical[0], &s.statistics)
	} else {
		r.note("PFC, ETS, pause, FEC and the driver's counters", errors.New("the interface is not one of the running kernel's"))
	}
	r.readCongestionControl(s.root.sub("class/net", p.Physical[0], "ecn"))
	r.readClasses(s.root, p)
	return r
}

// physical returns an interface, or those below a VLAN or in a bond. The first has the settings.
func (s *Scanner) physical(name string) []string {
	const deepest = 4
	names := []string{name}
	for range deepest {
		var below []string
		for _, name := range names {
			lower, _ := filepath.Glob(s.root.path("class/net", name, "lower_*"))
			for _, path := range lower {
				below = append(below, strings.TrimPrefix(filepath.Base(path), "lower_"))
			}
		}
		if below == nil {
			break
		}
		names = below
	}
	return names
}

func (r *linkReading) note(subject string, err error) (read bool) {
	if err != nil {
		r.unknown = append(r.unknown, snapshot.Unknown{Subject: subject, Why: err.Error()})
	}
	return err == nil
}

func (r *linkReading) askKernel(p *port, name string, statistics *netdev.Statistics) {
	var err error
	r.qos, err = netdev.DCB(name, p.Driver)
	r.note("PFC, ETS and trust", err)
	if on, err := netdev.GlobalPause(name); r.note("global pause", err) {
		r.qos.GlobalPause = &on
	}
	if p.parent == "" && !p.function.isVirtual() {
		r.readStatistics(name, statistics)
	} else { // on those the call has been seen to block for good, with a lock of the whole network stack
		r.note("the driver's counters", errors.New("they are not read on a virtual function"))
	}
	var counts map[snapshot.LinkCount]uint64
	r.FEC, counts, err = netdev.FEC(name)
	// Without FEC, the symbols that a driver counts would take the place of its blocks, and the count would jump.
	if r.note("FEC", err) && (r.FEC == "" || r.FEC == "none") {
		delete(r.Counts, snapshot.Uncorrected)
	}
	maps.Copy(r.Counts, counts)
	state := netdev.LinkState(name)
	if state.Drops != nil {
		r.Counts[snapshot.LinkDrops] = *state.Drops
	}
	if !p.Active() {
		r.Events.DownReason = state.DownReason
	}
	if p.PCI != "" {
		r.Reporters, err = netdev.Health(p.PCI, p.function.dir.names())
		r.note("devlink health", err)
	}
}

func (r *linkReading) readStatistics(name string, statistics *netdev.Statistics) {
	counts, pauses, err := statistics.Read(name)
	r.note("the driver's counters", err)
	maps.Copy(r.Counts, counts)
	r.takePauses(pauses)
}

func (r *linkReading) takePauses(pauses []snapshot.Pause) {
	isGlobal := func(p snapshot.Pause) bool { return p.Priority == snapshot.AllPriorities }
	byPriority := slices.ContainsFunc(pauses, func(p snapshot.Pause) bool { return !isGlobal(p) })
	globalOff := r.qos.GlobalPause != nil && !*r.qos.GlobalPause
	r.pausesRead = (byPriority || r.qos.PFC != nil && *r.qos.PFC == 0) && (globalOff || slices.ContainsFunc(pauses, isGlobal))
	r.Pauses = slices.DeleteFunc(pauses, func(p snapshot.Pause) bool {
		on := isGlobal(p) && !globalOff || !isGlobal(p) && r.qos.PFC != nil && r.qos.PFC.Has(p.Priority)
		return !on && p.Total() == 0
	})
}

func valueOf(count *uint64) uint64 {
	if count == nil {
		return 0
	}
	return *count
}

// readSysfs remembers the files, and with them which the driver has refused. Each try may write to the kernel log.
func (r *linkReading) readSysfs(p *port, files map[string]*counterFile) {
	ours := map[string]snapshot.LinkCount{"link_downed": snapshot.LinkDrops, "port_rcv_errors": snapshot.BadFrames}
	for _, name := range p.dir.sub("counters").names() {
		most, path := counterMax(name), p.dir.path("counters", name)
		if most == 0 || counterClass(name) != snapshot.ErrorCounter {
			continue
		}
		if files[path] == nil {
			files[path] = &counterFile{path: path, fd: -1}
		}
		count, ok := files[path].read()
		files[path].close()
		if count == most {
			r.Events.Saturated = append(r.Events.Saturated, name)
		}
		if ok && ours[name] != "" && p.Transport == snapshot.InfiniBand {
			r.Counts[ours[name]] = count
		}
	}
}

func (r *linkReading) readFunction(f function) {
	if !f.exists() {
		return
	}
	for file, name := range map[string]snapshot.LinkCount{
		"aer_dev_correctable": snapshot.PCIeCorrectable, "aer_dev_nonfatal": snapshot.PCIeUncorrectable,
		"aer_dev_fatal": snapshot.PCIeUncorrectable,
	} {
		// The last line has the total, whichever errors the kernel knows by name.
		var label string
		var total uint64
		if _, last, ok := strings.Cut(string(f.dir.bytes(file)), "TOTAL_ERR_"); ok {
			if _, err := fmt.Sscan(last, &label, &total); err == nil {
				r.Counts[name] += total
			}
		}
	}
	sensors, _ := filepath.Glob(f.dir.path("hwmon/hwmon*/temp*_input"))
	for _, path := range sensors {
		folder, name := dir(filepath.Dir(path)), filepath.Base(path)
		ofOptic := strings.HasPrefix(strings.ToLower(folder.text(strings.Replace(name, "_input", "_label", 1))), "module")
		if thousandths := folder.number(name); thousandths > 0 && !ofOptic &&
			(r.Celsius == nil || float64(thousandths)/1000 > *r.Celsius) {
			r.Celsius = new(float64(thousandths) / 1000)
		}
	}
}

func (r *linkReading) readCongestionControl(ecn dir) {
	priorities := func(role string) *classify.Priorities {
		enabled, err := sysfs.ParseEcnEnable(ecn.path(role, "enable"))
		if err != nil || len(enabled) < 8 {
			return nil
		}
		var set classify.Priorities
		for priority, on := range enabled {
			if on {
				set |= 1 << priority
			}
		}
		return &set
	}
	r.qos.SlowsDown, r.qos.Notifies = priorities("roce_rp"), priorities("roce_np")
	if r.qos.SlowsDown == nil {
		r.unknown = append(r.unknown, snapshot.Unknown{
			Subject: "ECN and DCQCN", Why: "only NVIDIA's own driver shows them to an ordinary user",
		})
	}
	if dscp, ok := ecn.integer("roce_np/cnp_dscp"); ok && dscp >= 0 && dscp < 64 {
		r.qos.CNPDSCP = &dscp
	}
}

func (r *linkReading) readClasses(root dir, p *port) {
	rules := string(root.bytes(fmt.Sprintf("class/infiniband/%s/tc/%d/traffic_class", p.Device, p.Port)))
	var ofAddress *uint8
	for line := range strings.Lines(rules) { // most hosts have none
		rule := regexp.MustCompile(`^(Global )?(?:src_ip=([^,]+),)?(?:dst_ip=([^,]+),)?tclass=(\d+)`).FindStringSubmatch(line)
		if rule == nil {
			continue
		}
		global, source, destination := rule[1] != "", rule[2], rule[3]
		class, err := strconv.ParseUint(rule[4], 10, 8)
		address, _ := netip.ParseAddr(source)
		switch {
		case err != nil, source != "" && address.Unmap() != p.Address:
		case global:
			r.forcedClass = new(uint8(class))
		case destination == "":
			ofAddress = new(uint8(class))
		default:
			r.classesByRule = append(r.classesByRule, uint8(class))
		}
	}
	r.forcedClass = cmp.Or(r.forcedClass, ofAddress) // the driver looks at its rules only if it has no global class
	if tos := root.number(fmt.Sprintf("kernel/config/rdma_cm/%s/ports/%d/default_roce_tos", p.Device, p.Port)); tos > 0 && tos < 256 {
		r.defaultClass = new(uint8(tos))
	}
}
