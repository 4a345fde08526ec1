package topology

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// NameSwitches gives switches the names that people know them by. The operator's
// list goes before what the leaves say of themselves.
func (m *Map) NameSwitches(list []snapshot.SwitchName) {
	listed := names{}
	for _, n := range list {
		listed[n.Network] = n.Name
	}
	for _, d := range m.Switches {
		d.Name = cmp.Or(listed.of(d.Addresses), d.lldpName())
	}
	if len(m.cabling) > 0 {
		leaves := m.cabledLeaves()
		for _, s := range m.cabling {
			if leaf := leaves[s.GUID]; leaf != nil {
				leaf.Name = s.Name
			}
		}
	}
	// A suspect must be one part, so a name that several switches share gets the id too.
	uses := map[string]int{}
	for _, d := range m.Switches {
		uses[d.Name]++
	}
	for _, d := range m.Switches {
		if d.Name != "" && uses[d.Name] > 1 {
			d.Name += " (" + d.ID + ")"
		}
	}
}

// lldpName returns the name that a leaf's ports have heard, if they agree.
func (d *Switch) lldpName() (name string) {
	for _, p := range d.Ports {
		name = cmp.Or(name, p.LLDP.Switch)
		if p.LLDP.Switch != "" && p.LLDP.Switch != name {
			return ""
		}
	}
	return name
}

// Unnamed returns the addresses of each switch that has no name.
func (m *Map) Unnamed() (addresses [][]netip.Addr) {
	for _, d := range m.Switches {
		if d.Name == "" && len(d.Addresses) > 0 {
			addresses = append(addresses, d.Addresses)
		}
	}
	return addresses
}

type names map[netip.Prefix]string

// ParseNames reads lines that each hold an address or a network, and a name. In a CSV file the name
// is the first other column. Titles and headings above the first address are passed over.
func ParseNames(text string) (list []snapshot.SwitchName, err error) {
	seen, addressLike := names{}, regexp.MustCompile(`\d\.\d+\.|[[:xdigit:]]::`)
	for number, line := range textfile.Lines(text) {
		fields := columns(line)
		k := slices.IndexFunc(fields, func(field string) bool { return network(field).IsValid() })
		switch {
		case len(fields) == 0, strings.HasPrefix(line, "```"), k < 0 && len(list) == 0 && !addressLike.MatchString(line):
			continue
		case k < 0 || len(fields) < 2:
			return nil, fmt.Errorf("line %d does not hold an address or a network, and a name", number)
		}
		key := network(fields[k])
		name := sanitize.Text(slices.Delete(fields, k, k+1)[0], 64)
		if other, twice := seen[key]; twice && other != name {
			return nil, fmt.Errorf("line %d gives %s a second name", number, key)
		}
		seen[key], list = name, append(list, snapshot.SwitchName{Network: key, Name: name})
	}
	if len(list) == 0 {
		return nil, errors.New("no line holds an address or a network, and a name")
	}
	return list, nil
}

// columns returns those of a line that are not empty.
func columns(line string) (fields []string) {
	line, _, _ = strings.Cut(line, "#")
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes = ' ', true
	if k := strings.IndexAny(line, ",;\t"); k >= 0 {
		reader.Comma = rune(line[k])
	}
	record, _ := reader.Read()
	for _, field := range record {
		field = strings.TrimSpace(field)
		if field != "" {
			fields = append(fields, field)
		}
	}
	return fields
}

// network takes an address with a length, such as 10.0.0.1/31, for that one interface, unless it is the network's own.
func network(text string) netip.Prefix {
	prefix, err := netip.ParsePrefix(text)
	if err == nil && prefix == prefix.Masked() && prefix.Bits() < prefix.Addr().BitLen()-1 {
		return prefix
	}
	text, _, _ = strings.Cut(text, "/")
	address, _ := netip.ParseAddr(text)
	return netip.PrefixFrom(address, address.BitLen())
}

// of returns the name of the narrowest network that holds one of the addresses.
func (n names) of(addresses []netip.Addr) string {
	for wider := 0; wider <= 128 && len(n) > 0; wider++ {
		for _, address := range addresses {
			if prefix, err := address.Prefix(address.BitLen() - wider); err == nil && n[prefix] != "" {
				return n[prefix]
			}
		}
	}
	return ""
}
