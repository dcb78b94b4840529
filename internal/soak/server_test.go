//go:build soak

package soak

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/localdb"
)

// server is one `inventory serve` process, which can be killed and started again.
type server struct {
	*client.Client
	t       *testing.T
	log     string
	args    []string
	env     []string
	process *exec.Cmd
}

func newServer(t *testing.T, root, name, token string, db localdb.Access) *server {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listen := probe.Addr().String()
	require.NoError(t, probe.Close())
	s := &server{
		Client: client.New(client.Config{URL: "http://" + listen, Token: token, Direct: true}),
		t:      t, log: filepath.Join(root, name+".log"),
		args: []string{
			"serve", "--data", filepath.Join(root, name), "--listen", listen, "--neo4j-uri", db.URI,
			"--key-file", filepath.Join(root, "key"), "--sandbox-write", filepath.Join(root, "world"),
		},
		env: append(os.Environ(), "NEO4J_USERNAME="+db.Username, "NEO4J_PASSWORD="+db.Password, "INVENTORY_ADMIN_TOKEN="+token),
	}
	s.start()
	t.Cleanup(s.kill)
	return s
}

func (s *server) start() {
	log, err := os.OpenFile(s.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(s.t, err)
	defer log.Close()
	s.process = exec.Command(*binary, s.args...)
	s.process.Env, s.process.Stdout, s.process.Stderr = s.env, log, log
	require.NoError(s.t, s.process.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if _, err = client.Do[struct{}](s.t.Context(), s.Client, "{ environments }", nil); err == nil {
			return
		}
		require.True(s.t, time.Now().Before(deadline), "the server did not start: %v\n%s", err, s.logged())
	}
}

func (s *server) kill() {
	_ = s.process.Process.Kill() // it may have ended, which the test finds out by other means
	_ = s.process.Wait()
}

func (s *server) logged() string {
	text, err := os.ReadFile(s.log)
	require.NoError(s.t, err)
	return string(text)
}

// memory is the process's resident size, in MB.
func (s *server) memory() int {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.process.Process.Pid)).Output()
	require.NoError(s.t, err)
	kilobytes, err := strconv.Atoi(strings.TrimSpace(string(out)))
	require.NoError(s.t, err)
	return kilobytes >> 10
}
