//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// isolated marks the copy of the test process that runs in namespaces of its own.
	isolated = "E2E_ISOLATED"
	root     = "../.."
	binary   = root + "/bin/railscope"
)

// TestMain runs the tests in new network, mount and process namespaces. No packet
// can leave them, and all that the tests start ends with them.
func TestMain(m *testing.M) {
	step := isolate
	if os.Getenv(isolated) != "" {
		step = furnish
	}
	var exit *exec.ExitError
	switch err := step(); {
	case errors.As(err, &exit):
		os.Exit(exit.ExitCode())
	case err != nil:
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	case os.Getenv(isolated) != "":
		os.Exit(m.Run())
	}
}

func isolate() error {
	if os.Geteuid() != 0 {
		return errors.New("the lab needs root")
	}
	if err := buildImage(); err != nil { // it may need the network
		return fmt.Errorf("build the guest image: %s", err.Error())
	}
	// The shell is process 1, and reaps the orphans that Slurm would wait for.
	child := exec.CommandContext(context.Background(), "sh", append([]string{"-c", `"$0" "$@"; exit`}, os.Args...)...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), isolated+"=1"), os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
	}
	return child.Run()
}

func furnish() error {
	_, err := shell("mount -t proc proc /proc && mount -t tmpfs run /run && ip link set lo up")
	return err
}

// aside runs a test beside the labs, which mostly wait. Such tests take turns.
func aside(t *testing.T) {
	t.Helper()
	t.Parallel()
	turn, err := os.Create("/run/aside")
	if err == nil {
		t.Cleanup(func() { _ = turn.Close() })
		err = syscall.Flock(int(turn.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func shell(script string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(context.Background(), "sh", "-ec", script)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%.300s: %s: %s%s", script, err.Error(), out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// sh runs a script on this machine.
func sh(t *testing.T, format string, args ...any) string {
	t.Helper()
	out, err := shell(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// daemon starts a program that ends with the test, and shows its output if that fails.
func daemon(t *testing.T, name string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// Whatever it has started goes with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait() // killed, as the test's context has ended
		_ = log.Close()
		if out, _ := os.ReadFile(log.Name()); t.Failed() && len(out) > 0 {
			t.Logf("%s ended with:\n%s", name, out[max(0, len(out)-600):])
		}
	})
}

// eventually waits until check has no complaint.
func eventually(t *testing.T, limit time.Duration, check func() error) {
	t.Helper()
	began := time.Now()
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > limit {
			t.Fatalf("after %s: %v", limit, err)
		}
		time.Sleep(min(time.Second, 100*time.Millisecond+time.Since(began)/2)) // a scrape is dear under emulation
	}
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
