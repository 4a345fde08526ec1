package peer

import (
	"slices"

	"github.com/railscope/railscope/internal/text/natural"
)

// Hosts expands a host list, which may be empty.
func Hosts(list string) (hosts []string, err error) {
	if list == "" {
		return nil, nil
	}
	addresses, err := Parse([]string{list}, 1)
	for _, address := range addresses {
		hosts = append(hosts, Host(address))
	}
	return slices.Compact(slices.SortedFunc(slices.Values(hosts), natural.Compare)), err
}
