package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/graph"
	"example.com/inventory/internal/client"
)

const (
	paging        = `$first: Int, $after: String`
	paged         = `first: $first, after: $after`
	summaryFields = `address type state healthy cordoned`
	problemFields = `{ address requirement kind reason }`
	linkFields    = `{ source { address } requirement index type target { address } allocation }`

	servicesQuery client.Document = `query($state: ServiceState, ` + paging + `) { result: services(state: $state, ` + paged + `) {
		nodes { name state revision imported instanceCount templateId }` + pageFields + `} }`
	instancesQuery client.Document = `query($where: InstanceFilter, $order: InstanceOrder, $values: Boolean = false, ` + paging + `) {
		result: instances(where: $where, orderBy: $order, ` + paged + `) { nodes { ` + summaryFields + ` host { address }
			... @include(if: $values) { id properties attributes capabilities { name properties attributes available } } }` + pageFields + `} }`
	relationshipsQuery client.Document = `query($source: InstanceFilter, ` + paging + `) { result: relationships(source: $source, ` + paged + `) {
		nodes ` + linkFields + pageFields + `} }`
	runsQuery client.Document = `query($service: String, $state: RunState, ` + paging + `) { result: runs(service: $service, state: $state, ` + paged + `) {
		nodes { ` + runFields + ` }` + pageFields + `} }`
	problemsQuery client.Document = `query($service: String, $optional: Boolean = false, ` + paging + `) {
		result: unmetRequirements(service: $service, optional: $optional, ` + paged + `) { nodes ` + problemFields + pageFields + `} }`
	environmentsQuery client.Document = `{ result: environments }`
	typesInUseQuery   client.Document = `{ result: instanceTypes { name profile ancestors count } }`
)

func (a *app) getCommand() *cobra.Command {
	templates := a.templateListCommand()
	templates.Use, templates.Aliases, templates.Example = "templates", []string{"template"}, "  inventory get templates"
	return parent("get", "List services, instances, relationships, runs and more",
		a.getServices(), a.getInstances(), a.getRelationships(), a.getTotals(), a.getRuns(), a.getProblems(), templates, a.getTypes(), a.getEnvironments())
}

type serviceSummary struct {
	Name          string `json:"name"`
	State         string `json:"state"`
	Revision      int    `json:"revision"`
	Imported      bool   `json:"imported"`
	InstanceCount int    `json:"instanceCount"`
	TemplateID    string `json:"templateId"`
}

func (s serviceSummary) row() row {
	template := shortID(s.TemplateID)
	if s.Imported {
		template = "(imported)"
	}
	return cells(s.Name).withState(s.State).with(strconv.Itoa(s.InstanceCount), strconv.Itoa(s.Revision), template)
}

func (a *app) getServices() *cobra.Command {
	var state string
	cmd := listing(a, "services", "List services", "NAME,STATE,INSTANCES,REVISION,TEMPLATE", serviceSummary.row,
		func(ctx context.Context, _ string) ([]serviceSummary, error) {
			return list[serviceSummary](ctx, a, servicesQuery, client.Variables{"state": optional(state)}, 0)
		})
	cmd.Example = `  inventory get services --state degraded`
	addChoice(cmd, &state, "state", "only services in this `STATE`", graph.AllServiceState)
	return cmd
}

// addressed is an instance of which only the address was asked for.
type addressed struct {
	Address string `json:"address"`
}

type instanceSummary struct {
	ID           string           `json:"id,omitempty"`
	Address      string           `json:"address"`
	Type         string           `json:"type"`
	State        string           `json:"state"`
	Healthy      bool             `json:"healthy"`
	Cordoned     bool             `json:"cordoned"`
	Host         addressed        `json:"host,omitzero"`
	Properties   values           `json:"properties,omitzero"`
	Attributes   values           `json:"attributes,omitzero"`
	Capabilities []capabilityView `json:"capabilities,omitzero"`
}

type capabilityView struct {
	Name       string `json:"name"`
	Type       string `json:"type,omitempty"`
	Properties values `json:"properties"`
	Attributes values `json:"attributes"`
	Available  values `json:"available"`
}

const instanceHeader = "ADDRESS,TYPE,STATE,HOST"

func statusSpan(state string, healthy, cordoned bool) span {
	status := stateSpan(state)
	if cordoned {
		status = span{status.text + ",cordoned", yellow}
	}
	if !healthy {
		status = span{status.text + ",unhealthy", red}
	}
	return status
}

func (i instanceSummary) row() row {
	return append(cells(i.Address, i.Type), statusSpan(i.State, i.Healthy, i.Cordoned)).with(i.Host.Address)
}

// value is what a key such as zone, host.cpus or free.host.cpus names. An attribute comes before a property.
func (i instanceSummary) value(text string) json.RawMessage {
	key, holder := parseValueKey(text), capabilityView{Properties: i.Properties, Attributes: i.Attributes}
	if key.Capability != nil {
		at := slices.IndexFunc(i.Capabilities, func(c capabilityView) bool { return c.Name == *key.Capability })
		if at < 0 {
			return nil
		}
		holder = i.Capabilities[at]
	}
	if key.Available != "" {
		return holder.Available[key.Available]
	}
	if value, ok := holder.Attributes[key.Value]; ok {
		return value
	}
	return holder.Properties[key.Value]
}

