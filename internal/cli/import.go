package cli

import (
	"context"
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/importer"
	"example.com/inventory/internal/topology"
)

const importChange signature = `importInstances(service: String!, entry: String, files: [FileInput!], tables: [TableInput!]!, prune: Boolean, dryRun: Boolean)`

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import SERVICE FILE --type TYPE --types TOSCA_FILE",
		Short: "Record what exists already, from CSV, Terraform state or an Ansible inventory",
		Long: `Record what exists already as started instances, which can fulfil requirements and are never
destroyed. Importing again updates them in place. If one row is bad, nothing is imported.`,
		Example: `  inventory import dc hosts.csv --type Host --types types.yaml
  terraform show -json | inventory import cloud - --types types.yaml --type-for aws_instance=Host
  inventory import lab hosts.ini --type Host --types types.yaml --prune`,
		Args: cobra.ExactArgs(2),
	}
	var options importer.Options
	flags, sources := cmd.Flags(), addSourceFlags(cmd)
	flags.StringVar(&options.Type, "type", "", "the node `TYPE` of rows that give none")
	types := flags.String("types", "", "the `TOSCA_FILE` that defines the types")
	flags.StringVar((*string)(&options.Format), "format", "", "the file's `FORMAT`: csv, terraform or ansible; by default its name and content tell")
	typesFor := flags.StringArray("type-for", nil, "give a Terraform resource type or an Ansible group a node type: `KIND=TYPE`")
	columns := flags.StringArray("column", nil, "fill a column from another heading or value: `COLUMN=SOURCE`; with no source, leave it out")
	flags.BoolVar(&options.Lenient, "ignore-unknown", false, "pass over CSV columns that the type does not have")
	prune := flags.Bool("prune", false, "remove the instances that no row names")
	var c *changer
	c = a.changing(cmd, importChange, func(ctx context.Context, args []string) (variables client.Variables, err error) {
		if *types == "" {
			return nil, usagef("give --types, the TOSCA file that defines the types")
		}
		if options.Types, err = pairs("--type-for", *typesFor); err != nil {
			return nil, err
		}
		if options.Columns, err = pairs("--column", *columns); err != nil {
			return nil, err
		}
		rows, err := importer.ReadFile(ctx, args[1], a.stdin, options)
		if err != nil {
			return nil, err
		}
		variables = client.Variables{"service": args[0], "prune": *prune, "tables": []tableInput{newTableInput(args[1], options.Type, rows)}}
		c.warnings, err = sources.attach(ctx, *types, variables)
		return variables, err
	})
	carryOut := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := carryOut(cmd, args)
		if client.HasCode(err, string(topology.Invalid)) && strings.Contains(err.Error(), ": the column ") {
			return fmt.Errorf("%w\nRename such a column with --column NAME=HEADING, or pass over them all with --ignore-unknown", err)
		}
		return err
	}
	return c.evicting(cmd)
}

// tableInput is the API's TableInput.
type tableInput struct {
	File    string   `json:"file"`
	Type    *string  `json:"type"`
	Columns []string `json:"columns"`
	Rows    string   `json:"rows"`
	Lenient bool     `json:"lenient"`
}

func newTableInput(file, defaultType string, rows []topology.Row) tableInput {
	const fixedFields = 4 // place, name, type, dependencies
	table := tableInput{File: file, Type: optional(defaultType), Columns: []string{}}
	places := map[string]int{}
	for _, r := range rows {
		table.Lenient = r.Lenient
		for _, cell := range r.Cells {
			if _, seen := places[cell.Column]; !seen {
				places[cell.Column] = fixedFields + len(table.Columns)
				table.Columns = append(table.Columns, cell.Column)
			}
		}
	}
	var text strings.Builder
	writer := csv.NewWriter(&text)
	record := make([]string, fixedFields+len(table.Columns))
	for _, r := range rows {
		clear(record)
		record[0], record[1], record[3] = strings.TrimPrefix(r.Place, file+":"), r.Name, strings.Join(r.DependsOn, "\n")
		if r.Type != defaultType {
			record[2] = r.Type
		}
		for _, cell := range r.Cells {
			record[places[cell.Column]] = cell.Text
		}
		_ = writer.Write(record) // writing to memory cannot fail
	}
	writer.Flush()
	table.Rows = text.String()
	return table
}
