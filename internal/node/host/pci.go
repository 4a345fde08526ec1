package host

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

const (
	vendorNVIDIA = 0x10de
	vendorAMD    = 0x1002
	vendorAmazon = 0x1d0f
	vendorQEMU   = 0x1b36
	vendorVMware = 0x15ad
)

// A function is a PCI function. The zero value stands for none.
type function struct {
	dir     dir
	address string
	// chain runs from the host bridge down to the function itself.
	chain []string
}

// findFunction follows a device link up to its PCI function: ionic and virtio
// devices hang one level below theirs.
func findFunction(link dir) function {
	resolved, err := filepath.EvalSymlinks(string(link))
	if err != nil {
		return function{}
	}
	for ; !isPCIAddress(filepath.Base(resolved)); resolved = filepath.Dir(resolved) {
		if resolved == filepath.Dir(resolved) {
			return copiedFunction(link)
		}
	}
	f := function{dir: dir(resolved), address: filepath.Base(resolved)}
	for _, element := range strings.Split(resolved, "/") {
		if isPCIAddress(element) || strings.HasPrefix(element, "pci") && strings.Contains(element, ":") {
			f.chain = append(f.chain, element)
		}
	}
	return f
}

// copiedFunction reads a capture in which the link has become a plain folder.
func copiedFunction(d dir) function {
	for line := range bytes.Lines(d.bytes("uevent")) {
		if address, ok := strings.CutPrefix(strings.TrimSpace(string(line)), "PCI_SLOT_NAME="); ok && isPCIAddress(address) {
			return function{dir: d, address: address, chain: []string{address}}
		}
	}
	return function{dir: d}
}

func isPCIAddress(s string) bool {
	fields := strings.FieldsFunc(s, func(r rune) bool { return r == ':' || r == '.' })
	notHex := func(field string) bool { return strings.Trim(field, "0123456789abcdef") != "" }
	return len(fields) == 4 && len(fields[0]) >= 4 && len(fields[1]) == 2 && len(fields[2]) == 2 && !slices.ContainsFunc(fields, notHex)
}

// slot returns the address without the function number.
func (f function) slot() string {
	slot, _, _ := strings.Cut(f.address, ".")
	return slot
}

// othersWithoutRDMA returns the functions in the same slot that have no RDMA device.
func (f function) othersWithoutRDMA() (others []dir) {
	bus := dir(filepath.Dir(string(f.dir)))
	for _, name := range bus.names() {
		if strings.HasPrefix(name, f.slot()+".") && name != f.address && !bus.sub(name).has("infiniband") {
			others = append(others, bus.sub(name))
		}
	}
	return others
}

func (f function) exists() bool { return f.dir != "" }

func (f function) numa() *int {
	if node, ok := f.dir.integer("numa_node"); f.exists() && ok && node >= 0 {
		return &node
	}
	return nil
}

func (f function) link() snapshot.PCIe {
	if !f.exists() {
		return snapshot.PCIe{}
	}
	width := func(name string) int {
		if lanes := f.dir.number(name); lanes <= 32 { // a virtual function reads 63 or 255
			return lanes
		}
		return 0
	}
	return snapshot.PCIe{
		Speed: f.dir.leading("current_link_speed"), MaxSpeed: f.dir.leading("max_link_speed"),
		Width: width("current_link_width"), MaxWidth: width("max_link_width"),
	}
}

// slotLimits returns what the bridge above can do. A guest's bridges are made up, and say nothing.
func (f function) slotLimits() snapshot.PCIeSlot {
	if f.flat() {
		return snapshot.PCIeSlot{}
	}
	bridge := function{dir: dir(filepath.Dir(string(f.dir)))}
	if vendor := bridge.dir.number("vendor"); vendor == vendorQEMU || vendor == vendorVMware {
		return snapshot.PCIeSlot{}
	}
	link := bridge.link()
	return snapshot.PCIeSlot{MaxSpeed: link.MaxSpeed, MaxWidth: link.MaxWidth}
}

// closeness counts the bridges that two functions have in common.
func closeness(a, b function) (shared int) {
	for shared < min(len(a.chain), len(b.chain)) && a.chain[shared] == b.chain[shared] {
		shared++
	}
	return shared
}

// flat reports whether the function sits right on a host bridge, as in most guests.
func (f function) flat() bool { return len(f.chain) <= 2 }
