package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

// addCommands lists the commands, in the groups and the order that help shows.
func (a *app) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Changing services", a.deployCommand(), a.updateCommand(), a.scaleCommand(), a.addCommand(), a.removeCommand(),
		a.rollbackCommand(), a.applyCommand(), a.undeployCommand(), a.importCommand())
	group("Reading", a.getCommand(), a.describeCommand(), a.treeCommand(), a.outputsCommand(),
		a.reachCommand("impact", "List all that depends on an instance, in any service", impactQuery),
		a.reachCommand("dependencies", "List all that an instance depends on, in any service", needsQuery),
		a.pathCommand(), a.explainCommand(), a.eventsCommand(), a.historyCommand(), a.exportCommand(), a.queryCommand())
	group("Runs", a.workflowCommand(), a.callCommand(), a.notifyCommand(), a.waitCommand(), a.logsCommand(), a.cancelCommand(), a.resumeCommand())
	group("Upkeep", a.refreshCommand(), a.healCommand(),
		a.addressCommand(cordonChange, "Stop an instance from being chosen as a target"),
		a.addressCommand(uncordonChange, "Let an instance be chosen again"),
		a.addressCommand(drainChange, "Cordon an instance, and move its users elsewhere"),
		a.addressCommand(forgetChange, "Drop an instance and what it hosts, running no operation on them"),
		a.relinkCommand(), a.checkCommand())
	group("Templates", a.initCommand(), a.validateCommand(), a.templateCommand())
	group("Access", a.tokenCommand(), a.grantCommand(), a.webhookCommand(), a.keyCommand())
	group("Servers", a.serveCommand(), a.agentCommand(), a.backupCommand(), a.restoreCommand())
	root.AddCommand(a.versionCommand())
}

// parent makes a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs}
	cmd.AddCommand(children...)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		names := make([]string, len(children))
		for i, child := range children {
			names[i] = child.Name()
		}
		if len(args) > 0 {
			return usagef("%q is not one of %s", args[0], strings.Join(names, ", "))
		}
		return usagef("say which of %s", strings.Join(names, ", "))
	}
	return cmd
}

// listing makes a command that prints what fetch returns as a table. Its name is the first word of
// use, and it passes fetch its one argument, if it takes and is given one.
func listing[T any](a *app, use, short, header string, of func(T) row, fetch func(ctx context.Context, argument string) ([]T, error)) *cobra.Command {
	name, argument, _ := strings.Cut(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	if strings.HasPrefix(argument, "[") {
		cmd.Args = cobra.MaximumNArgs(1)
	} else if argument != "" {
		cmd.Args = cobra.ExactArgs(1)
	}
	if singular, ok := strings.CutSuffix(name, "s"); ok {
		cmd.Aliases = []string{singular}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		items, err := fetch(cmd.Context(), strings.Join(args, ""))
		if err != nil {
			return err
		}
		return showTable(a, header, items, of)
	}
	return cmd
}

// mutating makes a command that sends one mutation and says what came of it.
func mutating[T any](a *app, cmd *cobra.Command, mutation client.Document, prepare func(context.Context, []string) (client.Variables, error), draw func(screen, T)) *cobra.Command {
	acceptYes(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variables, err := prepare(cmd.Context(), args)
		if err != nil {
			return err
		}
		answer, err := ask[T](cmd.Context(), a, mutation, variables)
		if err != nil {
			return err
		}
		return show(a, answer, func(s screen) { draw(s, answer) })
	}
	return cmd
}

// named passes a command's arguments on as the variables with these names.
func named(names ...string) func(context.Context, []string) (client.Variables, error) {
	return func(_ context.Context, args []string) (client.Variables, error) {
		variables := client.Variables{}
		for i, name := range names {
			variables[name] = args[i]
		}
		return variables, nil
	}
}

// acceptYes lets a script give --yes to every command that changes something, even one that never asks.
func acceptYes(cmd *cobra.Command) { cmd.Flags().BoolP("yes", "y", false, "ask no questions") }
