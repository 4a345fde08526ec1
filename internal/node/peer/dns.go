package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A name is a source of peers in DNS. One that starts with an underscore is looked up as SRV.
type name struct {
	host string
	port uint16

	due       time.Time
	addresses []string
	err       error
}

func parseName(text string, port uint16) (*name, error) {
	hosts, port, err := parseItem(text, port, 1)
	if err != nil {
		return nil, fmt.Errorf("%.80q: %w", text, err)
	}
	return &name{host: hosts[0], port: port}, nil
}

// refresh looks the name up if that is due, and keeps the addresses if it fails.
func (n *name) refresh(ctx context.Context, resolver *net.Resolver) {
	const every, afterFailure, patience = 30 * time.Second, 5 * time.Second, 5 * time.Second
	if time.Now().Before(n.due) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	addresses, err := n.lookUp(ctx, resolver)
	n.err, n.due = err, time.Now().Add(afterFailure)
	if err == nil {
		n.addresses, n.due = slices.Sorted(slices.Values(addresses)), time.Now().Add(every)
	}
	if err == nil && fillsAnAnswer(addresses, n.host) {
		n.err = fmt.Errorf("%s has %d records, %w", n.host, len(addresses), ErrFullAnswer)
	}
}

func (n *name) lookUp(ctx context.Context, resolver *net.Resolver) (addresses []string, err error) {
	if strings.HasPrefix(n.host, "_") {
		_, records, err := resolver.LookupSRV(ctx, "", "", n.host)
		for _, r := range records {
			addresses = append(addresses, net.JoinHostPort(strings.TrimSuffix(r.Target, "."), strconv.Itoa(int(r.Port))))
		}
		return addresses, err
	}
	found, err := resolver.LookupNetIP(ctx, "ip", n.host)
	// With both families, each node would be in the list twice.
	ipv4 := slices.ContainsFunc(found, func(a netip.Addr) bool { return a.Unmap().Is4() })
	for _, a := range found {
		a = a.Unmap()
		if a.Is4() == ipv4 {
			addresses = append(addresses, netip.AddrPortFrom(a, n.port).String())
		}
	}
	return addresses, err
}

// ErrFullAnswer marks a list that is in use, and may lack nodes.
var ErrFullAnswer = errors.New("which is about all that a DNS answer holds; list the nodes with --peer or --peer.file instead")

// fillsAnAnswer goes by the size of the records, as a server cuts an answer off at 64 KiB and the resolver does not say so.
func fillsAnAnswer(addresses []string, host string) bool {
	const header, full = 12, 64000
	size := 0
	for _, address := range addresses {
		if a, err := netip.ParseAddrPort(address); err == nil && !strings.HasPrefix(host, "_") {
			size += header + a.Addr().BitLen()/8
		} else {
			size += header + 8 + len(Host(address))
		}
	}
	return size >= full
}
