package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"example.com/inventory/internal/localdb"
)

const boltPort = "7687/tcp"

func openContainer(ctx context.Context) (localdb.Access, func(), error) {
	access := localdb.Access{Username: "neo4j", Password: rand.Text()}
	container, err := testcontainers.Run(ctx, "neo4j:"+localdb.Version+"-community",
		testcontainers.WithExposedPorts(boltPort),
		testcontainers.WithEnv(map[string]string{
			"NEO4J_AUTH":                       access.Username + "/" + access.Password,
			"NEO4J_dbms_usage__report_enabled": "false",
			"NEO4J_client_allow__telemetry":    "false",
		}),
		testcontainers.WithWaitStrategyAndDeadline(3*time.Minute,
			wait.ForLog("Started.").WithStartupTimeout(3*time.Minute), wait.ForListeningPort(boltPort)),
	)
	release := func() { _ = testcontainers.TerminateContainer(container) } // its reaper removes what this misses
	if err == nil {
		access.URI, err = container.PortEndpoint(ctx, boltPort, "bolt")
	}
	if err != nil {
		release()
		return access, nil, fmt.Errorf("%w; is a Docker engine running? `make test` needs none", err)
	}
	return access, release, nil
}
