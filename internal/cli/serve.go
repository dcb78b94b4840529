package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/graph/resolvers"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/localdb"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/server"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/telemetry"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/webhook"
	"example.com/inventory/web"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server, with its API and console",
		Long: "Run the server, with its API and console, on the built-in Neo4j or on one of your own.\n\n" +
			"Each flag can also be set in the environment (--max-runs as INVENTORY_MAX_RUNS) or in the file that\n" +
			"--config names. The first admin token is INVENTORY_ADMIN_TOKEN, or else is made and kept in the data folder.",
		Example: "  inventory serve\n  inventory serve --neo4j-uri neo4j://db:7687 --listen :7480 --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
	}
	flags := addServeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		s := &serving{serveFlags: flags, app: a}
		s.config, _ = cmd.Flags().GetString(configFlag)
		if err := flags.check(); err != nil {
			return err
		}
		if s.log, err = flags.logger(a.stderr); err != nil {
			return err
		}
		defer s.undo()
		// Go collects each time its heap doubles, which for a server's few live megabytes is after every
		// second page of results. This counts as live, and is never touched, so it takes no memory itself.
		defer runtime.KeepAlive(make([]byte, 32<<20))
		return s.run(cmd.Context())
	}
	return cmd
}

// serving is one server's life. What it sets up is taken down in the opposite order.
type serving struct {
	*serveFlags
	app      *app
	config   string
	log      *slog.Logger
	teardown []func()
}

func (s *serving) later(step func()) { s.teardown = append(s.teardown, step) }

func (s *serving) undo() {
	for n := len(s.teardown) - 1; n >= 0; n-- {
		s.teardown[n]()
	}
}

// run makes the quick checks first, so that a port or a folder in use is told of before Neo4j starts.
func (s *serving) run(ctx context.Context) (err error) {
	if s.data, err = filepath.Abs(s.data); err != nil {
		return err
	}
	unlock, err := localdb.Lock(s.data)
	if err != nil {
		return err
	}
	s.later(unlock)
	listener, address, err := s.bind()
	if err != nil {
		return err
	}
	s.later(func() { listener.Close() })
	token, tokenSource, err := s.adminToken()
	if err != nil {
		return err
	}
	api, err := s.assemble(ctx, token)
	if err != nil {
		return err
	}
	withdraw, err := announce(address, token)
	if s.later(withdraw); err != nil {
		s.log.Warn("clients on this machine will need INVENTORY_URL and INVENTORY_TOKEN", "error", err)
	}
	s.log.Info("serving", "url", address, "token", tokenSource, "data", s.data, "version", version())
	if s.app.json {
		if err := s.app.printJSON(map[string]string{"url": address}); err != nil {
			return err
		}
	}
	return s.answer(ctx, api, listener)
}

func (s *serving) answer(ctx context.Context, api *server.Server, listener net.Listener) (err error) {
	http, failed := api.HTTP(), make(chan error, 1)
	go func() { failed <- http.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	s.log.Info("shutting down", "runs", api.Resolver.Orchestrator.Running())
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.grace)
	defer cancel()
	api.Drain(grace)
	const lastAnswers = 2 * time.Second
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastAnswers)
	defer cancel()
	if http.Shutdown(last) != nil {
		http.Close()
	}
	return err
}

// bind returns the listener and its URL.
func (s *serving) bind() (net.Listener, string, error) {
	var certificates *server.Certificates
	if s.certificate != "" {
		certificates = &server.Certificates{Chain: s.certificate, Key: s.privateKey}
		if _, err := certificates.Current(nil); err != nil {
			return nil, "", err
		}
	}
	listener, err := net.Listen("tcp", s.listen)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("%s is in use, perhaps by another `inventory serve`: stop that, or choose another port with --listen", s.listen)
	} else if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	host, _, _ := net.SplitHostPort(s.listen) // check has read it
	address := net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	if certificates == nil {
		return listener, "http://" + address, nil
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: certificates.Current, NextProtos: []string{"h2", "http/1.1"}}), "https://" + address, nil
}

