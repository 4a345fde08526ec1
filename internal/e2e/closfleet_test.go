//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
)

var everyFault = flag.Bool("every-fault", false, "run all the faults of the fleet's tests, and not a sample")

// A fleetCase breaks the fabric, and gives the findings that must follow: each as its kind and its
// part, with the routers' own names.
type fleetCase struct {
	name   string
	sample bool
	within time.Duration
	inject func(*testing.T, *clos)
	want   []string
}

const (
	onePercent  = "numgen random mod 100 0"
	fivePercent = "numgen random mod 20 0"
	// noDNS keeps the lab's addresses from any resolver.
	noDNS = "--no-fabric.reverse-dns"
)

func breakLinkAndPort(t *testing.T, c *clos) {
	t.Helper()
	c.breakLink(t, "leaf1r2", "spine0s3")
	c.breakPort(t, 27, 0)
}

func TestFleetOnTwoTiers(t *testing.T) {
	const soon, later = time.Minute, 3 * time.Minute
	link := func(match string) func(*testing.T, *clos) {
		return func(t *testing.T, c *clos) {
			c.drop(t, "leaf2r1", match, "spine0s0")
			c.drop(t, "spine0s0", match, "leaf2r1")
		}
	}
	router := func(name, match string) func(*testing.T, *clos) {
		return func(t *testing.T, c *clos) { c.breakRouter(t, name, match) }
	}
	runFleet(t, thirtyTwoNodes(1), twoTierMap, []fleetCase{
		{"a dead link and a dead port", true, soon, breakLinkAndPort, []string{"link_dead leaf1r2 spine0s3", "port_dead gpu027 rail 0"}},
		{"a link with 1% loss", false, later, link(onePercent), []string{"link_lossy leaf2r1 spine0s0"}},
		{"a spine with 1% loss", false, later, router("spine0s2", onePercent), []string{"spine_lossy spine0s2"}},
		{"a leaf with 1% loss", false, later, router("leaf3r2", onePercent), []string{"leaf_lossy leaf3r2"}},
		{"a port with 1% loss", false, later, func(t *testing.T, c *clos) {
			c.drop(t, "leaf0r1", onePercent, "gpu005")
			c.drop(t, "gpu005", onePercent, "rail1")
		}, []string{"port_lossy gpu005 rail 1"}},
		{"a port that is down 6 s in every 20", false, later, func(t *testing.T, _ *clos) {
			flap{down: 6 * time.Second, period: 20 * time.Second}.on(t, "leaf1r3", "gpu014")
		}, []string{"flapping gpu014 rail 3"}},
		{"a dead spine", false, soon, router("spine0s1", ""), []string{"spine_drops_flows spine0s1"}},
		{"a dead leaf", false, soon, router("leaf0r3", ""), []string{"leaf_dead leaf0r3"}},
		{"large packets lost on a link", false, later, link("meta length > 1500"), []string{"large_packets_lost leaf2r1 spine0s0"}},
	})
}

func TestFleetOnIPv6(t *testing.T) {
	layout := thirtyTwoNodes(1)
	layout.ipv6 = true
	runFleet(t, layout, twoTierMap, []fleetCase{
		{"a dead link and a dead port", true, time.Minute, breakLinkAndPort, []string{"link_dead leaf1r2 spine0s3", "port_dead gpu027 rail 0"}},
		{
			"a dead spine", false, time.Minute, func(t *testing.T, c *clos) { c.breakRouter(t, "spine0s1", "") },
			[]string{"spine_drops_flows spine0s1"},
		},
	})
}

func TestFleetOnThreeTiers(t *testing.T) {
	runFleet(t, thirtyTwoNodes(2), "16 leaves, 8 spines, 4 cores, 72 links", []fleetCase{
		{"a dead core", true, time.Minute, func(t *testing.T, c *clos) { c.breakRouter(t, "core1", "") }, []string{"spine_drops_flows core1"}},
		{
			"a dead link to a core", false, time.Minute, func(t *testing.T, c *clos) { c.breakLink(t, "spine1s3", "core3") },
			[]string{"link_dead spine1s3 core3"},
		},
	})
}

// Between two pods, a core and its links carry the same flows, so slight loss there gets candidates.
func TestFleetOnThreeTiersOfFourPods(t *testing.T) {
	runFleet(t, thirtyTwoNodes(4), "16 leaves, 16 spines, 4 cores, 80 links", []fleetCase{
		{
			"a core with 1% loss", true, 3 * time.Minute, func(t *testing.T, c *clos) { c.breakRouter(t, "core2", onePercent) },
			[]string{"spine_lossy core2"},
		},
	})
}

// Every flow under such a leaf crosses both ports, and the spine may have taken any of those that go up.
func TestFleetOnLeavesOfTwoPorts(t *testing.T) {
	c := fleetOfSmallLeaves(t)
	c.breakRouter(t, "spine0s3", fivePercent)
	c.drop(t, "leaf1r1", fivePercent, "gpu003")
	c.drop(t, "gpu003", fivePercent, "rail1")
	time.Sleep(time.Minute) // the age of the faults, as a young one gets candidates anyway
	c.awaitFleet(t, time.Minute, []string{"path_lossy among [gpu003 rail 1 leaf-r1-gpu003]", "spine_lossy spine0s3"}, nil)
}

