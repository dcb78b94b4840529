package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

func (a *app) treeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [SERVICE]",
		Short: "Show instances beneath what hosts them, with what they use",
		Example: `  inventory tree
  inventory tree shop --at 2h`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := addTopologyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topology, err := a.readTopology(cmd.Context(), flags, strings.Join(args, ""), false)
		if err != nil {
			return err
		}
		return showTable(a, "ADDRESS,TYPE,STATE,USES", newTree(topology).branches(), branch.row)
	}
	return cmd
}

// branch is one line of a tree.
type branch struct {
	Address string   `json:"address"`
	Type    string   `json:"type"`
	State   string   `json:"state"`
	Parent  string   `json:"parent,omitempty"`
	Uses    []string `json:"uses,omitempty"`
	lines   string
	status  span
}

const maxUsesShown = 4

func (b branch) row() row {
	uses := b.Uses
	if len(uses) > maxUsesShown {
		uses = append(slices.Clone(uses[:maxUsesShown-1]), fmt.Sprintf("and %d more", len(uses)-maxUsesShown+1))
	}
	return append(cells(b.lines+b.Address, b.Type), b.status, span{strings.Join(uses, ", "), faint})
}

// tree puts each instance beneath the instance that it implements, or else beneath its host.
type tree struct {
	children map[*export.Node][]*export.Node // the roots are under nil
	uses     map[*export.Node][]string
}

func newTree(t *export.Topology) tree {
	byID, parents := t.ByID(), map[*export.Node]*export.Node{}
	made := tree{map[*export.Node][]*export.Node{}, map[*export.Node][]string{}}
	for _, e := range t.Edges {
		if e.Kind == export.Implements {
			parents[byID[e.Source]] = byID[e.Target]
		}
	}
	for _, e := range t.Edges {
		source, target := byID[e.Source], byID[e.Target]
		switch parent := parents[source]; {
		case e.Kind == export.Implements:
		case e.Kind == export.HostedOn && (parent == nil || strings.HasPrefix(target.Address, parent.Address+"/")):
			parents[source] = target
		default:
			made.uses[source] = append(made.uses[source], target.Address)
		}
	}
	for _, n := range t.Nodes {
		made.children[parents[n]] = append(made.children[parents[n]], n)
	}
	return made
}

func (t tree) branches() []branch {
	all := []branch{}
	var add func(n *export.Node, parent, lines, indent string)
	add = func(n *export.Node, parent, lines, indent string) {
		all = append(all, branch{n.Address, n.Type, n.State, parent, t.uses[n], lines, statusSpan(n.State, n.Healthy, n.Cordoned)})
		for i, child := range t.children[n] {
			if i == len(t.children[n])-1 {
				add(child, n.Address, indent+"└─ ", indent+"   ")
			} else {
				add(child, n.Address, indent+"├─ ", indent+"│  ")
			}
		}
	}
	for _, root := range t.children[nil] {
		add(root, "", "", "")
	}
	return all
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
