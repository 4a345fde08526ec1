//go:build compat

package compat

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manual returns the build's user docs as one text.
func (b build) manual(t *testing.T) string {
	t.Helper()
	pages, _ := filepath.Glob(filepath.Join(b.root, "docs/*.md"))
	var text strings.Builder
	text.WriteString(b.read(t, "README.md"))
	for _, page := range pages {
		text.WriteString(b.read(t, filepath.Join("docs", filepath.Base(page))))
	}
	return text.String()
}

// The page comes from the catalogue, and each kind in that is produced by a test.
func TestKinds(t *testing.T) {
	kinds := func(b build) map[string]string {
		all := map[string]string{}
		for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_]+)` \\|").FindAllStringSubmatch(b.read(t, "docs/findings.md"), -1) {
			all[row[1]] = ""
		}
		return all
	}
	eachRelease(t, func(t *testing.T, released, current build) { expectKept(t, "kind", kinds(released), kinds(current)) })
}

// A test of package collector keeps docs/metrics.md equal to what is exported.
func TestMetrics(t *testing.T) {
	row := regexp.MustCompile("(?m)^\\| `(railscope_\\w+)` \\| (\\w+ \\| [^|]*)\\|")
	metrics := func(b build) map[string]string {
		all := map[string]string{}
		for _, match := range row.FindAllStringSubmatch(b.read(t, "docs/metrics.md"), -1) {
			all[match[1]] = match[2]
		}
		return all
	}
	eachRelease(t, func(t *testing.T, released, current build) {
		expectKept(t, "metric", metrics(released), metrics(current))
	})
}