// No part on the map stands for a missing route, so none may be named.
func TestFleetOnLeavesThatLackARoute(t *testing.T) {
	c := fleetOfSmallLeaves(t)
	unreached, _ := c.railAddresses(3, 1)
	sh(t, "ip -n leaf2r0 route add blackhole %s", unreached)
	c.watchFleet(t, 2*time.Minute)
}

func TestFleetOnLeavesWithAFlappingPortAndALossyUplink(t *testing.T) {
	c := fleetOfSmallLeaves(t)
	flap{down: 6 * time.Second, period: 20 * time.Second}.on(t, "gpu003", "rail1")
	c.drop(t, "leaf1r1", fivePercent, "spine0s0")
	c.drop(t, "spine0s0", fivePercent, "leaf1r1")
	c.watchFleet(t, 2*time.Minute, "gpu003 rail 1", "leaf1r1 spine0s0")
}

func fleetOfSmallLeaves(t *testing.T) *clos {
	t.Helper()
	layout := sixteenNodes()
	layout.size = 2
	c := mappedFleet(t, layout, twoTierMap)
	c.awaitTraces(t)
	return c
}

// watchFleet reads the fleet for a time, in which it must find something, and may name only the faulty parts.
func (c *clos) watchFleet(t *testing.T, length time.Duration, faulty ...string) {
	t.Helper()
	var found []string
	for began := time.Now(); time.Since(began) < length; time.Sleep(time.Second) {
		for _, one := range c.named(c.readFleet(t)) {
			c.expectFaulty(t, one, faulty...)
			if !slices.Contains(found, one) {
				t.Logf("after %.0f s: %s", time.Since(began).Seconds(), one)
				found = append(found, one)
			}
		}
	}
	if found == nil {
		t.Error("nothing is found")
	}
}

const twoTierMap = "16 leaves, 4 spines, 0 cores, 64 links"

// mappedFleet starts nodes with NICs, and waits for the whole map.
func mappedFleet(t *testing.T, layout closLayout, wantedMap string) *clos {
	t.Helper()
	layout.rdma = true
	c := newClos(t, layout)
	c.awaitMap(t, wantedMap)
	return c
}

func runFleet(t *testing.T, layout closLayout, wantedMap string, cases []fleetCase) {
	t.Helper()
	c := mappedFleet(t, layout, wantedMap)
	c.awaitTraces(t)
	daemon(t, binary, "fleet", "--serve", noDNS, "--peer", c.everyNode())
	for _, each := range cases {
		if each.sample || *everyFault {
			t.Run(each.name, func(t *testing.T) {
				each.inject(t, c)
				c.awaitFleet(t, each.within, each.want, nil)
				if layout == thirtyTwoNodes(1) && each.sample {
					c.showInTheManual(t)
				}
				awaitServed(t, each.want)
				c.saveAndReport(t, each.want)
			})
			if *everyFault {
				c.awaitRepair(t, each.want)
			}
		}
	}
}

// awaitRepair waits until some findings have stayed away for a while.
// A one-shot fleet remembers no end, so slight loss goes and comes back while its end is only just sure.
func (c *clos) awaitRepair(t *testing.T, repaired []string) {
	t.Helper()
	const interval = 5 * time.Second
	c.awaitFleet(t, 5*time.Minute, nil, repaired)
	for gone := time.Now(); time.Since(gone) < (track.QuietIntervals+1)*interval; time.Sleep(time.Second) {
		if c.named(c.readFleet(t)) != nil {
			c.awaitFleet(t, 5*time.Minute, nil, repaired)
			gone = time.Now()
		}
	}
}

func (c *clos) showInTheManual(t *testing.T) {
	t.Helper()
	const link = "CRITICAL link_dead .tier link, leaf-r2-gpu009 to spine-10.200.0.7, rail 2."
	c.nameNodes(t)
	followPage(t, "README.md", t.TempDir()).await(t, patience, "railscope fleet", `\? Yes\.`, link, "!gpu027", fails)
	followPage(t, "docs/fleet.md", t.TempDir()).await(t, patience, "railscope fleet", "Nodes: 32. Leaves: 16. Spines: 4.", link,
		"CRITICAL port_dead .tier nic, gpu027, rail 0.", fails)
}

// awaitServed waits until the fleet's server shows findings of these kinds, as metrics and on its page.
func awaitServed(t *testing.T, want []string) {
	t.Helper()
	eventually(t, patience, func() error {
		text, metricsErr := get("http://127.0.0.1:14792/metrics")
		page, pageErr := get("http://127.0.0.1:14792/")
		for _, finding := range want {
			if kind, _, _ := strings.Cut(finding, " "); metrics(text).sum("fleet_finding", label("kind", kind)) == 0 ||
				!strings.Contains(page, kind) {
				return fmt.Errorf("%s is not served: %w\n%s", kind, errors.Join(metricsErr, pageErr), page)
			}
		}
		sh(t, "promtool check metrics <%s", writeFile(t, "metrics", text))
		return nil
	})
}

