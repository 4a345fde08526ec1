// Package peer knows which other nodes exist, chooses those to probe, and talks to
// their node API.
package peer

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// MaxPeers is the longest list of peers.
const MaxPeers = 1 << 17

var errTooMany = fmt.Errorf("more than %d peers", MaxPeers)

// Parse reads hosts, host:port pairs and host lists such as gpu[001-128], with
// commas or spaces between them. It returns host:port addresses.
func Parse(entries []string, defaultPort uint16) (addresses []string, err error) {
	for _, entry := range entries {
		items := splitList(entry)
		if len(items) == 0 {
			return nil, fmt.Errorf("%q names no host", entry)
		}
		for _, item := range items {
			if addresses, err = appendItem(addresses, item, defaultPort); err != nil {
				return nil, err
			}
		}
	}
	return addresses, nil
}

func appendItem(addresses []string, item string, defaultPort uint16) ([]string, error) {
	hosts, port, err := parseItem(item, defaultPort, MaxPeers-len(addresses))
	if err != nil {
		return nil, fmt.Errorf("%.80q: %w", item, err)
	}
	for _, host := range hosts {
		addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(int(port))))
	}
	return addresses, nil
}

func splitList(list string) []string {
	inside := false
	var marked strings.Builder
	for _, r := range list {
		inside = r == '[' || inside && r != ']'
		if r == ',' && !inside {
			r = ' '
		}
		marked.WriteRune(r)
	}
	return strings.Fields(marked.String())
}

func parseItem(item string, port uint16, room int) (hosts []string, _ uint16, err error) {
	if room < 1 {
		return nil, 0, errTooMany
	}
	if a, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(item, "["), "]")); err == nil && plainWord(a.Zone()) {
		return []string{a.String()}, port, nil
	}
	if a, err := netip.ParseAddrPort(item); err == nil && a.Port() != 0 && plainWord(a.Addr().Zone()) {
		return []string{a.Addr().String()}, a.Port(), nil
	}
	if strings.Contains(item, "://") {
		return nil, 0, errors.New("give a host or host:port, not a URL")
	}
	pattern, portText, hasPort := strings.Cut(item, ":")
	if hasPort {
		number, err := strconv.ParseUint(portText, 10, 16)
		if err != nil || number == 0 {
			return nil, 0, fmt.Errorf("port %.20q is not a number from 1 to 65535", portText)
		}
		port = uint16(number)
	}
	if hosts, err = expand(pattern, room); err != nil {
		return nil, 0, err
	}
	for _, host := range hosts {
		if !validHost(host) {
			return nil, 0, errors.New("not a host name or address")
		}
	}
	return hosts, port, nil
}

// plainWord also guards an IPv6 zone, for which package netip takes any text.
func plainWord(text string) bool {
	return strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.") == ""
}

func validHost(host string) bool {
	if strings.Trim(host, "0123456789.") == "" {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	return len(host) <= 253 && plainWord(host) && !strings.Contains(host, "..") && host[0] != '-' && host[0] != '.'
}

// expand writes out a Slurm host list. It counts before it builds, so that a huge
// one is refused at once.
func expand(pattern string, room int) ([]string, error) {
	if len(pattern) > 1<<20 {
		return nil, errors.New("too long")
	}
	hosts := []string{""}
	for {
		prefix, rest, open := strings.Cut(pattern, "[")
		numbers := []string{""}
		if open {
			ranges, after, closed := strings.Cut(rest, "]")
			if !closed {
				return nil, errors.New("a [ is not closed")
			}
			var err error
			if numbers, err = expandRanges(ranges, room/len(hosts)); err != nil {
				return nil, err
			}
			pattern = after
		}
		if len(hosts[0])+len(prefix) > 253 {
			return nil, errors.New("too long for a host name")
		}
		longer := make([]string, 0, len(hosts)*len(numbers))
		for _, host := range hosts {
			for _, number := range numbers {
				longer = append(longer, host+prefix+number)
			}
		}
		hosts = longer
		if !open {
			return hosts, nil
		}
	}
}

func expandRanges(ranges string, room int) (numbers []string, err error) {
	for one := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(one, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 63)
		last, lastErr := strconv.ParseUint(to, 10, 63)
		if firstErr != nil || lastErr != nil || last < first || len(from) > 20 {
			return nil, fmt.Errorf("%.40q is not a number or a rising range", one)
		}
		if last-first >= uint64(max(0, room-len(numbers))) {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
