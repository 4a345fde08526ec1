//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/node/host/hosttest"
)

// flags returns those that a command's help shows, with their defaults or placeholders.
func (b build) flags(t *testing.T, command string) map[string]string {
	t.Helper()
	help, _ := b.run(t, command, "--help")
	all := map[string]string{}
	for _, flag := range regexp.MustCompile(`(?m)^  (--[\w.\[\]-]+)(=\S*)?`).FindAllStringSubmatch(help, -1) {
		all[flag[1]] = flag[2]
	}
	return all
}

func TestFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, released, current build) {
		for command := range strings.FieldsSeq("serve fleet health inventory check report diff audit explain demo") {
			expectKept(t, "flag of "+command, released.flags(t, command), current.flags(t, command))
		}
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
			"inventory --path.sysfs " + healthy.Root:         0,
			"inventory --path.sysfs " + t.TempDir():          0,
			"inventory --path.sysfs " + sick.Root:            1,
			"report " + saved:                                1,
			"report --fabric.expect rdma_rail_only " + saved: 0,
			"report " + mori:                                 0,
			"report --fabric.expect full_mesh " + mori:       1,
			"report nowhere":                                 2,
			"audit " + options:                               1,
			"check":                                          2,
			"check --peer 127.0.0.1:1 --rail.devices lo":     3,
			"--no-such-flag":                                 2,
		} {
			_, before := released.run(t, strings.Fields(line)...)
			if _, after := current.run(t, strings.Fields(line)...); before != want || after != want {
				t.Errorf("railscope %s: the release exits with %d, and this build with %d, not %d", line, before, after, want)
			}
		}
	})
}
