package mori

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// parseAddrs reads addrs.<node>: "idx dev ndev fam gididx addr", or "idx dev ndev addr".
// An empty value leaves no gap, so the address is known by its form.
func parseAddrs(path, text string) (map[int]snapshot.NIC, error) {
	nics := map[int]snapshot.NIC{}
	for number, line := range textfile.Lines(text) {
		if line[0] == '#' {
			continue
		}
		if err := addrsLine(nics, strings.Fields(line)); err != nil {
			return nil, fmt.Errorf("%s:%d: %.80q: %w", path, number, line, err)
		}
	}
	return nics, nil
}

func addrsLine(nics map[int]snapshot.NIC, fields []string) error {
	index, err := rail(fields[0])
	if err != nil {
		return err
	}
	if len(fields) < 2 || len(fields) > 6 {
		return errors.New("a line has a rail, a device, an interface, a family, a GID index and an address")
	}
	if _, again := nics[index]; again {
		return fmt.Errorf("rail %d is listed twice", index)
	}
	var netdev, gid, address string
	rest := fields[2:]
	if last := len(rest) - 1; last >= 0 {
		if _, err := netip.ParseAddr(rest[last]); err == nil {
			address, rest = rest[last], rest[:last]
		} else if last == 3 || last == 1 && strings.ContainsAny(rest[last], ".:") {
			return fmt.Errorf("%.60q is not an address", rest[last])
		}
	}
	if len(rest) > 0 && strings.Trim(rest[0], "0123456789") != "" {
		netdev, rest = rest[0], rest[1:]
	}
	if len(rest) == 2 {
		gid = rest[1]
	}
	nics[index] = nic(fields[1], netdev, gid, address)
	return nil
}

func nic(device, netdev, gid, address string) snapshot.NIC {
	n := snapshot.NIC{Device: sanitize.Text(device, 64), Netdev: sanitize.Text(netdev, 64), Port: 1, State: "ACTIVE"}
	if index, err := strconv.ParseUint(gid, 10, 16); err == nil {
		n.GIDIndex, n.Transport = new(int(index)), snapshot.RoCE
	}
	if a, err := netip.ParseAddr(address); err == nil {
		n.Address = a.Unmap().WithZone("")
	}
	return n
}
