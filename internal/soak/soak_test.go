//go:build soak

package soak

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"example.com/inventory/internal/localdb/dbtest"
)

var (
	binary   = flag.String("binary", "../../bin/inventory", "the program to test")
	duration = flag.Duration("duration", 10*time.Minute, "how long the clients work; a server is killed in each tenth of it")
)

const (
	clients   = 32
	rounds    = 10
	thinkTime = 50 * time.Millisecond
)

func TestSoak(t *testing.T) {
	root, token, db := t.TempDir(), rand.Text()+rand.Text(), dbtest.NewPrivate(t)
	e := &estate{world: filepath.Join(root, "world")}
	require.NoError(t, os.Mkdir(e.world, 0o700))
	// One server is always the victim, so that the other's memory has the whole time to grow.
	lasting, victim := newServer(t, root, "lasting", token, db.Access), newServer(t, root, "victim", token, db.Access)
	e.servers = []*server{lasting, victim}
	ctx, cancel := context.WithTimeout(t.Context(), *duration+5*time.Minute)
	defer cancel()
	require.NoError(t, (&tenant{estate: e, service: "pool", nodes: poolNodes}).deploy(ctx))

	tenants := []*tenant{{estate: e, service: "spares", nodes: sparesNodes}, {estate: e, service: "watch", nodes: watcherNodes}}
	for n := len(tenants); n < clients; n++ {
		tenants = append(tenants, &tenant{estate: e, service: fmt.Sprint("tenant", n), nodes: tenantNodes})
	}
	working, failed := errgroup.WithContext(ctx)
	start := time.Now()
	for _, c := range tenants {
		working.Go(func() (err error) {
			for ; err == nil && time.Since(start) < *duration; time.Sleep(thinkTime) {
				err = c.act(failed)
			}
			return err
		})
	}
	var memory []int
	for round := 0; round < rounds && failed.Err() == nil; round++ {
		time.Sleep(time.Until(start.Add(*duration * time.Duration(2*round+1) / (2 * rounds))))
		memory = append(memory, lasting.memory())
		t.Logf("%4.0f s: %d changes, %d reads, %d retries, %d MB", time.Since(start).Seconds(), e.changes.Load(), e.reads.Load(), e.retries.Load(), memory[round])
		victim.kill()
		victim.start()
		if round == rounds/2 {
			db.Stop()
			db.Start()
		}
	}
	require.NoError(t, working.Wait())

	requireSettled(ctx, t, e, tenants)
	early, late := slices.Max(memory[:rounds/2]), slices.Min(memory[rounds-2:])
	require.LessOrEqual(t, late, early+early/4, "memory in MB: %v", memory)
	for _, s := range e.servers {
		require.NotContains(t, s.logged(), "panic")
	}
}

// requireSettled holds the inventory to what was acknowledged, and the world to the inventory.
func requireSettled(ctx context.Context, t *testing.T, e *estate, tenants []*tenant) {
	const poolHosts = 4
	var files []string
	for _, c := range tenants {
		found, err := c.read(ctx)
		for ; err == nil && found.Service != nil && found.Service.State == "CHANGING"; found, err = c.read(ctx) {
			time.Sleep(thinkTime)
		}
		require.NoError(t, err)
		require.True(t, found.Service == nil || found.Service.State == "ACTIVE", "%s is %v", c.service, found.Service)
		for _, i := range found.Instances.Nodes {
			switch c.nodes {
			case tenantNodes:
				files = append(files, filepath.Join(e.world, strings.ReplaceAll(i.Address, "/", ":")))
			case watcherNodes:
				require.Equal(t, poolHosts+tenants[0].count, i.Outgoing.TotalCount, "the hosts that %s watches", i.Address)
			}
		}
	}
	made, err := filepath.Glob(filepath.Join(e.world, "*"))
	require.NoError(t, err)
	require.ElementsMatch(t, files, made)
	checked, err := ask[struct {
		Check []struct{ Rule, Detail string }
	}](ctx, e, "{ check { rule detail } }", nil)
	require.NoError(t, err)
	require.Empty(t, checked.Check)
}
