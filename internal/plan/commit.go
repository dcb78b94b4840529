package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// writes are the instances and relationships that a plan writes, as the steps that it can carry out
// at once leave them.
type writes struct {
	drafts        map[string]*draft
	leaving       map[string]*topology.Instance
	relationships map[string]*topology.Relationship
	deleted       map[string]bool
	tasks         []topology.Task
}

func (w *writes) instance(id string) *topology.Instance {
	if i := w.leaving[id]; i != nil {
		return i
	}
	if d := w.drafts[id]; d != nil {
		return d.Instance
	}
	return nil
}

// take carries a mark out in memory, unless it touches what the plan does not write.
func (w *writes) take(s *topology.Step) bool {
	for _, e := range s.Done {
		if e.Relationship == "" && w.instance(e.Instance) == nil || e.Relationship != "" && w.relationships[e.Relationship] == nil {
			return false
		}
	}
	for _, e := range s.Done {
		switch {
		case e.Relationship != "":
			w.deleted[e.Relationship] = e.Delete
			e.ApplyToRelationship(w.relationships[e.Relationship])
		case e.Delete:
			w.deleted[e.Instance] = true
		default:
			e.ApplyTo(w.instance(e.Instance))
		}
	}
	w.tasks = append(w.tasks, s.Tasks...)
	return true
}

func (b *builder) finishPlan() (*topology.Plan, error) {
	sorted, err := b.sorted()
	if err != nil {
		return nil, err
	}
	impossible := b.impossible(sorted)
	for _, d := range b.order {
		if d.restart && impossible[b.tracks[d.ID].started] { // what cannot be started again is not stopped
			b.sequence(never, b.tracks[d.ID].out, hard)
		}
	}
	plan := &topology.Plan{Changes: append(b.describe(), b.elsewhere...), Notes: b.notes}
	w := b.writes()
	var left []*topology.Step
	plan.Steps, left = b.reduce(sorted, w.take)
	for _, s := range left {
		if d := b.drafts[s.Instance.ID]; d != nil && !d.frozen && len(s.Done)+len(s.Begin) > 0 || d != nil && s.Kind == topology.Evaluate {
			if !slices.ContainsFunc(d.Wants, func(w topology.Want) bool { return w.Kind == topology.Waiting }) {
				d.Wants = append(d.Wants, topology.Want{Kind: topology.Waiting, Reason: d.Address.String() + " waits for what it needs"})
			}
		}
	}
	if err := b.addFollowUps(plan); err != nil {
		return nil, err
	}
	commit := &plan.Commit
	commit.Tasks, commit.TakesOver = w.tasks, !b.narrow && !b.request.Within
	b.commitDrafts(commit, w)
	b.commitDeletions(commit, w)
	b.commitSelections(commit)
	if err := b.commitCordons(commit); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(b.guards)) {
		commit.Guards = append(commit.Guards, b.guards[id])
	}
	if b.isChange(plan) {
		commit.Service = b.service
	}
	plan.Affected = affected(plan)
	return plan, nil
}

func (b *builder) writes() *writes {
	w := &writes{
		drafts: b.drafts, leaving: make(map[string]*topology.Instance, len(b.doomedList)),
		relationships: make(map[string]*topology.Relationship, len(b.links)),
		deleted:       map[string]bool{}, tasks: b.tasks,
	}
	for _, x := range b.doomedList {
		leaving := *x.Instance
		if leaving.Flags, leaving.Wants = leaving.Flags|topology.Leaving, nil; b.forget[x.ID] {
			leaving.Flags &^= topology.Made | topology.Running
		}
		w.leaving[x.ID] = &leaving
	}
	for id, l := range b.links {
		w.relationships[id] = l.Relationship
	}
	for _, c := range b.cuts {
		w.relationships[c.ID] = c.Relationship
	}
	return w
}

func (b *builder) commitDrafts(commit *topology.Commit, w *writes) {
	for _, d := range b.order {
		for _, l := range d.links {
			if l.old == nil {
				commit.Link = append(commit.Link, l.Relationship)
			} else if !sameRelationship(l.old, l.Relationship) {
				commit.Rewrite = append(commit.Rewrite, l.Relationship)
			}
		}
		if d.old != nil && sameInstance(d.old, d.Instance) && !b.edited[string(d.Address.Path)] {
			continue
		}
		d.rememberMaker()
		if !d.frozen {
			d.Revision = b.service.Revision
		}
		if template := d.scope.template; !d.frozen && !d.Flags.Has(topology.Imported) {
			if d.Template = template.Digest; !slices.Contains(commit.Templates, template) {
				commit.Templates = append(commit.Templates, template)
			}
		}
		if d.old == nil {
			commit.Create = append(commit.Create, d.Instance)
		} else {
			commit.Save = append(commit.Save, d.Instance)
		}
	}
	for _, c := range b.cuts {
		if w.deleted[c.ID] {
			commit.Unlink = append(commit.Unlink, c.Relationship)
		} else {
			commit.Rewrite = append(commit.Rewrite, c.Relationship)
		}
	}
}

