package export

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// CSV writes a row for each instance: what every instance has, then a column for each value, then one
// for each requirement, with its targets.
func CSV(w io.Writer, t *Topology) error {
	values, requirements := map[string]bool{}, map[string]bool{}
	for _, n := range t.Nodes {
		for name := range n.flatValues() {
			values[name] = true
		}
	}
	byID, targets := t.ByID(), map[[2]string][]string{}
	for _, e := range t.Edges {
		requirements[e.Label()] = true
		key := [2]string{e.Source, e.Label()}
		targets[key] = append(targets[key], byID[e.Target].Address)
	}
	valueColumns, requirementColumns := slices.Sorted(maps.Keys(values)), slices.Sorted(maps.Keys(requirements))
	writer := csv.NewWriter(w)
	header := slices.Concat([]string{"address", "service", "node", "index", "type", "state"}, valueColumns, requirementColumns)
	if err := writer.Write(inert(header...)); err != nil {
		return err
	}
	for _, n := range t.Nodes {
		record, flat := inert(n.Address, n.Service, n.Node, strconv.Itoa(n.Index), n.Type, n.State), n.flatValues()
		for _, column := range valueColumns {
			if text, ok := asString(flat[column]); ok {
				record = append(record, inert(text)...)
			} else {
				record = append(record, string(flat[column]))
			}
		}
		for _, column := range requirementColumns {
			record = append(record, inert(strings.Join(targets[[2]string{n.ID, column}], " "))...)
		}
		if err := writer.Write(record); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

// inert puts an apostrophe before each text that a spreadsheet would take for a formula.
func inert(texts ...string) []string {
	for i, text := range texts {
		if trimmed := strings.TrimLeftFunc(text, unicode.IsSpace); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) {
			texts[i] = "'" + text
		}
	}
	return texts
}
