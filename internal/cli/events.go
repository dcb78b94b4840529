package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	eventFields = `{ cursor at actor kind detail service run changeCount changes(first: $changes) ` + differenceFields + ` }`

	eventsQuery client.Document = `query($service: String, $address: String, $since: Time, $changes: Int, ` + paging + `) {
		result: events(service: $service, address: $address, since: $since, newestFirst: true, ` + paged + `) { nodes ` + eventFields + pageFields + `} }`
	lastEventQuery     client.Document = `{ result: events(newestFirst: true, first: 1) { nodes { cursor } } }`
	eventsSubscription client.Document = `subscription($service: String, $address: String, $changes: Int, $after: String) {
		result: events(service: $service, address: $address, after: $after) ` + eventFields + ` }`

	// changesPerEvent is how many of an event's changes are read.
	changesPerEvent = 10
)

type event struct {
	Cursor      string       `json:"cursor"`
	At          *time.Time   `json:"at"`
	Actor       string       `json:"actor"`
	Kind        string       `json:"kind"`
	Detail      string       `json:"detail,omitempty"`
	Service     string       `json:"service,omitempty"`
	Run         string       `json:"run,omitempty"`
	ChangeCount int          `json:"changeCount"`
	Changes     []difference `json:"changes"`
}

func (e event) draw(s screen) {
	if e.Kind == "EDITED" && e.ChangeCount == 0 {
		return // it changed only what the executor keeps for itself
	}
	what := strings.ToLower(strings.ReplaceAll(strings.TrimSuffix(e.Kind, "_CHANGED"), "_", " ") + " " + e.Detail)
	s.line(span{timeText(e.At) + "  ", faint}, span{e.Service, bold}, spanf("  %s", strings.TrimSpace(what)), span{" (" + e.Actor + ")", faint})
	for _, d := range e.Changes {
		var changed []string
		for _, v := range d.Values {
			changed = append(changed, v.String())
		}
		if d.Action == "CREATE" || d.Action == "DELETE" {
			changed = nil
		}
		s.line(span{text: "  "}, actionSpan(d.Action), span{text: strings.TrimSpace(d.Address + "  " + strings.Join(changed, ", "))})
	}
	if left := e.ChangeCount - len(e.Changes); left > 0 {
		s.linef("  ... and %d more", left)
	}
}

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events [SERVICE|ADDRESS]",
		Short: "Show recorded changes, and with -f those still to come",
		Example: `  inventory events shop --since 1h
  inventory events -f --json`,
		Args: cobra.MaximumNArgs(1),
	}
	var since moment
	cmd.Flags().Var(&since, "since", "begin at a `TIME`, or so long ago, such as 2h")
	limit := cmd.Flags().Int("limit", 20, "begin with the last `N` events; 0, or --since, gives all")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing events as they happen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if since.time != nil && !cmd.Flags().Changed("limit") {
			*limit = 0
		}
		return a.showEvents(cmd.Context(), strings.Join(args, ""), since, *limit, *follow)
	}
	return cmd
}

func (a *app) showEvents(ctx context.Context, subject string, since moment, limit int, follow bool) error {
	scope := "service"
	if isAddress(subject) {
		scope = "address"
	}
	// Should the list be empty, the feed starts from here, so that nothing falls between the two.
	cursor := "0"
	if follow {
		last, err := ask[page[event]](ctx, a, lastEventQuery, nil)
		if err != nil {
			return err
		}
		if len(last.Nodes) > 0 {
			cursor = last.Nodes[0].Cursor
		}
	}
	events, err := list[event](ctx, a, eventsQuery, client.Variables{scope: optional(subject), "since": since.time, "changes": changesPerEvent}, limit)
	if err != nil {
		return err
	}
	slices.Reverse(events)
	if !follow {
		return showList(a, events, func(s screen) {
			for _, e := range events {
				e.draw(s)
			}
		})
	}
	variables := client.Variables{scope: optional(subject), "changes": changesPerEvent, "after": cursor}
	each := func(e event) string {
		emit(a, e, e.draw)
		return e.Cursor
	}
	for _, e := range events {
		variables["after"] = each(e)
	}
	return untilInterrupted(subscribe(ctx, a, eventsSubscription, variables, each))
}
