package localdb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/config"
)

// serverDir makes the test binary a server of that folder, for a test to kill.
const serverDir = "LOCALDB_TEST_SERVER"

func small(dir string) Config { return Config{Dir: dir, Heap: "512m", PageCache: "64 MB"} }

func TestMain(m *testing.M) {
	if dir := os.Getenv(serverDir); dir != "" {
		_, err := Start(context.Background(), small(dir))
		fmt.Println(err)
		time.Sleep(10 * time.Minute)
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, naming ...string) {
	t.Helper()
	for _, word := range naming {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("the error does not name %q: %v", word, err)
		}
	}
}

// count runs a query that returns one number. The driver retries while the database is down.
func count(t *testing.T, access Access, query string) (int64, error) {
	driver, err := neo4j.NewDriverWithContext(access.URI, neo4j.BasicAuth(access.Username, access.Password, ""),
		func(c *config.Config) { c.MaxTransactionRetryTime = 3 * time.Minute })
	must(t, err)
	defer driver.Close(t.Context())
	result, err := neo4j.ExecuteQuery(t.Context(), driver, query, nil, neo4j.EagerResultTransformer)
	if err != nil {
		return 0, err
	}
	return result.Records[0].Values[0].(int64), nil
}

func javaOf(t *testing.T, dir string) int {
	text, err := os.ReadFile(filepath.Join(dir, "running"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	return pid
}

func TestTheDatabaseLivesAsLongAsItsServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a folder")
	server := exec.CommandContext(t.Context(), os.Args[0])
	server.Env = append(os.Environ(), serverDir+"="+dir)
	said, err := server.StdoutPipe()
	must(t, err)
	must(t, server.Start())
	if line, _ := bufio.NewReader(said).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the server said %q", line)
	}
	access, err := Running(dir)
	must(t, err)
	_, err = count(t, access, "CREATE (n:Kept) RETURN 1")
	must(t, err)
	_, err = count(t, Access{access.URI, access.Username, "neo4j"}, "RETURN 1")
	wantError(t, err, "Unauthorized")
	_, err = Start(t.Context(), small(dir))
	wantError(t, err, "in use", strconv.Itoa(server.Process.Pid), "--data")

	must(t, server.Process.Kill())
	_ = server.Wait()
	patient, cancel := context.WithTimeout(t.Context(), orphanPatience)
	defer cancel()
	running, err := (&home{Config: Config{Dir: dir, Log: slog.New(slog.DiscardHandler)}}).outliveOrphan(patient)
	if err != nil {
		t.Fatalf("the database did not stop by itself: %v", err)
	}
	running.Close()
	if _, err := Running(dir); !errors.Is(err, ErrNotRunning) {
		t.Errorf("Running gave %v", err)
	}

	db, err := Start(t.Context(), small(dir))
	must(t, err)
	defer db.Stop()
	if db.Access != access {
		t.Errorf("the database moved from %s to %s, or changed its password", access.URI, db.URI)
	}
	must(t, syscall.Kill(javaOf(t, dir), syscall.SIGKILL))
	if n, err := count(t, access, "MATCH (n:Kept) RETURN count(n)"); n != 1 {
		t.Errorf("after a crash of the database there are %d nodes: %v", n, err)
	}
	db.Stop()
	if conn, err := net.Dial("tcp", strings.TrimPrefix(db.URI, "bolt://")); err == nil {
		conn.Close()
		t.Error("the database answers after Stop")
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	const failing, empty = "echo '[ERROR] no route'; exit 1", "/bin/mkdir lib"
	for name, c := range map[string]struct {
		programs map[string]string
		config   Config
		naming   []string
	}{
		"no Java":         {nil, Config{}, []string{"install Java 17", "--neo4j-uri"}},
		"no Maven":        {map[string]string{"java": ""}, Config{}, []string{"mvn is not on PATH", "--neo4j-lib"}},
		"failed download": {map[string]string{"java": "", "mvn": failing}, Config{}, []string{"settings.xml", "no route"}},
		"wrong download":  {map[string]string{"java": "", "mvn": empty}, Config{}, []string{"not the expected one"}},
		"wrong lib":       {map[string]string{"java": ""}, Config{Lib: "/"}, []string{"--neo4j-lib", "neo4j-kernel"}},
		"wrong size":      {nil, Config{Heap: "lots"}, []string{"heap", `"lots"`, "512m"}},
	} {
		t.Run(name, func(t *testing.T) {
			bin, cache := t.TempDir(), t.TempDir()
			for program, body := range c.programs {
				must(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n"+body), 0o700))
			}
			for variable, value := range map[string]string{"PATH": bin, "JAVA_HOME": "", "HOME": cache, "XDG_CACHE_HOME": cache} {
				t.Setenv(variable, value)
			}
			c.config.Dir = t.TempDir()
			_, err := Start(t.Context(), c.config)
			wantError(t, err, c.naming...)
			if left, _ := filepath.Glob(filepath.Join(cache, "inventory", "*")); len(left) > 0 {
				t.Errorf("the cache holds %v", left)
			}
		})
	}
}
