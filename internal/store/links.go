package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// matchKey finds the instance i by the variable key.
const matchKey = "MATCH (i:Instance {env: $env, key: key}) USING INDEX SEEK i:Instance(env, key)"

// KeyOf is the Key of the instance at an address.
func KeyOf(address topology.Address) string { return addressKey(address) }

// Find returns the instances with those keys, by key, in one round trip.
func (e *Env) Find(ctx context.Context, keys []string, look Look) (map[string]*Found, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	rows, err := collected(e.read(ctx, "UNWIND $keys AS key "+matchKey+returnAll("["+look.columns("i")+"]"),
		params{"keys": keys, "fanOut": look.fanOut(len(keys))}))
	found := make(map[string]*Found, len(rows))
	for _, f := range look.readAll(rows) {
		found[f.Key] = f
	}
	return found, err
}

// FindByID returns the visible instances with those ids, in one round trip.
func (e *Env) FindByID(ctx context.Context, ids []string, look Look) ([]*Found, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := collected(e.read(ctx, `
		UNWIND $ids AS id MATCH (i:Instance {env: $env, id: id}) USING INDEX SEEK i:Instance(env, id) WHERE `+isVisible("i")+
		returnAll(`[`+look.columns("i")+"]"), params{"ids": ids, "fanOut": look.fanOut(len(ids))}))
	return look.readAll(rows), err
}

// Related chooses some of an instance's relationships.
type Related struct {
	Incoming    bool
	Requirement *string
	Kind        *tosca.RelationshipKind
}

// match is a clause that binds r and far, and ends in a condition.
func (c Related) match(b binder, near, r, far string) string {
	types := uses
	if c.Kind != nil {
		types = [...]string{tosca.Dependency: dependsOn, tosca.Containment: hostedOn, tosca.Association: associatedWith}[*c.Kind]
	}
	arrow := "-[" + r + ":" + types + "]->"
	if c.Incoming {
		arrow = "<-[" + r + ":" + types + "]-"
	}
	clause := "MATCH (" + near + ")" + arrow + "(" + far + ") WHERE " + isVisible(far)
	if c.Requirement != nil {
		clause += " AND " + r + ".requirement = " + b.bind(*c.Requirement)
	}
	return clause
}

// LinkPage chooses a page of each of many instances' relationships, which are in the order of their
// source, requirement, index and target.
type LinkPage struct {
	Related
	// After is the Cursor of a link, or empty.
	After string
	Limit int
	// Look is for the far ends. It reads no Targets ahead.
	Look Look
	// Most bounds the links of all instances together; more are refused.
	Most int
}

// place is where a relationship stands in their order.
type place struct {
	source, requirement string
	index               int
	target              string
}

func (l *Link) place() place { return place{l.SourceKey, l.Requirement, l.Index, l.TargetKey} }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.source, q.source), cmp.Compare(p.requirement, q.requirement), p.index-q.index, cmp.Compare(p.target, q.target))
}

// cursorSeparator is in no key.
const cursorSeparator = "\n"

// Cursor is where the link stands in any list of links.
func (l *Link) Cursor() string {
	return strings.Join([]string{l.SourceKey, l.TargetKey, strconv.Itoa(l.Index), l.Requirement}, cursorSeparator)
}

func errCursor() error {
	return topology.Refuse(topology.Invalid, "the cursor is not one that this list gave")
}

func parsePlace(cursor string) (place, error) {
	if cursor == "" {
		return place{}, nil
	}
	if fields := strings.SplitN(cursor, cursorSeparator, 4); len(fields) == 4 {
		if index, err := strconv.Atoi(fields[2]); err == nil {
			return place{fields[0], fields[3], index, fields[1]}, nil
		}
	}
	return place{}, errCursor()
}

func (p *LinkPage) chosen(links []Link) []Link {
	other := func(l Link) bool {
		return p.Requirement != nil && l.Requirement != *p.Requirement || p.Kind != nil && l.Kind != *p.Kind
	}
	if p.Requirement == nil && p.Kind == nil && len(links) < 2 {
		return links
	}
	return slices.DeleteFunc(slices.Clone(links), other)
}

func (p *LinkPage) readAhead(f *Found) bool { return !p.Incoming && f.Outgoing != nil }

// Links returns a page for each instance. It makes one round trip, or none if all were read ahead.
func (e *Env) Links(ctx context.Context, of []*Found, page LinkPage) ([][]Link, error) {
	after, err := parsePlace(page.After)
	if err != nil {
		return nil, err
	}
	pages := make([][]Link, len(of))
	var unread []string
	for n, f := range of {
		if !page.readAhead(f) {
			unread = append(unread, f.Key)
			continue
		}
		links := page.chosen(f.Outgoing)
		slices.SortFunc(links, func(a, b Link) int { return a.place().compare(b.place()) })
		for len(links) > 0 && links[0].place().compare(after) <= 0 {
			links = links[1:]
		}
		pages[n] = links[:min(len(links), page.Limit)]
	}
	if len(unread) == 0 {
		return pages, nil
	}
	read, err := e.readLinks(ctx, unread, page, after)
	for n, f := range of {
		if !page.readAhead(f) {
			pages[n] = read[f.Key]
		}
	}
	return pages, err
}