func (b *builder) commitDeletions(commit *topology.Commit, w *writes) {
	for _, x := range b.doomedList {
		b.guardUsers(x.Instance)
		if w.deleted[x.ID] {
			commit.Delete = append(commit.Delete, x.Instance)
		} else {
			commit.Save = append(commit.Save, w.leaving[x.ID])
		}
	}
	for _, r := range b.released {
		if !w.deleted[r.Source.ID] {
			commit.Rewrite = append(commit.Rewrite, r)
		}
	}
}

// guardUsers has the commit check that an instance is as it was read, and has gained no user.
func (b *builder) guardUsers(i *topology.Instance) {
	b.guards[i.ID] = topology.Guard{ID: i.ID, Version: i.Version, Links: true, Linked: i.Linked}
}

func (b *builder) commitSelections(commit *topology.Commit) {
	had := map[topology.Address]string{}
	for _, s := range b.before.Selections {
		if had[s.Alias] = s.Target.ID; b.selected[s.Alias].ID != s.Target.ID {
			commit.Unselect = append(commit.Unselect, s)
		}
	}
	spec, nodes := &b.service.Spec, b.service.Nodes
	spec.Awaited = slices.DeleteFunc(spec.Awaited, func(s topology.Selection) bool {
		return !nodes[s.Alias.Path].Has(s.Alias.Index) || b.selected[s.Alias].ID != "" || b.byAddress[s.Alias] != nil
	})
	for _, s := range spec.Awaited {
		nodes[s.Alias.Path] = nodes[s.Alias.Path].Minus(topology.Only(s.Alias.Index))
	}
	slices.SortFunc(b.service.Wants, func(x, y topology.SelectionWant) int { return x.Alias.Compare(y.Alias) })
	b.service.Selections = nil
	for _, alias := range slices.SortedFunc(maps.Keys(b.selected), topology.Address.Compare) {
		s := topology.Selection{Alias: alias, Target: b.selected[alias]}
		if b.service.Selections = append(b.service.Selections, s); had[alias] != s.Target.ID {
			commit.Select = append(commit.Select, s)
		}
	}
}

// commitCordons writes the flag on an instance that the plan does not write anyway.
func (b *builder) commitCordons(commit *topology.Commit) error {
	for id, on := range b.cordon {
		i, err := b.stored.Instance(id)
		if err != nil {
			return err
		}
		if b.drafts[id] == nil && b.doomed[id] == nil && cordon(i.Flags, on) != i.Flags {
			changed := *i
			changed.Flags = cordon(i.Flags, on)
			commit.Save = append(commit.Save, &changed)
		}
		if b.request.Verb == topology.Drain {
			b.guardUsers(i)
		}
	}
	return nil
}

// isChange reports whether there is anything to commit.
func (b *builder) isChange(plan *topology.Plan) bool {
	c, before, after := &plan.Commit, b.before, b.service
	writes := len(c.Create) + len(c.Save) + len(c.Delete) + len(c.Link) + len(c.Rewrite) + len(c.Unlink) + len(c.Select) + len(c.Unselect)
	return b.current == nil || writes+len(plan.Steps)+len(c.Tasks) > 0 || c.TakesOver && (before.Unfinished || after.Spec.Gone) ||
		!sameWish(&before.Spec, &after.Spec) || !slices.Equal(before.Spec.Given, after.Spec.Given) ||
		!slices.Equal(before.Spec.Awaited, after.Spec.Awaited) || !maps.EqualFunc(before.Nodes, after.Nodes, slices.Equal) ||
		before.Spec.Grants.Network != after.Spec.Grants.Network || !slices.Equal(before.Spec.Grants.Credentials, after.Spec.Grants.Credentials) ||
		!sameValues(before.Outputs, after.Outputs) || !slices.Equal(before.Wants, after.Wants)
}

func affected(plan *topology.Plan) []string {
	var services []string
	add := func(tasks []topology.Task) {
		for _, task := range tasks {
			services = append(services, task.Service)
		}
	}
	add(plan.Commit.Tasks)
	for n := range plan.Steps {
		add(plan.Steps[n].Tasks)
	}
	slices.Sort(services)
	return slices.Compact(services)
}
