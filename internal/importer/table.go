package importer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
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
	header  []string // empty where there is no heading
	columns []column
	cells   []topology.Cell // what is left of one allocation, from which the rows take theirs
}

// column takes its cells from one place in each record.
type column struct {
	name  string
	place int
}

func readTable(file string, text []byte, options Options) ([]topology.Row, error) {
	text = norm.NFC.Bytes(text)
	if bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\r\n")) { // the reader takes no lone one for a line's end
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	t := &table{file: file, options: options}
	reader, err := t.findHeader(text)
	if err != nil {
		return nil, err
	}
	rows := make([]topology.Row, 0, min(bytes.Count(text, []byte("\n")), 1<<18))
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, refuseTotals(rows)
		}
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w; put such a cell in quotes, and double the quotes inside it", file, malformed.StartLine, malformed.Err)
		}
		if trim(record); !slices.ContainsFunc(record, func(cell string) bool { return cell != "" }) {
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

func trim(record []string) {
	for i, cell := range record {
		record[i] = strings.TrimSpace(cell)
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
	wanted := nameColumn
	for name, source := range t.options.Columns {
		if sameColumn(name, nameColumn) {
			wanted = cmp.Or(source, wanted)
		}
	}
	for range maxPreamble + 1 {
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

// readHeader makes a column of each heading, or in its place those that the options take from it.
func (t *table) readHeader(line int, record []string) error {
	t.header = slices.Clone(record)
	trim(t.header)
	names := make([][]string, len(record))
	for _, name := range slices.Sorted(maps.Keys(t.options.Columns)) {
		source := t.options.Columns[name]
		i := slices.IndexFunc(t.header, func(heading string) bool { return sameColumn(heading, cmp.Or(source, name)) })
		if i < 0 {
			return fmt.Errorf("%s:%d: there is no column %q", t.file, line, cmp.Or(source, name))
		}
		if source == "" {
			name = ""
		}
		names[i] = append(names[i], name)
	}
	seen := map[string]bool{}
	for i, heading := range t.header {
		if names[i] == nil {
			names[i] = []string{heading}
		}
		for _, name := range names[i] {
			lower := strings.ToLower(name)
			switch {
			case name == "":
				continue
			case seen[lower]:
				return fmt.Errorf("%s:%d: there are two columns %q", t.file, line, name)
			case lower == nameColumn || lower == typeColumn:
				name = lower
			}
			seen[lower], t.columns = true, append(t.columns, column{name, i})
		}
	}
	return nil
}

// checkRecord refuses a line that is no row of this table.
func (t *table) checkRecord(record []string) error {
	if len(record) == 1 && len(t.header) > 1 {
		return fmt.Errorf("%.40q has no separator, so it is a note rather than a row; delete it, or give it its cells", record[0])
	}
	if slices.Equal(record, t.header) {
		return errors.New("this repeats the header; delete it")
	}
	for i, cell := range record {
		if cell != "" && (i >= len(t.header) || t.header[i] == "") {
			return fmt.Errorf("cell %d has no heading; a cell that holds the separator must be in quotes", i+1)
		}
	}
	return nil
}

func (t *table) row(place string, record []string) (topology.Row, error) {
	row := topology.Row{Place: place, Type: t.options.Type, Lenient: t.options.Lenient}
	if err := t.checkRecord(record); err != nil {
		return row, fmt.Errorf("%s: %w", place, err)
	}
	if cap(t.cells) < len(t.columns) {
		t.cells = make([]topology.Cell, 0, max(4096, len(t.columns)))
	}
	for _, c := range t.columns {
		switch {
		case c.place >= len(record) || record[c.place] == "":
		case c.name == nameColumn:
			row.Name = record[c.place]
		case c.name == typeColumn:
			row.Type = record[c.place]
		default:
			t.cells = append(t.cells, topology.Cell{Column: c.name, Text: record[c.place]})
		}
	}
	row.Cells, t.cells = slices.Clip(t.cells), t.cells[len(t.cells):]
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
