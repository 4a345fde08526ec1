package table

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/thedatashed/xlsxreader"

	"github.com/railscope/railscope/internal/text/textfile"
)

// A Sheet is one of a workbook.
type Sheet struct {
	Name    string
	Records []Record
}

// IsWorkbook reports whether a file starts as an .xlsx file does.
func IsWorkbook(content []byte) bool { return bytes.HasPrefix(content, []byte("PK\x03\x04")) }

// mostColumns are read of a sheet. One stray cell far to the right must not widen every row.
const mostColumns = 256

// Sheets returns those of an .xlsx file, which may unpack to so many bytes. Merged cells each get their common value.
func Sheets(content []byte, limit uint64) (sheets []Sheet, err error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged or cut short: %w", err)
	}
	var size uint64
	for _, file := range archive.File {
		size += min(file.UncompressedSize64, limit+1)
	}
	if size > limit {
		return nil, fmt.Errorf("the workbook unpacks to over %d MiB", limit>>20)
	}
	opened, err := xlsxreader.NewReaderZip(archive)
	if err != nil {
		return nil, errors.New("it is a zip file, and no .xlsx workbook; save it as one, or as CSV")
	}
	book := &xlsxreader.XlsxFileCloser{XlsxFile: *opened}
	for _, name := range book.Sheets {
		sheet := Sheet{Name: name}
		if err = errors.Join(sheet.readRows(book), sheet.spreadMerged(book.GetSheetFileForSheetName(name))); err != nil {
			return nil, fmt.Errorf("sheet %q: %w", name, err)
		}
		sheets = append(sheets, sheet)
	}
	return sheets, nil
}

func (s *Sheet) readRows(book *xlsxreader.XlsxFileCloser) (err error) {
	for row := range book.ReadRows(s.Name) { // to its end, as a goroutine fills it
		if err == nil {
			err = row.Error
		}
		record := Record{Line: row.Index}
		for _, cell := range row.Cells {
			text, _ := textfile.Decode(cell.Value) // XML holds nothing but text
			record.set(cell.ColumnIndex(), textfile.Squeeze(text))
		}
		if record.Cells != nil {
			s.Records = append(s.Records, record)
		}
	}
	width := 0
	for _, r := range s.Records {
		width = max(width, len(r.Cells))
	}
	for i := range s.Records { // a note beside the table has a column with no heading
		s.Records[i].Cells = append(s.Records[i].Cells, make([]string, width-len(s.Records[i].Cells))...)
	}
	return err
}

func (r *Record) set(column int, text string) {
	if column >= 0 && column < mostColumns && text != "" {
		r.Cells = append(r.Cells, make([]string, max(0, column+1-len(r.Cells)))...)
		r.Cells[column] = text
	}
}

// spreadMerged copies the value of cells that are merged down a column, such as a switch's name beside all of its ports.
func (s *Sheet) spreadMerged(file *zip.File) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	var sheet struct {
		Merged []struct {
			Range string `xml:"ref,attr"`
		} `xml:"mergeCells>mergeCell"`
	}
	if err := xml.NewDecoder(content).Decode(&sheet); err != nil {
		return err
	}
	byLine := map[int]int{}
	for i, r := range s.Records {
		byLine[r.Line] = i
	}
	corners := regexp.MustCompile(`^([A-Z]{1,2})(\d+):[A-Z]+(\d+)$`)
	for _, merged := range sheet.Merged {
		match := corners.FindStringSubmatch(merged.Range)
		if match == nil {
			continue
		}
		column := xlsxreader.Cell{Column: match[1]}.ColumnIndex()
		top, _ := strconv.Atoi(match[2])
		bottom, _ := strconv.Atoi(match[3])
		first, filled := byLine[top]
		for i := first + 1; filled && i < len(s.Records) && s.Records[i].Line <= bottom && column < len(s.Records[first].Cells); i++ {
			s.Records[i].set(column, s.Records[first].Cells[column])
		}
	}
	return nil
}
