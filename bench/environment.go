package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// endpoint is a GraphQL server, ours or a peer's.
type endpoint struct {
	url, token string
	client     *http.Client
}

func newEndpoint(url, token string) endpoint {
	return endpoint{url, token, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients, DisableCompression: true}}}
}

// vars are the variables of a query, in GraphQL or Cypher.
type vars = map[string]any

func (e endpoint) send(query string, variables vars, accept string) (*http.Response, error) {
	payload, err := json.Marshal(vars{"query": query, "variables": variables})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequest(http.MethodPost, e.url, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+e.token)
	request.Header.Set("Accept", accept)
	return e.client.Do(request)
}

// listen subscribes, and returns at the first item that holds the text want.
func (e endpoint) listen(subscription, want string) error {
	reply, err := e.send(subscription, nil, "text/event-stream")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	for lines := bufio.NewReader(reply.Body); ; {
		if line, err := lines.ReadString('\n'); strings.Contains(line, want) {
			return nil
		} else if err != nil || strings.Contains(line, `"errors":[`) {
			return fmt.Errorf("wrong answer: %.100s ends before %s: %.300s", subscription, want, line)
		}
	}
}

// post returns the body of an answer that has no errors. It parses none of it, so that the time is
// the server's.
func (e endpoint) post(query string, variables vars) ([]byte, error) {
	reply, err := e.send(query, variables, "application/json")
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && (reply.StatusCode != http.StatusOK || bytes.Contains(body, []byte(`"errors":[`))) {
		err = fmt.Errorf("%.100s: %s: %.500s", query, reply.Status, body)
	}
	return body, err
}

// ask reads an answer's data as a T.
func ask[T any](e endpoint, query string, variables vars) (T, error) {
	var answer struct{ Data T }
	body, err := e.post(query, variables)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer.Data, err
}

// environment is an inventory that one measurement has to itself.
type environment struct {
	endpoint
	bench *bench
	name  string
	dir   string
}

// newEnvironment makes an empty environment, whose commands run in a folder with these files and types.yaml.
func (b *bench) newEnvironment(with files) (*environment, error) {
	name := "bench-" + strings.ToLower(rand.Text()[:10])
	dir, err := b.folder(files{"types.yaml": typesFile}, with)
	return &environment{newEndpoint(b.server.url+"/graphql/"+name, b.server.token), b, name, dir}, err
}

// run times one command as a whole process. The memory is the server's.
func (e *environment) run(args ...string) (figure, error) {
	f, _, err := e.output(args...)
	return f, err
}

// output is run with what the command printed.
func (e *environment) output(args ...string) (f figure, said string, err error) {
	s := e.bench.server
	cmd := e.bench.command(e.dir, e.bench.binary, args...)
	cmd.Env = append(os.Environ(), "INVENTORY_URL="+s.url, "INVENTORY_TOKEN="+s.token, "INVENTORY_ENV="+e.name,
		"INVENTORY_NEO4J_URI="+os.Getenv("NEO4J_URI"))
	f, err = s.watch(func() (figure, error) {
		f, said, err = timeProcess(cmd)
		return f, err
	})
	return f, said, err
}

// change is run for a command after which the service must have this many started instances.
func (e *environment) change(service string, started int, args ...string) (figure, error) {
	f, err := e.run(args...)
	if err != nil {
		return f, err
	}
	answer, err := ask[struct{ Instances struct{ TotalCount int } }](e.endpoint,
		`query($s: String) { instances(where: {service: $s, state: STARTED}, first: 1) { totalCount } }`, vars{"s": service})
	if err != nil {
		return f, err
	}
	return f, expect("the count of started instances in "+service, answer.Instances.TotalCount, started)
}

// upload stores a template that imports types.yaml, and returns its id.
func (e *environment) upload(text string) (string, error) {
	answer, err := ask[struct{ UploadTemplate struct{ ID string } }](e.endpoint,
		`mutation($files: [FileInput!]!) { uploadTemplate(entry: "main.yaml", files: $files) { id } }`,
		vars{"files": []vars{{"path": "main.yaml", "text": text}, {"path": "types.yaml", "text": typesFile}}})
	return answer.UploadTemplate.ID, err
}

// write adds a file to the environment's folder.
func (e *environment) write(name, text string) error {
	return os.WriteFile(filepath.Join(e.dir, name), []byte(text), 0o644)
}
