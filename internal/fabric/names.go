package fabric

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/sanitize"
	"github.com/railscope/railscope/internal/textfile"
)

// Names gives switches the names that people know them by, from their addresses.
type Names map[netip.Prefix]string

// ParseNames reads lines that each hold an address or a network, and a name. In a CSV file the name
// is the first other column. Titles and headings above the first address are passed over.
func ParseNames(text string) (Names, error) {
	names, addressLike := Names{}, regexp.MustCompile(`\d\.\d+\.|[[:xdigit:]]::`)
	for number, line := range textfile.Lines(text) {
		fields := columns(line)
		k := slices.IndexFunc(fields, func(field string) bool { return network(field).IsValid() })
		switch {
		case len(fields) == 0, strings.HasPrefix(line, "```"), k < 0 && len(names) == 0 && !addressLike.MatchString(line):
			continue
		case k < 0 || len(fields) < 2:
			return nil, fmt.Errorf("line %d does not hold an address or a network, and a name", number)
		}
		key := network(fields[k])
		name := sanitize.Text(slices.Delete(fields, k, k+1)[0], 64)
		if other, twice := names[key]; twice && other != name {
			return nil, fmt.Errorf("line %d gives %s a second name", number, key)
		}
		names[key] = name
	}
	if len(names) == 0 {
		return nil, errors.New("no line holds an address or a network, and a name")
	}
	return names, nil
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
		if field = strings.TrimSpace(field); field != "" {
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
