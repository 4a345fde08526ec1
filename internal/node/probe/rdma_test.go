package probe

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

type testNode struct {
	hub     *Hub
	network *fakeNetwork
	rails   []snapshot.Rail
	methods map[classify.Method]Method
	// other is the node that dialling reaches.
	other *testNode
}

// roce returns rails at addresses in which %d stands for the rail.
func roce(driver, pattern string) (nics []snapshot.NIC) {
	for rail := range 2 {
		a := netip.MustParseAddr(fmt.Sprintf(pattern, rail))
		nics = append(nics, snapshot.NIC{
			Transport: snapshot.RoCE, Driver: driver, Address: a, GID: netip.AddrFrom16(a.As16()), GIDIndex: new(3 + rail),
		})
	}
	return nics
}

func infiniBand(firstLID uint16, pkeys ...uint16) (nics []snapshot.NIC) {
	for rail := range uint16(2) {
		nic := snapshot.NIC{Transport: snapshot.InfiniBand, Subnet: snapshot.Subnet{LID: firstLID + rail}}
		for i, key := range pkeys {
			nic.PKeys = append(nic.PKeys, snapshot.PKey{Index: i, Key: key & 0x7fff, Full: key&0x8000 != 0})
		}
		nics = append(nics, nic)
	}
	return nics
}

// inSubnet moves ports to a subnet. With a floating LID, routers lead to it.
func inSubnet(nics []snapshot.NIC, subnet, flid int) []snapshot.NIC {
	for i := range nics {
		nics[i].Prefix, nics[i].GID = fmt.Sprint(subnet), netip.MustParseAddr(fmt.Sprintf("fec0:0:0:%x::%x", subnet, i+1))
		if flid != 0 {
			nics[i].RoutableGID = netip.MustParseAddr(fmt.Sprintf("fec0:0:%x:%x::%x", flid, subnet, i+1))
		}
	}
	return nics
}

func pair(t *testing.T, w *wire, ours, theirs []snapshot.NIC) (a, b *testNode) {
	a, b = &testNode{}, &testNode{}
	a.other, b.other = b, a
	for name, n := range map[string]*testNode{"a": a, "b": b} {
		n.network = &fakeNetwork{}
		n.hub = NewHub(n.network, log.NewNopLogger())
		for i, nic := range map[string][]snapshot.NIC{"a": ours, "b": theirs}[name] {
			nic.Device = fmt.Sprint(name, i)
			w.nics[nic.Device] = nic
			n.rails = append(n.rails, snapshot.Rail{Number: i, Status: classify.Up, NIC: nic, Endpoints: map[classify.Method]snapshot.Endpoint{}})
		}
		dial := func(ctx context.Context, _ string, r snapshot.ConnectRequest) (snapshot.ConnectReply, error) {
			return snapshot.ConnectReply{Ends: n.other.methods[classify.RC].(Acceptor).Accept(ctx, r.Ends)}, nil
		}
		n.methods = map[classify.Method]Method{
			classify.UD: NewUD(n.hub, w.open), classify.RC: NewRC(n.hub, Options{Verbs: w.open, Dial: dial, Timeout: time.Second}),
		}
		for name, m := range n.methods {
			endpoints, obstacles := m.Sync(t.Context(), n.rails)
			if len(obstacles) > 0 && !w.noUD {
				t.Fatal(obstacles)
			}
			for rail, e := range endpoints {
				n.rails[rail].Endpoints[name] = e
			}
			t.Cleanup(m.Close)
		}
		n.hub.SetRails(n.rails, 1, 0)
	}
	return a, b
}

// measure sends flows probes on each cell, and describes each cell by its last.
func (n *testNode) measure(t *testing.T, method classify.Method, flows int) string {
	var probes []Probe
	cells := make([]classify.Cell, 4)
	for k := range cells {
		p := Probe{Pair: classify.Pair{Src: k / 2, Dst: k % 2}}
		p.Route, cells[k] = n.hub.Check(method, &n.rails[p.Src], &n.other.rails[p.Dst])
		for flow := 0; flow < flows && cells[k].Reason == ""; flow++ {
			p.Flow = Flow(flow)
			probes = append(probes, p)
		}
	}
	b := n.hub.NewPeer("").NewBatch(method, n.rails, &snapshot.Advert{Token: n.other.hub.Token(), Rails: n.other.rails}, probes)
	n.methods[method].Send(t.Context(), b)
	time.Sleep(time.Second)
	for i, o := range b.Outcomes(0) {
		cells[2*probes[i].Src+probes[i].Dst] = classify.Cell{Result: o.Result, Reason: o.Reason}
	}
	var words []string
	for _, c := range cells {
		words = append(words, strings.TrimSuffix(fmt.Sprint(c.Result, ":", c.Reason), ":"))
	}
	return strings.Join(words, " ")
}

