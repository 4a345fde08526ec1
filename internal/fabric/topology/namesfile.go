package topology

import (
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/table"
	"github.com/railscope/railscope/internal/text/textfile"
)

// This file reads the operator's list of the switches' names.

// A namedLine gives one switch its name. Each address may be followed by its mask.
type namedLine struct {
	number    int
	name      string
	addresses []string
}

// ParseNames reads a table with columns of names and of addresses or networks, or lines with no heading that hold one of each.
func ParseNames(text string) (list []snapshot.SwitchName, err error) {
	const longestName = 64
	lines, err := namesUnderHeadings(text)
	if errors.Is(err, table.ErrNoHeading) {
		lines, err = namesWithoutHeadings(text)
	}
	if err != nil {
		return nil, err
	}
	seen := names{}
	for _, line := range lines {
		networks, err := networksOf(line.addresses)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line.number, err)
		}
		name := sanitize.Text(line.name, longestName)
		for _, key := range networks {
			if other, twice := seen[key]; twice && other != name {
				return nil, fmt.Errorf("line %d gives %s a second name", line.number, key)
			}
			seen[key], list = name, append(list, snapshot.SwitchName{Network: key, Name: name})
		}
	}
	if len(list) == 0 {
		return nil, errors.New("no line holds an address or a network, and a name")
	}
	return list, nil
}

func namesUnderHeadings(text string) (lines []namedLine, err error) {
	rows, err := table.Read(text, []table.Column{
		{Name: "name", Required: true, Also: []string{"switch", "switch name", "hostname", "host", "device", "device name", "sysname"}},
		{Name: "address", Required: true, Repeats: true, Also: []string{
			"addresses", "addr", "ip", "ipv4", "ipv6", "ip address", "ipv4 address", "ipv6 address", "network", "subnet", "prefix", "cidr",
			"loopback", "loopback ip", "loopback address", "primary ip", "primary ipv4", "primary ipv6", "gateway", "second address",
			"secondary address", "secondary ip", "management ip", "mgmt ip",
		}},
		{Name: "mask", Also: []string{"netmask", "subnet mask", "prefix length"}},
	})
	for _, row := range rows {
		line := namedLine{number: row.Line, name: withoutComment(row.Cell("name"))}
		for _, cell := range row.Cells("address") {
			line.addresses = append(line.addresses, strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(withoutComment(cell)))...)
		}
		if mask := row.Cell("mask"); mask != "" && line.addresses != nil {
			line.addresses = slices.Insert(line.addresses, 1, mask)
		}
		if line.name == "" && line.addresses != nil {
			return nil, fmt.Errorf("line %d has an address and no name", row.Line)
		}
		lines = append(lines, line)
	}
	return lines, err
}

// withoutComment keeps a sign that is part of a name, as in "Spine #1".
func withoutComment(text string) string {
	if at := regexp.MustCompile(`^#|\s#\s*(\z|[^\s\d])`).FindStringIndex(text); at != nil {
		return strings.TrimSpace(text[:at[0]])
	}
	return text
}

// namesWithoutHeadings passes over the titles above the first address.
func namesWithoutHeadings(text string) (lines []namedLine, err error) {
	addressLike := regexp.MustCompile(`\d\.\d+\.|[[:xdigit:]]::`)
	for number, content := range textfile.Lines(text) {
		if strings.Contains(content, "#") {
			content = withoutComment(content)
		}
		separator := ' '
		if k := strings.IndexAny(content, table.Separators); k >= 0 {
			separator = rune(content[k])
		}
		line, words := namedLine{number: number}, []string(nil)
		for _, cell := range table.Split(content, separator) {
			if network(cell).IsValid() {
				line.addresses = append(line.addresses, cell)
			} else if cell != "" {
				words = append(words, cell)
			}
		}
		switch {
		case words == nil && line.addresses == nil, strings.HasPrefix(content, "```"), lines == nil && !addressLike.MatchString(content):
			continue
		case words == nil || line.addresses == nil:
			return nil, fmt.Errorf("line %d does not hold an address or a network, and a name", number)
		case slices.ContainsFunc(words, func(other string) bool { return !isAlias(words[0], other) }):
			return nil, fmt.Errorf("line %d has %q and %q, and either could be the name; put quotes around a name with spaces, or "+
				"give the columns the headings name and address", number, words[0], words[len(words)-1])
		}
		line.name = words[0]
		lines = append(lines, line)
	}
	return lines, nil
}

// isAlias reports whether two names differ only by a domain, as in a file of hosts.
func isAlias(a, b string) bool {
	return strings.HasPrefix(a+".", b+".") || strings.HasPrefix(b+".", a+".")
}

func networksOf(addresses []string) (networks []netip.Prefix, err error) {
	for i := 0; i < len(addresses); i++ {
		text := addresses[i]
		if i+1 < len(addresses) && maskLength(addresses[i+1]) != "" {
			text, _, _ = strings.Cut(text, "/")
			text += "/" + maskLength(addresses[i+1])
			i++
		}
		if !network(text).IsValid() || maskLength(text) != "" {
			return nil, fmt.Errorf("%q is not an address or a network", text)
		}
		networks = append(networks, network(text))
	}
	return networks, nil
}

// maskLength returns that of a mask such as 255.255.255.0 or /24, or "".
func maskLength(text string) string {
	if length, err := strconv.ParseUint(strings.TrimPrefix(text, "/"), 10, 8); err == nil {
		return fmt.Sprint(length)
	}
	mask, err := netip.ParseAddr(text)
	if err != nil || !mask.Is4() || mask.As4()[0] != 255 {
		return ""
	}
	length := 0
	for _, b := range mask.As4() {
		length += bits.OnesCount8(b)
	}
	return fmt.Sprint(length)
}

// network takes an address with a length, such as 10.0.0.1/31, for that one interface, unless it is the network's own.
func network(text string) netip.Prefix {
	text, length, _ := strings.Cut(text, "/")
	prefix, err := netip.ParsePrefix(text + "/" + maskLength(length))
	if err == nil && prefix == prefix.Masked() && prefix.Bits() < prefix.Addr().BitLen()-1 {
		return prefix
	}
	address, _ := netip.ParseAddr(text)
	return netip.PrefixFrom(address, address.BitLen())
}
