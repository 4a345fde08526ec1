// Package host reads facts about this machine from sysfs and netlink: RDMA ports,
// GPUs, routes, counters and links. It changes nothing, and one bad file costs one value.
package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/text/sanitize"
)

// Live reports whether root is the running kernel's sysfs, and not a capture.
func Live(root string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(root, &fs) == nil && fs.Type == unix.SYSFS_MAGIC
}

// A dir is a folder in sysfs. Its methods give the zero value for a file that is
// missing, refuses to be read or holds something else.
type dir string

func (d dir) sub(names ...string) dir { return dir(d.path(names...)) }

func (d dir) path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// bytes reads an attribute in three system calls, where package os takes eight.
func (d dir) bytes(name string) []byte {
	fd, err := unix.Open(string(d)+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var content [4096]byte
	size, err := unix.Read(fd, content[:])
	if err != nil {
		return nil
	}
	return slices.Clone(content[:size])
}

func (d dir) text(name string) string {
	content := strings.TrimPrefix(string(d.bytes(name)), "\ufeff")
	return sanitize.Text(strings.TrimSpace(content), 128)
}

// integer reads a decimal or 0x-prefixed number.
func (d dir) integer(name string) (int, bool) {
	text, base := d.text(name), 10
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		text, base = digits, 16
	}
	n, err := strconv.ParseInt(text, base, 0)
	return int(n), err == nil
}

func (d dir) number(name string) int {
	if n, ok := d.integer(name); ok && n > 0 {
		return n
	}
	return 0
}

// leading reads the number at the start of "2.5 Gb/sec (1X SDR)" or "16.0 GT/s PCIe".
func (d dir) leading(name string) float64 {
	first, _, _ := strings.Cut(d.text(name), " ")
	if n, err := strconv.ParseFloat(first, 64); err == nil && n > 0 && n < 1e6 {
		return n
	}
	return 0
}

// label reads the word in "4: ACTIVE".
func (d dir) label(name string) string {
	_, word, _ := strings.Cut(d.text(name), ":")
	return strings.TrimSpace(word)
}

func (d dir) has(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

// target returns the last element of a symbolic link's target.
func (d dir) target(name string) string {
	link, err := os.Readlink(d.path(name))
	if err != nil {
		return ""
	}
	return sanitize.Text(filepath.Base(link), 128)
}

func (d dir) names() []string {
	entries, _ := os.ReadDir(string(d))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names
}

// numbered returns the entries that are numbers, in numeric order.
func (d dir) numbered() (numbers []int) {
	for _, name := range d.names() {
		if n, err := strconv.Atoi(name); err == nil && n >= 0 {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// compareNames puts mlx5_2 before mlx5_10, and PCI domain ffff before 10000.
func compareNames(a, b string) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
