package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/railscope/railscope/internal/node/host/hosttest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"railscope": main}) }

func TestScripts(t *testing.T) {
	healthy, _ := hosttest.Node(t, 2)
	sick, devices := hosttest.Node(t, 4)
	devices[1].Set("state", "1: DOWN", "phys_state", "2: Polling")
	devices[2].Set("counters/link_downed", "255")
	sick.Write(devices[3].Dir, "fw_ver", "28.38.1900")
	sick.InfiniBand("storage", hosttest.Switch(0, 2, 0))
	narrow, devices := hosttest.Node(t, 2)
	for i := range devices {
		function := "devices/" + hosttest.Switch(i, 1, 0)
		narrow.Write(function, "current_link_width", "8")
		narrow.Write(filepath.Dir(function), "max_link_width", "16", "max_link_speed", "32.0 GT/s PCIe")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HEALTHY", healthy.Root)
			env.Setenv("SICK", sick.Root)
			env.Setenv("NARROW", narrow.Root)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "fetch": fetch},
	})
}

// exits STATUS ARGS... runs railscope, and checks its exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	var exit *exec.ExitError
	if err := ts.Exec("railscope", args[1:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want status %s", err, args[0])
	}
}

// fetch LOG PATH PATTERN waits until the server that wrote LOG answers with a match.
func fetch(ts *testscript.TestScript, _ bool, args []string) {
	get := func() (string, error) {
		address := regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`).FindString(ts.ReadFile(args[0]))
		if address == "" {
			return "", errors.New("not listening")
		}
		request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, "http://"+address+args[1], nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return response.Status + "\n" + string(body), err
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		body, err := get()
		if regexp.MustCompile(args[2]).MatchString(body) {
			fmt.Fprint(ts.Stdout(), body)
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %s: %v\n%s", args[2], err, body)
		}
	}
}
