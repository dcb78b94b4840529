package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/graph"
	"example.com/inventory/internal/client"
)

const (
	tokenFields = `{ id name role environments scope createdAt expiresAt revokedAt }`

	tokensQuery         client.Document = `{ result: tokens ` + tokenFields + ` }`
	createTokenMutation client.Document = `mutation($name: String!, $role: Role!, $environments: [String!], $scope: String, $expiresAt: Time) {
		result: createToken(name: $name, role: $role, environments: $environments, scope: $scope, expiresAt: $expiresAt) { secret token ` + tokenFields + ` } }`
	revokeTokenMutation client.Document = `mutation($id: ID!) { result: revokeToken(id: $id) ` + tokenFields + ` }`
)

type tokenView struct {
	ID           string     `json:"id"`
	Name         string     `json:"name"`
	Role         string     `json:"role"`
	Environments []string   `json:"environments"`
	Scope        string     `json:"scope,omitempty"`
	CreatedAt    *time.Time `json:"createdAt"`
	ExpiresAt    *time.Time `json:"expiresAt"`
	RevokedAt    *time.Time `json:"revokedAt"`
}

func (t tokenView) row() row {
	environments := strings.Join(t.Environments, ",")
	if environments == "" {
		environments = "(all)"
	}
	return cells(t.Name, t.ID, strings.ToLower(t.Role), environments, t.Scope, timeText(t.ExpiresAt), timeText(t.RevokedAt))
}

func (a *app) tokenCommand() *cobra.Command {
	all := listing(a, "list", "List the server's tokens", "NAME,ID,ROLE,ENVIRONMENTS,SCOPE,EXPIRES,REVOKED", tokenView.row,
		func(ctx context.Context, _ string) ([]tokenView, error) {
			return ask[[]tokenView](ctx, a, tokensQuery, nil)
		})
	revoke := mutating(a, &cobra.Command{Use: "revoke TOKEN", Short: "End a token, by its name or its id", Args: cobra.ExactArgs(1)},
		revokeTokenMutation, named("id"), func(s screen, t tokenView) { s.linef("The token %s is revoked.", t.Name) })
	return parent("token", "Make, list and revoke tokens", a.tokenCreateCommand(), all, revoke)
}

func (a *app) tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print its secret once",
		Example: `  inventory token create ci --role operate --environments staging --expires 90d
  inventory token create monitor --role notify --scope shop`,
		Args: cobra.ExactArgs(1),
	}
	role := string(graph.RoleRead)
	addChoice(cmd, &role, "role", "its `ROLE`", graph.AllRole)
	environments := cmd.Flags().StringSlice("environments", nil, "limit it to these `NAMES`; by default it may enter all")
	scope := cmd.Flags().String("scope", "", "the `NAME` of the service that a notify token reports on, or the address that an agent token serves")
	expires := cmd.Flags().String("expires", "", "end it after a `DURATION` such as 12h or 90d")
	type made struct {
		Secret string    `json:"secret"`
		Token  tokenView `json:"token"`
	}
	return mutating(a, cmd, createTokenMutation, func(_ context.Context, args []string) (client.Variables, error) {
		variables := client.Variables{"name": args[0], "role": role, "environments": *environments, "scope": optional(*scope)}
		if *expires != "" {
			life, err := parseDuration(*expires)
			if err != nil || life <= 0 {
				return nil, usagef("--expires takes a duration such as 12h or 90d, not %q", *expires)
			}
			variables["expiresAt"] = time.Now().Add(life)
		}
		return variables, nil
	}, func(s screen, m made) {
		fmt.Fprintln(a.stderr, "Keep this secret; it is not shown again.")
		s.linef("%s", m.Secret)
	})
}
