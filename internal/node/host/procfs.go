package host

import (
	"fmt"
	"slices"

	"github.com/prometheus/procfs"

	"github.com/railscope/railscope/internal/snapshot"
)

// Procfs reads the kernel's settings and statistics. The zero value reads none.
type Procfs struct {
	fs   procfs.FS
	root dir
}

// OpenProcfs takes where procfs is mounted, or a capture of it.
func OpenProcfs(path string) (Procfs, error) {
	fs, err := procfs.NewFS(path)
	if err != nil {
		return Procfs{}, fmt.Errorf("--path.procfs: %w", err)
	}
	return Procfs{fs, dir(path)}, nil
}

// sysctl returns 0 for a setting that cannot be read.
func (p Procfs) sysctl(name string) int {
	if values, err := p.fs.SysctlInts(name); p.root != "" && err == nil && len(values) == 1 {
		return values[0]
	}
	return 0
}

func (p Procfs) strictRPFilter(netdev string) bool {
	// A sysctl's name cannot hold the dot of a VLAN interface, so that one is read by its path.
	own := p.root.number("sys/net/ipv4/conf/" + netdev + "/rp_filter")
	return max(p.sysctl("net.ipv4.conf.all.rp_filter"), own) == 1
}

// answersAnyARP is false where the settings cannot be read. arp_ignore 1 and 2 keep an interface to its own addresses, and 8 to none.
func (p Procfs) answersAnyARP(netdev string) bool {
	setting := func(name string) (int, bool) {
		own, read := p.root.integer("sys/net/ipv4/conf/" + netdev + "/" + name)
		return max(p.sysctl("net.ipv4.conf.all."+name), own), read && p.root != ""
	}
	ignore, read := setting("arp_ignore")
	filter, _ := setting("arp_filter")
	return read && filter == 0 && !slices.Contains([]int{1, 2, 8}, ignore)
}

// neighbourTable reads what exists in the first network namespace only.
func (p Procfs) neighbourTable(ipv6 bool) snapshot.NeighbourTable {
	table, cache := snapshot.NeighbourTable{Setting: "net.ipv4.neigh.default.gc_thresh3"}, "arp_cache"
	if ipv6 {
		table.Setting, cache = "net.ipv6.neigh.default.gc_thresh3", "ndisc_cache"
	}
	table.Limit = p.sysctl(table.Setting)
	if table.Limit == 0 {
		return table
	}
	stats, _ := p.fs.NetStat()
	for _, file := range stats {
		// There is a row for each CPU, and all give the same total.
		if entries := file.Stats["entries"]; file.Filename == cache && len(entries) > 0 {
			table.Entries = int(entries[0])
		}
	}
	return table
}
