package report

import (
	"html/template"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// A table has a heading, and a first row that names its columns.
type table struct {
	Heading string
	Rows    [][]string
}

func newTable(heading string, rows [][]string) table { return table{heading, rows} }

// resultColumn heads the one with a port's or a cable's result, which is shown as in the grid.
const resultColumn = "Result"

// resultTable puts the worst rows first.
func resultTable(heading string, rows [][]string) table {
	column := slices.Index(rows[0], resultColumn)
	gravity := func(row []string) int { return lookOf(snapshot.PortResult(row[column])).gravity }
	if column >= 0 {
		slices.SortStableFunc(rows[1:], func(a, b []string) int { return gravity(b) - gravity(a) })
	}
	return table{heading, rows}
}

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
			b.WriteString(`<td data-name="` + template.HTMLEscapeString(t.Rows[0][i]) + `"`)
			if t.Rows[0][i] == resultColumn {
				look := lookOf(snapshot.PortResult(text))
				b.WriteString(` class="` + look.Class + `"`)
				text = look.Symbol + " " + strings.ReplaceAll(text, "_", " ")
			}
			b.WriteString(">" + template.HTMLEscapeString(text) + "</td>")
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