// saveAndReport has report find in a saved run what the fleet has found.
// A part that was only just named may be a candidate again in the next reading.
func (c *clos) saveAndReport(t *testing.T, want []string) {
	t.Helper()
	eventually(t, patience, func() error {
		var f snapshot.Fleet
		out := sh(t, "%[2]s fleet %[3]s --peer %[4]s --out %[1]s >/dev/null 2>&1 || true; test -s %[1]s/report.html; "+
			"%[2]s report --format json %[1]s || test $? = 1",
			t.TempDir(), binary, noDNS, c.everyNode())
		if err := json.Unmarshal([]byte(out), &f); err != nil || !slices.Equal(c.named(f), want) {
			return errors.Join(fmt.Errorf("the saved run has %q", c.named(f)), err)
		}
		return nil
	})
}

// awaitTraces waits until the last node to start has traced most of the flows that it will.
func (c *clos) awaitTraces(t *testing.T) {
	t.Helper()
	const eachRail = 24
	eventually(t, 2*patience, func() error {
		text, err := get(c.node(len(c.nodes)).url() + "/api/v1/evidence")
		if traced := strings.Count(text, `"routers"`); err == nil && traced < eachRail*c.rails {
			return fmt.Errorf("only %d flows are traced", traced)
		}
		return err
	})
}

// save keeps a reading in the cache, for whoever looks into a failure, and returns its text.
func (c *clos) save(t *testing.T) string {
	t.Helper()
	folder := filepath.Join(cacheDir(), "misnamed", time.Now().Format("150405"))
	return sh(t, "echo A reading is in %[4]s; %[1]s fleet %[2]s --peer %[3]s --out %[4]s 2>&1 | head -n 30",
		binary, noDNS, c.everyNode(), folder)
}

func partOf(finding string) string {
	_, part, _ := strings.Cut(finding, " ")
	return part
}

func partsOf(findings []string) (parts []string) {
	for _, one := range findings {
		parts = append(parts, partOf(one))
	}
	return parts
}

// expectFaulty fails if a finding names a part that is not a faulty one. Candidates name none.
func (c *clos) expectFaulty(t *testing.T, finding string, faulty ...string) {
	t.Helper()
	if part := partOf(finding); !strings.HasPrefix(part, "among") && !slices.Contains(faulty, part) {
		t.Fatalf("an innocent part is named: %s\n%s", finding, c.save(t))
	}
}

func (c *clos) readFleet(t *testing.T) (f snapshot.Fleet) {
	t.Helper()
	out, _ := exec.CommandContext(t.Context(), binary, "fleet", noDNS, "--format", "json", "--peer", c.everyNode()).Output()
	if err := json.Unmarshal(out, &f); err != nil {
		t.Fatal(err)
	}
	return f
}

// named returns the fleet's faults.
func (c *clos) named(f snapshot.Fleet) (found []string) {
	for _, finding := range slices.DeleteFunc(f.Findings, func(f classify.Finding) bool { return !isFault(f) }) {
		part := fmt.Sprint("among ", finding.Parts())
		if finding.Culprit != nil {
			part = c.trueName(f, *finding.Culprit)
		}
		found = append(found, string(finding.Kind)+" "+part)
	}
	return slices.Sorted(slices.Values(found))
}

// trueName returns a part's, in which switches go by the routers that truly have their addresses.
func (c *clos) trueName(f snapshot.Fleet, p classify.Part) string {
	if p.Node != "" {
		return p.String()
	}
	names := slices.Clone(p.Switches)
	for _, s := range f.Switches {
		if k := slices.Index(p.Switches, s.ID); k >= 0 {
			var owners []string
			for _, address := range s.Addresses {
				owners = append(owners, c.owner[address.String()])
			}
			names[k] = strings.Join(slices.Compact(slices.Sorted(slices.Values(owners))), "+")
		}
	}
	return strings.Join(names, " ")
}

// awaitFleet waits for exactly the wanted findings. Meanwhile, only their parts may be named, and the findings
// of a repaired fault may stay as they are.
func (c *clos) awaitFleet(t *testing.T, limit time.Duration, want, repaired []string) {
	t.Helper()
	began, last := time.Now(), ""
	eventually(t, limit, func() error {
		f := c.readFleet(t)
		found := c.named(f)
		if now := fmt.Sprint(f.Health, found); now != last {
			t.Logf("after %.0f s: %s", time.Since(began).Seconds(), now)
			last = now
		}
		for _, one := range found {
			if !slices.Contains(repaired, one) {
				c.expectFaulty(t, one, partsOf(want)...)
			}
		}
		if !slices.Equal(found, want) || f.Health == classify.HealthUnknown {
			return fmt.Errorf("the fleet is %s, and finds %q", f.Health, found)
		}
		return nil
	})
}
