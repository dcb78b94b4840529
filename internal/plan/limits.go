package plan

import (
	"fmt"
	"strings"
)

// The limits on one plan.
const (
	// MaxInstances bounds the count of a node, and the instances that one plan works on.
	MaxInstances = 250_000
	// MaxRelationships bounds the relationships that one plan asks for.
	MaxRelationships = 1_000_000
	// MaxSteps bounds the steps of one plan.
	MaxSteps = 2_000_000
	// MaxNesting bounds substitution inside substitution, and workflows inside workflows.
	MaxNesting = 16
)

// maxRemembered bounds a cache of what instances may have in common, since they may all differ.
const maxRemembered = 4096

// maxNamed is how many things one message names.
const maxNamed = 50

func abridge(lines []string) string {
	if len(lines) > maxNamed {
		lines = append(lines[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(lines)-maxNamed))
	}
	return strings.Join(lines, "\n  ")
}
