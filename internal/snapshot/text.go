package snapshot

import (
	"cmp"
	"strings"
	"unicode"
)

// Text makes a string from sysfs, a file or a peer safe for labels and terminals:
// valid UTF-8, printable, and at most limit characters long.
func Text(s string, limit int) string {
	return strings.Map(func(r rune) rune {
		if limit--; limit < 0 {
			return -1
		}
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ToValidUTF8(s, string(unicode.ReplacementChar)))
}

// CompareNames puts gpu9 before gpu10.
func CompareNames(a, b string) int {
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	for x, y := a, b; x != "" && y != ""; {
		m, n := digits(x), digits(y)
		if m == 0 || n == 0 {
			m, n = 1, 1
		}
		if c := cmp.Or(cmp.Compare(m, n), strings.Compare(x[:m], y[:n])); c != 0 {
			return c
		}
		x, y = x[m:], y[n:]
	}
	return cmp.Compare(len(a), len(b))
}
