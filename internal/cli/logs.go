package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/topology"
)

const (
	logFields = `{ cursor step address operation at text }`

	logsQuery        client.Document = `query($run: ID!, $step: Int, ` + paging + `) { result: run(id: $run) { logs(step: $step, ` + paged + `) ` + logFields + ` } }`
	logsSubscription client.Document = `subscription($run: ID!, $step: Int, $after: String) { result: logs(run: $run, step: $step, after: $after) ` + logFields + ` }`
)

type logEntry struct {
	Cursor    string     `json:"cursor"`
	Step      int        `json:"step"`
	Address   string     `json:"address"`
	Operation string     `json:"operation"`
	At        *time.Time `json:"at"`
	Text      string     `json:"text"`
}

func (e logEntry) draw(s screen) {
	for line := range strings.Lines(e.Text) {
		s.line(span{e.Address + " " + e.Operation + " | ", cyan}, span{text: strings.TrimRight(line, "\r\n")})
	}
}

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs SERVICE|ADDRESS|RUN",
		Short: "Show what the operations of a run printed",
		Long: `Show what the operations of a run printed. A service's name stands for its latest run, and an
address for that instance's part in it.`,
		Example: `  inventory logs shop -f
  inventory logs 'shop/web[1]'`,
		Args: cobra.ExactArgs(1),
	}
	follow := cmd.Flags().BoolP("follow", "f", false, "go on printing until the run ends")
	step := cmd.Flags().Int("step", 0, "only the step with this `NUMBER`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		subject, passes := args[0], func(logEntry) bool { return true }
		if address, err := topology.ParseAddress(subject); err == nil {
			subject, passes = address.Service, func(e logEntry) bool { return e.Address == address.String() }
		}
		run, err := a.runOf(cmd.Context(), subject)
		if err != nil {
			return err
		}
		variables := client.Variables{"run": run.ID}
		if cmd.Flags().Changed("step") {
			variables["step"] = *step
		}
		if !*follow {
			return a.showLogs(cmd.Context(), variables, passes)
		}
		return untilInterrupted(subscribe(cmd.Context(), a, logsSubscription, variables, func(e logEntry) string {
			if passes(e) {
				emit(a, e, e.draw)
			}
			return e.Cursor
		}))
	}
	return cmd
}

func (a *app) showLogs(ctx context.Context, variables client.Variables, passes func(logEntry) bool) error {
	entries, err := collect(variables, 0, func() (p page[logEntry], err error) {
		run, err := ask[struct{ Logs []logEntry }](ctx, a, logsQuery, variables)
		if len(run.Logs) == pageSize {
			p.PageInfo.HasNextPage, p.PageInfo.EndCursor = true, run.Logs[pageSize-1].Cursor
		}
		p.Nodes = slices.DeleteFunc(run.Logs, func(e logEntry) bool { return !passes(e) })
		return p, err
	})
	if err != nil {
		return err
	}
	return showList(a, entries, func(s screen) {
		for _, e := range entries {
			e.draw(s)
		}
	})
}
