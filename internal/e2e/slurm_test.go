//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// plainCluster makes nodes that are network namespaces, named prefix1 and up. Each has a
// management interface at 198.19.id.n, and rails that one router joins. It returns the
// router's namespace, in which node n's port for rail r is called nNrR.
func plainCluster(t *testing.T, id int, prefix string, nodes, rails int) (router string) {
	t.Helper()
	router = prefix + "router"
	var here, there, inside strings.Builder
	fmt.Fprintf(&here, "netns add %s\nlink add %smgmt type bridge\naddress add 198.19.%d.254/24 dev %[2]smgmt\nlink set %[2]smgmt up\n", router, prefix, id)
	for n := 1; n <= nodes; n++ {
		name := fmt.Sprint(prefix, n)
		fmt.Fprintf(&here, "netns add %[1]s\nlink add %[1]sm master %[2]smgmt up type veth peer name mgmt netns %[1]s\n", name, prefix)
		fmt.Fprintf(&inside, "ip -n %s -batch - <<END\nlink set lo up\naddress add 198.19.%d.%d/24 dev mgmt\nlink set mgmt up\n", name, id, n)
		for r := range rails {
			fmt.Fprintf(&here, "link add n%dr%d netns %s type veth peer name rail%[2]d netns %[4]s\n", n, r, router, name)
			fmt.Fprintf(&there, "address add 10.%d.%d.1/24 dev n%[2]dr%d\nlink set n%[2]dr%[3]d up\n", 100+r, n, r)
			fmt.Fprintf(&inside, "address add 10.%[1]d.%[2]d.2/24 dev rail%[3]d\nlink set rail%[3]d up\nroute add default via 10.%[1]d.%[2]d.1 table %[1]d\n"+
				"rule add from 10.%[1]d.%[2]d.2 table %[1]d\nrule add oif rail%[3]d table %[1]d\n", 100+r, n, r)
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

func TestSlurm(t *testing.T) {
	plainCluster(t, 1, "slurm", 2, 4)
	work, bin := t.TempDir(), sh(t, "realpath %s/bin", root)
	config := writeFile(t, "slurm.conf", fmt.Sprintf(`ClusterName=lab
SlurmctldHost=%s(198.19.1.254)
AuthType=auth/munge
AuthInfo=socket=/run/munge.socket
SlurmUser=root
ProctrackType=proctrack/pgid
MpiDefault=none
ReturnToService=2
StateSaveLocation=%[2]s/state
SlurmdSpoolDir=%[2]s/spool-%%n
SlurmctldPidFile=%[2]s/controller.pid
SlurmdPidFile=%[2]s/%%n.pid
CommunicationParameters=NoAddrCache
NodeName=slurm[1-2] NodeAddr=198.19.1.[1-2]
PartitionName=all Nodes=ALL Default=YES
`, sh(t, "hostname -s"), t.TempDir()))
	t.Setenv("SLURM_CONF", config)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("RAILSCOPE_RAIL_DEVICES", "rail0,rail1,rail2,rail3")
	sh(t, "chmod 755 /run; mungekey --keyfile /run/munge.key")
	daemon(t, "munged", "--foreground", "--force", "--socket", "/run/munge.socket", "--key-file", "/run/munge.key", "--pid-file", "/run/munge.pid", "--seed-file", "/run/munge.seed")
	eventually(t, patience, func() error {
		_, err := shell("munge --no-input --socket /run/munge.socket")
		return err
	})
	daemon(t, "slurmctld", "-D")
	for _, node := range []string{"slurm1", "slurm2"} {
		daemon(t, "nsenter", "--net=/run/netns/"+node, "unshare", "--uts", "sh", "-c", "hostname "+node+" && exec slurmd -D")
	}
	eventually(t, patience, func() error {
		_, err := shell(`test "$(sinfo --noheader --format '%D %t')" = '2 idle'`)
		return err
	})

	out := sh(t, `cd %s; timeout 200 srun --nodes 2 railscope check 2>&1 || echo "status $?"`, work)
	for text, times := range map[string]int{"IP (udp): full": 1, "Verdict: inconclusive": 1, "The same from slurm2 to slurm1": 1, "\n   3  +  +  +  +": 1, "status 3": 1} {
		if strings.Count(out, text) != times {
			t.Errorf("%q is not %d times in\n%s", text, times, out)
		}
	}
	if left, _ := os.ReadDir(work); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}

	example, _ := filepath.Abs(root + "/deploy/slurm/check.sbatch")
	if status := sh(t, `cd %s; timeout 200 sbatch --quiet --wait %s || echo "$?"`, work, example); status != "3" {
		t.Errorf("the example ends with status %q: %s", status, sh(t, "cat %s/*.out", work))
	}
	sh(t, "test -s %s/railscope-*/report.html", work)
}
