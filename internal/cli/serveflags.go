package cli

import (
	"cmp"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/access"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/server"
	"example.com/inventory/internal/store"
)

// serveFlags are every setting of a server. Each is defined here once, for the command line, the
// environment and the file alike.
type serveFlags struct {
	*databaseFlags
	listen, certificate, privateKey string
	plainHTTP                       bool
	oidc                            struct {
		issuer, audience, claim string
		grants                  []string
	}
	operations          operation.Config
	runs                orchestrate.Config
	events              store.Retention
	limits              server.Limits
	grace               time.Duration
	logLevel, logFormat string
	collector           string
	collectorHeaders    []string
}

func addServeFlags(cmd *cobra.Command) *serveFlags {
	f, flags := &serveFlags{databaseFlags: addDatabaseFlags(cmd), limits: server.DefaultLimits()}, cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", defaultListen, "listen at this `HOST:PORT`")
	flags.StringVar(&f.certificate, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&f.privateKey, "tls-key", "", "the PEM `file` of that certificate's key")
	flags.BoolVar(&f.plainHTTP, "insecure-http", false, "allow plain HTTP beyond loopback, as behind a proxy that ends TLS")
	flags.StringVar(&f.oidc.issuer, "oidc-issuer", "", "also accept tokens signed by the OpenID Connect provider at this `URL`")
	flags.StringVar(&f.oidc.audience, "oidc-audience", "", "the `audience` that those tokens must name")
	flags.StringVar(&f.oidc.claim, "oidc-claim", "groups", "the `claim` in which grants are looked for")
	flags.StringArrayVar(&f.oidc.grants, "oidc-grant", nil, "give a role to a value of that claim, as `VALUE=ROLE[:ENV,...]`; may be repeated")

	steps := &f.operations.Limits
	*steps = operation.DefaultLimits()
	flags.StringArrayVar(&f.operations.SandboxWrite, "sandbox-write", nil, "let operations write to this `folder`; may be repeated")
	flags.StringArrayVar(&f.operations.SandboxRead, "sandbox-read", nil, "let operations read this `folder`; may be repeated")
	flags.BoolVar(&f.operations.Unconfined, "no-sandbox", false, "run operations beside the server with all of its rights")
	flags.StringVar(&f.operations.SettingsFile, "operations", "", "the YAML `file` of the tools and credentials that operations may use")
	flags.DurationVar(&steps.Time, "step-timeout", steps.Time, "the most time for an operation that sets none")
	flags.Var((*byteSize)(&steps.Memory), "step-memory", "the most memory for an operation beside the server")
	flags.IntVar(&steps.Processes, "step-processes", steps.Processes, "the most processes of an operation beside the server")
	flags.Var((*byteSize)(&steps.Output), "step-output", "the most that an operation may print")

	flags.IntVar(&f.runs.MaxRuns, "max-runs", orchestrate.DefaultMaxRuns, "the most runs at once")
	flags.IntVar(&f.runs.Parallelism, "parallelism", orchestrate.DefaultParallelism, "the most operations of one run at once")
	flags.DurationVar(&f.runs.Refresh, "refresh-interval", 0, "refresh each service this often, unless its template says (default: never)")
	flags.DurationVar(&f.runs.Lease, "lease", orchestrate.DefaultLease, "how long a server may be silent before others take over its runs")
	flags.DurationVar(&f.grace, "shutdown-grace", 20*time.Second, "how long operations may go on after SIGTERM")
	flags.DurationVar(&f.runs.Retention, "keep-runs", orchestrate.DefaultRetention, "how long runs, logs, saved plans and idempotency keys are kept")
	flags.DurationVar(&f.events.Age, "keep-events", store.DefaultEventAge, "how long events, and so history, are kept")
	flags.Int64Var(&f.events.Count, "max-events", store.DefaultEventCount, "the most events that an environment keeps")

	flags.Var((*byteSize)(&f.limits.RequestSize), "max-request-size", "the largest request")
	flags.IntVar(&f.limits.Depth, "max-query-depth", f.limits.Depth, "the most levels of fields in a query")
	flags.Int64Var(&f.limits.Cost, "max-query-cost", f.limits.Cost, "the most entries that a query's pages could hold, their sizes multiplied")
	flags.IntVar(&f.limits.Rate, "max-rate", f.limits.Rate, "the most requests a second from one token")
	flags.IntVar(&f.limits.Requests, "max-requests", f.limits.Requests, "the most requests at once")
	flags.IntVar(&f.limits.Subscriptions, "max-subscriptions", f.limits.Subscriptions, "the most subscriptions at once")

	flags.StringVar(&f.logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	flags.StringVar(&f.logFormat, "log-format", "text", "the `format` of the log: text or json")
	flags.StringVar(&f.collector, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at this `URL`")
	flags.StringArrayVar(&f.collectorHeaders, "otlp-header", nil, "a header for that collector, as `NAME=VALUE`; may be repeated")
	takeSettings(cmd, true)
	return f
}

func (f *serveFlags) check() error {
	host, _, err := net.SplitHostPort(f.listen)
	switch {
	case err != nil:
		return usagef("--listen takes HOST:PORT, such as %s", defaultListen)
	case (f.certificate == "") != (f.privateKey == ""):
		return usagef("--tls-cert and --tls-key go together")
	case f.certificate == "" && !f.plainHTTP && !access.IsLoopback(host):
		return usagef("%s is beyond loopback, where plain HTTP would show tokens and secrets to the network: give --tls-cert and --tls-key, "+
			"or --insecure-http if something else protects it", f.listen)
	case min(f.limits.Depth, f.limits.Rate, f.limits.Requests, f.limits.Subscriptions, f.runs.MaxRuns, f.runs.Parallelism) < 1 || min(f.limits.Cost, f.events.Count) < 1:
		return usagef("--parallelism and each --max- flag must be at least 1")
	case min(f.runs.Lease, f.runs.Retention, f.events.Age, f.operations.Limits.Time) <= 0 || min(f.grace, f.runs.Refresh) < 0:
		return usagef("--lease, --keep-runs, --keep-events and --step-timeout must be above zero, and no time may be negative")
	}
	return nil
}

func (f *serveFlags) logger(to io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, usagef("--log-level takes debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(to, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, options)), nil
	default:
		return nil, usagef("--log-format takes text or json")
	}
}

// issuer is nil if none is set.
func (f *serveFlags) issuer() (*access.Issuer, error) {
	if f.oidc.issuer == "" && f.oidc.audience == "" && f.oidc.grants == nil {
		return nil, nil
	}
	issuer, err := access.NewIssuer(f.oidc.issuer, f.oidc.audience, f.oidc.claim, f.oidc.grants)
	if err != nil {
		return nil, usageError{err}
	}
	return issuer, nil
}

func (f *serveFlags) collectorURL() string {
	return cmp.Or(f.collector, os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"))
}
