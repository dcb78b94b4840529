package telemetry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

const serviceName = "inventory"

// NewTracer returns a tracer that sends spans to an OTLP/HTTP collector, or drops them if the
// endpoint is empty. Headers are NAME=VALUE. Flush sends what is left and stops.
func NewTracer(endpoint string, headers []string, version string) (tracer trace.Tracer, flush func(context.Context) error, err error) {
	if endpoint == "" {
		return noop.NewTracerProvider().Tracer(serviceName), func(context.Context) error { return nil }, nil
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, nil, fmt.Errorf("the OTLP endpoint %q is not a URL such as http://localhost:4318", endpoint)
	}
	to := &collector{url: u.JoinPath("v1", "traces").String(), header: http.Header{"Content-Type": {"application/json"}}}
	for _, header := range headers {
		name, value, ok := strings.Cut(header, "=")
		if !ok {
			return nil, nil, fmt.Errorf("an OTLP header must be NAME=VALUE")
		}
		to.header.Add(name, value)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(to), sdk.WithResource(resource.NewSchemaless(
		attribute.String("service.name", serviceName), attribute.String("service.version", version))))
	return provider.Tracer(serviceName), provider.Shutdown, nil
}

// collector takes spans in OTLP's JSON encoding. The stock exporter would link gRPC and protobuf
// into the binary, whose initialisation every client command would pay for.
type collector struct {
	url    string
	header http.Header
}

type (
	otlpRequest struct {
		ResourceSpans [1]struct {
			Resource struct {
				Attributes []otlpAttribute `json:"attributes"`
			} `json:"resource"`
			ScopeSpans [1]struct {
				Spans []otlpSpan `json:"spans"`
			} `json:"scopeSpans"`
		} `json:"resourceSpans"`
	}
	otlpSpan struct {
		TraceID    string          `json:"traceId"`
		SpanID     string          `json:"spanId"`
		Parent     string          `json:"parentSpanId,omitempty"`
		Name       string          `json:"name"`
		Kind       int             `json:"kind"`
		Start      int64           `json:"startTimeUnixNano,string"`
		End        int64           `json:"endTimeUnixNano,string"`
		Attributes []otlpAttribute `json:"attributes,omitempty"`
		Status     struct {
			Code    int    `json:"code,omitempty"`
			Message string `json:"message,omitempty"`
		} `json:"status"`
	}
	otlpAttribute struct {
		Key   string `json:"key"`
		Value struct {
			Text string `json:"stringValue"`
		} `json:"value"`
	}
)

const otlpStatusError = 2

func otlpAttributes(pairs []attribute.KeyValue) []otlpAttribute {
	attributes := make([]otlpAttribute, len(pairs))
	for i, pair := range pairs {
		attributes[i].Key, attributes[i].Value.Text = string(pair.Key), pair.Value.String()
	}
	return attributes
}

func otlpSpanOf(span sdk.ReadOnlySpan) otlpSpan {
	s := otlpSpan{
		TraceID:    span.SpanContext().TraceID().String(),
		SpanID:     span.SpanContext().SpanID().String(),
		Name:       span.Name(),
		Kind:       int(span.SpanKind()),
		Start:      span.StartTime().UnixNano(),
		End:        span.EndTime().UnixNano(),
		Attributes: otlpAttributes(span.Attributes()),
	}
	if span.Parent().IsValid() {
		s.Parent = span.Parent().SpanID().String()
	}
	if span.Status().Code == codes.Error {
		s.Status.Code, s.Status.Message = otlpStatusError, span.Status().Description
	}
	return s
}

func (c *collector) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	var payload otlpRequest
	batch := &payload.ResourceSpans[0]
	for _, span := range spans {
		batch.ScopeSpans[0].Spans = append(batch.ScopeSpans[0].Spans, otlpSpanOf(span))
	}
	if len(spans) > 0 {
		batch.Resource.Attributes = otlpAttributes(spans[0].Resource().Attributes())
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the trace collector answered %s", response.Status)
	}
	return nil
}

func (c *collector) Shutdown(context.Context) error { return nil }
