package cli

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/tosca"
)

// shownWarnings keeps the errors in sight when a library of types has hundreds of warnings.
const shownWarnings = 20

// verdict is what validate prints as JSON.
type verdict struct {
	Valid       bool               `json:"valid"`
	Digest      string             `json:"digest,omitempty"`
	Nodes       int                `json:"nodes"`
	Diagnostics ingest.Diagnostics `json:"diagnostics"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a TOSCA file, folder or CSAR, with no server",
		Long: "Check a TOSCA file, folder or CSAR with all that it imports, and report every problem.\n" +
			"Inputs with no value and requirements with no target are not problems until a deployment.",
		Example: "  inventory validate service.yaml\n  inventory validate service.csar --inputs production.yaml --json",
		Args:    cobra.ExactArgs(1),
	}
	sources := addSourceFlags(cmd)
	inputs := cmd.Flags().String("inputs", "", "check the values in this YAML or JSON `FILE` too, or - for standard input")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := sources.options()
		if err != nil {
			return err
		}
		// Nearly all that is allocated stays in use until the process ends.
		defer debug.SetGCPercent(debug.SetGCPercent(800))
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30))
		template, problems := loadTemplate(cmd.Context(), args[0], options)
		if template != nil && *inputs != "" {
			content, err := a.readFile(*inputs)
			if err != nil {
				return err
			}
			_, misfits := ingest.ReadInputs(template.Inputs, ingest.Inputs{FileName: *inputs, File: content})
			problems = append(misfits, problems...)
		}
		return a.printVerdict(args[0], template, problems)
	}
	return cmd
}

func loadTemplate(ctx context.Context, path string, options ingest.Options) (*tosca.Template, ingest.Diagnostics) {
	bundle, gathering := ingest.Gather(ctx, path, options)
	if bundle == nil {
		return nil, gathering
	}
	template, problems := ingest.Load(bundle)
	return template, append(problems, gathering...)
}

func (a *app) printVerdict(path string, template *tosca.Template, problems ingest.Diagnostics) error {
	v := verdict{Valid: !problems.HasErrors(), Diagnostics: append(ingest.Diagnostics{}, problems...)}
	var outcome error
	if v.Valid {
		v.Digest, v.Nodes = template.Digest, len(template.Nodes)
	} else {
		outcome = errReported
	}
	if a.json {
		if err := a.printJSON(v); err != nil {
			return err
		}
		return outcome
	}
	failures, warnings := problems.Only(ingest.Error), problems.Only(ingest.Warning)
	for _, d := range append(failures, warnings[:min(len(warnings), shownWarnings)]...) {
		fmt.Fprintln(a.stderr, d)
	}
	if len(warnings) > shownWarnings {
		fmt.Fprintf(a.stderr, "--json lists the other %s\n", counted(len(warnings)-shownWarnings, "warning"))
	}
	if v.Valid {
		fmt.Fprintf(a.stdout, "%s is valid: %s, %s\n", path, counted(v.Nodes, "node template"), counted(len(warnings), "warning"))
	} else {
		fmt.Fprintf(a.stderr, "%s is not valid: %s, %s\n", path, counted(len(failures), "error"), counted(len(warnings), "warning"))
	}
	return outcome
}
