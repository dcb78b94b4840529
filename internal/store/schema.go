package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Format is the version of the graph's layout that this release reads and writes.
const Format = 1

// migration takes the named environments from one format to the next.
type migration func(ctx context.Context, t *transaction, environments []string) error

// migrations are in order, the first from format 1 to 2. They also run on a restored backup.
func migrations() []migration { return nil }

// index is an index, or a uniqueness constraint with the index behind it.
type index struct {
	name, label, keys string
	unique            bool
}

// indexes are made at every start if they are missing. Each one slows every write of its label.
// Statements name theirs with USING INDEX SEEK, since a plan made while the graph is small would scan.
func indexes() []index {
	return []index{
		{"format_name", "Format", "name", true},
		{"environment_name", "Environment", "env", true},
		{"placement_lock", "PlacementLock", "env", true},
		{"bundle_digest", "Bundle", "env, digest", true},
		{"template_digest", "Template", "env, digest", true},
		{"template_substitutes", "Template", "env, substitutes", false},
		{"node_template_name", "NodeTemplate", "env, template, name", false},
		{"type_digest", "Type", "env, digest", true},
		{"service_name", "Service", "env, name", true},
		{"revision_number", "Revision", "env, serviceId, number", false},
		{"instance_id", "Instance", "env, id", false},
		{"instance_address", "Instance", "env, key", false},
		{"instance_type", "Instance", "env, shape, key", false},
		{"instance_rank", "Instance", "env, offer, dependents, key", false},
		{"batch_commit", "Batch", "env, commit", false},
		{"want_kind", "Want", "env, kind, service", false},
		{"event_number", "Event", "env, number", false},
		{"event_service", "Event", "env, service, number", false},

		// Runs.
		{"run_id", "Run", "env, id", true},
		{"run_service", "Run", "env, service, id", false},
		{"run_open", "Run", "env, open", false},
		{"part_run", "Part", "env, run", false},
		{"entry_number", "Entry", "env, run, number", false},
		{"receipt_key", "Receipt", "env, key", true},
		{"task_id", "Task", "env, id", false},
		{"task_pending", "Task", "env, pending", false},
		{"task_awaiter", "Task", "env, awaiter", false},
		{"want_type", "Want", "env, type", false},
		{"want_prefer", "Want", "env, prefer", false},
		{"server_id", "Server", "id", true},
		{"service_refresh", "Service", "refreshAt", false},
		{"saved_plan_id", "SavedPlan", "env, id", false},
		{"tool_state_id", "ToolState", "env, service, id", true},

		// Access and webhooks.
		{"token_hash", "Token", "hash", true},
		{"token_name", "Token", "claims", true},
	}
}

// labels are all the labels of the graph, which are what a backup copies.
func labels() []string {
	names := []string{"Webhook"}
	for _, x := range indexes() {
		names = append(names, x.label)
	}
	return distinct(names)
}

func (x index) statement() string {
	keys := "(n." + strings.ReplaceAll(x.keys, ", ", ", n.") + ")"
	if x.unique {
		return "CREATE CONSTRAINT " + x.name + " IF NOT EXISTS FOR (n:" + x.label + ") REQUIRE " + keys + " IS UNIQUE"
	}
	return "CREATE INDEX " + x.name + " IF NOT EXISTS FOR (n:" + x.label + ") ON " + keys
}

// prepare looks at the format before it changes anything.
func (s *Store) prepare(ctx context.Context) error {
	rows, err := s.read(ctx, "MATCH (f:Format {name: 'inventory'}) RETURN f.version", nil)
	if err != nil {
		return err
	}
	stored := 0
	if len(rows) > 0 {
		stored = rows[0].int(0)
	}
	if err := checkFormat(stored, Format); err != nil {
		return err
	}
	ctx = withTimeout(ctx, time.Hour)
	if err := s.createIndexes(ctx); err != nil {
		return fmt.Errorf("creating indexes: %w", err)
	}
	if stored == Format {
		return nil
	}
	return s.transact(ctx, func(t *transaction) error { return migrate(ctx, t, migrations()) })
}

func checkFormat(version, latest int) error {
	if version > latest {
		return fmt.Errorf("it is in format %d, which a later release wrote; this one reads up to format %d, so upgrade inventory", version, latest)
	}
	return nil
}

// migrate holds the lock of the Format node, so that of servers that start together one does the work.
func migrate(ctx context.Context, t *transaction, steps []migration) error {
	latest := len(steps) + 1
	rows, err := t.run(ctx, `
		MERGE (f:Format {name: 'inventory'}) ON CREATE SET f.version = $latest
		`+lock("f")+` 
		RETURN f.version, COLLECT { MATCH (e:Environment) RETURN e.env }`, params{"latest": latest})
	if err != nil {
		return err
	}
	stored := rows[0].int(0)
	if stored >= latest {
		return checkFormat(stored, latest)
	}
	if err := upgrade(ctx, t, steps, stored, rows[0].texts(1)); err != nil {
		return err
	}
	_, err = t.run(ctx, "MATCH (f:Format {name: 'inventory'}) SET f.version = $latest", params{"latest": latest})
	return err
}

func upgrade(ctx context.Context, t *transaction, steps []migration, from int, environments []string) error {
	for n, step := range steps[max(from, 1)-1:] {
		if err := step(ctx, t, environments); err != nil {
			return fmt.Errorf("migrating from format %d: %w", from+n, err)
		}
	}
	return nil
}

// lock is a clause that takes a node's write lock until the transaction ends, and changes nothing.
// What is read of the node after it is current.
func lock(node string) string { return "SET " + node + "._lock = true REMOVE " + node + "._lock" }

func (s *Store) createIndexes(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		rows, err := s.read(ctx, "SHOW INDEXES YIELD name, state WHERE state = 'ONLINE' RETURN collect(name)", nil)
		if err != nil {
			return err
		}
		online := rows[0].texts(0)
		missing := slices.DeleteFunc(indexes(), func(x index) bool { return slices.Contains(online, x.name) })
		if len(missing) == 0 {
			return nil
		}
		// A server that starts at the same moment may be making the same ones.
		if err = s.build(ctx, missing); !strings.Contains(failureCode(err), ".Schema.") || attempt == maxAttempts {
			return err
		}
		time.Sleep(time.Duration(attempt) * 100 * time.Millisecond)
	}
}

func (s *Store) build(ctx context.Context, missing []index) error {
	var names []string
	for _, x := range missing {
		if _, err := s.write(ctx, x.statement(), nil); err != nil {
			return err
		}
		names = append(names, x.name)
	}
	_, err := s.read(ctx, "UNWIND $names AS name CALL db.awaitIndex(name, 3600) RETURN count(*)", params{"names": names})
	return err
}