func (a *app) getInstances() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "instances [SERVICE]",
		Aliases: []string{"instance"},
		Short:   "List instances",
		Example: `  inventory get instances shop
  inventory get instances --type Host --where zone=east --free 'host.cpus>=2'
  inventory get instances --show zone,host.memory --sort=-host.memory --limit 10`,
		Args: cobra.MaximumNArgs(1),
	}
	filter := addFilterFlags(cmd)
	shown := cmd.Flags().StringSlice("show", nil, "add a column for each of these `KEYS`, such as zone, host.cpus or free.host.cpus")
	sortBy := cmd.Flags().String("sort", "", "sort by a `KEY`; with a minus before it, the greatest first")
	limit := cmd.Flags().Int("limit", 0, "list at most `N`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filter.Service = strings.Join(args, "")
		where, err := filter.build()
		if err != nil {
			return err
		}
		variables := client.Variables{"where": where, "values": a.json || len(*shown) > 0}
		if key, descending := strings.CutPrefix(*sortBy, "-"); key != "" {
			variables["order"] = client.Variables{"by": parseKey(key), "descending": descending}
		}
		instances, err := list[instanceSummary](cmd.Context(), a, instancesQuery, variables, *limit)
		if err != nil {
			return err
		}
		header := strings.ToUpper(strings.Join(append([]string{instanceHeader}, *shown...), ","))
		return showTable(a, header, instances, func(i instanceSummary) row {
			r := i.row()
			for _, key := range *shown {
				r = r.with(valueText(i.value(key)))
			}
			return r
		})
	}
	return cmd
}

type relationshipView struct {
	Source      addressed `json:"source"`
	Requirement string    `json:"requirement"`
	Index       int       `json:"index"`
	Type        string    `json:"type"`
	Target      addressed `json:"target"`
	Allocation  values    `json:"allocation"`
}

func (r relationshipView) row() row {
	return cells(r.Source.Address, r.Requirement, r.Target.Address, r.Type, r.Allocation.String())
}

func (a *app) getRelationships() *cobra.Command {
	var filter *filterFlags
	cmd := listing(a, "relationships [SERVICE]", "List the relationships whose source passes the filter", "SOURCE,REQUIREMENT,TARGET,TYPE,ALLOCATION", relationshipView.row,
		func(ctx context.Context, service string) ([]relationshipView, error) {
			filter.Service = service
			source, err := filter.build()
			if err != nil {
				return nil, err
			}
			return list[relationshipView](ctx, a, relationshipsQuery, client.Variables{"source": source}, 0)
		})
	cmd.Example = `  inventory get relationships shop --node web`
	filter = addFilterFlags(cmd)
	return cmd
}

func (r runView) row() row {
	steps := strconv.Itoa(r.Progress.Done) + "/" + strconv.Itoa(r.Progress.Total)
	return cells(r.ID, r.Service, strings.ToLower(r.Verb)).withState(r.State).with(steps, timeText(r.CreatedAt), durationText(r.StartedAt, r.FinishedAt), r.Actor)
}

func (a *app) getRuns() *cobra.Command {
	var state string
	var limit int
	cmd := listing(a, "runs [SERVICE]", "List runs, newest first", "ID,SERVICE,CHANGE,STATE,STEPS,ACCEPTED,TOOK,BY", runView.row,
		func(ctx context.Context, service string) ([]runView, error) {
			return list[runView](ctx, a, runsQuery, client.Variables{"service": optional(service), "state": optional(state)}, limit)
		})
	cmd.Example = `  inventory get runs shop --state failed`
	addChoice(cmd, &state, "state", "only runs in this `STATE`", graph.AllRunState)
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N`; 0 lists all")
	return cmd
}

type problem struct {
	Address     string `json:"address"`
	Requirement string `json:"requirement"`
	Kind        string `json:"kind"`
	Reason      string `json:"reason"`
}

func (p problem) row() row { return cells(p.Address, p.Requirement).withState(p.Kind).with(p.Reason) }

func (a *app) getProblems() *cobra.Command {
	var all bool
	cmd := listing(a, "problems [SERVICE]", "List requirements that lack a target, or whose target no longer fits", "ADDRESS,REQUIREMENT,KIND,REASON", problem.row,
		func(ctx context.Context, service string) ([]problem, error) {
			return list[problem](ctx, a, problemsQuery, client.Variables{"service": optional(service), "optional": all}, 0)
		})
	cmd.Example = `  inventory get problems shop`
	cmd.Flags().BoolVar(&all, "optional", false, "list optional requirements too")
	return cmd
}

func (a *app) getTypes() *cobra.Command {
	type typeInUse struct {
		Name      string   `json:"name"`
		Profile   string   `json:"profile,omitempty"`
		Ancestors []string `json:"ancestors"`
		Count     int      `json:"count"`
	}
	return listing(a, "types", "List the node types that have instances", "NAME,INSTANCES,PROFILE,DERIVED FROM",
		func(t typeInUse) row {
			return cells(t.Name, strconv.Itoa(t.Count), t.Profile, strings.Join(t.Ancestors, " < "))
		},
		func(ctx context.Context, _ string) ([]typeInUse, error) {
			return ask[[]typeInUse](ctx, a, typesInUseQuery, nil)
		})
}

func (a *app) getEnvironments() *cobra.Command {
	return listing(a, "environments", "List the environments that are in use", "NAME", func(name string) row { return cells(name) },
		func(ctx context.Context, _ string) ([]string, error) {
			return ask[[]string](ctx, a, environmentsQuery, nil)
		})
}
