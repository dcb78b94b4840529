package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	revisionsQuery client.Document = `query($name: String!, $first: Int) { result: service(name: $name) {
		revisions(first: $first) { number at actor verb run templateId inputs } } }`
	differenceQuery client.Document = `query($service: String, $from: Time, $to: Time) {
		result: difference(service: $service, from: $from, to: $to) ` + differenceFields + ` }`
)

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
	limit := cmd.Flags().Int("limit", 100, "show the last `N`; 0 shows all, up to 1,000 revisions")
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
		service, err := find[struct{ Revisions []revision }](ctx, a, "service "+name, revisionsQuery, client.Variables{"name": name, "first": cmp.Or(*limit, pageSize)})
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
