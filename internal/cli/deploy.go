package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	templateParameters = `service: String!, template: ID, entry: String, files: [FileInput!]`

	deployChange   signature = `deploy(` + templateParameters + `, ` + inputParameters + `, grants: GrantsInput, dryRun: Boolean)`
	updateChange   signature = `update(` + templateParameters + `, ` + inputParameters + `, grants: GrantsInput, renames: [RenameInput!], dryRun: Boolean)`
	rollbackChange signature = `rollback(service: String!, revision: Int, dryRun: Boolean)`
	scaleChange    signature = `scale(service: String!, node: String!, count: Int, by: Int, remove: [Int!], dryRun: Boolean)`
	addChange      signature = `addNodes(service: String!, entry: String!, files: [FileInput!]!, dryRun: Boolean)`
	removeChange   signature = `removeNode(service: String!, node: String!, dryRun: Boolean)`
	undeployChange signature = `undeploy(service: String!, dryRun: Boolean)`
)

// proposalFlags say what a service is to be made of: a template, as a file or from the catalog, and inputs.
type proposalFlags struct {
	app      *app
	sources  *sourceFlags
	inputs   *inputFlags
	template string
}

func (a *app) addProposalFlags(cmd *cobra.Command) *proposalFlags {
	f := &proposalFlags{app: a, sources: addSourceFlags(cmd), inputs: a.addInputFlags(cmd)}
	cmd.Flags().StringVar(&f.template, "template", "", "take the catalog's template with this `NAME` or id, in place of FILE")
	return f
}

// variables reads the arguments SERVICE [FILE].
func (f *proposalFlags) variables(ctx context.Context, args []string) (variables client.Variables, warnings []string, err error) {
	if variables, err = f.inputs.with(client.Variables{"service": args[0]}); err != nil {
		return nil, nil, err
	}
	switch {
	case len(args) > 1 && f.template != "":
		err = usagef("give FILE or --template, not both")
	case len(args) > 1:
		warnings, err = f.sources.attach(ctx, args[1], variables)
	case f.template != "":
		variables["template"], err = f.app.templateID(ctx, f.template)
	}
	return variables, warnings, err
}

func (a *app) deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy SERVICE FILE",
		Short: "Make a new service from a TOSCA file, folder or CSAR",
		Example: `  inventory deploy shop shop.yaml -i webs=3
  inventory deploy shop shop.csar --inputs prod.yaml --plan
  inventory deploy shop --template shop --grant-network`,
		Args: cobra.RangeArgs(1, 2),
	}
	proposal, granted := a.addProposalFlags(cmd), addGrantFlags(cmd, "grant-")
	var c *changer
	c = a.changing(cmd, deployChange, func(ctx context.Context, args []string) (variables client.Variables, err error) {
		if len(args) == 1 && proposal.template == "" {
			return nil, usagef("give a FILE, or --template")
		}
		if variables, c.warnings, err = proposal.variables(ctx, args); err == nil && granted.any() {
			variables["grants"] = granted
		}
		return variables, err
	})
	return cmd
}

func (a *app) updateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update SERVICE [FILE]",
		Short: "Give a service new inputs or a new version of its template",
		Long: `Give a service new inputs or a new version of its template. Only what differs is touched, and
counts, inputs and added nodes that the update does not name stay as they are. An update that
would delete or replace an instance asks first.`,
		Example: `  inventory update shop -i greeting=Hello
  inventory update shop shop-v2.yaml --plan
  inventory update shop shop-v2.yaml --rename web=frontend --max-unavailable 2`,
		Args: cobra.RangeArgs(1, 2),
	}
	proposal, granted := a.addProposalFlags(cmd), addGrantFlags(cmd, "grant-")
	renames := cmd.Flags().StringArray("rename", nil, "keep a node's instances under its new name: `OLD=NEW`")
	var c *changer
	c = a.changing(cmd, updateChange, func(ctx context.Context, args []string) (variables client.Variables, err error) {
		renamed, err := textInputs("--rename", *renames)
		if err != nil {
			return nil, err
		}
		if variables, c.warnings, err = proposal.variables(ctx, args); err != nil {
			return nil, err
		}
		var inputs []map[string]string
		for _, pair := range renamed {
			inputs = append(inputs, map[string]string{"from": pair.Name, "to": pair.Text})
		}
		variables["renames"] = inputs
		if granted.any() {
			variables["grants"], err = a.regranted(ctx, args[0], *granted, false)
		}
		return variables, err
	})
	return c.evicting(cmd)
}

