package cli

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	differenceFields = `{ action address type reason values { name old new known } }`
	planFields       = `{ summary { action count } notes affected stepCount differences(first: $lines) ` + differenceFields + ` }`
)

// planView is a plan as the API shows it.
type planView struct {
	Summary []struct {
		Action string `json:"action"`
		Count  int    `json:"count"`
	} `json:"summary"`
	Differences []difference `json:"differences"`
	Affected    []string     `json:"affected"`
	Notes       []string     `json:"notes"`
	StepCount   int          `json:"stepCount"`
}

type difference struct {
	Action  string        `json:"action"`
	Address string        `json:"address"`
	Type    string        `json:"type"`
	Reason  string        `json:"reason"`
	Values  []valueChange `json:"values"`
}

type valueChange struct {
	Name  string          `json:"name"`
	Old   json.RawMessage `json:"old"`
	New   json.RawMessage `json:"new"`
	Known bool            `json:"known"`
}

func actionSpan(action string) span {
	sign, c := "~", yellow
	switch action {
	case "CREATE":
		sign, c = "+", green
	case "DELETE", "FORGET":
		sign, c = "-", red
	case "REPLACE":
		sign, c = "!", red
	case "RELINK", "SELECT":
		sign, c = ">", cyan
	}
	return span{fmt.Sprintf("%s %-7s ", sign, strings.ToLower(action)), c}
}

func (v valueChange) String() string {
	before, after := valueText(v.Old), valueText(v.New)
	switch {
	case !v.Known:
		after = "(known after the run)"
	case after == "":
		after = "(none)"
	}
	if before == "" {
		return v.Name + ": " + after
	}
	return v.Name + ": " + before + " -> " + after
}

func (s screen) difference(d difference, withValues bool) {
	detail := " (" + d.Type + ")"
	if d.Reason != "" {
		detail += ": " + d.Reason
	}
	s.line(actionSpan(d.Action), span{d.Address, bold}, span{detail, faint})
	if !withValues {
		return
	}
	for _, v := range d.Values {
		s.linef("      %s", strings.ReplaceAll(v.String(), "\n", "\n        "))
	}
}

// plan prints a plan. Once it has been decided on, the values of what is made or deleted are noise.
func (s screen) plan(p *planView, decided bool) {
	for _, d := range p.Differences {
		s.difference(d, !decided || d.Action != "CREATE" && d.Action != "DELETE")
	}
	left := -len(p.Differences)
	var parts []string
	for _, part := range p.Summary {
		left += part.Count
		parts = append(parts, fmt.Sprintf("%d to %s", part.Count, strings.ToLower(part.Action)))
	}
	if left > 0 && len(p.Differences) > 0 {
		s.linef("... and %d more", left)
	}
	for _, note := range p.Notes {
		s.line(span{"Note: ", yellow}, span{text: note})
	}
	if len(p.Affected) > 0 {
		s.linef("Other services affected: %s", strings.Join(p.Affected, ", "))
	}
	switch {
	case len(parts) > 0:
		s.line(span{"Plan: ", bold}, spanf("%s.", strings.Join(parts, ", ")))
	case p.StepCount > 0:
		s.line(span{"Plan: ", bold}, spanf("%s.", counted(p.StepCount, "step")))
	default:
		s.line(span{"Plan: ", bold}, spanf("no instance changes."))
	}
}
