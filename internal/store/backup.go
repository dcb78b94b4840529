package store

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// Summary says what a backup holds.
type Summary struct {
	BackupHeader
	Services  int `json:"services"`
	Templates int `json:"templates"`
}

func (s *Summary) count(e *entry) {
	switch e.Label {
	case "Service":
		s.Services++
	case "Bundle":
		s.Templates++
	}
}

// Backup writes the named environments as they all were at one moment. With no names it writes
// every environment, and what belongs to none, such as tokens. Secrets stay sealed.
//
// Instances, events and what never changes, which are most of a graph, are copied while changes go on.
// Changes are then held back while it copies the rest, and once more the instances that newer events name.
func (s *Store) Backup(ctx context.Context, out io.Writer, environments []string) (*Summary, error) {
	existing, err := s.Environments(ctx)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(environments, func(name string) bool { return !slices.Contains(existing, name) }); at >= 0 {
		return nil, fmt.Errorf("there is no environment named %q", environments[at])
	}
	b := &backup{store: s, whole: len(environments) == 0, copied: map[string]int64{}, seen: map[string]bool{}}
	if b.whole {
		environments = existing
	}
	b.BackupHeader = BackupHeader{backupKind, Format, time.Now().UTC().Truncate(time.Second), distinct(environments)}
	if b.archive, err = newArchiveWriter(out); err != nil {
		return nil, err
	}
	defer b.archive.stream.Close()
	if err := b.archive.Encode(b.BackupHeader); err != nil {
		return nil, err
	}
	ctx = withTimeout(ctx, time.Hour)
	for _, name := range b.Environments {
		if err := b.copyBulk(ctx, s.Env(name)); err != nil {
			return nil, err
		}
	}
	for _, label := range []string{"Bundle", "NodeTemplate", "Revision", "Part", "Entry"} { // these never change
		if err := b.copyLabel(ctx, label); err != nil {
			return nil, err
		}
	}
	if err := s.holdStill(ctx, b.Environments, func() error { return b.copyRest(ctx) }); err != nil {
		return nil, err
	}
	if err := b.archive.Encode(entry{End: true}); err != nil {
		return nil, err
	}
	return &b.Summary, b.archive.stream.Close()
}

// holdStill runs work while no Update of those environments can commit. It fails if the locks did
// not last.
func (s *Store) holdStill(ctx context.Context, environments []string, work func() error) error {
	return s.begin(ctx, func(_ context.Context, t *transaction) error {
		_, err := t.run(ctx, `
			UNWIND $names AS name MATCH (e:Environment {env: name}) USING INDEX SEEK e:Environment(env) `+lock("e"),
			params{"names": distinct(environments)})
		if err == nil {
			err = work()
		}
		if err == nil {
			_, err = t.run(ctx, "RETURN 1", nil)
		}
		return err
	})
}

type backup struct {
	Summary
	store   *Store
	archive *archiveWriter
	whole   bool
	// copied is, by environment, the last event before its instances were copied.
	copied map[string]int64
	// seen are the nodes that copyLabel has copied. Element ids are reused, so each has its owner's id too.
	seen map[string]bool
}

// entryColumns gives the entry of a node. A want's relationship is copied with the want.
// The property is one that the node always has, and that the statement does not look at otherwise.
func entryColumns(node, property string) string {
	return returnAll(strings.ReplaceAll(`[elementId(@), properties(@),
		[(@)-[r]->(other) WHERE type(r) <> 'WANTS' | [type(r), elementId(other), properties(r)]],
		[(@)<-[:WANTS]-(other) | elementId(other)], `+lastColumn("@", property)+"]", "@", node))
}

// copy writes the nodes that a statement gives, and returns the properties of the last.
func (b *backup) copy(ctx context.Context, label, statement string, p params) (last params, err error) {
	rows, err := collected(b.store.read(ctx, statement, p))
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		entries := []entry{{Element: r.text(0), Label: label, Properties: r.properties(1)}}
		if slices.Contains([]string{"Event", "Revision", "Part", "Entry"}, label) {
			// Nothing points at these, and their element ids may pass to other nodes before the file ends.
			entries[0].Element = ""
		}
		for _, out := range r.rows(2) {
			entries[0].Edges = append(entries[0].Edges, edge{out.text(0), out.text(1), out.properties(2)})
		}
		for _, wanting := range r.texts(3) {
			entries = append(entries, entry{Element: wanting, Edges: []edge{{Type: "WANTS", To: r.text(0)}}})
		}
		for n := range entries {
			if err := b.archive.Encode(&entries[n]); err != nil {
				return nil, err
			}
		}
		b.count(&entries[0])
		last = entries[0].Properties
	}
	return last, nil
}

