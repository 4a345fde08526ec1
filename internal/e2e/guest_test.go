//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A guest is one node of a lab.
type guest struct {
	lab           *lab
	number        int
	name, address string
	pid           string // of the exporter
	// program is the binary to run, where it is not this build's.
	program string
	// space is the network namespace of an mlx5 node, and holder a process in its other namespaces.
	space, holder string
}

// shell runs a script in the guest, as root.
func (g *guest) shell(script string) (string, error) {
	if g.holder != "" {
		return shell(fmt.Sprintf("nsenter --target %s --net --mount --uts sh -e <<'SCRIPT'\n(\n%s\n) </dev/null\nSCRIPT", g.holder, script))
	}
	conn, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(context.Background(), "tcp", g.address+":2222")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Minute)) // a check that waits in vain for a node says so after three
	if _, err := fmt.Fprintf(conn, "(set -e\n%s\n) 2>&1 </dev/null; echo \"status $?\"; exit\n", script); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(conn)
	out, ok := strings.CutSuffix(string(reply), "status 0\n")
	if !ok {
		return "", fmt.Errorf("%s: %.300s: %s (%w)", g.name, script, reply, err)
	}
	return strings.TrimSpace(out), nil
}

func (g *guest) run(t *testing.T, format string, args ...any) string {
	t.Helper()
	out, err := g.shell(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// ip returns a script that runs iproute2 commands in one process, which matters under emulation.
func (g *guest) ip(commands ...string) string {
	return fmt.Sprintf("ip -%d -batch - <<END\n%s\nEND\n", g.lab.family, strings.Join(commands, "\n"))
}

func (g *guest) configure(nodes int) error {
	script := "hostname " + g.name + "\n"
	for n := 1; n <= nodes; n++ {
		script += fmt.Sprintf("echo 198.18.%d.%d node%[2]d >>/etc/hosts\n", g.lab.id, n)
	}
	var commands, devices []string
	for rail := range labRails {
		commands = append(commands, g.railUp(rail)...)
		if g.lab.nics != mlx5 {
			devices = append(devices, addDevice(rail))
		}
	}
	script += g.ip(append(commands, g.rules("add")...)...) + strings.Join(devices, "\n") + "\nchmod 644 /etc/hosts"
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if _, err := g.shell("true"); err == nil {
			break
		} else if time.Now().After(deadline) {
			return fmt.Errorf("%s does not boot: %w", g.name, err)
		}
	}
	_, err := g.shell(script)
	return err
}

func netdev(rail int) string { return fmt.Sprint("eth", rail+1) }

func addDevice(rail int) string {
	return fmt.Sprintf("rdma link add rxe%d type rxe netdev %s", rail, netdev(rail))
}

// railUp gives a rail its address, a route to its own plane, and a table for the rest.
func (g *guest) railUp(rail int) []string {
	l, dev := g.lab, netdev(rail)
	gateway := l.address(100+rail, g.number, 1)
	return []string{
		fmt.Sprintf("link set %s mtu 9000 up", dev),
		fmt.Sprintf("address replace %s dev %s %s", l.onLink(100+rail, g.number, 2), dev, map[int]string{6: "nodad"}[l.family]),
		fmt.Sprintf("route replace %s via %s dev %s", l.plane(rail), gateway, dev),
		fmt.Sprintf("route replace default via %s dev %s onlink table %d", gateway, dev, 100+rail),
	}
}

// rules adds or deletes the policy rules that keep a rail's traffic on that rail.
func (g *guest) rules(verb string) (commands []string) {
	for rail := range labRails {
		commands = append(commands,
			fmt.Sprintf("rule %s from %s table %d", verb, g.lab.address(100+rail, g.number, 2), 100+rail),
			fmt.Sprintf("rule %s oif %s table %d", verb, netdev(rail), 100+rail))
	}
	return commands
}

// routeByDestination takes the guests' policy rules away until the test ends.
func routeByDestination(t *testing.T, guests ...*guest) {
	t.Helper()
	for _, g := range guests {
		g.run(t, "%s", g.ip(g.rules("del")...))
		t.Cleanup(func() { g.run(t, "%s", g.ip(g.rules("add")...)) })
	}
}

const asNobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"

func (g *guest) railscope() string {
	if g.holder != "" { // the model sends on raw sockets, as root
		return "env $(cat /tmp/rig) " + g.program
	}
	return asNobody + " " + cmp.Or(g.program, "/railscope")
}

// start runs the exporter, unprivileged, with every node of the lab as a peer.
// The preamble is shell commands to run before it.
func (g *guest) start(t *testing.T, preamble string, flags ...string) {
	t.Helper()
	g.stop(t)
	for _, peer := range g.lab.nodes {
		flags = append(flags, "--peer", peer.name)
	}
	g.pid = g.run(t, "%s\n%s %s >>/tmp/log 2>&1 &\necho $!", preamble, g.railscope(), strings.Join(flags, " "))
}

// stop kills the exporter, and waits until it has gone.
func (g *guest) stop(t *testing.T) {
	t.Helper()
	g.signalAndWait(t, "KILL")
}

func (g *guest) signalAndWait(t *testing.T, signal string) {
	t.Helper()
	if g.pid != "" {
		g.run(t, "kill -%s %s; while [ -d /proc/%[2]s ]; do sleep 0.05; done", signal, g.pid)
		g.pid = ""
	}
}

// forbid fails the test if, by its end, the exporter has logged a line that matches.
// Every change of verdict and every finding is logged, so none slips between two scrapes.
func (g *guest) forbid(t *testing.T, pattern string) {
	t.Helper()
	skip := g.run(t, "touch /tmp/log; wc -l </tmp/log")
	t.Cleanup(func() {
		log := g.run(t, "tail -n +$((%s + 1)) /tmp/log", skip)
		// The labs' time-outs are so short that a busy machine does stall a node, and the node is right to say so.
		judged := regexp.MustCompile("(?m)^.*kind=node_stalled.*$").ReplaceAllString(log, "")
		if line := regexp.MustCompile("(?m)^.*(" + pattern + "|panic).*$").FindString(judged); line != "" {
			t.Errorf("%s logged: %s", g.name, line)
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%s", g.name, log)
		}
	})
}
