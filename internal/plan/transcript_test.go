package plan_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// report prints a plan's differences and the order of its steps, and how its run ends.
func (s *scenario) report(change *orchestrate.Change) {
	if plan := change.Plan; plan != nil {
		for _, d := range plan.Changes {
			line := fmt.Sprintf("%s %s", d.Action, d.Address)
			if d.Action != topology.Creates {
				line += ": " + d.Reason
				for _, v := range d.Values {
					line += fmt.Sprintf(" (%s: %s -> %s)", v.Name, v.Old, v.New)
				}
			}
			s.say("%s", line)
		}
		for _, note := range plan.Notes {
			s.say("note: %s", note)
		}
		s.printOrder(plan.Steps)
	}
	run, err := s.env.Wait(s.Context(), change.Run.ID, patience)
	require.NoError(s, err)
	if run.State != topology.RunSucceeded {
		first, _, _ := strings.Cut(run.Error, "\n")
		s.say("%s: %s", run.State, first)
	}
	if len(run.Results) > 0 {
		s.say("results %s", tosca.MapValue(run.Results))
	}
}

// printOrder prints each step that does something with those that it directly waits for.
func (s *scenario) printOrder(steps []topology.Step) {
	shown := func(n int) bool { return steps[n].Kind != topology.Mark && steps[n].Kind != topology.Evaluate }
	title := func(n int) string {
		text := steps[n].Name
		if steps[n].Instance.ID != "" {
			text = steps[n].Instance.Address.Local() + " " + text
		}
		if steps[n].Target.ID != "" {
			text += " " + steps[n].Target.Address.Local()
		}
		return text
	}
	ancestors := make([]map[int]bool, len(steps))
	var lines []string
	for n, step := range steps {
		ancestors[n] = map[int]bool{}
		for _, on := range slices.Concat(step.After, step.Catch) {
			ancestors[n][on] = true
			maps.Copy(ancestors[n], ancestors[on])
		}
		var direct []string
		for on := range ancestors[n] {
			if shown(on) && !slices.ContainsFunc(slices.Collect(maps.Keys(ancestors[n])), func(o int) bool { return shown(o) && ancestors[o][on] }) {
				direct = append(direct, title(on))
			}
		}
		if slices.Sort(direct); shown(n) {
			lines = append(lines, strings.TrimSuffix("| "+title(n)+" < "+strings.Join(direct, ", "), " < "))
		}
	}
	for _, line := range lines {
		s.say("%s", line)
	}
}

// printJournal prints, by instance, what has run since it was last called.
func (s *scenario) printJournal() {
	path := filepath.Join(s.control, "journal")
	text, _ := os.ReadFile(path) // there is none if nothing ran
	require.NoError(s, os.RemoveAll(path))
	ran := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		who, what, _ := strings.Cut(strings.TrimSpace(line), " ")
		ran[who] = append(ran[who], what)
	}
	for _, who := range slices.Sorted(maps.Keys(ran)) {
		s.say("ran %s: %s", who, strings.Join(ran[who], " "))
	}
}

// show prints a service as it is stored.
func (s *scenario) show(name string) {
	service, err := s.stored.Service(s.Context(), name)
	require.NoError(s, err)
	if service == nil {
		s.say("no such service")
		return
	}
	s.say("%s inputs %s outputs %s", service.State, tosca.MapValue(service.Spec.Inputs), tosca.MapValue(service.Outputs))
	for _, selection := range service.Selections {
		s.say("%s selects %s", selection.Alias.Local(), selection.Target.Address)
	}
	for _, want := range service.Wants {
		problems, err := s.stored.Problems(s.Context(), []string{name}, false, "", 100)
		require.NoError(s, err)
		require.Contains(s, problems[0], store.Problem{Address: want.Alias, Want: topology.Want{Kind: want.Kind, Requirement: want.Requirement, Reason: want.Reason}})
		s.say("%s: %s", want.Kind, want.Reason)
	}
	instances, err := s.stored.InstancesOf(s.Context(), name)
	require.NoError(s, err)
	slices.SortFunc(instances, func(a, b *topology.Instance) int { return a.Address.Compare(b.Address) })
	for _, i := range instances {
		line := fmt.Sprintf("%s %s", i.Address.Local(), i.State)
		for _, values := range []tosca.Values{i.Properties, i.Attributes} {
			for _, name := range slices.Sorted(maps.Keys(values)) {
				line += fmt.Sprintf(" %s=%s", name, values[name])
			}
		}
		if room := i.Capabilities["room"]; room != nil && room.Allocated["cores"] > 0 {
			line += fmt.Sprintf(" allocated=%g", room.Allocated["cores"])
		}
		for _, r := range i.Outgoing {
			line += fmt.Sprintf(" %s[%d]->%s", r.Requirement, r.Index, r.Target.Address)
		}
		for _, w := range i.Wants {
			line += fmt.Sprintf(" wants:%s", w.Kind)
		}
		s.say("%s", line)
	}
}
