package resolvers

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"example.com/inventory/graph"
	"example.com/inventory/internal/topology"
)

// The fields that start each record of a table, before its cells.
const (
	placeField = iota
	nameField
	typeField
	dependsOnField
	firstCell
)

func (mutation) ImportInstances(ctx context.Context, service string, template, entry *string, files []*graph.FileInput, tables []*graph.TableInput, prune, dryRun *bool, options *graph.ChangeOptions) (_ *graph.Change, err error) {
	request := &topology.Request{Verb: topology.Import, Service: service, Prune: given(prune)}
	for _, table := range tables {
		if request.Rows, err = appendRows(request.Rows, table); err != nil {
			return nil, err
		}
	}
	return orderOf(ctx, dryRun, options).define(ctx, request, source{template, entry, files}, nil, nil, nil, nil)
}

func appendRows(rows []topology.Row, table *graph.TableInput) ([]topology.Row, error) {
	reader := csv.NewReader(strings.NewReader(table.Rows))
	reader.FieldsPerRecord, reader.ReuseRecord = firstCell+len(table.Columns), true
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, invalid("the rows of %s, each of which needs %d fields and one for each column: %w", table.File, firstCell, err)
		}
		row := topology.Row{
			Place: table.File + ":" + record[placeField], Name: record[nameField], Type: cmp.Or(record[typeField], given(table.Type)),
			Cells: make([]topology.Cell, 0, len(table.Columns)), Lenient: given(table.Lenient),
		}
		if record[dependsOnField] != "" {
			row.DependsOn = strings.Split(record[dependsOnField], "\n")
		}
		for n, column := range table.Columns {
			row.Cells = append(row.Cells, topology.Cell{Column: column, Text: record[firstCell+n]})
		}
		rows = append(rows, row)
	}
}
