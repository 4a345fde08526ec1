package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	for name, raw := range map[string]string{
		"CRLF and a mark":       "\ufeffa b\r\nc\r\n",
		"CR":                    "a b\rc\r",
		"a terminal log":        "\x1b]0;title\a\x1b[01;32ma\x1b[0m b\r\r\n\x1b[?2004l\rc\n",
		"a no-break space":      "a\u00a0b\nc\n\x1a",
		"UTF-16":                "\xff\xfea\x00 \x00b\x00\r\x00\n\x00c\x00\n\x00",
		"UTF-16, big end first": "\xfe\xff\x00a\x00 \x00b\x00\n\x00c\x00\n",
	} {
		if got, err := Decode(raw); got != "a b\nc\n" {
			t.Errorf("%s gives %q, %v", name, got, err)
		}
	}
	if _, err := Decode("\x7fELF\x02\x01\x00"); err == nil {
		t.Error("a program counts as text")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("\xff\xfea\x00\r\x00\n\x00")
	f.Add("\x1b[1ma\r\n")
	f.Fuzz(func(t *testing.T, raw string) {
		if text, err := Decode(raw); err == nil && (strings.ContainsAny(text, "\r\x00") || utf8.ValidString(raw) && !utf8.ValidString(text)) {
			t.Errorf("%q gives %q", raw, text)
		}
	})
}

func TestFiles(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "a")
	if Write(path, []byte("old"), 0o600) != nil || Write(path, []byte(strings.Repeat("x", 1<<20+1)), 0o600) != nil ||
		Create(path, nil, 0o600) == nil {
		t.Error("Write must replace a file, and Create must not")
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
	if _, err := ReadFile(path, 1<<20); err == nil || !strings.Contains(err.Error(), "a: it is over the limit of 1 MiB") {
		t.Errorf("a large file gives %v", err)
	}
}
