//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A closNode is a network namespace on a clos, with its exporter.
type closNode struct {
	guest
	fabric *clos
	cmd    *exec.Cmd
	log    string
	// alias, if set, is the name that it goes by.
	alias string
}

func (c *clos) node(n int) *closNode { return c.nodes[n-1] }

// command returns railscope as it would be run on the node.
func (n *closNode) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	var rails []string
	for rail := range n.fabric.rails {
		rails = append(rails, fmt.Sprint("rail", rail))
	}
	command := slices.Concat([]string{"ip", "netns", "exec", n.name, binary}, args, []string{"--rail.devices", strings.Join(rails, ",")})
	if n.fabric.rdma {
		command = slices.Concat(withNICs(n.name, rails), []string{binary}, args)
	}
	return exec.CommandContext(t.Context(), command[0], append(command[1:], "--node.name", cmp.Or(n.alias, n.name))...)
}

func (c *clos) everyNode() string { return fmt.Sprintf("198.19.10.[1-%d]", len(c.nodes)) }

// nameNodes lets the manual's commands run as they stand, until the test ends, and returns the nodes' names.
func (c *clos) nameNodes(t *testing.T) (names []string) {
	t.Helper()
	hosts := "127.0.0.1 localhost fleet prometheus " + sh(t, "hostname -s") + "\n"
	for _, n := range c.nodes {
		hosts, names = hosts+n.address+" "+n.name+"\n", append(names, n.name)
	}
	sh(t, "mount --bind %s /etc/hosts", writeFile(t, "hosts", hosts))
	t.Cleanup(func() { sh(t, "umount /etc/hosts") })
	return names
}

// start runs the exporter until the test ends, in the place of any that is running.
func (n *closNode) start(t *testing.T, flags ...string) {
	t.Helper()
	n.stop()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	n.cmd, n.log = n.command(t, append([]string{"--peer", n.fabric.everyNode()}, flags...)...), log.Name()
	n.cmd.Stderr = log
	if n.cmd.Start() != nil {
		t.Fatalf("%s does not start", n.name)
	}
	t.Cleanup(func() {
		n.stop()
		// Its peers would only stand in for it, and the test might pass.
		out, _ := os.ReadFile(log.Name())
		if crash := regexp.MustCompile(`(?ms)^(panic|fatal error): .*`).Find(out); crash != nil {
			t.Errorf("%s has crashed:\n%.3000s", n.name, crash)
		}
	})
}

func (n *closNode) stop() {
	if n.cmd != nil {
		_, _, n.cmd = n.cmd.Process.Kill(), n.cmd.Wait(), nil
	}
}

func (c *clos) start(t *testing.T, flags ...string) {
	t.Helper()
	for _, n := range c.nodes {
		n.start(t, flags...)
	}
}

// awaitHealthy waits until every node passes every cell against its peers, and has no finding.
func (c *clos) awaitHealthy(t *testing.T) {
	t.Helper()
	for _, n := range c.nodes {
		n.await(t, 2*patience, is(float64(min(3, len(c.nodes)-1)), "matrix_shape", `method="udp"`, `shape="full"`), noWarning())
		if c.rdma {
			n.await(t, patience, verdict("full_mesh"), confirmed())
		}
	}
}

func isFault(f classify.Finding) bool { return f.Severity.AtLeast(classify.Warning) }

// faults returns the findings of severity warning or above that the node shows now.
func (n *closNode) faults(t *testing.T) []classify.Finding {
	t.Helper()
	return slices.DeleteFunc(n.status(t).Findings, func(f classify.Finding) bool { return !isFault(f) })
}

// raisedSince returns every such finding that any node has shown since a time, however briefly.
func (c *clos) raisedSince(t *testing.T, since time.Time) (raised []classify.Finding) {
	t.Helper()
	for _, n := range c.nodes {
		var history snapshot.History
		if text, err := get(n.url() + "/api/v1/changes"); err != nil || json.Unmarshal([]byte(text), &history) != nil {
			t.Fatalf("%s serves no changes: %v", n.name, err)
		}
		for _, e := range history.Changes {
			if e.Type == snapshot.FindingRaised && e.Time.After(since) && isFault(*e.Finding) {
				raised = append(raised, *e.Finding)
			}
		}
	}
	return raised
}

// awaitFault waits until a node shows a fault that is as wanted.
func (n *closNode) awaitFault(t *testing.T, limit time.Duration, wanted func(classify.Finding) bool) {
	t.Helper()
	eventually(t, limit, func() error {
		if faults := n.faults(t); !slices.ContainsFunc(faults, wanted) {
			return fmt.Errorf("%s shows %s", n.name, describe(faults))
		}
		return nil
	})
}

func describe(findings []classify.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("\n  %v: %s %s, suspect %q, parts %v: %s", f.SeenBy, f.Severity, f.Kind, f.Suspect, f.Parts(), f.Summary)
	}
	return fmt.Sprint(len(findings), " findings", text)
}

// probers returns the nodes that probe one.
func (c *clos) probers(t *testing.T, n int) []*closNode {
	t.Helper()
	return slices.DeleteFunc(slices.Clone(c.nodes), func(other *closNode) bool {
		return !slices.ContainsFunc(other.status(t).Peers, func(p classify.PeerReport) bool { return p.Name == nodeName(n) })
	})
}
