//go:build tools

package server

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/webhook"
)

func TestProtocols(t *testing.T) {
	s := newSite(t)
	s.deploy("a", onePart)
	go (&webhook.Courier{Store: s.server.Resolver.Store, Log: s.server.Log, Interval: 50 * time.Millisecond}).Run(t.Context())
	node := exec.CommandContext(t.Context(), "node", "check.mjs")
	node.Dir, node.Env = "testdata/protocol", append(os.Environ(), "ENDPOINT="+s.url+"/graphql/"+s.env, "TOKEN="+s.token)
	said, err := node.CombinedOutput()
	require.NoError(t, err, "%s", said)
}
