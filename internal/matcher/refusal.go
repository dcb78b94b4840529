package matcher

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Refusal is the error of a demand that has too few targets.
type Refusal struct {
	Explanation
	// others counts the demands that Condense has folded into it.
	others int
}

// Error is the summary, with the funnel and the nearest misses on lines below it.
func (r *Refusal) Error() string {
	var out strings.Builder
	if r.Position != "" {
		out.WriteString(r.Position + ": ")
	}
	out.WriteString(r.Summary)
	if r.others > 0 {
		fmt.Fprintf(&out, " (and likewise for %d more)", r.others)
	}
	if len(r.Funnel) > 0 {
		width := max(len("left"), len(strconv.Itoa(r.Funnel[0].Left+r.Funnel[0].Fell)))
		fmt.Fprintf(&out, "\n  %*s  %*s  test", width, "fell", width, "left")
		for _, stage := range r.Funnel {
			fmt.Fprintf(&out, "\n  %*d  %*d  %s", width, stage.Fell, width, stage.Left, stage.Test)
		}
	}
	for n, miss := range r.Misses {
		if n == 0 {
			out.WriteString("\n  nearest:")
		}
		if miss.Found != "" {
			fmt.Fprintf(&out, "\n    %s: %s", miss.Address, miss.Found)
		} else {
			fmt.Fprintf(&out, "\n    %s", miss)
		}
	}
	return out.String()
}

// Condense folds the refusals of one requirement that have the same funnel, as those of replicas do,
// into the first of them.
func Condense(failures []error) (condensed []error) {
	first := map[string]*Refusal{}
	for _, failure := range failures {
		r, isRefusal := errors.AsType[*Refusal](failure)
		if !isRefusal {
			condensed = append(condensed, failure)
			continue
		}
		key := fmt.Sprint(r.Position, r.Requirement, r.Funnel)
		if first[key] == nil {
			first[key] = &Refusal{Explanation: r.Explanation}
			condensed = append(condensed, first[key])
		} else {
			first[key].others++
		}
	}
	return condensed
}
