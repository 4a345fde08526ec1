//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
)

func cacheDir() string {
	dir, _ := filepath.Abs(root + "/.cache/lab")
	return dir
}

// buildImage makes the guests' kernel and initial file system, from Debian's kernel
// package, this machine's programs and the binary of our .deb.
func buildImage() error {
	if _, err := os.Stat(binary); err != nil {
		return fmt.Errorf("run make dist first: %w", err)
	}
	_, err := shell("bash testdata/build-image " + cacheDir() + " " + root + "/dist/*amd64.deb")
	return err
}
