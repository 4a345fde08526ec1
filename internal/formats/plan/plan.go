// Package plan reads cabling plans: our own table, NetBox's cables, UFM's NDT, NVIDIA's point-to-point sheets, and PTM's topology.dot.
package plan

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/table"
	"github.com/railscope/railscope/internal/text/textfile"
)

const (
	// maxSize holds some 400,000 cables. A workbook's XML is several times as long as the same table in CSV.
	maxSize, maxUnpacked = 64 << 20, 512 << 20
	longestName          = 100
)

// Read returns the cables of some files, each once, and from end to end where they pass patch panels.
func Read(paths []string) (cables []snapshot.PlannedCable, err error) {
	for _, path := range paths {
		content, err := readFile(path)
		if err != nil {
			return nil, err
		}
		more, err := Parse(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		cables = append(cables, more...)
	}
	return throughPanels(distinct(cables)), nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // the user names the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(content) > maxSize {
		return nil, fmt.Errorf("%s: it is over the limit of %d MiB", path, maxSize>>20)
	}
	return content, err
}

// Parse returns the cables of one file, as it lists them.
func Parse(content []byte) (cables []snapshot.PlannedCable, err error) {
	switch {
	case table.IsWorkbook(content):
		cables, err = parseWorkbook(content)
	case bytes.HasPrefix(content, []byte("\xd0\xcf\x11\xe0")):
		err = errors.New("it is an .xls file, or a workbook with a password; save it as .xlsx or CSV")
	default:
		cables, err = parseText(string(content))
	}
	if err != nil {
		return nil, err
	}
	if len(cables) == 0 {
		return nil, errors.New("it lists no cable")
	}
	sanitize.All(&cables, longestName)
	return cables, nil
}

func parseText(raw string) ([]snapshot.PlannedCable, error) {
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, err
	}
	if graph := graphIn(text); graph != "" {
		return parseDOT(graph)
	}
	return parseTable(func(columns []table.Column) ([]table.Row, error) { return table.Read(text, columns) })
}

// parseWorkbook passes over the sheets that hold no cables, such as a cover or a list of racks.
func parseWorkbook(content []byte) (cables []snapshot.PlannedCable, err error) {
	sheets, err := table.Sheets(content, maxUnpacked)
	if err != nil {
		return nil, err
	}
	for _, sheet := range sheets {
		more, err := parseTable(func(columns []table.Column) ([]table.Row, error) { return table.FromRecords(sheet.Records, columns) })
		if err != nil && !errors.Is(err, errUnknownHeadings) {
			return nil, fmt.Errorf("sheet %q: %w", sheet.Name, err)
		}
		cables = append(cables, more...)
	}
	if cables == nil {
		return nil, errUnknownHeadings
	}
	return cables, nil
}
