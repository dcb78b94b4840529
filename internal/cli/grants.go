package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const grantsQuery client.Document = `query($name: String!) { result: service(name: $name) { grants { network credentials } } }`

// grants are the API's Grants and GrantsInput.
type grants struct {
	Network     bool     `json:"network"`
	Credentials []string `json:"credentials"`
}

// addGrantFlags adds the flags network and credential, after a prefix.
func addGrantFlags(cmd *cobra.Command, prefix string) *grants {
	g := &grants{}
	cmd.Flags().BoolVar(&g.Network, prefix+"network", false, "grant its operations the network (admins only)")
	cmd.Flags().StringArrayVar(&g.Credentials, prefix+"credential", nil, "grant its operations the server's credential with this `NAME` (admins only)")
	return g
}

func (g grants) any() bool { return g.Network || len(g.Credentials) > 0 }

func (g grants) String() string {
	var parts []string
	if g.Network {
		parts = append(parts, "network")
	}
	for _, name := range g.Credentials {
		parts = append(parts, "credential "+name)
	}
	return strings.Join(parts, ", ")
}

func (a *app) grantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grant SERVICE",
		Short: "Let a service's operations use the network or a credential",
		Example: `  inventory grant shop --network --credential cloud
  inventory grant shop --revoke --credential cloud`,
		Args: cobra.ExactArgs(1),
	}
	given := addGrantFlags(cmd, "")
	revoke := cmd.Flags().Bool("revoke", false, "take these grants away")
	a.changing(cmd, updateChange, func(ctx context.Context, args []string) (client.Variables, error) {
		if !given.any() {
			return nil, usagef("give --network or --credential")
		}
		changed, err := a.regranted(ctx, args[0], *given, *revoke)
		return client.Variables{"service": args[0], "grants": changed}, err
	})
	return cmd
}

// regranted is what a service holds now, with the given grants added or taken away.
func (a *app) regranted(ctx context.Context, name string, given grants, revoke bool) (grants, error) {
	service, err := find[serviceDetail](ctx, a, "service "+name, grantsQuery, client.Variables{"name": name})
	if err != nil {
		return grants{}, err
	}
	held := service.Grants
	held.Credentials = slices.DeleteFunc(held.Credentials, func(name string) bool { return slices.Contains(given.Credentials, name) })
	if given.Network {
		held.Network = !revoke
	}
	if !revoke {
		held.Credentials = append(held.Credentials, given.Credentials...)
	}
	return held, nil
}
