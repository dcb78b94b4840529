// Package e2e uses the program as people do: through its command line, against a real server.
package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/inventory/internal/cli"
	"example.com/inventory/internal/localdb"
	"example.com/inventory/internal/localdb/dbtest"
)

// deadline bounds every wait.
const deadline = 90 * time.Second

// suite is what the tests share.
var suite struct {
	dir      string
	database func() (localdb.Access, error)
	server   func() (*server, error)
	started  *exec.Cmd
	examples func() (string, error)
}

type runner struct{ *testing.M }

func (r runner) Run() int {
	var err error
	if suite.dir, err = os.MkdirTemp("", "inventory-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(suite.dir)
	release := func() {}
	defer func() { release() }()
	suite.database = sync.OnceValues(func() (localdb.Access, error) {
		access, stop, err := dbtest.Open(context.Background())
		if err == nil {
			release = stop
		}
		return access, err
	})
	suite.server, suite.examples = sync.OnceValues(startServer), sync.OnceValues(buildExamples)
	status := r.M.Run()
	if suite.started != nil {
		_ = suite.started.Process.Signal(syscall.SIGTERM)
		_ = suite.started.Wait()
	}
	return status
}

// TestMain puts this binary on the PATH as inventory.
func TestMain(m *testing.M) {
	testscript.Main(runner{m}, map[string]func(){"inventory": func() { os.Exit(cli.Main()) }})
}

type server struct {
	url, token string
	// writable is the folder in which sandboxed operations may write.
	writable string
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// serverSettings are the variables of a server on the tests' database, whose account's files are in dir.
func serverSettings(dir string) ([]string, error) {
	db, err := suite.database()
	return []string{
		"INVENTORY_NEO4J_URI=" + db.URI, "NEO4J_USERNAME=" + db.Username, "NEO4J_PASSWORD=" + db.Password,
		"INVENTORY_NO_SANDBOX=" + strconv.FormatBool(runtime.GOOS != "linux"), "XDG_CONFIG_HOME=" + dir,
	}, err
}

func newEnvironment() string { return "INVENTORY_ENV=e" + strings.ToLower(rand.Text()) }

func startServer() (*server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	s := &server{url: "http://" + address, token: rand.Text(), writable: filepath.Join(suite.dir, "writable")}
	if err := os.Mkdir(s.writable, 0o755); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(suite.dir, "server.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	settings, err := serverSettings(suite.dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("inventory", "serve", "--data", filepath.Join(suite.dir, "data"), "--listen", address, "--sandbox-write", s.writable)
	cmd.Env = append(append(os.Environ(), settings...), "INVENTORY_ADMIN_TOKEN="+s.token)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	suite.started = cmd
	said := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	if !eventually(func() bool { return answers(s.url+"/readyz") || strings.Contains(said(), "error: ") }) || !answers(s.url+"/readyz") {
		return nil, fmt.Errorf("the server is not ready:\n%s", said())
	}
	return s, nil
}

func answers(url string) bool {
	reply, err := http.Get(url)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

func eventually(holds func() bool) bool {
	for end := time.Now().Add(deadline); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// settings are the variables of a client with an environment of its own.
func (s *server) settings() []string {
	return []string{"INVENTORY_URL=" + s.url, "INVENTORY_TOKEN=" + s.token, newEnvironment()}
}

// buildExamples returns a folder that holds a copy of examples/, with the shop's program built.
func buildExamples() (string, error) {
	root := filepath.Join(suite.dir, "checkout")
	if err := os.CopyFS(filepath.Join(root, "examples"), os.DirFS("../examples")); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(root, "examples/shop/bin/program"), "../examples/shop/program")
	if said, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	return root, nil
}

func must[T any](t *testing.T, get func() (T, error)) T {
	t.Helper()
	got, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return got
}
