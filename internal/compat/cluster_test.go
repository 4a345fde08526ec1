//go:build compat

package compat

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// These clusters have loopback as their only rail.
func onLoopback(name string) []string {
	return []string{
		"--node.name", name, "--rail.devices", "lo", "--probe.methods", "udp", "--probe.port", "0", "--web.listen-address", "127.0.0.1:0",
	}
}

func await(t *testing.T, pattern string, read func() string) string {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		text := read()
		if match := regexp.MustCompile(pattern).FindString(text); match != "" {
			return match
		}
		if time.Now().After(deadline) {
			t.Fatalf("no match for %s in\n%s", pattern, text)
		}
	}
}

// serve starts an exporter, and returns its address.
func (b build) serve(t *testing.T, name string, flags ...string) string {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.CommandContext(t.Context(), b.binary(), append(onLoopback(name), flags...)...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // killed, as the test's context has ended
	return await(t, `127\.0\.0\.1:[1-9]\d*`, func() string { return build{}.read(t, log.Name()) })
}

func fetch(t *testing.T, method, address, path string) (status, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address+path, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.Status + " " + response.Header.Get("Content-Type"), string(content)
}

func bothWays(t *testing.T, test func(t *testing.T, first, second build)) {
	t.Helper()
	eachRelease(t, func(t *testing.T, released, current build) {
		t.Run("release first", func(t *testing.T) { test(t, released, current) })
		t.Run("release second", func(t *testing.T) { test(t, current, released) })
	})
}

func TestExportersOfBothBuilds(t *testing.T) {
	bothWays(t, func(t *testing.T, first, second build) {
		responder := first.serve(t, "a")
		prober := second.serve(t, "b", "--peer", responder)
		await(t, `railscope_matrix_shape\{method="udp",peer="a",shape="full"\} 1`, func() string {
			_, metrics := fetch(t, http.MethodGet, prober, "/metrics")
			return metrics
		})
		for _, route := range []string{
			"GET /", "GET /metrics", "GET /-/healthy", "GET /-/ready", "GET /api/v1/status", "GET /api/v1/node", "POST /api/v1/rc",
			"POST /api/v1/annex",
		} {
			method, path, _ := strings.Cut(route, " ")
			one, _ := fetch(t, method, responder, path)
			if other, _ := fetch(t, method, prober, path); one != other || strings.HasPrefix(one, "404") {
				t.Errorf("%s gives %s on one build, and %s on the other", route, one, other)
			}
		}
		if out, _ := second.run(t, append([]string{"check", "--peer", responder}, onLoopback("c")...)...); !strings.Contains(out,
			"IP (udp): full") {
			t.Errorf("a check says\n%s", out)
		}
	})
}

func TestACheckThatAReleaseSavesOpens(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		folder, saved := t.TempDir(), t.TempDir()
		var running sync.WaitGroup
		for _, name := range []string{"a", "b"} {
			running.Go(func() {
				released.run(t, append([]string{"check", "--rendezvous", folder, "--nodes", "2", "--out", saved}, onLoopback(name)...)...)
			})
		}
		running.Wait()
		expectOpens(t, released, current, saved)
	})
}
