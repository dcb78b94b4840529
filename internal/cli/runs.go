package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	resumeChange   signature = `resume(service: String!, skip: [String!], dryRun: Boolean)`
	workflowChange signature = `runWorkflow(service: String!, workflow: String!, ` + inputParameters + `, dryRun: Boolean)`
	callChange     signature = `call(operation: String!, address: String, service: String, where: InstanceFilter, ` + inputParameters + `, dryRun: Boolean)`

	runOfQuery client.Document = `query($id: ID!, $name: String!) {
		run(id: $id) { ` + runFields + ` }
		service(name: $name) { lastRun { ` + runFields + ` } }
		active: runs(service: $name, state: RUNNING, first: 1) { nodes { ` + runFields + ` } } }`
	cancelMutation client.Document = `mutation($id: ID!) { result: cancelRun(id: $id) { ` + runFields + ` } }`
	notifyMutation client.Document = `mutation($address: String!, $notification: String!, $outputs: [TextInput!]) {
		result: notify(address: $address, notification: $notification, outputTexts: $outputs) }`
)

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume SERVICE",
		Short: "Go on with a failed or cancelled run",
		Example: `  inventory resume shop
  inventory resume shop --skip 'shop/web[1] configure'`,
		Args: cobra.ExactArgs(1),
	}
	skip := cmd.Flags().StringArray("skip", nil, "count a `STEP` as done, by its number or as its failure names it")
	a.changing(cmd, resumeChange, func(_ context.Context, args []string) (client.Variables, error) {
		return client.Variables{"service": args[0], "skip": *skip}, nil
	})
	return cmd
}

func (a *app) workflowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run SERVICE WORKFLOW",
		Short:   "Run one of a service's workflows on its live instances",
		Example: `  inventory run shop backup -i keep=7`,
		Args:    cobra.ExactArgs(2),
	}
	inputs := a.addInputFlags(cmd)
	a.changing(cmd, workflowChange, func(_ context.Context, args []string) (client.Variables, error) {
		return inputs.with(client.Variables{"service": args[0], "workflow": args[1]})
	})
	return cmd
}

func (a *app) callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call ADDRESS INTERFACE.OPERATION",
		Short: "Run one operation on an instance, or on those that pass a filter",
		Long: `Run one operation on an instance. With a service's name in place of the address, run it on
those of the service's instances that pass the filter, in the order of their dependencies.`,
		Example: `  inventory call 'platform/store[0]' Care.snapshot
  inventory call shop Care.rotate_logs --node web --where zone=east`,
		Args: cobra.ExactArgs(2),
	}
	inputs, filter := a.addInputFlags(cmd), addFilterFlags(cmd)
	a.changing(cmd, callChange, func(_ context.Context, args []string) (client.Variables, error) {
		where, err := filter.build()
		switch {
		case err != nil:
			return nil, err
		case !isAddress(args[0]):
			return inputs.with(client.Variables{"operation": args[1], "service": args[0], "where": where})
		case !where.empty():
			return nil, usagef("a filter goes with a service's name, not with an address")
		}
		return inputs.with(client.Variables{"operation": args[1], "address": args[0]})
	})
	return cmd
}

func (a *app) notifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "notify ADDRESS INTERFACE.NOTIFICATION",
		Short:   "Report news of an instance, which may set off its policies",
		Example: `  inventory notify 'api/worker[0]' Monitor.measured -o load=85`,
		Args:    cobra.ExactArgs(2),
	}
	given := cmd.Flags().StringArrayP("output", "o", nil, "set one of the notification's outputs: `NAME=VALUE`")
	acceptYes(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		outputs, err := textInputs("-o", *given)
		if err != nil {
			return err
		}
		run, err := ask[*string](cmd.Context(), a, notifyMutation, client.Variables{"address": args[0], "notification": args[1], "outputs": outputs})
		if err != nil {
			return err
		}
		return show(a, map[string]*string{"run": run}, func(s screen) { s.linef("%s: %s recorded.", args[0], args[1]) })
	}
	return cmd
}

// runOf finds a run by its id, or else a service's run: the one under way, or its latest.
func (a *app) runOf(ctx context.Context, idOrService string) (*runView, error) {
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	found, err := client.Do[struct {
		Run     *runView
		Active  page[*runView]
		Service *struct{ LastRun *runView }
	}](ctx, c, runOfQuery, client.Variables{"id": idOrService, "name": idOrService})
	switch {
	case err != nil || found.Run != nil:
		return found.Run, err
	case len(found.Active.Nodes) > 0:
		return found.Active.Nodes[0], nil
	case found.Service != nil && found.Service.LastRun != nil:
		return found.Service.LastRun, nil
	}
	return nil, fmt.Errorf("there is no run %q, and no service of that name has one", idOrService)
}

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait SERVICE|RUN",
		Short: "Follow a run until it ends, and fail if it does",
		Example: `  inventory scale shop web 50 --no-wait
  inventory wait shop`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.runOf(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			// Asking once more, even of a run that has ended, brings its plan and its service.
			run.State = running
			c := &change{Run: run, Warnings: []string{}}
			if err := a.follow(cmd.Context(), c, a.json); err != nil {
				return err
			}
			return a.conclude(cmd.Context(), c)
		},
	}
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel SERVICE|RUN",
		Short:   "Stop a run; resume goes on with it",
		Example: `  inventory cancel shop`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.runOf(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if run.ended() {
				return fmt.Errorf("the run %s of %s has already ended as %s", run.ID, run.Service, run.State)
			}
			if run, err = ask[*runView](cmd.Context(), a, cancelMutation, client.Variables{"id": run.ID}); err != nil {
				return err
			}
			ended := &change{Run: run}
			if err := a.follow(cmd.Context(), ended, true); err != nil {
				return err
			}
			return show(a, ended.Run, func(s screen) {
				s.line(spanf("The run %s of %s is ", run.ID, run.Service), stateSpan(ended.Run.State), spanf("."))
			})
		},
	}
	acceptYes(cmd)
	return cmd
}
