package resolvers

import (
	"context"

	"example.com/inventory/graph"
	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
)

func (query) Explain(ctx context.Context, service string, address, requirement, template, entry *string, files []*graph.FileInput, inputs *graph.JSON, inputTexts []*graph.TextInput, inputFile *graph.FileInput) ([]*graph.Explanation, error) {
	at, err := parseOptionalAddress(address)
	if err != nil {
		return nil, err
	}
	o := orderOf(ctx, new(true), nil)
	var request *topology.Request
	if template != nil || entry != nil || inputs != nil || len(inputTexts) > 0 || inputFile != nil {
		if request, err = o.propose(ctx, service, source{template, entry, files}); err != nil {
			return nil, err
		}
		if request.Inputs, err = inputsOf(inputs, inputTexts, inputFile); err != nil {
			return nil, err
		}
	}
	demands, err := o.through.Demands(ctx, service, request, given(at), given(requirement))
	if err != nil {
		return nil, err
	}
	explanations, err := matcher.Explain(ctx, o.env, demands)
	return spending(ctx, o.session, each(explanations, explanationOf), err)
}

// propose makes the request that would give a service a template, whether it exists or not.
func (o *order) propose(ctx context.Context, service string, from source) (*topology.Request, error) {
	request := &topology.Request{Verb: topology.Update, Service: service, Consent: true, Evict: true}
	stored, err := o.env.Service(ctx, service)
	if err != nil {
		return nil, err
	}
	if stored == nil && (from.id != nil || from.entry != nil) {
		request.Verb = topology.Deploy
	}
	return request, o.take(ctx, request, from)
}

func explanationOf(e *matcher.Explanation) *graph.Explanation {
	var parameters graph.JSON
	_ = parameters.UnmarshalGQL(e.Parameters) // one with an infinite bound has no JSON form, and shows as empty
	return &graph.Explanation{
		Address: e.Address, Requirement: e.Requirement, Met: e.Met, Waits: e.Waits, Proven: e.Proven, Summary: e.Summary,
		Cypher: e.Cypher, Parameters: parameters,
		Funnel:  each(e.Funnel, func(stage matcher.FunnelStage) *graph.FunnelStage { return new(graph.FunnelStage(stage)) }),
		Misses:  each(e.Misses, func(miss matcher.Miss) *graph.Miss { return new(graph.Miss(miss)) }),
		Winners: each(e.Winners, func(winner matcher.Winner) *graph.Winner { return new(graph.Winner(winner)) }),
	}
}
