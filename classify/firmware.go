package classify

import (
	"slices"
	"strconv"
	"strings"
)

// Firmware is a firmware version as a tuple of numbers, most significant first.
// An unreadable version is nil.
type Firmware []int

// ParseFirmware reads versions such as "28.39.1002", "1.117.5-a-58" and
// "232.0.219.0/pkg 232.1.132.8". Placeholders such as "N/A" and "0.0.0.0" give nil.
func ParseFirmware(text string) Firmware {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "/")
	text, _, _ = strings.Cut(strings.TrimPrefix(text, "v"), " ")
	if text == "" || text[0] < '0' || text[0] > '9' {
		return nil
	}
	var version Firmware
	for _, digits := range strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }) {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return nil
		}
		version = append(version, n)
	}
	if slices.Max(version) == 0 {
		return nil
	}
	return version
}

// Older reports whether f comes before other. An unknown version is neither
// older nor newer than any. Only versions for one NIC model can be compared.
func (f Firmware) Older(other Firmware) bool {
	return f != nil && other != nil && slices.Compare(f, other) < 0
}
