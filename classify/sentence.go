package classify

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// list writes "a", "a and b" or "a, b and c".
func list[T any](items []T, conjunction string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// firstFew lists the first names, and counts the rest.
func firstFew(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprint(len(names)-most, " more"))
	}
	return list(names, "and")
}

// railList writes "rail 3" or "rails 0 and 1".
func railList(rails []int) string {
	if len(rails) == 1 {
		return fmt.Sprint("rail ", rails[0])
	}
	return "rails " + list(rails, "and")
}

// railName writes "Rail 3 (mlx5_4) of node2".
func railName(n Node, number int) string {
	if device := cmp.Or(n.rail(number).Device, n.rail(number).Netdev); device != "" {
		return fmt.Sprintf("Rail %d (%s%s) of %s", number, device, known(n.rail(number).Port > 0, fmt.Sprint(" port ", n.rail(number).Port)),
			n.Name)
	}
	return fmt.Sprintf("Rail %d of %s", number, n.Name)
}

// onlyRail returns the rail if there is exactly one.
func onlyRail(rails []int) *int {
	if len(rails) != 1 {
		return nil
	}
	return new(rails[0])
}

func addressText(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// known returns the text, or nothing.
func known(ok bool, text string) string {
	if !ok {
		return ""
	}
	return text
}
