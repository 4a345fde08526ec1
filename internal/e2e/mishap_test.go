//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func TestASignalEndsACommandThatWaitsForInput(t *testing.T) {
	aside(t)
	for _, command := range []string{"audit", "report /dev/stdin"} {
		for signal, status := range map[string]string{"TERM": "143", "INT": "130"} {
			// The first write of the feeder returns only once the command has read from the pipe.
			got := sh(t, `cd %s; mkfifo pipe; env --default-signal %s %s <pipe & exec 3>pipe; head -c 200000 /dev/zero >&3; kill -%s $!; `+
				`wait $! || echo $?`,
				t.TempDir(), sh(t, "realpath %s", binary), command, signal)
			if got != status {
				t.Errorf("%s ends with %q on SIG%s", command, got, signal)
			}
		}
	}
}

func TestAFullDiskLeavesNoBrokenFile(t *testing.T) {
	aside(t)
	out := sh(t, `unshare --mount sh -c 'mount -t tmpfs -o size=64k full %[1]s; cat /dev/zero >%[1]s/filler 2>/dev/null
		%[2]s fleet --peer 127.0.0.1:1 --out %[1]s/run 2>&1 >/dev/null; echo status $?; find %[1]s/run -type f'`, t.TempDir(), binary)
	if !strings.Contains(out, "no space left") || !strings.HasSuffix(out, "status 2") {
		t.Error(out)
	}
}

func TestListsOfNothingAreRefusedInLittleMemory(t *testing.T) {
	const mostKiB = 100e3 // a refusal takes up to 90 MB
	aside(t)
	for _, item := range []string{"0", "null", "{}"} {
		list := "[" + strings.Repeat(item+",", 1e6/(len(item)+1)) + item + "]"
		peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(`{"version":1,"name":"x","node":"x","rails":` + list + "}"))
		}))
		for _, args := range []string{
			"report " + writeFile(t, "run.json", `{"version":1,"source":"railscope","nodes":`+list+"}"),
			"fleet --peer " + peer.Listener.Addr().String(), "check --path.sysfs " + t.TempDir() + " --peer " + peer.Listener.Addr().String(),
		} {
			// With no collector the peak is all that was ever taken, whenever one would have run.
			out := sh(t, "GOGC=off /usr/bin/time --format 'peak %%M' %s %s 2>&1 || true", binary, args)
			_, peak, _ := strings.Cut(out, "\npeak ")
			kib, err := strconv.Atoi(peak)
			if err != nil || kib > mostKiB || lacks(out, []string{"too many objects|unmarshal"}) != nil {
				t.Errorf("%s, with %s:\n%s", args, item, out)
			}
		}
		peer.Close()
	}
}

func TestASignalDuringACallLeavesAPartialRun(t *testing.T) {
	aside(t)
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM} {
		called := make(chan struct{})
		announce := sync.OnceFunc(func() { close(called) })
		peer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			announce()
			<-r.Context().Done()
		}))
		out := t.TempDir()
		check := exec.CommandContext(t.Context(), "env", "--default-signal", binary, "check", "--path.sysfs", t.TempDir(), "--peer",
			peer.Listener.Addr().String(), "--out", out)
		if err := check.Start(); err != nil {
			t.Fatal(err)
		}
		select {
		case <-called:
			_ = check.Process.Signal(signal)
		case <-time.After(patience):
			t.Error("the peer is not called")
		}
		_ = check.Wait() // a partial run never has status 0
		peer.Close()
		report := sh(t, "test -s %s/report.html; %s report --format json %[1]s || true", out, binary)
		if !strings.Contains(report, `"partial": true`) || strings.Contains(report, "management_unreachable") {
			t.Errorf("%s:\n%s", signal, report)
		}
	}
}
