package peer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/railscope/railscope/internal/textfile"
)

const maxFile = 16 << 20

// A file is a source of peers that is read again when it changes.
type file struct {
	path string
	port uint16

	// seen is the file at the last look, and read when it was last read.
	seen, read os.FileInfo
	// text is what the addresses come from.
	text      string
	addresses []string
	err       error
}

func same(a, b os.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// refresh reads a changed file once it has stayed the same between two looks, since
// its writer may not have finished. It keeps the addresses if that fails.
func (f *file) refresh() {
	info, err := os.Stat(f.path)
	still := same(info, f.seen) || f.read == nil
	if f.seen = info; err != nil {
		f.err, f.read = err, nil
		return
	}
	if !still || same(info, f.read) && f.err == nil {
		return
	}
	f.read = info
	text, err := textfile.ReadFile(f.path, maxFile)
	if f.err = err; err != nil {
		return
	}
	addresses, err := parseFile(text, f.port)
	if rest, cut := strings.CutPrefix(f.text, text); cut && rest != "" && rest[0] != '\n' && !strings.HasSuffix(text, "\n") && err == nil {
		err = fmt.Errorf("%d: it ends in the middle of a line", 1+strings.Count(text, "\n"))
	}
	if err != nil {
		f.err = fmt.Errorf("%s:%w", f.path, err)
		return
	}
	f.text, f.addresses = text, addresses
}

// parseFile reads Prometheus file_sd, or a host file. An error starts with the line's number.
func parseFile(text string, port uint16) ([]string, error) {
	var groups []struct{ Targets []string }
	switch {
	case regexp.MustCompile(`\A\s*(\{|\[\s*(\{\s*"|"|\{?\s*\z|\]))`).MatchString(text):
		if err := json.Unmarshal([]byte(text), &groups); err != nil {
			offset := 0
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = min(int(syntax.Offset), len(text))
			}
			return nil, fmt.Errorf(`%d: it is not a list like [{"targets": ["host"]}]: %w`, 1+strings.Count(text[:offset], "\n"), err)
		}
	case regexp.MustCompile(`(?m)^[^#\n]*\btargets["']?\s*:|^\s*-(\s|--)`).MatchString(text):
		if err := yaml.Unmarshal([]byte(text), &groups); err != nil {
			line := regexp.MustCompile(`line (\d+)`).FindStringSubmatch(err.Error() + " line 1")[1]
			return nil, fmt.Errorf(`%s: it is not a list like "- targets: [host]": %s`, line, textfile.Squeeze(err.Error()))
		}
	default:
		return parseHosts(text, port)
	}
	var entries []string
	for _, g := range groups {
		entries = append(entries, g.Targets...)
	}
	if entries == nil && strings.TrimSpace(text) != "[]" {
		return nil, errors.New("1: it has no targets; write [] to mean no peers")
	}
	addresses, err := Parse(entries, port)
	if err != nil {
		return nil, fmt.Errorf("%d: %w", lineOfBadEntry(text, entries), err)
	}
	return addresses, nil
}

func lineOfBadEntry(text string, entries []string) int {
	for _, entry := range entries {
		if _, err := Parse([]string{entry}, 1); err != nil {
			before, _, _ := strings.Cut(text, entry)
			return 1 + strings.Count(before, "\n")
		}
	}
	return 1
}

// parseHosts takes a host list a line, and drops what MPI writes beside a host: slots=8,
// user@ and :8. A number below 1024 is taken for such a count, and not for a port.
func parseHosts(text string, port uint16) (addresses []string, err error) {
	setting, count := regexp.MustCompile(`[\s,;][\w.-]+\s*=\s*\S*|\s\d+$|\b[\w.-]+@|["']`), regexp.MustCompile(`^([^:]+):(\d{1,3}|10[01]\d|102[0-3])$`)
	for number, line := range textfile.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for _, item := range splitList(strings.ReplaceAll(setting.ReplaceAllString(strings.TrimSpace(line), ""), ";", " ")) {
			if addresses, err = appendItem(addresses, count.ReplaceAllString(item, "$1"), port); err != nil {
				return nil, fmt.Errorf("%d: %w", number, err)
			}
		}
	}
	if addresses == nil {
		return nil, errors.New("1: it names no host; write [] to mean no peers")
	}
	return addresses, nil
}
