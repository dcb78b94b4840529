package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	tokenFields   = `{ id name role environments scope createdAt expiresAt revokedAt }`
	webhookFields = `{ id url service cursor failures lastError }`

	grantsQuery         client.Document = `query($name: String!) { result: service(name: $name) { grants { network credentials } } }`
	tokensQuery         client.Document = `{ result: tokens ` + tokenFields + ` }`
	createTokenMutation client.Document = `mutation($name: String!, $role: Role!, $environments: [String!], $scope: String, $expiresAt: Time) {
		result: createToken(name: $name, role: $role, environments: $environments, scope: $scope, expiresAt: $expiresAt) { secret token ` + tokenFields + ` } }`
	revokeTokenMutation   client.Document = `mutation($id: ID!) { result: revokeToken(id: $id) ` + tokenFields + ` }`
	webhooksQuery         client.Document = `{ result: webhooks ` + webhookFields + ` }`
	createWebhookMutation client.Document = `mutation($url: String!, $service: String) { result: createWebhook(url: $url, service: $service) { secret webhook ` + webhookFields + ` } }`
	deleteWebhookMutation client.Document = `mutation($id: ID!) { result: deleteWebhook(id: $id) }`
	rotateKeyMutation     client.Document = `mutation { result: rotateKey }`
)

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

// mutating makes a command that sends one mutation and says what came of it.
func mutating[T any](a *app, cmd *cobra.Command, mutation client.Document, prepare func(context.Context, []string) (client.Variables, error), draw func(screen, T)) *cobra.Command {
	cmd.Flags().BoolP("yes", "y", false, "ask no questions")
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
	role := cmd.Flags().String("role", "read", "its `ROLE`: read, operate, admin, notify or agent")
	environments := cmd.Flags().StringSlice("environments", nil, "limit it to these `NAMES`; by default it may enter all")
	scope := cmd.Flags().String("scope", "", "the `NAME` of the service that a notify token reports on, or the address that an agent token serves")
	expires := cmd.Flags().String("expires", "", "end it after a `DURATION` such as 12h or 90d")
	type made struct {
		Secret string    `json:"secret"`
		Token  tokenView `json:"token"`
	}
	return mutating(a, cmd, createTokenMutation, func(_ context.Context, args []string) (client.Variables, error) {
		variables := client.Variables{"name": args[0], "role": strings.ToUpper(*role), "environments": *environments, "scope": optional(*scope)}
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

type webhookView struct {
	ID        string `json:"id"`
	URL       string `json:"url"`
	Service   string `json:"service,omitempty"`
	Cursor    string `json:"cursor"`
	Failures  int    `json:"failures"`
	LastError string `json:"lastError,omitempty"`
}

func (w webhookView) row() row {
	return cells(w.ID, w.URL, w.Service, w.Cursor, strconv.Itoa(w.Failures), w.LastError)
}

func (a *app) webhookCommand() *cobra.Command {
	add := &cobra.Command{
		Use:     "add URL",
		Short:   "Have events posted to a URL, and print the key of their signatures once",
		Example: `  inventory webhook add https://hooks.example.com/inventory --service shop`,
		Args:    cobra.ExactArgs(1),
	}
	service := add.Flags().String("service", "", "post only the events of the service with this `NAME`")
	type made struct {
		Secret  string      `json:"secret"`
		Webhook webhookView `json:"webhook"`
	}
	mutating(a, add, createWebhookMutation, func(_ context.Context, args []string) (client.Variables, error) {
		return client.Variables{"url": args[0], "service": optional(*service)}, nil
	}, func(s screen, m made) { s.facts(cells("Webhook", m.Webhook.ID), cells("Secret", m.Secret)) })
	all := listing(a, "list", "List the environment's webhooks", "ID,URL,SERVICE,CURSOR,FAILURES,LAST ERROR", webhookView.row,
		func(ctx context.Context, _ string) ([]webhookView, error) {
			return ask[[]webhookView](ctx, a, webhooksQuery, nil)
		})
	remove := mutating(a, &cobra.Command{Use: "remove WEBHOOK", Short: "Stop a webhook, by its id", Args: cobra.ExactArgs(1)},
		deleteWebhookMutation, named("id"), func(s screen, id string) { s.linef("The webhook %s is removed.", id) })
	return parent("webhook", "Have events posted to other systems", add, all, remove)
}

func (a *app) keyCommand() *cobra.Command {
	rotate := mutating(a, &cobra.Command{Use: "rotate", Short: "Add a key to the server's key file, and encrypt all secrets again with it", Args: cobra.NoArgs},
		rotateKeyMutation, named(), func(s screen, records int) { s.linef("Rewrote %s.", counted(records, "record")) })
	return parent("key", "Rotate the key that encrypts secrets", rotate)
}