const allPass = "pass pass pass pass"

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAddressing(t *testing.T) {
	all := func(cell string) string { return strings.TrimSpace(strings.Repeat(cell+" ", 4)) }
	for name, c := range map[string]struct {
		ours, theirs []snapshot.NIC
		want         string
	}{
		"IPv4":                            {roce("bnxt_en", "10.%d.0.1"), roce("bnxt_en", "10.%d.0.2"), allPass},
		"IPv6":                            {roce("ionic", "fd00:%d::1"), roce("ionic", "fd00:%d::2"), allPass},
		"link-local IPv4":                 {roce("mlx5_core", "169.254.%d.1"), roce("mlx5_core", "169.254.%d.2"), allPass},
		"link-local from a routable rail": {roce("mlx5_core", "10.%d.0.1"), roce("mlx5_core", "169.254.%d.2"), all("unknown:unavailable")},
		"routed subnets":                  {inSubnet(infiniBand(1, 0xffff), 1, 0xa001), inSubnet(infiniBand(1, 0xffff), 2, 0xa002), allPass},
		"one of two routed subnets":       {inSubnet(infiniBand(1, 0xffff), 1, 0xa001), inSubnet(infiniBand(11, 0xffff), 1, 0xa001), allPass},
		"subnets with no router": {
			inSubnet(infiniBand(1, 0xffff), 1, 0), inSubnet(infiniBand(1, 0xffff), 2, 0), all("fail:other_subnet"),
		},
		"the default partition":     {infiniBand(1, 0xffff), infiniBand(11, 0xffff), allPass},
		"a tenant at other indexes": {infiniBand(1, 0x7fff, 0x800b), infiniBand(11, 0x800b, 0x7fff), allPass},
		"one full member is enough": {infiniBand(1, 0x7fff, 0x000b), infiniBand(11, 0x8005, 0x7fff, 0x800b), allPass},
		"two limited members":       {infiniBand(1, 0x7fff), infiniBand(11, 0x7fff), all("fail:limited_members")},
		"no shared partition":       {infiniBand(1, 0x8001), infiniBand(11, 0x8002), all("fail:no_shared_pkey")},
		"a partition beyond the four": {
			infiniBand(1, 0x8001, 0x8002, 0x8003, 0x8004, 0x8005), infiniBand(11, 0x8005), all("unknown:unavailable"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, _ := pair(t, newWire(), c.ours, c.theirs)
				expect(t, "ud", a.measure(t, classify.UD, 1), c.want)
				expect(t, "rc", a.measure(t, classify.RC, 1), c.want)
			})
		})
	}
}

func onRoCE(t *testing.T, driver string, test func(*testing.T, *wire, *testNode, *testNode)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWire()
		a, b := pair(t, w, roce(driver, "10.%d.0.1"), roce(driver, "10.%d.0.2"))
		test(t, w, a, b)
		time.Sleep(time.Minute) // lets slow calls and timers run out
	})
}

func TestFlowsVaryOnBothEnds(t *testing.T) {
	for driver, want := range map[string]string{"mlx5_core": "1 queue pairs, 16 labels", "rxe": "16 queue pairs, 2 labels"} {
		onRoCE(t, driver, func(t *testing.T, w *wire, a, _ *testNode) {
			expect(t, "cells", a.measure(t, classify.UD, Ways), allPass)
			w.mu.Lock()
			defer w.mu.Unlock()
			for _, device := range []string{"a0", "b1"} {
				qps, labels := map[uint32]bool{}, map[uint32]bool{}
				for _, s := range w.sent {
					if s.device == device && s.to.FlowLabel != 0 {
						qps[s.qpn], labels[s.to.FlowLabel] = true, true
					}
				}
				expect(t, device, fmt.Sprintf("%d queue pairs, %d labels", len(qps), len(labels)), want)
			}
		})
	}
}

func TestAStalledPortFailsOnlyItsOwnCells(t *testing.T) {
	onRoCE(t, "mlx5_core", func(t *testing.T, w *wire, a, b *testNode) {
		w.unsent = map[string]time.Duration{"a0": time.Second, "a1": 5 * time.Second}
		endpoints, _ := a.methods[classify.UD].Sync(t.Context(), a.rails)
		for rail, e := range endpoints {
			a.rails[rail].Endpoints[classify.UD] = e
		}
		expect(t, "from it", a.measure(t, classify.UD, 1), "pass pass fail:stalled fail:stalled")
		expect(t, "to it", b.measure(t, classify.RC, 1), "pass fail:peer_stalled pass fail:peer_stalled")
	})
}

