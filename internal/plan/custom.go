package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// customDeployments runs a template's own deploy workflow where all of its instances are new.
func (b *builder) customDeployments() {
	if b.current == nil && !b.spec.Imported {
		b.customDeployment(b.top, b.top.template.Workflows["deploy"])
	}
	for _, d := range b.order {
		if s := b.inner[d.ID]; s != nil && d.old == nil {
			b.customDeployment(s, s.replacing(create, "deploy"))
		}
	}
}

func (b *builder) customDeployment(s *scope, workflow *tosca.Workflow) {
	if workflow == nil {
		return
	}
	begin := b.mark(topology.End{}, workflow.Name)
	var drafts []*draft
	for _, n := range s.outline.order {
		drafts = append(drafts, b.expansions[s.path(n.Name)].drafts...)
	}
	for _, d := range drafts {
		b.track(d.ID).custom = s
		b.sequence(b.track(d.ID).ready, begin, hard)
	}
	end := b.perform(flow{scope: s}, workflow, nil, begin)
	for _, d := range drafts {
		b.sequence(end, b.track(d.ID).started, hard)
	}
}

// replacing returns the workflow that takes the place of an implementation's generated deployment or
// teardown: the one mapped to the operation, or else its own of that name.
func (s *scope) replacing(p phase, name string) *tosca.Workflow {
	if workflow := s.mappedWorkflow("", string(p)); workflow != nil {
		return workflow
	}
	return s.template.Workflows[name]
}

func (s *scope) mappedWorkflow(in, op string) *tosca.Workflow {
	var found *tosca.Workflow
	for name, ops := range s.template.Substitution.Interfaces {
		if workflow := s.template.Workflows[ops[op]]; workflow != nil && (in == "" || in == name) && (found == nil || workflow.Name < found.Name) {
			found = workflow
		}
	}
	return found
}

// mapped runs the workflow, if any, to which a substituted instance's lifecycle operation is mapped.
func (b *builder) mapped(at site, p phase, after step) step {
	op := findOperation(at.node.Interfaces, string(p), false)
	if op == nil {
		return after
	}
	return b.callMapped(flow{scope: at.scope}, at, op, nil, after)
}

// customTeardowns runs a template's own undeploy workflow where all of its instances go.
func (b *builder) customTeardowns() {
	inside := map[string][]*doomed{}
	for _, x := range b.doomedList {
		if !b.forget[x.ID] {
			inside[x.Outer] = append(inside[x.Outer], x)
		}
	}
	if top := b.current.top; b.spec.Gone && !b.spec.Imported && top.template.Workflows["undeploy"] != nil {
		// The workflow knows nothing of nodes that were added later.
		base, err := b.templateOf(b.before.Spec.Template, nil)
		if b.fail(err); err == nil {
			b.customTeardown(top, top.template.Workflows["undeploy"], slices.DeleteFunc(inside[""], func(x *doomed) bool {
				return base.NodesByName[string(x.Address.Path)] == nil
			}))
		}
	}
	for _, x := range b.doomedList {
		if x.Implementation != "" && len(inside[x.ID]) > 0 {
			s, err := b.current.inside(x.Instance, "")
			if b.fail(err); s != nil {
				b.customTeardown(s, s.replacing(destroy, "undeploy"), inside[x.ID])
			}
		}
	}
}

func (b *builder) customTeardown(s *scope, workflow *tosca.Workflow, instances []*doomed) {
	if workflow == nil || len(instances) == 0 {
		return
	}
	begin, byNode := b.mark(topology.End{}, workflow.Name), map[string][]*topology.Instance{}
	for _, x := range instances {
		b.track(x.ID).custom = s
		b.sequence(b.track(x.ID).stopping, begin, hard)
		byNode[x.Address.Path.Name()] = append(byNode[x.Address.Path.Name()], x.Instance)
	}
	end := b.perform(flow{scope: s, instances: byNode}, workflow, nil, begin)
	for _, x := range instances {
		b.sequence(end, b.track(x.ID).gone, hard)
	}
}
