package host

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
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
	at                        time.Time
}

// readLink reads a port. It asks the kernel only if the interface is one of the running kernel's.
func (s *Scanner) readLink(p *port) *linkReading {
	r := &linkReading{at: time.Now(), Link: snapshot.Link{Counts: map[snapshot.LinkCount]uint64{}}}
	r.readSysfs(p)
	if p.Transport != snapshot.RoCE {
		return r
	}
	if p.IfIndex > 0 {
		r.askKernel(p, s.physical(p.Netdev), &s.statistics)
	} else {
		r.note("PFC, ETS, pause, FEC and the driver's counters", errors.New("the interface is not one of the running kernel's"))
	}
	r.readCongestionControl(s.root.sub("class/net", s.physical(p.Netdev), "ecn"))
	r.readClasses(s.root, p)
	return r
}

// physical returns the interface below a VLAN or the first member of a bond, which has the settings.
func (s *Scanner) physical(name string) string {
	const deepest = 4
	for range deepest {
		lower, _ := filepath.Glob(s.root.path("class/net", name, "lower_*"))
		if len(lower) == 0 {
			break
		}
		name = strings.TrimPrefix(filepath.Base(lower[0]), "lower_")
	}
	return name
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
	counts, pauses, err := statistics.Read(name)
	r.note("the driver's counters", err)
	maps.Copy(r.Counts, counts)
	r.Pauses = slices.DeleteFunc(pauses, func(p snapshot.Pause) bool {
		return (r.qos.PFC == nil || !r.qos.PFC.Has(p.Priority)) && p.Total() == 0
	})
	r.FEC, counts, err = netdev.FEC(name)
	r.note("FEC", err)
	maps.Copy(r.Counts, counts)
	if !p.Active() {
		r.Events.DownReason = netdev.DownReason(name)
	}
	if p.PCI != "" {
		r.Reporters, err = netdev.Health(p.PCI)
		r.note("devlink health", err)
	}
}

func valueOf(count *uint64) uint64 {
	if count == nil {
		return 0
	}
	return *count
}

func (r *linkReading) readSysfs(p *port) {
	for _, name := range p.dir.sub("counters").names() {
		if most := counterMax(name); most > 0 && counterClass(name) == snapshot.ErrorCounter {
			count, ok := p.dir.integer("counters/" + name)
			if uint64(count) == most {
				r.Events.Saturated = append(r.Events.Saturated, name)
			}
			if ours := map[string]snapshot.LinkCount{"link_downed": snapshot.LinkDrops, "port_rcv_errors": snapshot.BadFrames}[name]; ok &&
				ours != "" && p.Transport == snapshot.InfiniBand {
				r.Counts[ours] = uint64(count)
			}
		}
	}
	if !p.function.exists() {
		return
	}
	for file, name := range map[string]snapshot.LinkCount{
		"aer_dev_correctable": snapshot.PCIeCorrectable, "aer_dev_nonfatal": snapshot.PCIeUncorrectable,
		"aer_dev_fatal": snapshot.PCIeUncorrectable,
	} {
		// The last line has the total, whichever errors the kernel knows by name.
		var label string
		var total uint64
		if _, last, ok := strings.Cut(string(p.function.dir.bytes(file)), "TOTAL_ERR_"); ok {
			if _, err := fmt.Sscan(last, &label, &total); err == nil {
				r.Counts[name] += total
			}
		}
	}
	sensors, _ := filepath.Glob(p.function.dir.path("hwmon/hwmon*/temp*_input"))
	for _, path := range sensors {
		if thousandths := dir(filepath.Dir(path)).number(filepath.Base(path)); thousandths > 0 &&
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
	var class uint8
	if _, err := fmt.Sscanf(string(root.bytes(fmt.Sprintf("class/infiniband/%s/tc/%d/traffic_class", p.Device, p.Port))), "Global tclass=%d",
		&class); err == nil {
		r.forcedClass = &class
	}
	if tos := root.number(fmt.Sprintf("kernel/config/rdma_cm/%s/ports/%d/default_roce_tos", p.Device, p.Port)); tos > 0 && tos < 256 {
		r.defaultClass = new(uint8(tos))
	}
}
