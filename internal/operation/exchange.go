package operation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/tosca"
)

const defaultRetries = 4

// exchange is the content of an HTTP artifact: one request, and perhaps a wait for its effect.
type exchange struct {
	Method  string       `json:"method"`
	URL     string       `json:"url"`
	Headers tosca.Values `json:"headers"`
	Body    tosca.Value  `json:"body"`
	CA      string       `json:"ca"`
	// Success lists the statuses that mean success besides 2xx.
	Success []int `json:"success"`
	// Idempotent says that a POST or PATCH may be repeated, as when the API honours Idempotency-Key.
	Idempotent bool `json:"idempotent"`
	Retries    *int `json:"retries"`
	// Outputs gives a selector for each name.
	Outputs map[string]string `json:"outputs"`
	Wait    *wait             `json:"wait"`
}

type wait struct {
	URL     string            `json:"url"`
	Until   tosca.Values      `json:"until"`
	Fail    tosca.Values      `json:"fail"`
	Every   interval          `json:"every"`
	Outputs map[string]string `json:"outputs"`
}

type interval time.Duration

func (i *interval) UnmarshalJSON(data []byte) error {
	var written string
	_ = json.Unmarshal(data, &written) // anything else is no duration either
	d, err := time.ParseDuration(strings.ReplaceAll(written, " ", ""))
	if err != nil || d <= 0 {
		return fmt.Errorf("every is %s, not a time such as 500ms or 5s", data)
	}
	*i = interval(d)
	return nil
}

func readExchange(source []byte, parse func([]byte) (tosca.Value, error)) (*exchange, error) {
	e := &exchange{}
	if err := decodeYAML(source, parse, e); err != nil {
		return nil, err
	}
	if e.URL == "" {
		return nil, errors.New("it has no url")
	}
	selectors := slices.Collect(maps.Values(e.Outputs))
	if w := e.Wait; w != nil {
		selectors = slices.AppendSeq(slices.AppendSeq(slices.AppendSeq(selectors, maps.Values(w.Outputs)), maps.Keys(w.Until)), maps.Keys(w.Fail))
	}
	for _, s := range selectors {
		if s != "status" && s != "body" && !strings.HasPrefix(s, "/") && !strings.HasPrefix(s, "header:") {
			return nil, fmt.Errorf("%q selects nothing of a response: write a JSON pointer such as /%[2]s, header:NAME, status or body", s, s)
		}
	}
	return e, nil
}

func (e *exchange) method() string {
	switch {
	case e.Method != "":
		return strings.ToUpper(e.Method)
	case e.Body.IsAbsent():
		return http.MethodGet
	default:
		return http.MethodPost
	}
}

type response struct {
	status int
	header http.Header
	text   string
	json   tosca.Value
}

func (r *response) pick(selector string) tosca.Value {
	if name, ok := strings.CutPrefix(selector, "header:"); ok {
		if values := r.header.Values(strings.TrimSpace(name)); len(values) > 0 {
			return tosca.StringValue(values[0])
		}
		return tosca.Value{}
	}
	switch selector {
	case "status":
		return tosca.IntValue(int64(r.status))
	case "body":
		return tosca.StringValue(r.text)
	default:
		return pointAt(r.json, selector)
	}
}

// meets reports whether each selector gives the value, or one of the list of values, beside it.
func (r *response) meets(conditions tosca.Values) bool {
	for selector, wanted := range conditions {
		got := r.pick(selector)
		if got.IsAbsent() || !slices.ContainsFunc(append([]tosca.Value{wanted}, wanted.Entries()...), func(v tosca.Value) bool { return v.Reveal() == got.Reveal() }) {
			return false
		}
	}
	return true
}
