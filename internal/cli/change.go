package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/topology"
)

// signature is a mutation that answers with a Change, as the schema declares it, less `options`.
type signature string

const applyPlanChange signature = `applyPlan(id: ID!)`

func (s signature) document() client.Document {
	field, parameters, _ := strings.Cut(strings.TrimSuffix(string(s), ")"), "(")
	var declared, passed []string
	for parameter := range strings.SplitSeq(parameters+", options: ChangeOptions", ", ") {
		name, _, _ := strings.Cut(parameter, ":")
		declared, passed = append(declared, "$"+parameter), append(passed, name+": $"+name)
	}
	return client.Document(fmt.Sprintf(`mutation(%s, $lines: Int) { result: %s(%s) { warnings savedPlan plan %s run { %s } service %s } }`,
		strings.Join(declared, ", "), field, strings.Join(passed, ", "), planFields, runFields, outcomeFields))
}

// change is the answer to such a mutation, and what --json prints of it.
type change struct {
	Plan      *planView `json:"plan"`
	SavedPlan string    `json:"savedPlan,omitempty"`
	Run       *runView  `json:"run"`
	Service   *outcome  `json:"service"`
	Warnings  []string  `json:"warnings"`

	// sent is when this process asked for it, if it did. A run's own times leave its planning out.
	sent *time.Time
}

type changeOptions struct {
	IdempotencyKey string  `json:"idempotencyKey,omitempty"`
	Evict          bool    `json:"evict,omitempty"`
	Consent        bool    `json:"consent,omitempty"`
	MaxUnavailable int     `json:"maxUnavailable,omitempty"`
	Wait           float64 `json:"wait,omitempty"`
	Save           bool    `json:"save,omitempty"`
}

const (
	// firstWait is how many seconds a mutation waits for its run, so a quick change is one request.
	firstWait = 0.5
	// interruptGrace is how long after Ctrl-C the answer is still awaited, to learn the run's id.
	interruptGrace = 2 * time.Second
	// summaryLines and planLines are how many differences are shown with a run, and with --plan.
	summaryLines = 20
	planLines    = 1_000_000
)

// changer carries out one changing command.
type changer struct {
	*app
	signature    signature
	options      changeOptions
	plan, noWait bool
	planShown    bool
	warnings     []string
	// report adds to the printed result of a run that succeeded.
	report func(context.Context, *runView) error
}

// changing completes a changing command, whose prepare turns its arguments into the mutation's.
func (a *app) changing(cmd *cobra.Command, s signature, prepare func(ctx context.Context, args []string) (client.Variables, error)) *changer {
	c := &changer{app: a, signature: s}
	flags := cmd.Flags()
	if strings.Contains(string(s), "dryRun") {
		flags.BoolVar(&c.plan, "plan", false, "print the plan and change nothing")
		flags.BoolVar(&c.options.Save, "save-plan", false, "as --plan, and keep the plan for 'inventory apply'")
	}
	flags.BoolVarP(&c.options.Consent, "yes", "y", false, "ask no questions")
	flags.BoolVar(&c.noWait, "no-wait", false, "return once the run is accepted")
	flags.IntVar(&c.options.MaxUnavailable, "max-unavailable", 0, "take at most `N` instances of a node out of service at once")
	flags.StringVar(&c.options.IdempotencyKey, "idempotency-key", "", "make the change once, however often it is sent with this `KEY`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if c.options.MaxUnavailable < 1 && flags.Changed("max-unavailable") {
			return usagef("--max-unavailable must be at least 1")
		}
		variables, err := prepare(cmd.Context(), args)
		if err != nil {
			return err
		}
		return c.carryOut(cmd.Context(), variables)
	}
	return c
}

// evicting adds --evict to a command that may delete instances.
func (c *changer) evicting(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.options.Evict, "evict", false, "move other services off what is deleted")
	return cmd
}

func (c *changer) carryOut(ctx context.Context, variables client.Variables) error {
	if c.plan || c.options.Save {
		return c.showPlan(ctx, variables)
	}
	err := c.run(ctx, c.signature, variables)
	if !client.HasCode(err, string(topology.NeedsConsent)) {
		return err
	}
	if !c.canAsk() {
		return fmt.Errorf("%w\nNothing was changed. See the plan with --plan, and allow it with --yes", err)
	}
	return c.askFirst(ctx, variables)
}

// askFirst saves the plan that it shows, so that exactly what was agreed to is carried out.
func (c *changer) askFirst(ctx context.Context, variables client.Variables) error {
	c.options.Consent = true
	if c.signature != applyPlanChange {
		proposed, err := c.propose(ctx, variables, true)
		if err != nil {
			return err
		}
		screenOf(c.stderr).plan(proposed.Plan, false)
		c.planShown = true
		variables = client.Variables{"id": proposed.SavedPlan}
	}
	if !c.confirm(ctx, "This deletes or replaces instances. Go on?") {
		return errors.New("nothing was changed")
	}
	return c.run(ctx, applyPlanChange, variables)
}

func (c *changer) propose(ctx context.Context, variables client.Variables, save bool) (change, error) {
	options := c.options
	options.Consent, options.Save, options.IdempotencyKey = true, save, ""
	variables["dryRun"], variables["options"], variables["lines"] = true, options, planLines
	return ask[change](ctx, c.app, c.signature.document(), variables)
}

func (c *changer) showPlan(ctx context.Context, variables client.Variables) error {
	answer, err := c.propose(ctx, variables, c.options.Save)
	if err != nil {
		return err
	}
	c.passWarnings(&answer)
	return show(c.app, answer, func(s screen) {
		s.plan(answer.Plan, false)
		if answer.SavedPlan != "" {
			s.linef("Saved. To carry it out: inventory apply %s", answer.SavedPlan)
		}
	})
}

// passWarnings prints the client's warnings and the server's, unless they go into the JSON.
func (c *changer) passWarnings(answer *change) {
	answer.Warnings, c.warnings = mergeWarnings(c.warnings, answer.Warnings), nil
	if c.json {
		return
	}
	for _, warning := range answer.Warnings {
		c.warn(warning)
	}
}

func (c *changer) run(ctx context.Context, s signature, variables client.Variables) error {
	answer, err := c.submit(ctx, s, variables)
	if err != nil {
		return err
	}
	c.passWarnings(&answer)
	if c.noWait && (!answer.Run.ended() || answer.Run.State == succeeded) {
		return show(c.app, answer, func(s screen) { s.linef("%s", answer.Run.ID) })
	}
	if err := c.follow(ctx, &answer, c.json); err != nil {
		return err
	}
	if err := c.conclude(ctx, &answer); err != nil || c.report == nil || c.json {
		return err
	}
	return c.report(ctx, answer.Run)
}

func (c *changer) submit(ctx context.Context, s signature, variables client.Variables) (change, error) {
	options := c.options
	if !c.noWait {
		options.Wait = firstWait
	}
	variables["options"], variables["lines"] = options, summaryLines
	if c.json {
		variables["lines"] = pageSize
	} else if c.planShown {
		variables["lines"] = 0
	}
	if err := ctx.Err(); err != nil {
		return change{}, err
	}
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(interruptGrace, cancel) })()
	sent := time.Now()
	answer, err := ask[change](lingering, c.app, s.document(), variables)
	answer.sent = &sent
	if lost := (*client.Unreachable)(nil); errors.As(err, &lost) && !lost.Unsent() {
		return answer, fmt.Errorf("%w\nThe change may have been accepted; `inventory get runs` shows whether it was", err)
	}
	return answer, err
}
