//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// startSlurm runs a controller, and a daemon in each node's namespace. The nodes have the first addresses of a network.
func startSlurm(t *testing.T, network string, nodes []string, extra string, beside ...string) {
	t.Helper()
	config := writeFile(t, "slurm.conf", fmt.Sprintf(`ClusterName=lab
SlurmctldHost=%s(%[3]s.254)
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
NodeName=%[4]s NodeAddr=%[3]s.[1-%[5]d]
PartitionName=all Nodes=ALL Default=YES
%[6]s
`, sh(t, "hostname -s"), t.TempDir(), network, strings.Join(nodes, ","), len(nodes), extra))
	for _, file := range beside {
		sh(t, "cp %s %s", file, filepath.Dir(config))
	}
	t.Setenv("SLURM_CONF", config)
	sh(t, "chmod 755 /run; mungekey --force --keyfile /run/munge.key")
	daemon(t, "munged", "--foreground", "--force", "--socket", "/run/munge.socket", "--key-file", "/run/munge.key", "--pid-file",
		"/run/munge.pid", "--seed-file", "/run/munge.seed")
	eventually(t, patience, func() error {
		_, err := shell("munge --no-input --socket /run/munge.socket")
		return err
	})
	daemon(t, "slurmctld", "-D")
	for _, node := range nodes {
		daemon(t, "nsenter", "--net=/run/netns/"+node, "unshare", "--uts", "sh", "-c", "hostname "+node+" && exec slurmd -D 2>/dev/null")
	}
	eventually(t, patience, func() error {
		_, err := shell(`test "$(sinfo --noheader --format %t)" = idle`)
		return err
	})
}

func TestSlurm(t *testing.T) {
	plainCluster(t, 1, "slurm", 2, 4)
	work := t.TempDir()
	t.Setenv("PATH", sh(t, "realpath %s/bin", root)+":"+os.Getenv("PATH"))
	t.Setenv("RAILSCOPE_RAIL_DEVICES", "rail0,rail1,rail2,rail3")
	startSlurm(t, "198.19.1", []string{"slurm1", "slurm2"}, "")

	out := sh(t, `cd %s; timeout 200 srun --nodes 2 railscope check 2>&1 || echo "status $?"`, work)
	for text, times := range map[string]int{"IP (udp): full": 1, "Verdict: inconclusive": 1, "The same from slurm2 to slurm1": 1,
		"\n   3  +  +  +  +": 1, "status 3": 1} {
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

	// Spur runs a script on every node, and gives a bare step no folder of submission.
	script, _ := filepath.Abs(root + "/deploy/spur/check.sh")
	work = t.TempDir()
	sh(t, `cd %s; timeout 200 srun --nodes 2 env -u SLURM_SUBMIT_DIR -u SLURM_STEP_NUM_NODES %s >/dev/null 2>&1 || test $? = 3; `+
		`test -s railscope-*/junit.xml`, work, script)
}
