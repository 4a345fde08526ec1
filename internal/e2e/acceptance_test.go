//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// portRate is what the lab's ports are held to, so that its two cores do not set the pace.
const portRate = "20mbit"

func (*clos) shape(t *testing.T, space, port, rate string) {
	t.Helper()
	sh(t, "tc -n %s qdisc replace dev %s root tbf rate %s burst 20k limit 4m", space, port, rate)
}

// plan writes the fabric's cabling plan, with the addresses of the cables between switches.
func (c *clos) plan(t *testing.T) string {
	t.Helper()
	rows := []string{"a_device,a_port,z_device,z_port,a_address,z_address,a_rack,z_rack,label"}
	for group := range c.groups {
		for rail := range c.rails {
			leaf, rack := leafName(group, rail), fmt.Sprint("C", group)
			for n := group*c.size + 1; n <= (group+1)*c.size; n++ {
				rows = append(rows, fmt.Sprintf("%s,mlx5_%d,%s,%[1]s,,,%[4]s,%[4]s,%[4]s-%03[5]d", nodeName(n), rail, leaf, rack, len(rows)))
			}
			for s := range c.spines {
				spine := spineName(c.podOf(group), s)
				rows = append(rows, fmt.Sprintf("%s,%s,%[2]s,%[1]s,%[3]s,%[4]s,%[5]s,N1,N1-%03[6]d",
					leaf, spine, c.far[spine][leaf], c.far[leaf][spine], rack, len(rows)))
			}
		}
	}
	return writeFile(t, "plan.csv", strings.Join(rows, "\n")+"\n")
}

// nameInterfaces has the routers name the interface that a trace came in by (RFC 5837). It reports whether the kernel can.
func (c *clos) nameInterfaces(t *testing.T) bool {
	t.Helper()
	if _, err := os.Stat("/proc/sys/net/ipv4/icmp_errors_extension_mask"); err != nil {
		t.Log("this kernel's routers name no interfaces, which takes Linux 6.19")
		return false
	}
	for router := range c.far {
		sh(t, "ip netns exec %s sysctl -qw net.ipv4.icmp_errors_extension_mask=1", router)
	}
	return true
}

// checkTogether runs a check on some nodes, and returns its result, its folder and its exit status.
func (c *clos) checkTogether(t *testing.T, nodes []*closNode, flags ...string) (r snapshot.Result, folder string, status int) {
	t.Helper()
	meeting, folder, began := t.TempDir(), t.TempDir(), time.Now()
	flags = append([]string{"check", "--rendezvous", meeting, "--nodes", fmt.Sprint(len(nodes)), "--out", folder, "--format=json"}, flags...)
	var checking sync.WaitGroup
	for _, n := range nodes {
		checking.Go(func() {
			cmd := n.command(t, flags...)
			if out, _ := cmd.Output(); len(out) > 0 && json.Unmarshal(out, &r) == nil {
				status = cmd.ProcessState.ExitCode()
			}
		})
	}
	checking.Wait()
	t.Logf("%.0f s, status %d: %+v %q", time.Since(began).Seconds(), status, r.Coverage, r.Notes)
	return r, folder, status
}

func TestAcceptance(t *testing.T) {
	c := newClos(t, closLayout{groups: 3, size: 4, rails: 4, spines: 4, pods: 1, rdma: true})
	named, plan, pod := c.nameInterfaces(t), c.plan(t), c.nodes[:2*c.size]
	for _, n := range pod {
		for rail := range c.rails {
			c.shape(t, n.name, fmt.Sprint("rail", rail), portRate)
		}
	}
	t.Run("a sound pod passes", func(t *testing.T) { c.testSoundPod(t, pod, plan, named) })
	t.Run("a slow cable", func(t *testing.T) {
		c.shape(t, "spine0s1", "leaf1r2", "8mbit")
		t.Cleanup(func() { sh(t, "tc -n spine0s1 qdisc del dev leaf1r2 root") })
		r, _, status := c.checkTogether(t, pod, "--bandwidth")
		if got := c.named(*r.Fleet()); !slices.Equal(got, []string{"bandwidth_low leaf1r2 spine0s1"}) || status != 1 {
			t.Errorf("status %d, with %s", status, describe(r.Findings))
		}
	})
	t.Run("a bad pod fails", func(t *testing.T) { c.testBadPod(t, pod, plan) })
}

