// Package tosca is the language: types, templates, values, expressions and their one evaluator.
//
// It does no I/O and knows nothing of TOSCA versions. Everything in a Template is resolved: types
// hold what they inherit, and node templates hold their types' defaults. A Template is never
// changed once it is loaded, so goroutines share it freely.
package tosca
