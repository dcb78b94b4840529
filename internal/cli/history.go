package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	eventFields = `{ cursor at actor kind detail service run changeCount changes(first: $changes) ` + differenceFields + ` }`

	eventsQuery client.Document = `query($service: String, $address: String, $since: Time, $changes: Int, ` + paging + `) {
		result: events(service: $service, address: $address, since: $since, newestFirst: true, ` + paged + `) { nodes ` + eventFields + pageFields + `} }`
	eventsSubscription client.Document = `subscription($service: String, $address: String, $changes: Int, $after: String) {
		result: events(service: $service, address: $address, after: $after) ` + eventFields + ` }`
	revisionsQuery client.Document = `query($name: String!, $first: Int) { result: service(name: $name) {
		revisions(first: $first) { number at actor verb run templateId inputs } } }`
	differenceQuery client.Document = `query($service: String, $from: Time, $to: Time) {
		result: difference(service: $service, from: $from, to: $to) ` + differenceFields + ` }`

	// changesPerEvent is how many of an event's changes are read.
	changesPerEvent = 10
)

// moment is a flag that takes a time, or how long ago it was.
type moment struct{ time *time.Time }

func (m *moment) Type() string   { return "time" }
func (m *moment) String() string { return timeText(m.time) }

func (m *moment) Set(text string) error {
	if ago, err := parseDuration(text); err == nil {
		m.time = new(time.Now().Add(-ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			m.time = &t
			return nil
		}
	}
	return errors.New(`it is neither a time such as "2027-01-02 15:04:05" nor a duration such as 90m or 7d`)
}

// parseDuration also takes a whole number of days.
func parseDuration(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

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

// emit prints one item of a feed: for --json as a line of its own.
func emit[T any](a *app, item T, draw func(screen)) {
	if a.json {
		_ = json.NewEncoder(a.stdout).Encode(item) // a closed pipe ends the process by SIGPIPE
		return
	}
	draw(screenOf(a.stdout))
}

// untilInterrupted makes Ctrl-C the ordinary end of a feed.
func untilInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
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
	events, err := list[event](ctx, a, eventsQuery, client.Variables{scope: optional(subject), "since": since.time, "changes": changesPerEvent}, limit)
	if err != nil {
		return err
	}
	slices.Reverse(events)
	if !follow {
		return show(a, events, func(s screen) {
			for _, e := range events {
				e.draw(s)
			}
		})
	}
	variables := client.Variables{scope: optional(subject), "changes": changesPerEvent}
	each := func(e event) string {
		emit(a, e, e.draw)
		return e.Cursor
	}
	for _, e := range events {
		variables["after"] = each(e)
	}
	return untilInterrupted(subscribe(ctx, a, eventsSubscription, variables, each))
}

type revision struct {
	Number     int        `json:"number"`
	At         *time.Time `json:"at"`
	TemplateID string     `json:"templateId"`
	Inputs     values     `json:"inputs"`
	Actor      string     `json:"actor"`
	Verb       string     `json:"verb"`
	Run        string     `json:"run"`
}

func (r revision) row() row {
	return cells(strconv.Itoa(r.Number), timeText(r.At), strings.ToLower(r.Verb), r.Actor, shortID(r.TemplateID), r.Inputs.String())
}

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history SERVICE|ADDRESS",
		Short: "Show a service's revisions, or what changed between two times",
		Example: `  inventory history shop
  inventory history shop --from 2h --to 30m
  inventory history 'shop/web[0]'`,
		Args: cobra.ExactArgs(1),
	}
	var from, to moment
	cmd.Flags().Var(&from, "from", "show what has changed since a `TIME`, or since so long ago")
	cmd.Flags().Var(&to, "to", "end at this `TIME`, not now")
	limit := cmd.Flags().Int("limit", 100, "show the last `N`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		switch {
		case to.time != nil && (from.time == nil || isAddress(name)):
			return usagef("--to goes with a service's name and --from")
		case isAddress(name):
			return a.showEvents(ctx, name, from, *limit, false)
		case from.time != nil:
			return a.showDifference(ctx, client.Variables{"service": name, "from": from.time, "to": to.time})
		}
		service, err := find[struct{ Revisions []revision }](ctx, a, "service "+name, revisionsQuery, client.Variables{"name": name, "first": *limit})
		if err != nil {
			return err
		}
		return showTable(a, "REVISION,STORED,CHANGE,BY,TEMPLATE,INPUTS", service.Revisions, revision.row)
	}
	return cmd
}

func (a *app) showDifference(ctx context.Context, variables client.Variables) error {
	differences, err := ask[[]difference](ctx, a, differenceQuery, variables)
	if err != nil {
		return err
	}
	return show(a, differences, func(s screen) {
		for _, d := range differences {
			s.difference(d, true)
		}
		if len(differences) == 0 {
			fmt.Fprintln(a.stderr, "Nothing differs.")
		}
	})
}
