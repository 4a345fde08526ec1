package report

import (
	"html/template"
	"slices"
	"strings"
)

// A table has a heading, and a first row that names its columns.
type table struct {
	Heading string
	Rows    [][]string
}

func newTable(heading string, rows [][]string) table { return table{heading, rows} }

// Columns returns their names.
func (t table) Columns() []string { return t.Rows[0] }

// Class says whether the table fits a phone as it is, or not even a sheet of paper.
func (t table) Class() string {
	switch columns := len(t.Columns()); {
	case columns <= 2:
		return "narrow"
	case columns > 10:
		return "wide"
	default:
		return ""
	}
}

// Body writes the rows itself, as a template takes seconds for the ports of a large fleet.
func (t table) Body() template.HTML {
	var b strings.Builder
	for _, row := range t.Rows[1:] {
		b.WriteString("\n<tr>")
		for i, text := range row {
			b.WriteString(`<td data-name="` + template.HTMLEscapeString(t.Rows[0][i]) + `">` + template.HTMLEscapeString(text) + "</td>")
		}
		b.WriteString("</tr>")
	}
	return template.HTML(b.String()) //nolint:gosec // each text is escaped
}

// withoutEmptyColumns works in place, and keeps the first.
func withoutEmptyColumns(rows [][]string) [][]string {
	if rows == nil {
		return nil
	}
	for column := len(rows[0]) - 1; column > 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}
