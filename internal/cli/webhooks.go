package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	webhookFields = `{ id url service cursor failures lastError }`

	webhooksQuery         client.Document = `{ result: webhooks ` + webhookFields + ` }`
	createWebhookMutation client.Document = `mutation($url: String!, $service: String) { result: createWebhook(url: $url, service: $service) { secret webhook ` + webhookFields + ` } }`
	deleteWebhookMutation client.Document = `mutation($id: ID!) { result: deleteWebhook(id: $id) }`
)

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
