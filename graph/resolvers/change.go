package resolvers

import (
	"context"
	"math"

	"example.com/inventory/graph"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// order is how a change is asked for.
type order struct {
	*session
	uploaded
	graph.ChangeOptions
	dryRun bool
}

func orderOf(ctx context.Context, dryRun *bool, options *graph.ChangeOptions) *order {
	s := sessionOf(ctx)
	return &order{session: s, uploaded: uploaded{through: s.runs}, ChangeOptions: given(options), dryRun: given(dryRun)}
}

func (o *order) options() orchestrate.Options {
	return orchestrate.Options{Actor: o.principal.Name, DryRun: o.dryRun, Save: given(o.Save), Key: given(o.IdempotencyKey)}
}

// take gives the request its template. A saved plan needs it stored.
func (o *order) take(ctx context.Context, request *topology.Request, from source) (err error) {
	o.uploaded, err = o.upload(ctx, from, o.dryRun && !given(o.Save))
	request.Template = o.digest
	return err
}

func (o *order) submit(ctx context.Context, request *topology.Request) (*graph.Change, error) {
	if given(o.MaxUnavailable) < 0 {
		return nil, invalid("`maxUnavailable` cannot be negative")
	}
	request.Evict, request.Consent, request.MaxUnavailable = given(o.Evict), given(o.Consent), given(o.MaxUnavailable)
	change, err := o.through.Submit(ctx, request, o.options())
	return o.answer(ctx, request.Service, change, err)
}

// submitAt submits a request about the instance at an address.
func (o *order) submitAt(ctx context.Context, address string, request *topology.Request) (_ *graph.Change, err error) {
	if request.Address, err = parseAddress(address); err != nil {
		return nil, err
	}
	request.Service = request.Address.Service
	return o.submit(ctx, request)
}

func (o *order) answer(ctx context.Context, service string, c *orchestrate.Change, err error) (*graph.Change, error) {
	if err != nil {
		return nil, err
	}
	if c.Run != nil {
		service = c.Run.Service
		// The change has been accepted, so a failure to wait must not read as a refusal.
		if patience := waitOf(o.Wait); patience > 0 && !c.Run.State.Ended() {
			if run, _ := o.runs.Wait(ctx, c.Run.ID, patience); run != nil {
				c.Run = run
			}
		}
	}
	run := o.runOf(c.Run)
	return &graph.Change{Run: run, SavedPlan: unlessZero(c.Saved), Warnings: o.warnings, ChangeLinks: change{o.session, service, c.Plan, run}}, nil
}

type change struct {
	*session
	name string
	plan *topology.Plan
	run  *graph.Run
}

func (c change) Service(ctx context.Context) (*graph.Service, error) { return c.service(ctx, c.name) }

func (c change) Plan(ctx context.Context) (*graph.Plan, error) {
	if c.plan == nil && c.run != nil {
		return c.run.Plan(ctx)
	}
	if c.plan == nil {
		return nil, nil
	}
	return c.planOf(c.plan, len(c.plan.Steps), func(context.Context) ([]topology.StepReport, error) { return plannedSteps(c.plan), nil }), nil
}

// inputsOf takes the three ways to give values.
func inputsOf(values *graph.JSON, texts []*graph.TextInput, file *graph.FileInput) (inputs topology.Inputs, err error) {
	if values != nil {
		var all tosca.Value
		if err := all.UnmarshalJSON([]byte(*values)); err != nil {
			return inputs, invalid("the values cannot be read: %w", err)
		} else if all.Kind() != tosca.Map {
			return inputs, invalid("values are given as one JSON object, by name")
		}
		inputs.Values = all.Fields()
	}
	for _, text := range texts {
		if inputs.Texts == nil {
			inputs.Texts = map[string]string{}
		}
		inputs.Texts[text.Name] = text.Text
	}
	if file != nil {
		content, err := contentOf(file)
		inputs.FileName, inputs.File = file.Path, string(content)
		return inputs, err
	}
	return inputs, nil
}

func (s *session) grantsOf(grants *graph.GrantsInput) (*topology.Grants, error) {
	if grants == nil {
		return nil, nil
	}
	for _, name := range grants.Credentials {
		if !s.Runner.HasCredential(name) {
			return nil, topology.Refuse(topology.NotFound, "the server's settings have no credentials named %q", name)
		}
	}
	return &topology.Grants{Network: given(grants.Network), Credentials: grants.Credentials}, nil
}

func (o *order) define(ctx context.Context, request *topology.Request, from source, inputs *graph.JSON, texts []*graph.TextInput, file *graph.FileInput, grants *graph.GrantsInput) (_ *graph.Change, err error) {
	if request.Inputs, err = inputsOf(inputs, texts, file); err != nil {
		return nil, err
	}
	if request.Grants, err = o.grantsOf(grants); err != nil {
		return nil, err
	}
	if err := o.take(ctx, request, from); err != nil {
		return nil, err
	}
	return o.submit(ctx, request)
}

func (mutation) Deploy(ctx context.Context, service string, template, entry *string, files []*graph.FileInput, inputs *graph.JSON, inputTexts []*graph.TextInput, inputFile *graph.FileInput, grants *graph.GrantsInput, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	if template == nil && entry == nil {
		return nil, errNoSource()
	}
	request := &topology.Request{Verb: topology.Deploy, Service: service}
	return orderOf(ctx, dryRun, options).define(ctx, request, source{template, entry, files}, inputs, inputTexts, inputFile, grants)
}

func (mutation) Update(ctx context.Context, service string, template, entry *string, files []*graph.FileInput, inputs *graph.JSON, inputTexts []*graph.TextInput, inputFile *graph.FileInput, grants *graph.GrantsInput, renames []*graph.RenameInput, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	request := &topology.Request{Verb: topology.Update, Service: service, Renames: map[string]string{}}
	for _, rename := range renames {
		request.Renames[rename.From] = rename.To
	}
	return orderOf(ctx, dryRun, options).define(ctx, request, source{template, entry, files}, inputs, inputTexts, inputFile, grants)
}

func (mutation) Rollback(ctx context.Context, service string, revision *int, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submit(ctx, &topology.Request{Verb: topology.Rollback, Service: service, Revision: given(revision)})
}

func (mutation) Scale(ctx context.Context, service, node string, count, by *int, remove []int, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	ways := 0
	for _, taken := range []bool{count != nil, by != nil, len(remove) > 0} {
		if taken {
			ways++
		}
	}
	if ways != 1 {
		return nil, invalid("give exactly one of `count`, `by` and `remove`")
	}
	return orderOf(ctx, dryRun, options).submit(ctx, &topology.Request{
		Verb: topology.Scale, Service: service, Node: topology.NodePath(node), Count: count, By: given(by), Remove: remove,
	})
}

func (mutation) AddNodes(ctx context.Context, service, entry string, files []*graph.FileInput, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	bundle, err := bundleOf(entry, files)
	if err != nil {
		return nil, err
	}
	o := orderOf(ctx, dryRun, options)
	digest, err := o.runs.UploadAddition(ctx, bundle)
	if err != nil {
		return nil, err
	}
	return o.submit(ctx, &topology.Request{Verb: topology.Add, Service: service, Addition: digest})
}

func (mutation) RemoveNode(ctx context.Context, service, node string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submit(ctx, &topology.Request{Verb: topology.Remove, Service: service, Node: topology.NodePath(node)})
}

func (mutation) Undeploy(ctx context.Context, service string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submit(ctx, &topology.Request{Verb: topology.Undeploy, Service: service})
}

func (mutation) Refresh(ctx context.Context, service string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submit(ctx, &topology.Request{Verb: topology.Refresh, Service: service})
}

func (mutation) Heal(ctx context.Context, address string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submitAt(ctx, address, &topology.Request{Verb: topology.Heal})
}

func (mutation) Cordon(ctx context.Context, address string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submitAt(ctx, address, &topology.Request{Verb: topology.Cordon})
}

func (mutation) Uncordon(ctx context.Context, address string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submitAt(ctx, address, &topology.Request{Verb: topology.Uncordon})
}

func (mutation) Drain(ctx context.Context, address string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submitAt(ctx, address, &topology.Request{Verb: topology.Drain})
}

func (mutation) Forget(ctx context.Context, address string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	return orderOf(ctx, dryRun, options).submitAt(ctx, address, &topology.Request{Verb: topology.Forget})
}

func (mutation) Relink(ctx context.Context, address, requirement string, index *int, to *string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	target, err := parseOptionalAddress(to)
	if err != nil {
		return nil, err
	}
	return orderOf(ctx, dryRun, options).submitAt(ctx, address, &topology.Request{Verb: topology.Relink, Requirement: requirement, Index: given(index), To: target})
}

func (mutation) Call(ctx context.Context, operation string, address, service *string, where *graph.InstanceFilter, inputs *graph.JSON, inputTexts []*graph.TextInput, inputFile *graph.FileInput, dryRun *bool, options *graph.ChangeOptions) (_ *graph.Change, err error) {
	o, request := orderOf(ctx, dryRun, options), &topology.Request{Verb: topology.Call, Service: given(service), Name: operation}
	if request.Inputs, err = inputsOf(inputs, inputTexts, inputFile); err != nil {
		return nil, err
	}
	switch {
	case address != nil && service == nil && where == nil:
		return o.submitAt(ctx, *address, request)
	case address != nil || service == nil:
		return nil, invalid("give either `address`, or `service` with or without `where`")
	}
	filter, err := filterOf(where)
	if err != nil {
		return nil, err
	}
	found, err := o.env.List(ctx, store.Listing{
		Filter: &store.Filter{Service: service, And: []*store.Filter{filter}}, Limit: math.MaxInt32, Look: store.Look{Parts: store.PartID},
	})
	if err != nil {
		return nil, err
	}
	if request.Instances = each(found[0], func(f *store.Found) string { return f.ID }); len(request.Instances) == 0 {
		return nil, topology.Refuse(topology.NotFound, "no instance of %s passes the filter", *service)
	}
	return o.submit(ctx, request)
}

func (mutation) RunWorkflow(ctx context.Context, service, workflow string, inputs *graph.JSON, inputTexts []*graph.TextInput, inputFile *graph.FileInput, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	request := &topology.Request{Verb: topology.Workflow, Service: service, Name: workflow}
	return orderOf(ctx, dryRun, options).define(ctx, request, source{}, inputs, inputTexts, inputFile, nil)
}

func (mutation) ApplyPlan(ctx context.Context, id string, options *graph.ChangeOptions) (*graph.Change, error) {
	o := orderOf(ctx, nil, options)
	change, err := o.runs.Apply(ctx, id, o.options())
	return o.answer(ctx, "", change, err)
}

func (mutation) Resume(ctx context.Context, service string, skip []string, dryRun *bool, options *graph.ChangeOptions) (*graph.Change, error) {
	o := orderOf(ctx, dryRun, options)
	change, err := o.runs.Resume(ctx, service, skip, o.options())
	return o.answer(ctx, service, change, err)
}

func (mutation) Notify(ctx context.Context, address, notification string, outputs *graph.JSON, outputTexts []*graph.TextInput) (_ *string, err error) {
	o, news := orderOf(ctx, nil, nil), topology.Notification{Name: notification}
	if news.Address, err = parseAddress(address); err != nil {
		return nil, err
	}
	if news.Outputs, err = inputsOf(outputs, outputTexts, nil); err != nil {
		return nil, err
	}
	change, err := o.runs.Notify(ctx, news, o.options())
	if err != nil || change.Run == nil {
		return nil, err
	}
	return &change.Run.ID, nil
}
