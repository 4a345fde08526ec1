// Package table reads the tables that people bring, as they really save them: with any of the usual
// separators, under a title, with further columns, and in any order. Columns go by their headings.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/railscope/railscope/internal/text/textfile"
)

// ErrNoHeading is the error for a text in which no line names the required columns.
var ErrNoHeading = errors.New("it has no heading")

// A Column is one that a reader knows.
type Column struct {
	// Name is its usual heading, and Also holds the others. Case, spaces and punctuation do not count.
	Name string
	Also []string
	// Repeats is set if a table may have several, such as "Address 1" and "Address 2".
	Required, Repeats bool
}

// A Row is one below the heading.
type Row struct {
	// Line counts from 1.
	Line  int
	cells map[string][]string
}

// Cell returns what a row has in a column, or "".
func (r Row) Cell(column string) string { return strings.Join(r.cells[column], " ") }

// Cells returns those of a column that repeats, without the empty ones.
func (r Row) Cells(column string) []string { return r.cells[column] }

// A Record is the cells of one line.
type Record struct {
	Line  int
	Cells []string
}

// Separators holds those that are tried, in order, before runs of spaces.
const Separators = ",;\t|"

const unitSeparator = '\x1f'

// mostAbove is how many lines may stand above the heading.
const mostAbove = 50

// Read returns the rows under the first line that names all required columns.
func Read(text string, columns []Column) ([]Row, error) {
	rows, err := readBy(text, columns, Separators)
	if errors.Is(err, ErrNoHeading) { // a title may have the words of a heading, so spaces come last
		return readBy(text, columns, " ")
	}
	return rows, err
}

func readBy(text string, columns []Column, separators string) ([]Row, error) {
	above, start := 0, 0
	for line := range strings.Lines(text) {
		for _, separator := range separators {
			cells := Split(line, separator)
			if !isHeading(cells, columns) {
				continue
			}
			if len(cells) == 1 { // a single column has no separator, and its cells may hold any
				separator = unitSeparator
			}
			records, err := split(strings.Repeat("\n", strings.Count(text[:start], "\n"))+text[start:], separator)
			if err != nil {
				return nil, err
			}
			return FromRecords(records, columns)
		}
		start += len(line)
		if strings.TrimSpace(line) != "" {
			above++
		}
		if above > mostAbove {
			break
		}
	}
	return nil, ErrNoHeading
}

// Split returns the cells of one line, trimmed.
func Split(line string, separator rune) []string {
	records, _ := split(strings.TrimRight(line, "\n"), separator) // one that cannot be split has none
	if len(records) == 0 {
		return nil
	}
	return records[0].Cells
}

func split(text string, separator rune) (records []Record, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		for i, cell := range cells {
			// A quote that is left open would swallow the rows below it without a word.
			if strings.Contains(cell, "\n") && strings.Count(cell, string(separator)) >= max(2, len(cells)) && separator != ' ' {
				return nil, fmt.Errorf("line %d has a quote that is not closed", line)
			}
			cells[i] = textfile.Squeeze(cell)
		}
		records = append(records, Record{line, cells})
	}
}

// word returns a heading without what does not count.
func word(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func (c Column) heads(heading string) bool {
	heading = word(heading)
	return slices.ContainsFunc(append([]string{c.Name}, c.Also...), func(own string) bool {
		rest, starts := strings.CutPrefix(heading, word(own))
		return starts && (rest == "" || c.Repeats && strings.Trim(rest, "0123456789") == "")
	})
}

func isHeading(cells []string, columns []Column) bool {
	// A heading may be written as a comment, and a comment may have its words further on.
	known := func(c Column) bool { return c.heads(cells[0]) }
	if len(cells) > 0 && len(cells[0]) > 1 && cells[0][0] == '#' && !slices.ContainsFunc(columns, known) {
		return false
	}
	return !slices.ContainsFunc(columns, func(c Column) bool { return c.Required && !slices.ContainsFunc(cells, c.heads) })
}

// FromRecords is Read for a table that has been split already, as a workbook's is.
func FromRecords(records []Record, columns []Column) (rows []Row, err error) {
	first := slices.IndexFunc(records[:min(len(records), mostAbove)], func(r Record) bool { return isHeading(r.Cells, columns) })
	if first < 0 {
		return nil, ErrNoHeading
	}
	heading := records[first]
	names, err := namesOf(heading, columns)
	if err != nil {
		return nil, err
	}
	// These are the empty rows, rules and fences of a table in a note.
	decoration := regexp.MustCompile("^([-=+:| ]*|```.*)$")
	for _, r := range records[first+1:] {
		if decoration.MatchString(strings.Join(r.Cells, "")) || strings.HasPrefix(r.Cells[0], "#") || slices.Equal(r.Cells, heading.Cells) {
			continue
		}
		row := Row{Line: r.Line, cells: map[string][]string{}}
		for i, cell := range r.Cells {
			switch {
			case cell == "":
			case i >= len(names):
				return nil, fmt.Errorf("line %d has more cells than the heading; put quotes around a cell that holds the separator", r.Line)
			case names[i] != "":
				row.cells[names[i]] = append(row.cells[names[i]], cell)
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// namesOf returns the column of each heading, or "". A column's usual heading goes before its others.
func namesOf(heading Record, columns []Column) ([]string, error) {
	names := make([]string, len(heading.Cells))
	for _, c := range columns {
		if usual := (Column{Name: c.Name}); !c.Repeats && slices.ContainsFunc(heading.Cells, usual.heads) {
			c = usual
		}
		for i, cell := range heading.Cells {
			if !c.heads(cell) || names[i] != "" {
				continue
			}
			if other := slices.Index(names, c.Name); other >= 0 && !c.Repeats {
				return nil, fmt.Errorf("line %d has the headings %q and %q, and either could be the %s; rename one",
					heading.Line, heading.Cells[other], cell, c.Name)
			}
			names[i] = c.Name
		}
	}
	return names, nil
}
