// Package telemetry is what a server tells its operators: Prometheus metrics and OpenTelemetry traces.
package telemetry

import (
	"context"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"example.com/inventory/internal/topology"
)

// Metrics are one server's figures. No label holds a name that a user chose, so the series are few.
type Metrics struct {
	set     *metrics.Set
	buckets []float64
}

// NewMetrics returns figures that are all zero.
func NewMetrics() *Metrics {
	return &Metrics{metrics.NewSet(), []float64{.001, .0025, .005, .01, .025, .1, .25, 1, 2.5, 10, 60, 300, 1800}}
}

func (m *Metrics) observe(series string, took time.Duration) {
	m.set.GetOrCreatePrometheusHistogramExt(series, m.buckets).Update(took.Seconds())
}

// Answered counts a GraphQL operation by its kind and the code of its first error, or OK.
func (m *Metrics) Answered(kind string, code topology.Code, took time.Duration) {
	m.observe(`inventory_request_duration_seconds{operation="`+kind+`",code="`+string(code)+`"}`, took)
}

// RunEnded counts a run.
func (m *Metrics) RunEnded(_ string, run *topology.Run) {
	m.observe(`inventory_run_duration_seconds{verb="`+string(run.Verb)+`",state="`+string(run.State)+`"}`, run.Ended.Sub(run.Created))
}

// StepEnded counts a step.
func (m *Metrics) StepEnded(_ string, state topology.StepState, took time.Duration) {
	m.observe(`inventory_step_duration_seconds{state="`+string(state)+`"}`, took)
}

// Gauge adds a figure that is read at each scrape.
func (m *Metrics) Gauge(name string, read func() int) {
	m.set.NewGauge(name, func() float64 { return float64(read()) })
}

// ServeHTTP writes the figures, with those of the process and the Go runtime.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}

// Statements returns what times each statement to the database and, within a trace, gives it a span.
// Values are parameters, so a statement's text holds none.
func (m *Metrics) Statements(tracer trace.Tracer) func(context.Context, string) func(error) {
	return func(ctx context.Context, statement string) func(error) {
		began, span := time.Now(), trace.SpanFromContext(ctx)
		traced := span.SpanContext().IsSampled()
		if traced {
			_, span = tracer.Start(ctx, "neo4j", trace.WithSpanKind(trace.SpanKindClient),
				trace.WithAttributes(attribute.String("db.system.name", "neo4j"), attribute.String("db.query.text", statement)))
		}
		return func(err error) {
			series := `inventory_statement_duration_seconds{outcome="ok"}`
			if err != nil {
				series = `inventory_statement_duration_seconds{outcome="error"}`
			}
			m.observe(series, time.Since(began))
			if traced && err != nil {
				span.SetStatus(codes.Error, "failed")
			}
			if traced {
				span.End()
			}
		}
	}
}