func TestTheLossOfAnAddressReopensItsRailOnly(t *testing.T) {
	onRoCE(t, "mlx5_core", func(t *testing.T, _ *wire, a, _ *testNode) {
		for _, notify := range a.network.watchers {
			notify(snapshot.Withdrawal{Address: a.rails[1].Address})
		}
		synctest.Wait()
		endpoints, _ := a.methods[classify.UD].Sync(t.Context(), a.rails)
		for rail, before := range a.rails {
			expect(t, "reopened", endpoints[rail].Queues[0] != before.Endpoints[classify.UD].Queues[0], rail == 1)
		}
	})
}

func TestARefusalThatLastsIsAnObstacle(t *testing.T) {
	onRoCE(t, "mlx5_core", func(t *testing.T, w *wire, a, _ *testNode) {
		for i, step := range []struct {
			after   time.Duration
			refusal error
			want    int
		}{{time.Minute, unix.ENOMEM, 0}, {5 * time.Second, unix.ENOMEM, 2}, {5 * time.Second, nil, 0}} {
			time.Sleep(step.after)
			w.refuseRC = step.refusal
			_, obstacles := a.methods[classify.RC].Sync(t.Context(), a.rails)
			expect(t, fmt.Sprint("obstacles of step ", i), len(obstacles), step.want)
		}
	})
}

func TestASilentNeighbourHoldsUpNoOtherCell(t *testing.T) {
	onRoCE(t, "bnxt_en", func(t *testing.T, _ *wire, a, b *testNode) {
		a.network.silent = map[netip.Addr]bool{b.rails[1].Address: true}
		for range 3 {
			expect(t, "cells", a.measure(t, classify.UD, 4), "pass fail:no_neighbour pass fail:no_neighbour")
		}
		expect(t, "requests while backing off", a.network.solicited, 2)
	})
}

func TestASlowResponderOwnsUp(t *testing.T) {
	onRoCE(t, "bnxt_en", func(t *testing.T, w *wire, a, b *testNode) {
		a.measure(t, classify.UD, 2)
		w.mu.Lock()
		w.slowHandles = true
		w.mu.Unlock()
		b.network.mu.Lock()
		b.network.generation++ // a route change makes its handles stale
		b.network.mu.Unlock()
		a.measure(t, classify.UD, 2)
		a.measure(t, classify.UD, 2)
		expect(t, "trouble reported", b.hub.LocalDrops(classify.UD).Count > 0, true)
	})
}

func TestNoEchoByTheWrongRail(t *testing.T) {
	onRoCE(t, "rxe", func(t *testing.T, _ *wire, a, b *testNode) {
		b.network.problem = map[netip.Addr]snapshot.Route{a.rails[0].Address: {Problem: classify.WrongEgress}}
		expect(t, "ud", a.measure(t, classify.UD, 1), "fail:timeout fail:timeout pass pass")
		expect(t, "rc", a.measure(t, classify.RC, 1), "fail:peer_wrong_egress fail:peer_wrong_egress pass pass")
	})
}

func TestADeviceWithoutUD(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire()
		w.noUD = true
		a, _ := pair(t, w, roce("erdma", "10.%d.0.1"), roce("erdma", "10.%d.0.2"))
		expect(t, "ud", strings.Count(a.measure(t, classify.UD, 1), "unknown:unavailable"), 4)
		expect(t, "rc", a.measure(t, classify.RC, 1), allPass)
	})
}

func TestRCCountsItsFailuresAndCleansUp(t *testing.T) {
	onRoCE(t, "mlx5_core", func(t *testing.T, w *wire, a, b *testNode) {
		w.drop = func(from snapshot.NIC, to verbs.Route) bool { return from.Device == "a1" && to.GID == b.rails[0].GID }
		expect(t, "cells", a.measure(t, classify.RC, 1), "pass pass fail:timeout pass")
		expect(t, "failures", fmt.Sprint(a.methods[classify.RC].(Acceptor).Failures()), "map[1:1]")
		time.Sleep(grantLife)
		expect(t, "queue pairs left", w.connections(), 0)
	})
}

func TestGrantsAreBounded(t *testing.T) {
	onRoCE(t, "mlx5_core", func(t *testing.T, w *wire, a, b *testNode) {
		ends := slices.Repeat([]snapshot.End{{GID: a.rails[0].GID, QPN: 1, MTU: 1024}}, MaxEnds)
		for range 4 {
			b.methods[classify.RC].(Acceptor).Accept(t.Context(), ends)
		}
		expect(t, "queue pairs", w.connections(), maxGranted)
		time.Sleep(grantLife + time.Second)
		for _, bad := range []snapshot.End{{Rail: -1}, {Rail: 9}, {GID: netip.MustParseAddr("ff02::1"), MTU: 1024},
			{GID: a.rails[0].GID, MTU: 4096}} {
			b.methods[classify.RC].(Acceptor).Accept(t.Context(), []snapshot.End{bad})
		}
		expect(t, "queue pairs later", w.connections(), 0)
	})
}