func (e *Env) readLinks(ctx context.Context, keys []string, page LinkPage, after place) (map[string][]Link, error) {
	look := Look{Parts: page.Look.Parts}
	b := binder{"keys": distinct(keys), "limit": page.Limit, "most": page.Most + 1}
	order := "i.key, r.requirement, r.index, far.key"
	if page.Incoming {
		order = "far.key, r.requirement, r.index, i.key"
	}
	match := page.match(b, "i", "r", "far")
	if page.After != "" {
		match += " AND [" + order + "] > " + b.bind([]any{after.source, after.requirement, after.index, after.target})
	}
	rows, err := collected(e.read(ctx, "UNWIND $keys AS key "+matchKey+`
		CALL (i) { `+match+" RETURN r, far ORDER BY "+order+` LIMIT $limit }
		WITH key, r, far LIMIT $most`+
		returnAll(`[key, `+look.linkColumns("r", "far")+"]"), b))
	if len(rows) > page.Most {
		return nil, TooManyEntries(page.Most)
	}
	links := make(map[string][]Link, len(keys))
	for _, r := range rows {
		links[r.text(0)] = append(links[r.text(0)], look.readLink(r[1:], r.text(0), page.Incoming))
	}
	return links, err
}

// TooManyEntries refuses a question whose answer would be too large.
func TooManyEntries(most int) error {
	return topology.Refuse(topology.OverLimit, "the answer would have more than %d entries; ask for smaller pages or fewer levels", most)
}

// CountLinks returns how many such relationships each instance has, in at most one round trip.
func (e *Env) CountLinks(ctx context.Context, of []*Found, related Related) ([]int, error) {
	page := LinkPage{Related: related}
	counts := make([]int, len(of))
	if !slices.ContainsFunc(of, func(f *Found) bool { return !page.readAhead(f) }) {
		for n, f := range of {
			counts[n] = len(page.chosen(f.Outgoing))
		}
		return counts, nil
	}
	b := binder{"keys": keysOf(of)}
	rows, err := collected(e.read(ctx, "UNWIND range(0, size($keys) - 1) AS n WITH n, $keys[n] AS key "+matchKey+returnAll("[n, COUNT { "+related.match(b, "i", "r", "far")+" }]"), b))
	for _, r := range rows {
		counts[r.int(0)] = r.int(1)
	}
	return counts, err
}

func keysOf(found []*Found) []string {
	keys := make([]string, len(found))
	for n, f := range found {
		keys[n] = f.Key
	}
	return keys
}

// Relationships returns a page of the outgoing relationships of all instances that pass the filter.
func (e *Env) Relationships(ctx context.Context, sources *Filter, page LinkPage) ([]Link, error) {
	after, err := parsePlace(page.After)
	if err != nil {
		return nil, err
	}
	having := &Filter{And: []*Filter{sources}, Related: []RelatedFilter{{Related: page.Related}}}
	found, err := e.List(ctx, Listing{Filter: having, After: after.source, Limit: page.Limit})
	if err != nil {
		return nil, err
	}
	keys := keysOf(found[0])
	if after.source != "" {
		keys = slices.Insert(keys, 0, after.source)
	}
	look := Look{Parts: page.Look.Parts}
	b := binder{"keys": keys, "limit": page.Limit, "after": []any{after.source, after.requirement, after.index, after.target}}
	const order = "key, r.requirement, r.index, far.key"
	rows, err := collected(e.read(ctx, "UNWIND $keys AS key "+matchKey+" "+page.match(b, "i", "r", "far")+" AND ["+order+`] > $after
		WITH key, r, far ORDER BY `+order+" LIMIT $limit"+returnAll("[key, "+look.linkColumns("r", "far")+"]"), b))
	links := make([]Link, len(rows))
	for n, r := range rows {
		links[n] = look.readLink(r[1:], r.text(0), false)
	}
	return links, err
}

// CountRelationships counts them on all pages.
func (e *Env) CountRelationships(ctx context.Context, sources *Filter, related Related) (int, error) {
	b := binder{}
	passing, err := e.passing(ctx, b, sources)
	if err != nil {
		return 0, err
	}
	return e.countMatches(ctx, passing+" "+related.match(b, "i", "r", "far"), b)
}

// Stacks returns each instance followed by its hosts, the nearest first, down to so many levels. The
// look must have PartShape. Each level is one round trip.
func (e *Env) Stacks(ctx context.Context, found []*Found, look Look, levels int) ([][]*topology.Instance, error) {
	stacks := make([][]*topology.Instance, len(found))
	owners := make([]int, len(found))
	for n := range owners {
		owners[n] = n
	}
	for ; len(found) > 0 && levels >= 0; levels-- {
		instances, err := e.DecodeFound(ctx, found)
		if err != nil {
			return nil, err
		}
		hosting, err := e.Links(ctx, found, LinkPage{Related: Related{Kind: new(tosca.Containment)}, Limit: 1, Look: look, Most: len(found)})
		if err != nil {
			return nil, err
		}
		var hosts []*Found
		var hosted []int
		for n, owner := range owners {
			if stacks[owner] = append(stacks[owner], instances[n]); len(hosting[n]) > 0 {
				hosts, hosted = append(hosts, hosting[n][0].Far), append(hosted, owner)
			}
		}
		found, owners = hosts, hosted
	}
	return stacks, nil
}
