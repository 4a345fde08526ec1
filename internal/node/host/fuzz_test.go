package host

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

// FuzzSysfs puts anything into any one file of a node with two NICs.
func FuzzSysfs(f *testing.F) {
	tree, devices := hosttest.Node(f, 2)
	devices[0].Set("counters/symbol_error", "0", "pkeys/0", "0xffff", "lid", "0x2", "sm_lid", "0x1")
	var files []string
	err := filepath.WalkDir(tree.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			f.Add(uint(len(files)), []byte([]string{"", "NaN Gb/sec", "4: \x1b[2J\xff", "InfiniBand"}[len(files)%4]))
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, which uint, content []byte) {
		path := files[which%uint(len(files))]
		before, _ := os.ReadFile(path)
		defer func() { _ = os.WriteFile(path, before, 0o600) }()
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		nics := scan(t, tree)
		counters := NewCounters(tree.Root)
		defer counters.Close()
		if _, complete := counters.Read(t.Context(), []snapshot.Rail{{NIC: nics[0]}}); !complete {
			t.Error("the counters are late")
		}
		intact := func(n snapshot.NIC) bool { return n.Active() && n.GID.IsValid() && n.RateGbps == 400 }
		if text, err := json.Marshal(nics); err != nil || len(nics) != 2 || !slices.ContainsFunc(nics, intact) ||
			strings.Contains(string(text), `\u001b`) {
			t.Errorf("with %q in %s, the NICs are %s: %v", content, path, text, err)
		}
	})
}

func FuzzNCCL(f *testing.F) {
	f.Add("# site\nNCCL_IB_TC=0x6a\nNCCL_IB_SL = 3 # lossless\n")
	path := filepath.Join(f.TempDir(), "nccl.conf")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, _ := ReadLibraries(func(name string) string { return map[string]string{"NCCL_CONF_FILE": path}[name] }, filepath.Dir(path))
		if c.SL > 15 || c.TClass != 0 && c.TClassFrom == "" || c.SL != 0 && c.SLFrom == "" {
			t.Errorf("the class is %+v", c)
		}
	})
}
