package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/export"
)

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
