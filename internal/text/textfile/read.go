// Package textfile reads text as people save and send it, and writes files atomically.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is the error for a binary file.
var ErrNotText = errors.New("it is not text in UTF-8, or in UTF-16 with a byte-order mark")

// ReadFile returns a file's text as Decode does. A file over the limit is refused unread.
func ReadFile(path string, limit int64) (string, error) {
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file, limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Read returns the text of an open file or pipe.
func Read(file *os.File, limit int64) (string, error) {
	tooLarge := fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	var content strings.Builder
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > limit {
			return "", tooLarge
		}
		content.Grow(int(info.Size()))
	}
	if size, err := io.Copy(&content, io.LimitReader(file, limit+1)); err != nil {
		return "", err
	} else if size > limit {
		return "", tooLarge
	}
	return Decode(content.String())
}

// Decode returns UTF-8 with plain line ends and spaces. It takes UTF-16 that has a byte-order
// mark, CRLF or CR, no-break spaces, and a terminal's escape sequences.
func Decode(raw string) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || strings.Contains(text, "\x00") {
		return "", ErrNotText
	}
	// Each step costs a copy only where it has something to do.
	for _, pair := range [][2]string{
		{"\ufeff", ""}, {"\u200b", ""}, {"\u00a0", " "}, {"\u202f", " "}, {"\u3000", " "},
		{"\u201c", `"`}, {"\u201d", `"`}, {"\u2018", "'"}, {"\u2019", "'"},
		{"\r\r\n", "\n"}, {"\r\n", "\n"},
	} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	if strings.Contains(text, "\x1b") {
		text = regexp.MustCompile(`\x1b\[\?2004l\r|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(\a|\x1b\\)`).ReplaceAllString(text, "")
	}
	return strings.TrimRight(strings.ReplaceAll(text, "\r", "\n"), "\x1a"), nil
}

// Lines yields each line that is not blank, trimmed, with its number from 1.
func Lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimSpace(line)
			if line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// Squeeze leaves one space between words.
func Squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }
