//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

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