func (a *app) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback SERVICE [REVISION]",
		Short: "Return a service to what an earlier revision wanted",
		Example: `  inventory rollback shop
  inventory history shop
  inventory rollback shop 3 --plan`,
		Args: cobra.RangeArgs(1, 2),
	}
	return a.changing(cmd, rollbackChange, func(_ context.Context, args []string) (variables client.Variables, err error) {
		variables = client.Variables{"service": args[0]}
		if len(args) > 1 {
			variables["revision"], err = wholeNumber("REVISION", args[1])
		}
		return variables, err
	}).evicting(cmd)
}

func wholeNumber(what, text string) (int, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, usagef("%s must be a whole number with no sign, not %q", what, text)
	}
	return int(n), nil
}

func (a *app) scaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale SERVICE NODE [COUNT]",
		Short: "Change how many instances a node has",
		Example: `  inventory scale shop web 5
  inventory scale shop web --by -1
  inventory scale shop web --remove 2`,
		Args: cobra.RangeArgs(2, 3),
	}
	by := cmd.Flags().Int("by", 0, "add `N` instances, or take them away if N is negative")
	remove := cmd.Flags().IntSlice("remove", nil, "delete the instance with this `INDEX`")
	return a.changing(cmd, scaleChange, func(_ context.Context, args []string) (variables client.Variables, err error) {
		variables = client.Variables{"service": args[0], "node": strings.TrimPrefix(args[1], args[0]+"/")}
		if len(args) > 2 {
			variables["count"], err = wholeNumber("COUNT", args[2])
		}
		if *by != 0 {
			variables["by"] = *by
		}
		if len(*remove) > 0 {
			variables["remove"] = *remove
		}
		if len(variables) != 3 {
			return nil, usagef("give one of COUNT, --by and --remove")
		}
		return variables, err
	}).evicting(cmd)
}

func (a *app) addCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add SERVICE FILE",
		Short:   "Add the node templates of a TOSCA file to a running service",
		Example: `  inventory add shop balancer.yaml`,
		Args:    cobra.ExactArgs(2),
	}
	sources := addSourceFlags(cmd)
	var c *changer
	c = a.changing(cmd, addChange, func(ctx context.Context, args []string) (variables client.Variables, err error) {
		variables = client.Variables{"service": args[0]}
		c.warnings, err = sources.attach(ctx, args[1], variables)
		return variables, err
	})
	return cmd
}

func (a *app) removeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove SERVICE NODE",
		Short:   "Take a node and its instances out of a service",
		Example: `  inventory remove shop balancer`,
		Args:    cobra.ExactArgs(2),
	}
	return a.changing(cmd, removeChange, named("service", "node")).evicting(cmd)
}

func (a *app) undeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undeploy SERVICE",
		Short: "Delete a service and its instances",
		Example: `  inventory undeploy shop
  inventory undeploy old-platform --evict --plan`,
		Args: cobra.ExactArgs(1),
	}
	return a.changing(cmd, undeployChange, named("service")).evicting(cmd)
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply PLAN",
		Short: "Carry out a saved plan, unless it has gone stale",
		Example: `  inventory update shop shop-v2.yaml --save-plan
  inventory apply PLAN`,
		Args: cobra.ExactArgs(1),
	}
	a.changing(cmd, applyPlanChange, named("id"))
	return cmd
}
