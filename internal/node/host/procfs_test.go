package host

import (
	"testing"

	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestProcfs(t *testing.T) {
	tree := hosttest.New(t)
	tree.Write("sys/net", "ipv4/neigh/default/gc_thresh3", "1024", "ipv6/neigh/default/gc_thresh3", "4096",
		"ipv4/conf/all/rp_filter", "0", "ipv4/conf/eth0.100/rp_filter", "1", "ipv4/conf/eth1/rp_filter", "2")
	tree.Write("net/stat", "arp_cache", "entries  allocs\n000003e8 00000001\n000003e8 00000002", "ndisc_cache",
		"entries  allocs\n00000010 00000001")
	p, err := OpenProcfs(tree.Root)
	if err != nil {
		t.Fatal(err)
	}
	for ipv6, want := range map[bool]snapshot.NeighbourTable{
		false: {Entries: 1000, Limit: 1024, Setting: "net.ipv4.neigh.default.gc_thresh3"},
		true:  {Entries: 16, Limit: 4096, Setting: "net.ipv6.neigh.default.gc_thresh3"},
	} {
		if got := p.neighbourTable(ipv6); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if !p.strictRPFilter("eth0.100") || p.strictRPFilter("eth1") || p.strictRPFilter("eth2") {
		t.Error("only eth0.100 has a strict rp_filter")
	}
}
