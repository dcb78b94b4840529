package cli

import (
	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const checkQuery client.Document = `{ result: check { rule subject detail } }`

type violation struct {
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check",
		Short:   "Check the invariants of the stored graph",
		Example: `  inventory check --env prod`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			violations, err := ask[[]violation](cmd.Context(), a, checkQuery, nil)
			if err != nil {
				return err
			}
			err = show(a, violations, func(s screen) {
				s.align("", rowsOf("RULE,SUBJECT,DETAIL", violations, func(v violation) row { return cells(v.Rule, v.Subject, v.Detail) }))
				if len(violations) == 0 {
					s.linef("The inventory is sound.")
				}
			})
			if err == nil && len(violations) > 0 {
				return errReported
			}
			return err
		},
	}
}
