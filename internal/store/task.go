package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// A Task node has pending, its service's name, until a plan takes it. That deletes it unless it has an
// awaiter, a run: then it goes when that plan's steps have succeeded, and gets an error if they fail.
// Tasks are written only under the environment's lock, so none is lost between a reader and a writer.

// PendingTask is a task that no plan has taken.
type PendingTask struct {
	topology.Task
	ID string
	// Stamp is the id of the write that last asked for it, so it sorts by time among the ids of runs.
	Stamp   string
	Awaited bool
}

func taskColumns() string {
	return "[t.id, t.stamp, t.awaiter IS NOT NULL, " + lastColumn("t", "task") + "]"
}

func decodeTasks(rows []row) ([]PendingTask, error) {
	tasks := make([]PendingTask, len(rows))
	for n, r := range rows {
		tasks[n] = PendingTask{ID: r.text(0), Stamp: r.text(1), Awaited: r.bool(2)}
		if err := unmarshal(r.text(3), &tasks[n].Task); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

// Settlement ends the awaited tasks with those ids. Its Error is empty if they succeeded.
type Settlement struct {
	Tasks []string
	Error string
}

// taskRow names a task by its content, so that tasks that are alike are stored once.
func taskRow(task topology.Task, awaited params) params {
	text := marshal(task)
	hash := sha256.Sum256([]byte(text + marshal(awaited)))
	fields := params{"id": hex.EncodeToString(hash[:16]), "service": task.Service, "pending": task.Service, "kind": string(task.Kind), "task": text}
	maps.Copy(fields, awaited)
	return fields
}

// writeTasks stores the write's tasks and the given ones, and returns their services. One for a service
// that does not exist is dropped.
func (tx *Tx) writeTasks(ctx context.Context, w *Write, more []topology.Task) ([]string, error) {
	var tasks []params
	for _, task := range slices.Concat(w.Tasks, more) {
		tasks = append(tasks, taskRow(task, nil))
	}
	for _, step := range slices.Sorted(maps.Keys(w.Await)) {
		for _, task := range w.Await[step] {
			tasks = append(tasks, taskRow(task, params{"awaiter": w.Run.ID, "step": step, "teller": w.Service}))
		}
	}
	if len(tasks) == 0 {
		return nil, nil
	}
	rows, err := tx.run(ctx, `
		UNWIND range(0, size($tasks) - 1) AS place
		WITH place, $tasks[place] AS task
		WHERE EXISTS { MATCH (s:Service {env: $env, name: task.service}) USING INDEX SEEK s:Service(env, name) }
		MERGE (t:Task {env: $env, id: task.id}) SET t += task, t.stamp = $stamp, t.place = place
		RETURN collect(DISTINCT task.service)`, params{"tasks": tasks, "stamp": w.ID})
	if err != nil {
		return nil, err
	}
	return rows[0].texts(0), nil
}

// takeTasks leaves a task that has been asked for again since it was read.
func (tx *Tx) takeTasks(ctx context.Context, tasks []PendingTask) error {
	if len(tasks) == 0 {
		return nil
	}
	taken := make([][]string, len(tasks))
	for n, task := range tasks {
		taken[n] = []string{task.ID, task.Stamp}
	}
	_, err := tx.run(ctx, `
		UNWIND $taken AS row
		MATCH (t:Task {env: $env, id: row[0]}) USING INDEX SEEK t:Task(env, id) WHERE t.stamp = row[1]
		REMOVE t.pending
		WITH t WHERE t.awaiter IS NULL DELETE t`, params{"taken": taken})
	return err
}

// settleTasks returns the services whose runs await them.
func (tx *Tx) settleTasks(ctx context.Context, settlements []Settlement) ([]string, error) {
	var settled [][]string
	for _, s := range settlements {
		for _, id := range s.Tasks {
			settled = append(settled, []string{id, s.Error})
		}
	}
	if len(settled) == 0 {
		return nil, nil
	}
	rows, err := tx.run(ctx, `
		UNWIND $settled AS row
		MATCH (t:Task {env: $env, id: row[0]}) USING INDEX SEEK t:Task(env, id)
		SET t.error = row[1]
		WITH t, t.teller AS teller, row[1] = '' OR t.awaiter IS NULL AS over
		FOREACH (_ IN CASE WHEN over THEN [1] END | DELETE t)
		RETURN collect(DISTINCT teller)`, params{"settled": settled})
	if err != nil {
		return nil, err
	}
	return rows[0].texts(0), nil
}

// stopAwaiting is for a run that ends. Its tasks that are not over are carried out all the same.
func (tx *Tx) stopAwaiting(ctx context.Context, run string) error {
	_, err := tx.run(ctx, `
		MATCH (t:Task {env: $env, awaiter: $run}) USING INDEX SEEK t:Task(env, awaiter)
		REMOVE t.awaiter
		WITH t WHERE t.error IS NOT NULL DELETE t`, params{"run": run})
	return err
}

// AwaitedTask is a task that a step awaits, and that is under way or, with an Error, has failed.
type AwaitedTask struct {
	Step           int
	Service, Error string
}

// Awaited returns the tasks of a run that have not succeeded.
func (e *Env) Awaited(ctx context.Context, run string) ([]AwaitedTask, error) {
	rows, err := collected(e.read(ctx, `
		MATCH (t:Task {env: $env, awaiter: $run}) USING INDEX SEEK t:Task(env, awaiter)
		WITH t ORDER BY t.service`+returnAll(`[t.step, t.error, `+lastColumn("t", "service")+"]"), params{"run": run}))
	tasks := make([]AwaitedTask, len(rows))
	for n, r := range rows {
		tasks[n] = AwaitedTask{r.int(0), r.text(2), r.text(1)}
	}
	return tasks, err
}

// wake takes the environment's lock, and returns a Rematch for each service that wants what the
// transaction offers. A service's own offers are in its own plans, so they wake only what is amiss. The end
// of a run wakes those that wait for its instances to be made again, which may be cordoned.
//
// The environment counts the transactions that offer. A plan that leaves wants is matched again if that
// count has moved since before it was made, since those transactions could not see its wants.
func (tx *Tx) wake(ctx context.Context, w *Write) (tasks []topology.Task, err error) {
	types := tx.offeredTypes()
	proof, err := tx.env.seal(nil)
	if err != nil {
		return nil, err
	}
	rows, err := tx.run(ctx, `
		MERGE (e:Environment {env: $env}) ON CREATE SET e.events = 0, e.expired = 0
		`+lock("e")+`
		WITH e, coalesce(e.offers, 0) AS offers
		SET e.offers = offers + sign(size($types)), e.sealedProof = coalesce(e.sealedProof, $proof)
		RETURN offers, COLLECT {
			MATCH (want:Want {env: $env}) USING INDEX SEEK want:Want(env, type)
			WHERE want.type IN $types AND want.kind <> 'OPTIONAL' AND (want.service <> $service OR want.kind <> 'ALL')
			RETURN want.service AS service
			UNION
			MATCH (want:Want {env: $env}) USING INDEX SEEK want:Want(env, prefer)
			WHERE want.prefer STARTS WITH $service + '/' AND $closes AND want.service <> $service
			RETURN want.service AS service }`, params{"closes": w.Closes, "types": types, "service": w.Service, "proof": proof})
	if err != nil {
		return nil, err
	}
	services := rows[0].texts(1)
	if w.Commit != nil && rows[0].int64(0) != w.Turn.offers && leavesWants(w.Commit) {
		services = append(services, w.Service)
	}
	for _, service := range services {
		tasks = append(tasks, topology.Task{Service: service, Kind: topology.Rematch})
	}
	return tasks, nil
}

// offeredTypes are the values of Want.Type that the transaction's offers could serve.
func (tx *Tx) offeredTypes() []string {
	types := []string{}
	for _, shape := range tx.offers {
		types = append(types, "")
		for _, id := range shape.Lineage {
			types = append(types, id.Name)
		}
		for _, capability := range shape.Capabilities {
			for _, id := range capability.Lineage {
				types = append(types, id.Name)
			}
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func leavesWants(c *topology.Commit) bool {
	watches := func(i *topology.Instance) bool {
		return slices.ContainsFunc(i.Wants, func(w topology.Want) bool { return w.Kind != topology.Optional })
	}
	return c.Service != nil && len(c.Service.Wants) > 0 || slices.ContainsFunc(c.Create, watches) || slices.ContainsFunc(c.Save, watches)
}
