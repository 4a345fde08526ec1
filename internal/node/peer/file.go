package peer

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/railscope/railscope/internal/text/boundedjson"
	"github.com/railscope/railscope/internal/text/table"
	"github.com/railscope/railscope/internal/text/textfile"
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
	f.seen = info
	if err != nil {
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
	var groups []targetGroup
	var err error
	switch {
	case regexp.MustCompile(`\A\s*(\{|\[\s*(\{\s*"|"|\{?\s*\z|\]))`).MatchString(text):
		groups, err = parseJSON(text)
	case regexp.MustCompile(`(?m)^[^#\n]*\btargets?["']?\s*:|^\s*-(\s|--)`).MatchString(text):
		groups, err = parseYAML(text)
	default:
		return parseHosts(text, port)
	}
	if err != nil {
		return nil, err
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

// A targetGroup takes no other key, as in Prometheus, since a mistyped one would lose its peers.
type targetGroup struct {
	Targets []string
	Labels  ignored
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error     { return nil }
func (*ignored) UnmarshalYAML(*yaml.Node) error { return nil }

func parseJSON(text string) (groups []targetGroup, err error) {
	if err = json.Unmarshal([]byte(text), &groups, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
		line := 1 + strings.Count(text[:min(boundedjson.Offset(err), len(text))], "\n")
		return nil, fmt.Errorf(`%d: it is not a list like [{"targets": ["host"]}]: %w`, line, err)
	}
	return groups, nil
}

// parseYAML reads a long list in pieces, since the library holds a document in fifty times its size.
func parseYAML(text string) (all []targetGroup, err error) {
	const pieceSize = 256 << 10
	hasAnchors := strings.Contains(text, "&")
	for start, end := 0, 0; start < len(text); start = end {
		end = min(len(text), start+pieceSize)
		if next := strings.Index(text[end:], "\n- "); next >= 0 && !hasAnchors {
			end += next + 1
		} else {
			end = len(text)
		}
		// The empty lines keep the numbers in its errors right.
		groups, err := parseDocuments(strings.Repeat("\n", strings.Count(text[:start], "\n")) + text[start:end])
		if err != nil {
			return nil, err
		}
		all = append(all, groups...)
	}
	return all, nil
}

func parseDocuments(text string) (all []targetGroup, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	for {
		var groups []targetGroup
		if err := decoder.Decode(&groups); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			line := regexp.MustCompile(`line (\d+)`).FindStringSubmatch(err.Error() + " line 1")[1]
			return nil, fmt.Errorf(`%s: it is not a list like "- targets: [host]": %.300s`, line, textfile.Squeeze(err.Error()))
		}
		all = append(all, groups...)
	}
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

// parseHosts takes a host list a line, or a table with a column of them. It drops what MPI writes beside a host: slots=8,
// user@ and :8. A number below 1024 is taken for such a count, and not for a port.
func parseHosts(text string, port uint16) (addresses []string, err error) {
	setting := regexp.MustCompile(`[\s,;][\w.-]+\s*=\s*\S*|\s\d+$|\b[\w.-]+@|["']`)
	count := regexp.MustCompile(`^([^:]+):(\d{1,3}|10[01]\d|102[0-3])$`)
	lines, err := hostLines(text)
	if err != nil {
		return nil, errors.New(strings.Replace(strings.TrimPrefix(err.Error(), "line "), " ", ": it ", 1))
	}
	for number, line := range lines {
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

// hostLines yields the lines that hold hosts, with their numbers. Under a heading, those are the cells of one column.
func hostLines(text string) (iter.Seq2[int, string], error) {
	// A comment may have any of the words, and is no heading.
	text = regexp.MustCompile(`(?m)^[ \t]*#.*`).ReplaceAllString(text, "")
	// sinfo has a count of NODES beside its NODELIST, so the clearer headings are tried first.
	for _, headings := range [][]string{
		{"nodelist", "hostlist", "hostname", "hostnames", "nodename", "fqdn"},
		{"name", "names", "host", "hosts", "node", "nodes", "servers", "peers"},
		{"node_addr", "address", "addresses", "ip", "ip address"},
	} {
		rows, err := table.Read(text, []table.Column{{Name: headings[0], Also: headings[1:], Required: true}})
		if errors.Is(err, table.ErrNoHeading) || rows != nil && hasHostsAbove(text, rows[0].Line) {
			continue
		}
		return func(yield func(int, string) bool) {
			for _, row := range rows {
				if !yield(row.Line, row.Cell(headings[0])) {
					return
				}
			}
		}, err
	}
	return textfile.Lines(text), nil
}

// hasHostsAbove reports whether the name of a host stands above what looks like a heading, which is then a host of that name.
func hasHostsAbove(text string, firstRow int) bool {
	host := regexp.MustCompile(`^[a-z\d][\w.:,\[\]-]*(\s+\w+=\S+)*$`)
	isHost := false
	for number, line := range textfile.Lines(text) {
		if number >= firstRow {
			break
		}
		if isHost {
			return true // and this line is the heading, or one before it
		}
		isHost = host.MatchString(line)
	}
	return false
}
