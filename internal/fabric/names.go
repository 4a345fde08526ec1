package fabric

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/sanitize"
	"github.com/railscope/railscope/internal/textfile"
)

// Names gives switches the names that people know them by, from their addresses.
type Names map[netip.Prefix]string

// ParseNames reads lines that each hold an address or a network, and a name. Commas,
// semicolons or spaces divide them, and the first line may be a heading.
func ParseNames(text string) (Names, error) {
	names, first := Names{}, true
	for number, line := range textfile.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;\t \"", r) })
		if len(fields) == 0 {
			continue
		}
		k := slices.IndexFunc(fields, func(field string) bool { return network(field).IsValid() })
		heading := first && !strings.ContainsAny(line, "0123456789")
		switch first = false; {
		case k < 0 && heading:
			continue
		case k < 0 || len(fields) < 2:
			return nil, fmt.Errorf("line %d does not hold an address or a network, and a name", number)
		}
		key, name := network(fields[k]), sanitize.Text(strings.Join(slices.Delete(slices.Clone(fields), k, k+1), " "), 64)
		if other, twice := names[key]; twice && other != name {
			return nil, fmt.Errorf("line %d gives %s a second name", number, key)
		}
		names[key] = name
	}
	return names, nil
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
func (n Names) of(addresses []netip.Addr) string {
	for wider := 0; wider <= 128 && len(n) > 0; wider++ {
		for _, address := range addresses {
			if prefix, err := address.Prefix(address.BitLen() - wider); err == nil && n[prefix] != "" {
				return n[prefix]
			}
		}
	}
	return ""
}
