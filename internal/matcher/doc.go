// Package matcher finds targets for requirements, and explains why when it cannot.
//
// A filter is first bound to its source, so that it depends on the candidate alone. Demands whose
// bound filters are alike form a class, which reads its candidates from the store a page at a time,
// best first. Cypher, which sees the flat form of values, narrows them to a superset; the evaluator
// has the last word. The solver then shares the candidates' capacity out among all of a plan's
// demands. Nothing is written: the commit checks the proposal again under locks.
package matcher
