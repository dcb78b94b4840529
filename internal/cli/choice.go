package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes a value of one of the API's enums, in either case.
type choice struct {
	chosen *string
	names  []string
}

// addChoice adds such a flag. It leaves the value in chosen as the API spells it.
func addChoice[Enum ~string](cmd *cobra.Command, chosen *string, flag, usage string, all []Enum) {
	c := choice{chosen: chosen}
	for _, value := range all {
		c.names = append(c.names, strings.ToLower(string(value)))
	}
	cmd.Flags().Var(c, flag, usage+": "+strings.Join(c.names, ", "))
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(c.names, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
}

func (c choice) Type() string   { return "string" }
func (c choice) String() string { return strings.ToLower(*c.chosen) }

func (c choice) Set(text string) error {
	if !slices.Contains(c.names, strings.ToLower(text)) {
		return errors.New("it is not one of " + strings.Join(c.names, ", "))
	}
	*c.chosen = strings.ToUpper(text)
	return nil
}
