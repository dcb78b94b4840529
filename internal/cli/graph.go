package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/export"
)

const (
	topologyFields = `{ truncated
		nodes { id service node index ` + summaryFields + ` ... @include(if: $values) { properties attributes capabilities { name properties attributes available } } }
		edges { source target kind requirement index type allocation } }`
	topologyQuery client.Document = `query($service: String, $where: InstanceFilter, $at: Time, $limit: Int, $values: Boolean!) {
		result: topology(service: $service, where: $where, at: $at, limit: $limit) ` + topologyFields + ` }`
	pathQuery client.Document = `query($from: String!, $to: String!, $values: Boolean = false) { result: path(from: $from, to: $to) ` + topologyFields + ` }`

	reachFields                 = `(` + paged + `) { nodes { ` + summaryFields + ` host { address } }` + pageFields + `}`
	impactQuery client.Document = `query($address: String!, ` + paging + `) { result: instance(address: $address) { reached: impact` + reachFields + ` } }`
	needsQuery  client.Document = `query($address: String!, ` + paging + `) { result: instance(address: $address) { reached: dependencies` + reachFields + ` } }`

	// maxTopology is the most instances that the server puts in one topology.
	maxTopology = 200_000
)

// topologyFlags choose the instances of a tree or an export.
type topologyFlags struct {
	filter *filterFlags
	at     moment
}

func addTopologyFlags(cmd *cobra.Command) *topologyFlags {
	f := &topologyFlags{filter: addFilterFlags(cmd)}
	cmd.Flags().Var(&f.at, "at", "show it as it was at a `TIME`, or so long ago, such as 2h")
	return f
}

func (a *app) readTopology(ctx context.Context, f *topologyFlags, service string, withValues bool) (*export.Topology, error) {
	where, err := f.filter.build()
	if err != nil {
		return nil, err
	}
	variables := client.Variables{"service": optional(service), "at": f.at.time, "limit": maxTopology, "values": withValues}
	if !where.empty() {
		if f.at.time != nil {
			return nil, usagef("a filter tests instances as they are now, so it does not go with --at")
		}
		variables["where"] = where
	}
	read, err := ask[struct {
		export.Topology
		Truncated bool
	}](ctx, a, topologyQuery, variables)
	switch {
	case err != nil:
		return nil, err
	case read.Truncated:
		return nil, fmt.Errorf("there are more than %d instances; name a service, or give a filter", len(read.Nodes))
	case len(read.Nodes) == 0 && service != "" && f.at.time == nil:
		_, err = find[outcome](ctx, a, "service "+service, outcomeQuery, client.Variables{"name": service})
	}
	read.Sort()
	return &read.Topology, err
}

// reachCommand lists what a query reaches from an instance.
func (a *app) reachCommand(name, short string, query client.Document) *cobra.Command {
	cmd := listing(a, name+" ADDRESS", short, instanceHeader, instanceSummary.row, func(ctx context.Context, address string) ([]instanceSummary, error) {
		variables := client.Variables{"address": address}
		return collect(variables, 0, func() (page[instanceSummary], error) {
			instance, err := find[struct{ Reached page[instanceSummary] }](ctx, a, "instance "+address, query, variables)
			if err != nil {
				return page[instanceSummary]{}, err
			}
			return instance.Reached, nil
		})
	})
	cmd.Aliases, cmd.Example = nil, "  inventory "+name+" 'platform/store[0]'"
	return cmd
}

func (a *app) pathCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "path ADDRESS ADDRESS",
		Short:   "Show a shortest chain of relationships between two instances",
		Example: `  inventory path 'shop/balancer[0]' 'platform/store[0]'`,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := find[export.Topology](cmd.Context(), a, "path between "+args[0]+" and "+args[1], pathQuery, client.Variables{"from": args[0], "to": args[1]})
			if err != nil {
				return err
			}
			return show(a, path, func(s screen) {
				byID := path.ByID()
				s.align("", rowsOf("SOURCE,LINK,TARGET", path.Edges, func(e export.Edge) row {
					return cells(byID[e.Source].Address, e.Label(), byID[e.Target].Address)
				}))
			})
		},
	}
}
