package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/config"

	"example.com/inventory/internal/localdb"
)

const floorName = "floor: Cypher"

// floor is hand-written Cypher on the server's database: the least that the same work can cost. It
// keeps to labels of its own, with the indexes that its queries and the peer's need.
type floor struct {
	ctx    context.Context
	driver neo4j.DriverWithContext
}

func connectFloor(ctx context.Context, access localdb.Access) (*floor, error) {
	driver, err := neo4j.NewDriverWithContext(access.URI, neo4j.BasicAuth(access.Username, access.Password, ""),
		func(c *config.Config) { c.TelemetryDisabled = true })
	if err != nil {
		return nil, err
	}
	f := &floor{ctx, driver}
	for _, statement := range []string{
		"CREATE CONSTRAINT bench_id IF NOT EXISTS FOR (n:BenchInstance) REQUIRE n.id IS UNIQUE",
		"CREATE INDEX bench_address IF NOT EXISTS FOR (n:BenchInstance) ON (n.env, n.address)",
		"CREATE INDEX bench_node IF NOT EXISTS FOR (n:BenchInstance) ON (n.env, n.node, n.index)",
		"CREATE INDEX bench_rank IF NOT EXISTS FOR (n:BenchInstance) ON (n.env, n.type, n.dependents, n.address)",
		"CREATE INDEX bench_serial IF NOT EXISTS FOR (n:BenchInstance) ON (n.env, n.serial)",
	} {
		if _, err := f.run(statement, nil); err != nil {
			return f, err
		}
	}
	return f, f.settle()
}

func (f *floor) close() { f.driver.Close(context.Background()) }

// run makes one round trip, in a transaction of its own.
func (f *floor) run(cypher string, parameters vars) ([]*neo4j.Record, error) {
	session := f.driver.NewSession(f.ctx, neo4j.SessionConfig{DatabaseName: "neo4j"})
	defer session.Close(f.ctx)
	result, err := session.Run(f.ctx, cypher, parameters)
	if err != nil {
		return nil, err
	}
	return result.Collect(f.ctx)
}

// list runs a query that returns one list, which must have this length.
func (f *floor) list(cypher string, parameters vars, length int) error {
	records, err := f.run(cypher, parameters)
	if err != nil {
		return err
	}
	if err := expect("the count of records", len(records), 1); err != nil {
		return err
	}
	list, _ := records[0].Values[0].([]any)
	return expect("the length of the floor's answer", len(list), length)
}

// settle does now what Neo4j would do in a while: it finishes every index, the server's too, and
// takes new statistics, without which the peer's queries may get a poor plan.
func (f *floor) settle() error {
	if _, err := f.run("CALL db.awaitIndexes(600)", nil); err != nil {
		return err
	}
	_, err := f.run("CALL db.prepareForReplanning(600)", nil)
	return err
}

// floorInstance is the properties of an instance.
func floorInstance(env, service, node, nodeType string, index int) vars {
	address := fmt.Sprintf("%s/%s[%d]", service, node, index)
	return vars{"id": env + address, "env": env, "address": address, "node": node, "index": index,
		"type": nodeType, "state": "STARTED", "dependents": 0}
}

// deploy writes what our replicas template holds, in one transaction.
func (f *floor) deploy(size int) (figure, error) {
	env := rand.Text()
	apps := make([]vars, size)
	for i := range apps {
		apps[i] = floorInstance(env, "shop", "app", "App", i)
	}
	return timed(func() error {
		return f.list(`CREATE (base:BenchInstance) SET base = $base
			WITH base UNWIND $apps AS app
			CREATE (n:BenchInstance)-[:BENCH_USES {requirement: 'uses'}]->(base) SET n = app
			RETURN collect(n.index)`, vars{"base": floorInstance(env, "shop", "base", "App", 0), "apps": apps}, size)
	})
}

// load writes hosts, 5,000 to a transaction.
func (f *floor) load(env string, hosts []host) (figure, error) {
	return timed(func() error {
		for batch := range slices.Chunk(hosts, 5000) {
			rows := make([]vars, len(batch))
			for i, h := range batch {
				rows[i] = floorInstance(env, "estate", h.name, "Host", 0)
				rows[i]["zone"], rows[i]["serial"], rows[i]["cpus"], rows[i]["memory"] = h.zone, h.serial, h.cpus, h.gigabytes*1e9
			}
			if _, err := f.run("UNWIND $rows AS row CREATE (n:BenchInstance) SET n = row", vars{"rows": rows}); err != nil {
				return err
			}
		}
		return nil
	})
}
