package localdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// home is a database folder whose Config has every default filled in.
type home struct {
	Config
	java, password string
}

func prepareHome(ctx context.Context, cfg Config) (*home, error) {
	h := &home{Config: cfg}
	var err error
	if h.Dir, err = filepath.Abs(cfg.Dir); err != nil {
		return nil, err
	}
	if h.Heap, err = size("heap", cfg.Heap); err != nil {
		return nil, err
	}
	if h.PageCache, err = size("page cache", cfg.PageCache); err != nil {
		return nil, err
	}
	if h.java, err = findJava(); err != nil {
		return nil, err
	}
	if h.Lib, err = library(ctx, cfg.Lib, cfg.Log); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(h.path("conf"), 0o700); err != nil {
		return nil, err
	}
	return h, h.loadPassword(ctx)
}

func (h *home) path(parts ...string) string {
	return filepath.Join(h.Dir, filepath.Join(parts...))
}

func (h *home) loadPassword(ctx context.Context) error {
	text, err := os.ReadFile(h.path("password"))
	if !errors.Is(err, os.ErrNotExist) {
		h.password = strings.TrimSpace(string(text))
		return err
	}
	if _, err := os.Stat(h.path("data", "databases", "system")); err == nil {
		return fmt.Errorf("%s is missing, and the database beside it needs it: put it back from a copy of the data folder", h.path("password"))
	}
	h.password = rand.Text()
	if err := h.setInitialPassword(ctx); err != nil {
		return err
	}
	return writeFile(h.path("password"), h.password+"\n")
}

// setInitialPassword passes its arguments in a file, out of sight of ps.
func (h *home) setInitialPassword(ctx context.Context) error {
	if err := h.writeSettings(); err != nil {
		return err
	}
	arguments := h.path("conf", "set-password.args")
	if err := writeFile(arguments, "org.neo4j.cli.AdminTool dbms set-initial-password "+h.password+"\n"); err != nil {
		return err
	}
	defer os.Remove(arguments)
	cmd := exec.CommandContext(ctx, h.java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", h.classPath(), "@"+arguments)
	cmd.Env = append(os.Environ(), "NEO4J_HOME="+h.Dir, "NEO4J_CONF="+h.path("conf"))
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("setting the built-in database's password (%w): %s", err, explain(string(said)))
	}
	return nil
}

const settings = `# Written at every start. Put your own settings in local.conf, beside this file.
server.bolt.listen_address=%[1]s
server.bolt.advertised_address=%[1]s
server.http.enabled=false
server.https.enabled=false
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.memory.pagecache.size=%[2]s
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
dbms.security.allow_csv_import_from_file_urls=false
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
# Else a statement is planned again for each new order of length of any string or list that it is given.
internal.cypher.use_parameter_size=false
`

func (h *home) writeSettings() error {
	own, err := os.ReadFile(h.path("conf", "local.conf"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return writeFile(h.path("conf", "neo4j.conf"), fmt.Sprintf(settings, h.address(), h.PageCache)+string(own))
}

// writeFile leaves the old text or the new, whenever the machine stops.
func writeFile(path, text string) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
