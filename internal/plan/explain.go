package plan

import (
	"context"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
)

// explanation collects the demands of a pass that someone wants explained.
type explanation struct {
	address     topology.Address
	requirement string
	request     matcher.Request
	seen        map[askKey]bool
	done        bool
}

type askKey struct {
	source      topology.Address
	requirement string
	index       int
}

func (e *explanation) covers(address topology.Address, requirement string) bool {
	return (e.address == topology.Address{} || e.address == address) && (e.requirement == "" || e.requirement == requirement)
}

// offer keeps the demands that are asked about, in the setting of the first request that has one.
func (e *explanation) offer(request matcher.Request) {
	for _, d := range request.Demands {
		key := askKey{d.Source.Address, d.Requirement.Name + d.Requirement.Position.String(), d.Index}
		if e.covers(d.Source.Address, d.Requirement.Name) && !e.seen[key] {
			if e.seen[key] = true; len(e.request.Demands) == 0 {
				e.request = request
				e.request.Demands = nil
			}
			e.request.Demands = append(e.request.Demands, d)
		}
	}
}

// Demands returns what a request would ask of the matcher if the instance had no target for the
// requirement, so that it can be explained. A nil request means the service as it is; a zero address
// or an empty requirement means all.
func (p *Planner) Demands(ctx context.Context, service string, request *topology.Request, address topology.Address, requirement string) (matcher.Request, error) {
	proposed := request != nil
	if !proposed {
		request = &topology.Request{Verb: topology.Update, Service: service}
	}
	in, err := p.sources(ctx).newIntent(request)
	if err != nil {
		return matcher.Request{}, err
	}
	in.explain = &explanation{address: address, requirement: requirement}
	if address != (topology.Address{}) {
		in.touch(address)
	} else if !proposed {
		in.whole = true
	}
	_, err = in.settle()
	return in.explain.request, err
}
