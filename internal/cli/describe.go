package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const (
	describeServiceQuery client.Document = `query($name: String!) { result: service(name: $name) {
		name state revision imported instanceCount templateId template { name } inputs outputs grants { network credentials }
		nodes { name count } selections { alias target } problems ` + problemFields + ` lastRun { ` + runFields + ` } } }`
	describeInstanceQuery client.Document = `query($address: String!) { result: instance(address: $address) {
		id ` + summaryFields + ` types imported observedAt host { address } outer { address } properties attributes
		capabilities { name type properties attributes available } problems ` + problemFields + `
		outgoing { totalCount nodes ` + linkFields + ` } incoming { totalCount nodes ` + linkFields + ` }
		inner { totalCount nodes { ` + summaryFields + ` } } } }`
	describeRunQuery client.Document = `query($id: ID!, $lines: Int = 100) { result: run(id: $id) {
		` + runFields + ` plan ` + planFields + ` steps(operationsOnly: true) ` + stepFields + ` } }`
	outputsQuery client.Document = `query($name: String!) { result: service(name: $name) { outputs } }`
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe SERVICE|ADDRESS|RUN",
		Short: "Show all about a service, an instance or a run",
		Example: `  inventory describe shop
  inventory describe 'platform/host[0]'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.describe(cmd.Context(), args[0]) },
	}
}

func (a *app) describe(ctx context.Context, name string) error {
	if isAddress(name) {
		instance, err := find[instanceDetail](ctx, a, "instance "+name, describeInstanceQuery, client.Variables{"address": name})
		if err != nil {
			return err
		}
		return show(a, instance, instance.draw)
	}
	service, err := ask[*serviceDetail](ctx, a, describeServiceQuery, client.Variables{"name": name})
	if err != nil {
		return err
	}
	if service != nil {
		return show(a, service, service.draw)
	}
	run, err := find[runView](ctx, a, "service or run "+name, describeRunQuery, client.Variables{"id": name})
	if err != nil {
		return err
	}
	return show(a, run, run.draw)
}

// facts prints the rows whose second cell says something.
func (s screen) facts(rows ...row) {
	var said []row
	for _, r := range rows {
		if r[1].text != "" {
			r[0] = span{r[0].text + ":", bold}
			said = append(said, r)
		}
	}
	s.align("", said)
}

type serviceDetail struct {
	serviceSummary
	Template struct {
		Name string `json:"name"`
	} `json:"template"`
	Inputs     values        `json:"inputs"`
	Outputs    values        `json:"outputs"`
	Grants     grants        `json:"grants"`
	Nodes      []serviceNode `json:"nodes"`
	Selections []selection   `json:"selections"`
	Problems   []problem     `json:"problems"`
	LastRun    *runView      `json:"lastRun"`
}

type serviceNode struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

type selection struct {
	Alias  string `json:"alias"`
	Target string `json:"target"`
}

func (d *serviceDetail) draw(s screen) {
	s.facts(cells("Service", d.Name), cells("State").withState(d.State), cells("Revision", strconv.Itoa(d.Revision)),
		cells("Template", d.Template.Name+" "+shortID(d.TemplateID)), cells("Instances", strconv.Itoa(d.InstanceCount)), cells("Grants", d.Grants.String()))
	s.section("Nodes", rowsOf("", d.Nodes, func(n serviceNode) row { return cells(n.Name, strconv.Itoa(n.Count)) }))
	s.section("Selected", rowsOf("", d.Selections, func(n selection) row { return cells(n.Alias, n.Target) }))
	s.section("Inputs", d.Inputs.rows())
	s.section("Outputs", d.Outputs.rows())
	s.section("Problems", rowsOf("", d.Problems, problem.row))
	if run := d.LastRun; run != nil {
		s.section("Last run", []row{run.row()})
		if run.Error != "" {
			s.linef("  %s", strings.ReplaceAll(run.Error, "\n", "\n  "))
		}
	}
}

type instanceDetail struct {
	instanceSummary
	Types      []string               `json:"types"`
	Imported   bool                   `json:"imported"`
	ObservedAt *time.Time             `json:"observedAt"`
	Outer      addressed              `json:"outer,omitzero"`
	Problems   []problem              `json:"problems"`
	Outgoing   page[relationshipView] `json:"outgoing"`
	Incoming   page[relationshipView] `json:"incoming"`
	Inner      page[instanceSummary]  `json:"inner"`
}

func (d *instanceDetail) draw(s screen) {
	origin := ""
	if d.Imported {
		origin = "imported"
	}
	s.facts(cells("Instance", d.Address), cells("Id", d.ID), cells("Type", strings.Join(d.Types, " < ")),
		append(cells("State"), statusSpan(d.State, d.Healthy, d.Cordoned)), cells("Origin", origin),
		cells("Host", d.Host.Address), cells("Part of", d.Outer.Address), cells("Last seen", timeText(d.ObservedAt)))
	s.section("Properties", d.Properties.rows())
	s.section("Attributes", d.Attributes.rows())
	for _, c := range d.Capabilities {
		rows := c.Properties.rows()
		for i, r := range rows {
			if free, ok := c.Available[r[0].text]; ok {
				rows[i] = r.with(valueText(free) + " free")
			}
		}
		s.section("Capability "+c.Name, append(rows, c.Attributes.rows()...))
	}
	s.section("Uses", pageRows(d.Outgoing, func(r relationshipView) row {
		return cells(r.Requirement, r.Target.Address, r.Type, r.Allocation.String())
	}))
	s.section("Used by", pageRows(d.Incoming, func(r relationshipView) row {
		return cells(r.Source.Address, r.Requirement, r.Type, r.Allocation.String())
	}))
	s.section("Implemented by", pageRows(d.Inner, instanceSummary.row))
	s.section("Problems", rowsOf("", d.Problems, problem.row))
}

func pageRows[T any](p page[T], of func(T) row) []row {
	rows := rowsOf("", p.Nodes, of)
	if left := p.TotalCount - len(p.Nodes); left > 0 {
		rows = append(rows, cells(fmt.Sprintf("... and %d more", left)))
	}
	return rows
}

func (r *runView) draw(s screen) {
	s.facts(cells("Run", r.ID), cells("Service", r.Service), cells("Change", strings.ToLower(r.Verb)), cells("State").withState(r.State),
		cells("By", r.Actor), cells("Accepted", timeText(r.CreatedAt)), cells("Took", durationText(r.StartedAt, r.FinishedAt)),
		cells("Steps", fmt.Sprintf("%d of %d done", r.Progress.Done, r.Progress.Total)))
	if r.Plan != nil {
		s.line()
		s.plan(r.Plan, false)
	}
	s.section("Operations", rowsOf("STEP,WHAT,STATE,TOOK", r.Steps, func(step stepView) row {
		return cells(strconv.Itoa(step.Index), step.label()).withState(step.State).with(durationText(step.StartedAt, step.FinishedAt))
	}))
	s.section("Outputs", r.Outputs.rows())
	if r.Error != "" {
		s.linef("\n%s", r.Error)
	}
}

func (a *app) outputsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "outputs SERVICE [NAME]",
		Aliases: []string{"output"},
		Short:   "Show a service's outputs, or the bare value of one",
		Example: `  inventory outputs shop
  curl "$(inventory outputs shop url)"`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := find[outcome](cmd.Context(), a, "service "+args[0], outputsQuery, client.Variables{"name": args[0]})
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return show(a, service.Outputs, func(s screen) { s.align("", service.Outputs.rows()) })
			}
			value, ok := service.Outputs[args[1]]
			if !ok {
				return fmt.Errorf("%s has no output %q; `inventory outputs %[1]s` lists those that it has", args[0], args[1])
			}
			return show(a, value, func(s screen) { s.linef("%s", valueText(value)) })
		},
	}
}
