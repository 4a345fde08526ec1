// Package sanitize makes text from outside safe to show.
package sanitize

import (
	"strings"
	"unicode"
)

// Text makes a string from sysfs, a file or a peer safe for labels and terminals:
// valid UTF-8, printable, and at most limit characters long.
func Text(s string, limit int) string {
	return strings.Map(func(r rune) rune {
		limit--
		if limit < 0 {
			return -1
		}
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ToValidUTF8(s, string(unicode.ReplacementChar)))
}
