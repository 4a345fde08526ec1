//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// plainCluster makes nodes that are network namespaces, named prefix1 and up. Each has a
// management interface at 198.19.id.n, and rails that one router joins. It returns the
// router's namespace, in which node n's port for rail r is called nNrR. The rails' neighbours are
// permanent, as all namespaces share one table of 1,024.
func plainCluster(t *testing.T, id int, prefix string, nodes, rails int) (router string) {
	t.Helper()
	router = prefix + "router"
	var here, there, inside strings.Builder
	fmt.Fprintf(&here, "netns add %s\nlink add %smgmt type bridge\naddress add 198.19.%d.254/24 dev %[2]smgmt\nlink set %[2]smgmt up\n",
		router, prefix, id)
	for n := 1; n <= nodes; n++ {
		name := fmt.Sprint(prefix, n)
		fmt.Fprintf(&here, "netns add %[1]s\nlink add %[1]sm master %[2]smgmt up type veth peer name mgmt netns %[1]s\n", name, prefix)
		fmt.Fprintf(&inside, "ip -n %s -batch - <<END\nlink set lo up\naddress add 198.19.%d.%d/24 dev mgmt\nlink set mgmt up\n", name, id, n)
		for r := range rails {
			fmt.Fprintf(&here, "link add n%dr%d address 02:00:00:00:00:01 netns %s type veth peer name rail%[2]d address 02:00:00:00:00:02 "+
				"netns %[4]s\n", n, r, router, name)
			fmt.Fprintf(&there, "address add 10.%d.%d.1/24 dev n%[2]dr%d\nlink set n%[2]dr%[3]d up\nneighbour add 10.%[1]d.%[2]d.2 lladdr "+
				"02:00:00:00:00:02 dev n%[2]dr%[3]d\n", 100+r, n, r)
			fmt.Fprintf(&inside, "address add 10.%[1]d.%[2]d.2/24 dev rail%[3]d\nlink set rail%[3]d up\nroute add default via 10.%[1]d.%[2]d.1 "+
				"table %[1]d\n"+
				"neighbour add 10.%[1]d.%[2]d.1 lladdr 02:00:00:00:00:01 dev rail%[3]d\nrule add from 10.%[1]d.%[2]d.2 table %[1]d\nrule add oif "+
				"rail%[3]d table %[1]d\n", 100+r, n, r)
		}
		inside.WriteString("END\n")
	}
	t.Cleanup(func() {
		sh(t, "for name in $(ls /run/netns | grep ^%s); do ip netns delete $name; done; ip link delete %[1]smgmt", prefix)
	})
	sh(t, "ip -batch %s; ip -n %s -batch %s; ip netns exec %[2]s sysctl -qw net.ipv4.ip_forward=1; sh -e %[4]s",
		writeFile(t, "here", here.String()), router, writeFile(t, "there", there.String()), writeFile(t, "inside", inside.String()))
	return router
}

// An exporter is a real process on a node of a plainCluster.
type exporter struct {
	guest
	cmd *exec.Cmd
}

func startExporter(t *testing.T, name, address, log, sysfs string, flags ...string) *exporter {
	t.Helper()
	e := &exporter{guest: guest{name: name, address: address}}
	file, err := os.OpenFile(log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	e.cmd = exec.CommandContext(t.Context(), "nsenter", append([]string{
		"--net=/run/netns/" + name, binary, "--node.name", name, "--path.sysfs", sysfs,
	}, flags...)...)
	e.cmd.Stderr = file
	if err := e.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.cmd.Wait() }) // killed, as the test's context has ended
	return e
}

func (e *exporter) terminate(t *testing.T) {
	t.Helper()
	if err := e.cmd.Process.Signal(syscall.SIGTERM); err != nil || e.cmd.Wait() != nil {
		t.Errorf("%s does not end cleanly: %v", e.name, e.cmd.ProcessState)
	}
}
