//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// withNICs returns what to put before a command, for it to run in a network namespace with a
// modelled ConnectX on each interface. docs/testing.md describes the model.
func withNICs(space string, interfaces []string) []string {
	return []string{
		"ip", "netns", "exec", space, "testdata/mlx5/with-nics", "--cache", "/run/lib", "--state", nicState(space),
		strings.Join(interfaces, ","), "--",
	}
}

// nicState is the folder of a node's switches.
func nicState(space string) string { return "/run/mlx5/" + space }

// startNamespace makes a node out of namespaces, which one idle process holds.
func (l *lab) startNamespace(t *testing.T, g *guest) {
	t.Helper()
	g.space = l.name(g.name)
	script := fmt.Sprintf("ip netns add %[1]s; ip link add %[2]s master %[3]s up type veth peer name eth0 netns %[1]s\n"+
		"ip -n %[1]s address add %[4]s/24 dev eth0; ip -n %[1]s link set eth0 up; ip -n %[1]s link set lo up\n", g.space,
		l.name(fmt.Sprintf("n%dm", g.number)), l.name("mgmt"), g.address)
	var interfaces []string
	for rail := range labRails {
		interfaces = append(interfaces, netdev(rail))
		script += fmt.Sprintf("ip link add %s netns %s type veth peer name %s netns %s\n", l.port(g.number, rail), l.leaf(rail), netdev(rail),
			g.space)
	}
	sh(t, "%s", script)
	// Its own /tmp, host name and /etc/hosts make it look like a guest.
	holder := `mount -t tmpfs tmp /tmp; cp /etc/hosts /tmp; mount --bind /tmp/hosts /etc/hosts
		env | grep -E '^(LD_PRELOAD|MLX5_RIG_STATE)=' >/tmp/rig; echo $$ >$MLX5_RIG_STATE/holder; exec sleep infinity`
	command := append(withNICs(g.space, interfaces), "unshare", "--uts", "sh", "-ec", holder)
	daemon(t, command[0], command[1:]...)
	eventually(t, time.Minute, func() error {
		pid, err := shell("grep . " + nicState(g.space) + "/holder")
		g.holder = pid
		return err
	})
	g.program = sh(t, "install %s /run/mlx5/%s.bin; echo /run/mlx5/%[2]s.bin", binary, g.space)
	t.Cleanup(func() { _, _ = shell("kill -KILL " + g.pid) }) // its holder has gone by then
}

// setSwitch changes how one of the node's NICs behaves, until the test ends or the result is called.
func (g *guest) setSwitch(t *testing.T, rail int, name, value string) (undo func()) {
	t.Helper()
	path := fmt.Sprintf("%s/mlx5_%d.%s", nicState(g.space), rail, name)
	if err := os.WriteFile(path, []byte(value+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	undo = func() { _ = os.Remove(path) }
	t.Cleanup(undo)
	return undo
}
