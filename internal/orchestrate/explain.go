package orchestrate

import (
	"fmt"
	"regexp"
	"strings"

	"example.com/inventory/internal/topology"
)

// namedFailures is how many failures a message spells out.
const namedFailures = 5

// explain says which steps failed and why, and gives the commands that lead on.
func (x *execution) explain(cause error) string {
	var failed []*step
	for _, s := range x.steps {
		if s.report.State == topology.StepFailed && !s.Tolerant && s.child == nil {
			failed = append(failed, s)
		}
	}
	var text strings.Builder
	if cause != nil {
		fmt.Fprintln(&text, cause)
	}
	for _, s := range failed[:min(len(failed), namedFailures)] {
		fmt.Fprintf(&text, "%s failed: %s\n", s.Title(), strings.ReplaceAll(strings.TrimSpace(s.report.Error), "\n", "\n    "))
	}
	if more := len(failed) - namedFailures; more > 0 {
		fmt.Fprintf(&text, "and %d more steps failed\n", more)
	}
	text.WriteString("The ways out:")
	way := func(effect string, words ...string) {
		for n, word := range words {
			words[n] = shellWord(word)
		}
		fmt.Fprintf(&text, "\n  %-28s inventory %s", effect+":", strings.Join(words, " "))
	}
	service := x.run.Service
	way("go on from there", "resume", service)
	if len(failed) > 0 {
		way("go on without the step", "resume", service, "--skip", failed[0].Title())
		if at := failed[0].report.Instance; at != "" {
			way("make the instance again", "heal", service, at)
			way("drop one that is lost", "forget", at)
		}
	}
	way("mend the template or inputs", "update", service, "FILE")
	way("take it all down", "undeploy", service)
	return text.String()
}

// shellWord quotes a word so that it can be pasted into a shell.
func shellWord(word string) string {
	if plain, _ := regexp.MatchString(`^[\w./-]+$`, word); plain { // the pattern is valid
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
