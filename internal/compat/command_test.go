//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/node/host/hosttest"
)

// flags returns every flag that a command accepts, as "COMMAND --flag", with its default or placeholder.
func (b build) flags(t *testing.T) map[string]string {
	t.Helper()
	manual, _ := b.run(t, "--help-man")
	sections := strings.Split(manual, "\n.SS\n")
	all := map[string]string{}
	for _, section := range sections[1:] {
		command := regexp.MustCompile(`^\\fB([a-z]+)`).FindStringSubmatch(section)[1]
		for _, flag := range regexp.MustCompile(`(?m)^\\fB(?:-\w, )?(--[\w.-]+)(=.*)?\\fR$`).FindAllStringSubmatch(sections[0]+"\n"+section, -1) {
			all[command+" "+flag[1]] = flag[2]
		}
	}
	return all
}

func TestFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		was := released.flags(t)
		// auto is 0 unless the host names a class for its jobs, and a verdict on another class than theirs was wrong.
		for name, value := range was {
			if value == "=0" && (strings.HasSuffix(name, " --probe.tclass") || strings.HasSuffix(name, " --probe.sl")) {
				was[name] = "=auto"
			}
		}
		expectKept(t, "flag", was, current.flags(t))
	})
}

func TestExitStatuses(t *testing.T) {
	healthy, _ := hosttest.Node(t, 2)
	sick, devices := hosttest.Node(t, 2)
	devices[1].Set("state", "1: DOWN")
	options := filepath.Join(t.TempDir(), "opensm.conf")
	if err := os.WriteFile(options, []byte("routing_engine minhop\nar_mode 3\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	eachRelease(t, func(t *testing.T, released, current build) {
		saved, mori := released.root+"/testdata/runs/version-1", released.root+"/testdata/mori/rail-only"
		for line, want := range map[string]int{
			"inventory --path.sysfs " + healthy.Root: 0,
			"inventory --path.sysfs " + t.TempDir():  0,
			"inventory --path.sysfs " + sick.Root:    1,
			// Flags that a command ignores, before and after its name.
			"--probe.port 9 inventory --peer.count 2 --path.sysfs " + healthy.Root: 0,
			"report --probe.sl 3 --node.name x " + saved:                           1,
			"report --fabric.expect rdma_rail_only " + saved:                       0,
			"report " + mori: 0,
			"report --fabric.expect full_mesh " + mori: 1,
			"report nowhere":                    2,
			"audit --rail.devices a " + options: 1,
			"check":                             2,
			"check --peer 127.0.0.1:1 --rail.devices lo": 3,
			"--no-such-flag": 2,
		} {
			_, before := released.run(t, strings.Fields(line)...)
			if _, after := current.run(t, strings.Fields(line)...); before != want || after != want {
				t.Errorf("railscope %s: the release exits with %d, and this build with %d, not %d", line, before, after, want)
			}
		}
	})
}

// values returns each value of a JSON document by its path.
func values(t *testing.T, document string) map[string]string {
	t.Helper()
	all := map[string]string{}
	var walk func(path string, raw json.RawMessage)
	walk = func(path string, raw json.RawMessage) {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if json.Unmarshal(raw, &object) != nil && json.Unmarshal(raw, &list) != nil {
			all[path] = string(raw)
		}
		for key, value := range object {
			walk(path+"."+key, value)
		}
		for i, value := range list {
			walk(fmt.Sprintf("%s[%d]", path, i), value)
		}
	}
	if !json.Valid([]byte(document)) {
		t.Fatalf("this is not JSON: %.200s", document)
	}
	walk("", json.RawMessage(document))
	return all
}
