package natural

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// HostList writes names as Slurm does: gpu[009-016,020],login1.
func HostList(names []string) string {
	type numbered struct{ prefix, digits, suffix string }
	var all []numbered
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(names), Compare)) {
		end := strings.LastIndexAny(name, "0123456789") + 1
		prefix := strings.TrimRight(name[:end], "0123456789")
		all = append(all, numbered{prefix, name[len(prefix):end], name[end:]})
	}
	follows := func(a, b numbered) bool {
		x, err := strconv.Atoi(a.digits)
		y, _ := strconv.Atoi(b.digits)
		return err == nil && y == x+1 && len(b.digits) == max(len(a.digits), len(strconv.Itoa(y)))
	}
	var items []string
	for len(all) > 0 {
		first, count := all[0], 1
		for count < len(all) && all[count].prefix == first.prefix && all[count].suffix == first.suffix && first.digits != "" {
			count++
		}
		var ranges []string
		for from, to := 0, 0; from < count; from = to + 1 {
			for to = from; to+1 < count && follows(all[to], all[to+1]); {
				to++
			}
			ranges = append(ranges, all[from].digits)
			if to > from {
				ranges[len(ranges)-1] += "-" + all[to].digits
			}
		}
		numbers := strings.Join(ranges, ",")
		if count > 1 {
			numbers = "[" + numbers + "]"
		}
		items, all = append(items, first.prefix+numbers+first.suffix), all[count:]
	}
	return strings.Join(items, ",")
}

// Count returns how many names a list of HostList's has.
func Count(list string) (count int) {
	for _, item := range regexp.MustCompile(`[^,\[]*\[([^\]]*)\][^,]*|[^,]+`).FindAllStringSubmatch(list, -1) {
		for numbers := range strings.SplitSeq(item[1], ",") {
			from, to, _ := strings.Cut(numbers, "-")
			first, _ := strconv.Atoi(from)
			last, _ := strconv.Atoi(to)
			count += 1 + max(0, last-first)
		}
	}
	return count
}

// Brief returns a list of HostList's, or only its count if it is longer than some bytes. Cut short, it would look whole.
func Brief(list string, longest int) string {
	if len(list) <= longest {
		return list
	}
	return strconv.Itoa(Count(list)) + " nodes"
}
