package store

import (
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
)

// Parts are parts of an instance, and of the relationship that leads to it. Each costs the database
// a read of its own, so a question names those that it needs.
type Parts uint32

// The parts. An instance's key and state, and a relationship's requirement and index, are always read.
const (
	PartID Parts = 1 << iota
	PartType
	PartShape
	PartFlags
	PartProperties
	PartAttributes
	PartCapabilities // with what is allocated of them
	PartDetails
	PartDependents
	PartSeen
	PartWants

	LinkID
	LinkType
	LinkKind
	LinkCapability
	LinkAllocation
	LinkProperties
	LinkAttributes
)

// Look says what to read of the instances that a question finds.
type Look struct {
	Parts Parts
	// Targets, if set, reads their outgoing relationships and targets in the same round trip.
	Targets *Look
}

// Found is an instance with the parts that were asked for. Its values stay as they are stored.
type Found struct {
	InstanceRecord
	Type  string
	Wants []topology.Want
	// Outgoing is in no order. It is nil unless it was asked for and proved few enough to read at once.
	Outgoing []Link
	// rank is where it stands in the order that was asked for, if any.
	rank string
}

// Link is a relationship with the instance at its far end.
type Link struct {
	RelationshipRecord
	Far *Found
}

// NearKey is the key of the instance at its other end.
func (l *Link) NearKey() string {
	if l.Far.Key == l.TargetKey {
		return l.SourceKey
	}
	return l.TargetKey
}

// column is a Cypher expression of the variable @, and where its value goes.
type column[T any] struct {
	part   Parts
	cypher string
	read   func(into *T, r row, n int)
}

var foundColumns = []column[Found]{
	{PartID, "@.id", func(f *Found, r row, n int) { f.ID = r.text(n) }},
	{PartType, "@.type", func(f *Found, r row, n int) { f.Type = r.text(n) }},
	{PartShape, "@.shape", func(f *Found, r row, n int) { f.Shape = r.text(n) }},
	{PartFlags, "@.flags", func(f *Found, r row, n int) { f.Flags = topology.Flags(r.int(n)) }},
	{PartProperties, "@.properties", func(f *Found, r row, n int) { f.Properties = r.text(n) }},
	{PartAttributes, "@.attributes", func(f *Found, r row, n int) { f.Attributes = r.text(n) }},
	{PartCapabilities, "@.capabilities", func(f *Found, r row, n int) { f.Capabilities = r.text(n) }},
	{PartCapabilities, "@.allocated", func(f *Found, r row, n int) { f.Allocated = r.text(n) }},
	{PartDetails, "@.details", func(f *Found, r row, n int) { f.Details = r.text(n) }},
	{PartDependents, "@.dependents", func(f *Found, r row, n int) { f.Dependents = r.int(n) }},
	{PartSeen, "@.seen", func(f *Found, r row, n int) { f.Seen = r.time(n) }},
	{PartWants, "[(@)-[:WANTS]->(want) | " + wantColumns + "]", func(f *Found, r row, n int) {
		for _, want := range r.rows(n) {
			f.Wants = append(f.Wants, readWant(want))
		}
	}},
}

var linkColumns = []column[Link]{
	{LinkID, "@.id", func(l *Link, r row, n int) { l.ID = r.text(n) }},
	{LinkType, "@.type", func(l *Link, r row, n int) { l.Type = r.text(n) }},
	{LinkKind, "type(@)", func(l *Link, r row, n int) { l.Kind = relationshipKind(r.text(n)) }},
	{LinkCapability, "@.capability", func(l *Link, r row, n int) { l.Capability = r.text(n) }},
	{LinkAllocation, "@.allocation", func(l *Link, r row, n int) { l.Allocation = r.text(n) }},
	{LinkProperties, "@.properties", func(l *Link, r row, n int) { l.Properties = r.text(n) }},
	{LinkAttributes, "@.attributes", func(l *Link, r row, n int) { l.Attributes = r.text(n) }},
}

func listColumns[T any](columns []column[T], parts Parts, variable string) string {
	var list strings.Builder
	for _, c := range columns {
		if parts&c.part != 0 {
			list.WriteString(", " + strings.ReplaceAll(c.cypher, "@", variable))
		}
	}
	return list.String()
}

// readColumns returns what is left of the row.
func readColumns[T any](columns []column[T], parts Parts, into *T, r row) row {
	n := 0
	for _, c := range columns {
		if parts&c.part != 0 {
			c.read(into, r, n)
			n++
		}
	}
	return r[n:]
}

// columns are the entries of a Cypher list that read takes, of an instance's variable. If the look
// has Targets, the statement needs the parameter $fanOut.
func (l Look) columns(i string) string {
	list := i + ".key" + listColumns(foundColumns, l.Parts, i)
	if l.Targets != nil {
		r, target := i+"r", i+"t"
		list += ", CASE WHEN COUNT { (" + i + ")-->() } <= $fanOut THEN [(" + i + ")-[" + r + ":" + uses + "]->(" + target + ") | [" +
			l.Targets.linkColumns(r, target) + "]] END"
	}
	return list + ", " + lastColumn(i, "state")
}

func (l Look) linkColumns(r, far string) string {
	return r + ".requirement" + listColumns(linkColumns, l.Parts, r) + ", " + lastColumn(r, "index") + ", " + l.columns(far)
}

func (l Look) read(r row) *Found {
	f := &Found{}
	f.Key, f.State = r.text(0), topology.State(r.text(len(r)-1))
	r = readColumns(foundColumns, l.Parts, f, r[1:])
	if l.Targets == nil || r[0] == nil {
		return f
	}
	links := r.list(0)
	f.Outgoing = make([]Link, 0, len(links))
	for n := range links {
		if link := l.Targets.readLink(links.list(n), f.Key, false); link.Far.Key >= firstKey {
			f.Outgoing = append(f.Outgoing, link)
		}
	}
	return f
}

func (l Look) readAll(rows []row) []*Found {
	found := make([]*Found, len(rows))
	for n, r := range rows {
		found[n] = l.read(r)
	}
	return found
}

func (l Look) readLink(r row, near string, incoming bool) (link Link) {
	link.Requirement = r.text(0)
	r = readColumns(linkColumns, l.Parts, &link, r[1:])
	link.Index, link.Far = r.int(0), l.read(r[1:])
	link.SourceKey, link.TargetKey = near, link.Far.Key
	if incoming {
		link.SourceKey, link.TargetKey = link.Far.Key, near
	}
	return link
}

// lookAheadRows is the most rows that reading targets ahead may add to a statement.
const lookAheadRows = 200_000

// fanOut is how many relationships an instance may have for them to be read ahead, where the statement
// finds so many instances. Those with more are left to Links, which reads them a page at a time.
func (l Look) fanOut(instances int) int {
	const widest = 1024
	for width := widest; width > 1; width /= 2 {
		rows := instances
		for level := l.Targets; level != nil && rows <= lookAheadRows; level = level.Targets {
			rows *= width
		}
		if rows <= lookAheadRows {
			return width
		}
	}
	return 1
}

// binder names the values of a statement as it is written, so that its text follows only its shape.
type binder params

func (b binder) bind(value any) string {
	name := "v" + strconv.Itoa(len(b))
	b[name] = value
	return "$" + name
}
