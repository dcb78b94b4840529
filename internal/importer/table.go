package importer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"example.com/inventory/internal/topology"
)

const (
	nameColumn = "name"
	typeColumn = "type"
	// maxPreamble is how many lines of titles and comments may stand above the header.
	maxPreamble = 20
)

// table is a CSV file whose header has been found.
type table struct {
	file    string
	options Options
	columns []string // empty where there is no heading
	ignored []bool
}

func readTable(file string, text []byte, options Options) ([]topology.Row, error) {
	text = norm.NFC.Bytes(text)
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	t := &table{file: file, options: options}
	reader, err := t.findHeader(text)
	if err != nil {
		return nil, err
	}
	var rows []topology.Row
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, refuseTotals(rows)
		}
		if malformed := (*csv.ParseError)(nil); errors.As(err, &malformed) {
			return nil, fmt.Errorf("%s:%d: %w; put such a cell in quotes, and double the quotes inside it", file, malformed.StartLine, malformed.Err)
		}
		if !slices.ContainsFunc(record, func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
			continue
		}
		line, _ := reader.FieldPos(0)
		row, err := t.row(file+":"+strconv.Itoa(line), record)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

func newReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	reader.ReuseRecord = true
	return reader
}

// findHeader takes the first line that has the column "name" under one of the separators, and
// returns a reader that stands after it.
func (t *table) findHeader(text []byte) (*csv.Reader, error) {
	separators := []rune{',', ';', '\t'}
	readers := make([]*csv.Reader, len(separators))
	for i, separator := range separators {
		readers[i] = newReader(text, separator)
	}
	wanted := cmp.Or(t.options.Columns[nameColumn], nameColumn)
	for range maxPreamble {
		for _, reader := range readers {
			record, err := reader.Read()
			if err == nil && slices.ContainsFunc(record, func(cell string) bool { return sameColumn(cell, wanted) }) {
				line, _ := reader.FieldPos(0)
				return reader, t.readHeader(line, record)
			}
		}
	}
	return nil, fmt.Errorf("%s: no header has the column %q; add one, or name another with --column name=HEADING (for a file that is not CSV, give --format)", t.file, wanted)
}

func sameColumn(a, b string) bool {
	return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b))
}

func (t *table) readHeader(line int, record []string) error {
	t.columns, t.ignored = make([]string, len(record)), make([]bool, len(record))
	for i, heading := range record {
		t.columns[i] = strings.TrimSpace(heading)
	}
	for column, source := range t.options.Columns {
		i := slices.IndexFunc(record, func(heading string) bool { return sameColumn(heading, cmp.Or(source, column)) })
		if i < 0 {
			return fmt.Errorf("%s:%d: there is no column %q", t.file, line, cmp.Or(source, column))
		}
		t.columns[i], t.ignored[i] = column, source == ""
	}
	seen := map[string]bool{}
	for i, column := range t.columns {
		lower := strings.ToLower(column)
		if column == "" || t.ignored[i] {
			continue
		}
		if seen[lower] {
			return fmt.Errorf("%s:%d: there are two columns %q", t.file, line, column)
		}
		seen[lower] = true
		if lower == nameColumn || lower == typeColumn {
			t.columns[i] = lower
		}
	}
	return nil
}

func (t *table) row(place string, record []string) (topology.Row, error) {
	row := topology.Row{Place: place, Type: t.options.Type, Lenient: t.options.Lenient, Cells: make([]topology.Cell, 0, len(record)-1)}
	if len(record) == 1 && len(t.columns) > 1 {
		return row, fmt.Errorf("%s: %.40q has no separator, so it is a note rather than a row; delete it, or give it its cells", place, record[0])
	}
	for i, cell := range record {
		switch cell = strings.TrimSpace(cell); {
		case cell == "":
		case i >= len(t.columns) || t.columns[i] == "":
			return row, fmt.Errorf("%s: cell %d has no heading; a cell that holds the separator must be in quotes", place, i+1)
		case t.ignored[i]:
		case t.columns[i] == nameColumn:
			row.Name = cell
		case t.columns[i] == typeColumn:
			row.Type = cell
		default:
			row.Cells = append(row.Cells, topology.Cell{Column: t.columns[i], Text: cell})
		}
	}
	switch {
	case row.Name == "":
		return row, fmt.Errorf("%s: the row has nothing in the column %q", place, nameColumn)
	case row.Type == "":
		return row, fmt.Errorf("%s: %s has no type; give --type, or fill the column %q", place, row.Name, typeColumn)
	}
	return row, nil
}

// refuseTotals keeps a spreadsheet's row of sums from becoming an instance that doubles the capacity.
func refuseTotals(rows []topology.Row) error {
	if len(rows) < 2 {
		return nil
	}
	last := rows[len(rows)-1]
	if slices.Contains([]string{"total", "totals", "grand total", "sum"}, strings.ToLower(strings.TrimSuffix(last.Name, ":"))) {
		return fmt.Errorf("%s: %q looks like a row of sums; delete it, or move it up if it is an instance", last.Place, last.Name)
	}
	return nil
}
