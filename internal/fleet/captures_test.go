package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/text/textfile"
)

func TestCapturesAreReadAgainWhenTheyChange(t *testing.T) {
	path, written := filepath.Join(t.TempDir(), "capture"), time.Now().Add(-time.Minute)
	write := func(hosts int) {
		t.Helper()
		text := ""
		for h := 1; h <= hosts; h++ {
			text += fmt.Sprintf("CA 1%d 1 0x1%[1]d 4x NDR - SW 1 %[1]d 0x99 ( 'gpu%[1]d mlx5_0' - 'leaf' )\n"+
				"SW 1 %[1]d 0x99 4x NDR - CA 1%[1]d 1 0x1%[1]d ( 'leaf' - 'gpu%[1]d mlx5_0' )\n", h)
		}
		written = written.Add(time.Second)
		if textfile.Write(path, []byte(text), 0o600) != nil || os.Chtimes(path, written, written) != nil {
			t.Fatal("the capture cannot be written")
		}
	}
	write(3)
	files, err := OpenCaptures([]string{path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	w := &Watcher{Reader: Reader{CaptureFiles: files}, Addresses: func() []string { return nil }, Every: time.Second}
	expect := func(want string) {
		t.Helper()
		w.Update(t.Context())
		got := fmt.Sprint(w.Latest().Health, " ", For(w.Latest(), []string{"gpu1", "gpu3"}).For.Answer)
		for _, f := range w.Latest().Findings {
			got += " " + string(f.Kind)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("ok not_known")
	write(0)
	expect("unknown not_known capture_cut_short")
	write(2)
	expect("degraded yes link_withdrawn")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expect("degraded yes link_withdrawn capture_cut_short")
	write(3)
	expect("ok not_known")
}
