package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/topology"
)

const (
	addressParameters = `(address: String!, dryRun: Boolean)`

	healChange     signature = `heal` + addressParameters
	cordonChange   signature = `cordon` + addressParameters
	uncordonChange signature = `uncordon` + addressParameters
	drainChange    signature = `drain` + addressParameters
	forgetChange   signature = `forget` + addressParameters
	relinkChange   signature = `relink(address: String!, requirement: String!, index: Int, to: String, dryRun: Boolean)`
	refreshChange  signature = `refresh(service: String!, dryRun: Boolean)`
)

func (a *app) healCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "heal SERVICE ADDRESS",
		Short: "Delete and re-create an instance and what it hosts",
		Example: `  inventory heal shop 'shop/web[1]'
  inventory heal shop 'web[1]'`,
		Args: cobra.ExactArgs(2),
	}
	a.changing(cmd, healChange, func(_ context.Context, args []string) (client.Variables, error) {
		service, address := args[0], args[1]
		if parsed, err := topology.ParseAddress(address); err != nil {
			address = service + "/" + address
		} else if parsed.Service != service {
			return nil, fmt.Errorf("%s is not an instance of the service %s", address, service)
		}
		return client.Variables{"address": address}, nil
	})
	return cmd
}

func (a *app) addressCommand(s signature, short string) *cobra.Command {
	name, _, _ := strings.Cut(string(s), "(")
	cmd := &cobra.Command{
		Use:     name + " ADDRESS",
		Short:   short,
		Example: "  inventory " + name + " 'platform/host[1]'",
		Args:    cobra.ExactArgs(1),
	}
	a.changing(cmd, s, named("address"))
	return cmd
}

func (a *app) relinkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "relink ADDRESS REQUIREMENT",
		Short: "Move one requirement to another target",
		Example: `  inventory relink 'shop/web[0]' store --to 'new-platform/store[0]'
  inventory relink 'shop/web[0]' host`,
		Args: cobra.ExactArgs(2),
	}
	to := cmd.Flags().String("to", "", "the new target's `ADDRESS`; by default the best other match")
	index := cmd.Flags().Int("index", 0, "move the requirement's relationship with this `INDEX`")
	a.changing(cmd, relinkChange, func(_ context.Context, args []string) (client.Variables, error) {
		return client.Variables{"address": args[0], "requirement": args[1], "index": *index, "to": optional(*to)}, nil
	})
	return cmd
}

func (a *app) refreshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "refresh SERVICE",
		Short:   "Run each instance's check, and store its attributes and health",
		Example: `  inventory refresh shop`,
		Args:    cobra.ExactArgs(1),
	}
	a.changing(cmd, refreshChange, named("service")).report = func(ctx context.Context, run *runView) error {
		where := instanceFilter{Service: run.Service, Healthy: new(false)}
		unhealthy, err := list[instanceSummary](ctx, a, instancesQuery, client.Variables{"where": where}, 0)
		if err != nil {
			return err
		}
		screenOf(a.stdout).section("Unhealthy", rowsOf("", unhealthy, instanceSummary.row))
		return nil
	}
	return cmd
}