func (c *clos) testSoundPod(t *testing.T, pod []*closNode, plan string, named bool) {
	c.start(t)
	c.awaitHealthy(t)
	began := time.Now()
	r, folder, status := c.checkTogether(t, pod, "--thorough", "--bandwidth", "--expect.bandwidth", "0.012", "--fabric.plan", plan)
	if status != 0 || len(r.Findings) > 0 || r.Coverage.Links != (snapshot.Share{Measured: 32, All: 32}) || r.Coverage.LossBound > 0.001 {
		t.Fatalf("status %d, with %s", status, describe(r.Findings))
	}
	probes := 0
	for _, p := range r.Ports {
		probes += p.Probes.Sent()
		if named && p.Socket != p.Node {
			t.Errorf("rail %d of %s is in the socket %q", p.Rail, p.Node, p.Socket)
		}
	}
	t.Logf("%d probes a port", probes/len(r.Ports))
	unverified := strings.Contains(fmt.Sprint(r.Notes), "against the plan")
	if named && unverified || probes > 6000*len(r.Ports) {
		t.Errorf("%d probes leave %q", probes, r.Notes)
	}
	if rows := sh(t, `grep -c '^leaf.*,pass,,[0-9]*,[0-9]*,0\.00[0-9]*,0\.0[12][0-9]*,10\.200\..*,N1,N1-' %s/cables.csv`, folder); rows != "32" {
		t.Error(sh(t, "cat %s/cables.csv", folder))
	}
	c.nodes[0].rounds(t, 4)
	if raised := c.raisedSince(t, began); raised != nil || len(c.readFleet(t).Findings) > 0 {
		t.Errorf("the exporters have shown %s, and the fleet has %s", describe(raised), describe(c.readFleet(t).Findings))
	}
}

func (c *clos) testBadPod(t *testing.T, pod []*closNode, plan string) {
	want := []string{"bandwidth_low host gpu003"}
	for s, leaf := range []string{"leaf0r0", "leaf0r2", "leaf1r1", "leaf1r3"} {
		want = append(want, fmt.Sprintf("link_withdrawn %s %s", leaf, spineName(0, s)))
	}
	c.moveToGroup(t, 6, 2, 2)
	c.routeAround(t, map[string]string{"leaf0r0": "spine0s0", "leaf0r2": "spine0s1", "leaf1r1": "spine0s2", "leaf1r3": "spine0s3"})
	// Of a connection's packets, only those of long messages are lost. Probes pass.
	c.drop(t, nodeName(3), "udp dport 4791 @th,64,8 0-1", "rail0", "rail1", "rail2", "rail3")
	r, folder, status := c.checkTogether(t, pod, "--thorough", "--bandwidth")
	var planned snapshot.Result
	out := sh(t, "%s report --format json --fabric.plan %s %s || test $? = 1", binary, plan, folder)
	if err := json.Unmarshal([]byte(out), &planned); err != nil {
		t.Fatal(err)
	}
	for kind, result := range map[classify.Kind]snapshot.Result{classify.KindPortMiscabled: r, classify.KindPlanDiffers: planned} {
		if got := c.named(*result.Fleet()); !slices.Equal(got, append(slices.Clip(want), string(kind)+" gpu006 rail 2")) || status != 1 ||
			result.Coverage.Links != (snapshot.Share{Measured: 32, All: 36}) {
			t.Errorf("status %d, %+v, with %s", status, result.Coverage.Links, describe(result.Findings))
		}
	}
	desk := t.TempDir()
	sh(t, "mkdir %[1]s/runs; cp -r %[2]s %[1]s/runs/pod; cp %[3]s %[1]s", desk, folder, plan)
	page := followPage(t, "docs/cabling-plans.md", desk)
	page.run(t, "head", "gpu001,mlx5_0,leaf0r0")
	page.run(t, "railscope report", "N1-005 from leaf0r0", "Move the cable C1-0")
}

// routeAround takes one uplink of some leaves out of the static routes, as BGP would.
func (c *clos) routeAround(t *testing.T, missing map[string]string) {
	t.Helper()
	for from := range c.groups * c.rails {
		leaf, routes := leafName(from/c.rails, from%c.rails), ""
		for to := range c.groups * c.rails {
			routes += fmt.Sprint("route replace ", c.leafNetwork(to/c.rails, to%c.rails))
			for s := range c.spines {
				if spine := spineName(0, s); missing[leaf] != spine && missing[leafName(to/c.rails, to%c.rails)] != spine {
					routes += " nexthop via " + c.far[leaf][spine]
				}
			}
			routes += "\n"
		}
		sh(t, "ip -n %s -batch %s", leaf, writeFile(t, "routes", routes))
	}
}

// moveToGroup plugs a port into another group's leaf of its rail, where it gets an address.
func (c *clos) moveToGroup(t *testing.T, n, rail, group int) {
	t.Helper()
	own, gateway, leaf := c.address(100+rail, group, 201), c.address(100+rail, group, 200), leafName(group, rail)
	sh(t, `ip -n %[1]s link set %[3]s netns %[2]s; ip -n %[2]s address add %[6]s/31 dev %[3]s; ip -n %[2]s link set %[3]s up
		ip -n %[3]s address flush dev rail%[4]d; ip -n %[3]s address add %[5]s/31 dev rail%[4]d
		ip -n %[3]s route replace default via %[6]s dev rail%[4]d table %[7]d; ip -n %[3]s rule add from %[5]s table %[7]d`,
		leafName(c.groupOf(n), rail), leaf, nodeName(n), rail, own, gateway, 100+rail)
	c.owner[gateway] = leaf
}