func (b *backup) copyBulk(ctx context.Context, e *Env) error {
	expired, last, err := e.EventRange(ctx)
	if err != nil {
		return err
	}
	b.copied[e.name] = last
	for page := (params{"id": ""}); page != nil; {
		if page, err = b.copy(ctx, "Instance", instancePage+entryColumns("i", "revision"), e.scoped(params{"after": page["id"], "limit": pageSize})); err != nil {
			return err
		}
	}
	return b.copyEvents(ctx, e, expired, last)
}

func (b *backup) copyEvents(ctx context.Context, e *Env, after, last int64) error {
	const page = 200
	for ; after < last; after += page {
		if _, err := b.copy(ctx, "Event", `
			MATCH (v:Event {env: $env}) USING INDEX SEEK v:Event(env, number) WHERE $after < v.number <= $last`+entryColumns("v", "kind"),
			e.scoped(params{"after": after, "last": min(after+page, last)})); err != nil {
			return err
		}
	}
	return nil
}

func (b *backup) copyRest(ctx context.Context) error {
	for _, name := range b.Environments {
		if err := b.catchUp(ctx, b.store.Env(name)); err != nil {
			return err
		}
	}
	for _, label := range labels() {
		if !slices.Contains([]string{"Instance", "Event", "Format", "Server", "Batch"}, label) {
			if err := b.copyLabel(ctx, label); err != nil {
				return err
			}
		}
	}
	return nil
}

// catchUp copies the events since the bulk was, and every instance whose node they changed.
func (b *backup) catchUp(ctx context.Context, e *Env) error {
	var ids []string
	last := b.copied[e.name]
	for {
		events, err := e.Events(ctx, "", last, 100)
		if err != nil {
			return err
		}
		if len(events) == 0 {
			break
		}
		for _, event := range events {
			changes, err := event.Changes()
			if err != nil {
				return err
			}
			ids, last = append(ids, changes.touched()...), event.Number
		}
	}
	ids = distinct(ids)
	if err := b.archive.Encode(entry{Outdated: &outdated{e.name, ids}}); err != nil {
		return err
	}
	for page := range slices.Chunk(ids, pageSize) {
		if _, err := b.copy(ctx, "Instance", byIDs+entryColumns("i", "revision"), e.scoped(params{"ids": page})); err != nil {
			return err
		}
	}
	return b.copyEvents(ctx, e, b.copied[e.name], last)
}

// touched gives the ids of the instances that changed, or gained or lost a relationship or a selection.
func (c *Changes) touched() (ids []string) {
	for _, change := range c.Instances {
		ids = append(ids, change.either().ID)
	}
	for _, change := range c.Relationships {
		ids = append(ids, change.either().SourceID, change.either().TargetID)
	}
	for _, change := range c.Selections {
		ids = append(ids, change.either().TargetID)
	}
	return ids
}

func (c Change[T]) either() *T {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

// copyLabel copies the nodes with a label that it has not copied before.
func (b *backup) copyLabel(ctx context.Context, label string) error {
	found, err := collected(b.store.read(ctx, `
		MATCH (n:`+label+`) WHERE n.env IN $names OR n.env IS NULL AND $whole`+
		returnAll(`[elementId(n), coalesce(n.serviceId, n.run)]`), params{"names": b.Environments, "whole": b.whole}))
	if err != nil {
		return err
	}
	var unseen []string
	for _, r := range found {
		if identity := label + r.text(0) + " " + r.text(1); !b.seen[identity] {
			unseen, b.seen[identity] = append(unseen, r.text(0)), true
		}
	}
	page, always := 200, "env"
	switch label {
	case "Bundle": // each may be large
		page = 4
	case "Token":
		always = "hash"
	}
	for elements := range slices.Chunk(unseen, page) {
		statement := "UNWIND $elements AS element MATCH (n) WHERE elementId(n) = element AND $label IN labels(n)" + entryColumns("n", always)
		if _, err := b.copy(ctx, label, statement, params{"elements": elements, "label": label}); err != nil {
			return err
		}
	}
	return nil
}
