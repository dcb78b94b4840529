//go:build soak

package soak

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"sync/atomic"
	"time"

	"example.com/inventory/internal/client"
)

const types = `tosca_definitions_version: tosca_2_0
interface_types:
  Lifecycle:
    operations: { create: {}, delete: {} }
capability_types:
  Room:
    properties:
      slots: { type: integer, default: 100 }
relationship_types:
  RunsOn:
    metadata: { relationship_kind: CONTAINMENT }
  Watches: {}
node_types:
  Host:
    capabilities: { room: Room }
  Web:
    requirements:
      - host: { capability: Room, relationship: RunsOn, count_range: [ 1, 1 ] }
    interfaces:
      Lifecycle: { type: Lifecycle, operations: { create: step.sh, delete: step.sh } }
  Watcher:
    requirements:
      - hosts: { capability: Room, relationship: Watches, count_range: [ 0, UNBOUNDED ] }
service_template:
  node_templates:
`

// The node templates of the services. Each has a node named n, which its client scales.
const (
	poolNodes    = "    n: { type: Host, count: 4 }"
	sparesNodes  = "    n: { type: Host, capabilities: { room: { properties: { slots: 0 } } } }"
	tenantNodes  = "    n: { type: Web, requirements: [ { host: { allocation: { slots: 1 } } } ] }"
	watcherNodes = "    n: { type: Watcher, requirements: [ { hosts: { directives: [ external, all ] } } ] }"
)

// script keeps a file for each instance that exists.
const script = `#!/bin/bash
file="%s/${TOSCA_INSTANCE//\//:}"
if [[ $TOSCA_OPERATION == create ]]; then : >"$file"; else rm -f "$file"; fi
`

const (
	deployment client.Document = `mutation($s: String!, $files: [FileInput!], $o: ChangeOptions) {
		change: deploy(service: $s, entry: "main.yaml", files: $files, options: $o) { run { state error } } }`
	scaling client.Document = `mutation($s: String!, $by: Int, $o: ChangeOptions) {
		change: scale(service: $s, node: "n", by: $by, options: $o) { run { state error } } }`
	undeployment client.Document = `mutation($s: String!, $o: ChangeOptions) {
		change: undeploy(service: $s, options: $o) { run { state error } } }`
	listing client.Document = `query($s: String!) {
		service(name: $s) { state }
		instances(where: { service: $s, state: STARTED }) { nodes { address outgoing { totalCount } } } }`
)

type listed struct {
	Service   *struct{ State string }
	Instances struct {
		Nodes []struct {
			Address  string
			Outgoing struct{ TotalCount int }
		}
	}
}

// estate is what the clients share.
type estate struct {
	servers                 []*server
	world                   string
	changes, reads, retries atomic.Int64
}

// ask sends a request to either server until one answers it.
func ask[T any](ctx context.Context, e *estate, document client.Document, variables client.Variables) (T, error) {
	for {
		answer, err := client.Do[T](ctx, e.servers[mathrand.N(len(e.servers))].Client, document, variables)
		if err == nil || !client.Passing(err) || ctx.Err() != nil {
			return answer, err
		}
		e.retries.Add(1)
		time.Sleep(200 * time.Millisecond)
	}
}

// tenant is one client. It alone changes its service, so it knows what that must hold.
type tenant struct {
	*estate
	service, nodes string
	// count is 0 while the service does not exist.
	count int
}

// change repeats a mutation under one key until its run has ended. Scaling is by a difference, so a
// change that is lost or made twice shows in the count.
func (c *tenant) change(ctx context.Context, document client.Document, variables client.Variables) error {
	variables["s"], variables["o"] = c.service, client.Variables{"idempotencyKey": rand.Text(), "wait": 10}
	for {
		answer, err := ask[struct {
			Change struct{ Run struct{ State, Error string } }
		}](ctx, c.estate, document, variables)
		switch run := answer.Change.Run; {
		case err != nil:
			return fmt.Errorf("changing %s: %w", c.service, err)
		case run.State == "SUCCEEDED":
			c.changes.Add(1)
			return nil
		case run.State != "QUEUED" && run.State != "RUNNING":
			return fmt.Errorf("a run of %s is %s: %s", c.service, run.State, run.Error)
		}
	}
}

func (c *tenant) deploy(ctx context.Context) error {
	c.count = 1
	return c.change(ctx, deployment, client.Variables{"files": []client.Variables{
		{"path": "main.yaml", "text": types + c.nodes + "\n"}, {"path": "step.sh", "text": fmt.Sprintf(script, c.world)},
	}})
}

// act makes one change, or one read that must show every change acknowledged so far.
func (c *tenant) act(ctx context.Context) error {
	const most = 6
	switch choice := mathrand.N(20); {
	case c.count == 0:
		return c.deploy(ctx)
	case choice == 0 && c.nodes == tenantNodes:
		c.count = 0
		return c.change(ctx, undeployment, client.Variables{})
	case choice < 5:
		by := 1 + mathrand.N(most) - c.count
		if by == 0 {
			return nil
		}
		c.count += by
		return c.change(ctx, scaling, client.Variables{"by": by})
	default:
		_, err := c.read(ctx)
		return err
	}
}

func (c *tenant) read(ctx context.Context) (listed, error) {
	c.reads.Add(1)
	found, err := ask[listed](ctx, c.estate, listing, client.Variables{"s": c.service})
	if err == nil && len(found.Instances.Nodes) != c.count {
		err = fmt.Errorf("%s has %d started instances, and its acknowledged changes give %d", c.service, len(found.Instances.Nodes), c.count)
	}
	return found, err
}