// adminToken also says where the token is, for the log.
func (s *serving) adminToken() (token, source string, err error) {
	const variable = "INVENTORY_ADMIN_TOKEN"
	token, source = strings.TrimSpace(os.Getenv(variable)), variable
	if token == "" {
		source = filepath.Join(s.data, "admin-token")
		token, err = kept(source, access.NewSecret)
	}
	if err == nil && len(token) < access.MinAdminSecret {
		host, _, _ := net.SplitHostPort(s.listen)
		if !access.IsLoopback(host) {
			return "", "", fmt.Errorf("the token in %s could be guessed: beyond loopback it needs at least %d characters", source, access.MinAdminSecret)
		}
	}
	return token, source, err
}

// kept returns the word in a file, which it makes if there is none.
func kept(path string, fresh func() string) (string, error) {
	text, err := os.ReadFile(path)
	if word := strings.TrimSpace(string(text)); word != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return word, err
	}
	word := fresh()
	return word, os.WriteFile(path, []byte(word+"\n"), 0o600)
}

func (s *serving) assemble(ctx context.Context, token string) (*server.Server, error) {
	issuer, err := s.issuer()
	if err != nil {
		return nil, err
	}
	tracer, flush, err := telemetry.NewTracer(s.collectorURL(), s.collectorHeaders, version())
	if err != nil {
		return nil, err
	}
	s.later(func() {
		patience, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = flush(patience) // a collector that is away must not hold the exit up
	})
	metrics := telemetry.NewMetrics()
	database := store.Config{Observe: metrics.Statements(tracer)}
	if database.Keys, err = store.OpenKeys(s.keyFile()); err != nil {
		return nil, err
	}
	inventory, release, err := s.open(ctx, &database, s.log)
	if err != nil {
		return nil, err
	}
	s.later(release)
	runner, err := s.newRunner(database.URI)
	if err != nil {
		return nil, err
	}
	s.later(runner.Close)
	s.runs.Logger, s.runs.Tracer, s.runs.RunEnded, s.runs.StepEnded = s.log, tracer, metrics.RunEnded, metrics.StepEnded
	if s.runs.Server, err = kept(filepath.Join(s.data, "server-id"), topology.NewID); err != nil {
		return nil, err
	}
	orchestrator, err := orchestrate.Start(ctx, inventory, runner, s.runs)
	if err != nil {
		return nil, err
	}
	s.tend(inventory)
	return server.New(server.Config{
		Resolver: &resolvers.Resolver{
			Store: inventory, Orchestrator: orchestrator, Runner: runner, Gate: access.NewGate(inventory, token, issuer),
			Version: version(), Patience: time.Minute,
		},
		Console: web.Handler(), Limits: s.limits, Log: s.log, Metrics: metrics, Tracer: tracer,
	}), nil
}

func (s *serving) newRunner(databaseURI string) (*operation.Runner, error) {
	config := s.operations
	config.DataDir, config.ParseYAML = s.data, ingest.ParseValue
	announcements, _ := announcementsDir() // with no such folder there is nothing in it to hide
	config.Private = []string{s.keyFile(), s.config, s.privateKey, announcements}
	if s.uri != "" {
		config.DatabasePorts = []int{7687, 7474, 7473} // Neo4j's own for Bolt, HTTP and HTTPS
	}
	if u, err := url.Parse(databaseURI); err == nil {
		if port, err := strconv.Atoi(u.Port()); err == nil {
			config.DatabasePorts = append(config.DatabasePorts, port)
		}
	}
	return operation.New(config)
}

// tend starts the work that no request asks for.
func (s *serving) tend(inventory *store.Store) {
	ctx, stop := context.WithCancel(context.Background())
	var chores sync.WaitGroup
	s.later(func() { stop(); chores.Wait() })
	chores.Go(func() {
		if err := inventory.Warm(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("the database was not warmed up", "error", err)
		}
	})
	chores.Go(func() {
		inventory.KeepEvents(ctx, s.events, func(err error) { s.log.Warn("old events were not removed", "error", err) })
	})
	chores.Go(func() { server.ReleaseMemory(ctx, time.Second) })
	chores.Go(func() { (&webhook.Courier{Store: inventory, Log: s.log, Interval: time.Second}).Run(ctx) })
}
