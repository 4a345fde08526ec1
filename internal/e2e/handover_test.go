//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// TestLogsSchedulersAndTheReview follows three pages on one small fabric.
func TestLogsSchedulersAndTheReview(t *testing.T) {
	c, folder := newClos(t, closLayout{groups: 2, size: 3, rails: 4, spines: 2, pods: 1, rdma: true}), t.TempDir()
	c.start(t)
	targets, names := "fleet:14792", c.nameNodes(t)
	for _, name := range names {
		targets += ", " + name + ":14791"
	}
	daemon(t, binary, "fleet", "--serve", "--peer", "gpu[001-006]")
	prometheus := startPrometheusAt(t, "127.0.0.1:9090", "5s", "5s", "  - targets: ["+targets+"]")
	c.awaitHealthy(t)
	c.awaitTraces(t)
	schedulers := followPage(t, "docs/schedulers.md", folder)
	testSlurmsTree(t, schedulers, names)
	t.Run("labels", func(t *testing.T) { testLabels(t, names) })

	t.Run("a port dies under a job", func(t *testing.T) {
		if err := os.WriteFile(folder+"/job.out", []byte(c.failingJob(t)), 0o600); err != nil {
			t.Fatal(err)
		}
		page := followPage(t, "docs/job-logs.md", folder)
		page.await(t, patience, "railscope fleet --peer", `\? Yes\.`, "have gpu002 rail 1 in common", "port_dead at gpu002", "line 1: ", fails)
		page.await(t, patience, "railscope fleet --job.log", `UTC\? Yes\.`, "have gpu002 rail 1 in common", "port_dead at gpu002", fails)
		job := sh(t, "cd %s; sbatch --parsable --nodelist 'gpu[001-002,004-005]' --wrap 'cat job.out; sleep 600'", folder)
		eventually(t, patience, func() error {
			return lacks(sh(t, "%s fleet %s --peer 'gpu[001-006]' --job %s 2>&1 || true", binary, noDNS, job),
				[]string{`\? Yes\.`, "have gpu002 rail 1 in common", "line 1: "})
		})
		sh(t, "scancel %s", job)
	})
	followPage(t, "docs/review.md", folder).await(t, patience, "railscope fleet", `1 part had a fault`,
		`gpu002 rail 1 1 0\.0\d 0\.0\d once over port_dead`)
	askPanels(t, prometheus, "review", ".*", "", 0)
	c.movePort(t, 5, 2, 0)
	schedulers.await(t, 2*patience, "railscope fleet", "plan_differs .tier nic, gpu005, rail 2", "planned for leaf-r2-gpu004")
}

func testSlurmsTree(t *testing.T, page *manualPage, names []string) {
	t.Helper()
	folder := page.folder
	page.await(t, patience, "railscope topology",
		`^SwitchName=group1 Nodes=gpu\[001-003\] SwitchName=group2 Nodes=gpu\[004-006\] SwitchName=root`)
	page.run(t, "railscope topology", "group2 Nodes=gpu.004-006", "unplaced Nodes=gpu007", `\[exit status 3\]`)
	page.run(t, "railscope topology", "node gpu001 railscope.github.io/pod=pod1 railscope.github.io/group=group1")
	page.run(t, "railscope topology", "kind: Topology")
	page.run(t, "railscope topology", `gpu001,mlx5_0,,,host,leaf-r0-gpu001`)
	page.run(t, "railscope fleet", "^Health: ok")

	startSlurm(t, "198.19.10", names, "TopologyPlugin=topology/tree", folder+"/topology.conf")
	// Without the tree, the next job would get the lowest three of those that are free.
	sh(t, "cd %s; sbatch --quiet --output /dev/null --nodelist gpu001 --wrap 'sleep 600'", folder)
	eventually(t, patience, func() error { return lacks(sh(t, "squeue --noheader --format %%T"), []string{"^RUNNING$"}) })
	got := sh(t, "timeout 60 srun --nodes 3 --switches=1 printenv SLURM_JOB_NODELIST | sort -u; scancel --user root")
	if got != "gpu[004-006]" {
		t.Errorf("a job of one switch has %s", got)
	}
}

func testLabels(t *testing.T, names []string) {
	k := startKubernetes(t)
	for _, name := range names {
		k.apply(fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s}}", name))
	}
	for _, keys := range []string{"railscope", "topograph"} {
		k.run(fmt.Sprintf("%s topology %s --peer 'gpu[001-006]' --format labels --labels %s | sh -e", binary, noDNS, keys))
	}
	k.await("kubectl get nodes --selector railscope.github.io/group=group2,fabric.topograph.run/tier-1=pod1 --output name | xargs",
		"node/gpu004 node/gpu005 node/gpu006")
}

// failingJob has rail 1 of gpu002 die under three RC connections, and writes each failure as NCCL would.
func (c *clos) failingJob(t *testing.T) (log string) {
	t.Helper()
	pairs, outputs := [][2]int{{1, 2}, {2, 4}, {5, 2}}, t.TempDir()
	var running sync.WaitGroup
	pingpong := func(node, pair int, server string) {
		script := fmt.Sprintf(`gid=$(grep -l ffff /sys/class/infiniband/mlx5_1/ports/1/gids/* | tail -n 1)
			exec nice stdbuf -oL timeout 20 ibv_rc_pingpong -d mlx5_1 -g "${gid##*/}" -s 64 -n 100000000 -p %d %s`, 18600+pair, server)
		command := append(withNICs(nodeName(node), []string{"rail0", "rail1", "rail2", "rail3"}), "sh", "-c", script)
		out, err := os.Create(fmt.Sprintf("%s/%d-%d", outputs, pair, node))
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Stdout, cmd.Stderr = out, out
		running.Go(func() { _, _ = cmd.Run(), out.Close() }) // it ends in an error
	}
	for i, pair := range pairs {
		pingpong(pair[1], i, "")
		eventually(t, patience, func() error {
			return lacks(sh(t, "ip netns exec %s ss -ltn; cat %s/*", nodeName(pair[1]), outputs), []string{fmt.Sprint(":", 18600+i)})
		})
		pingpong(pair[0], i, fmt.Sprint("198.19.10.", pair[1]))
	}
	eventually(t, patience, func() error { return lacks(sh(t, "cat %s/*", outputs), []string{"(remote address.*){6}"}) })
	c.breakPort(t, 2, 1)
	running.Wait()
	failed := regexp.MustCompile(`(?s)local address.*GID (\S+).*remote address.*GID (\S+).*Failed status .*\((\d+)\)`)
	for i, pair := range pairs {
		for end, node := range pair {
			if f := failed.FindStringSubmatch(sh(t, "cat %s/%d-%d", outputs, i, node)); f != nil {
				log += fmt.Sprintf("%d: %s:4242:4301 [1] transport/net_ib.cc:2120 NCCL WARN NET/IB: Got completion from peer 198.19.10.%d<40112> "+
					"with status=%s opcode=0 len=0 vendor err 129 (Send) localGid %s remoteGids%s hca mlx5_1\n", node, nodeName(node), pair[1-end],
					f[3], f[1], f[2])
			}
		}
	}
	if strings.Count(log, "status=12") < len(pairs) {
		t.Fatal(sh(t, "tail %s/*", outputs))
	}
	return log
}
