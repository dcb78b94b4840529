package plan_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

var rewrite = flag.Bool("update", false, "rewrite the transcripts in testdata")

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may choose another
	dbtest.Main(m)
}

const patience = 2 * time.Minute

// TestScenarios carries out the lines that start with "$" in each archive's comment, on a real store
// and with real scripts, and compares what happens with the lines that follow them.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			s := newScenario(t, archive)
			for line := range strings.Lines(string(archive.Comment)) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					s.transcript.WriteString(line)
					s.do(strings.Fields(command))
				} else if !strings.HasPrefix(line, "  ") {
					s.transcript.WriteString(line)
				}
			}
			if *rewrite {
				archive.Comment = s.transcript.Bytes()
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o600))
			}
			require.Equal(t, string(archive.Comment), s.transcript.String())
		})
	}
}

type scenario struct {
	testing.TB
	db         *store.Store
	stored     *store.Env
	env        *orchestrate.Env
	files      map[string][]byte
	control    string
	services   []string
	transcript bytes.Buffer
}

func newScenario(t testing.TB, archive *txtar.Archive) *scenario {
	access, root, name := dbtest.Shared(t), t.TempDir(), "plan-"+rand.Text()
	s := &scenario{TB: t, control: t.TempDir(), files: map[string][]byte{}}
	keys, err := store.OpenKeys(filepath.Join(root, "key"))
	require.NoError(t, err)
	s.db, err = store.Open(t.Context(), store.Config{URI: access.URI, Username: access.Username, Password: access.Password, Keys: keys})
	require.NoError(t, err)
	runner, err := operation.New(operation.Config{DataDir: filepath.Join(root, "data"), SandboxWrite: []string{s.control}, ParseYAML: ingest.ParseValue})
	require.NoError(t, err)
	o, err := orchestrate.Start(t.Context(), s.db, runner, orchestrate.Config{Server: name, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() {
		o.Drain(context.Background())
		runner.Close()
		require.NoError(t, s.db.Close())
	})
	s.env, s.stored = o.Env(name), s.db.Env(name)
	for _, fixture := range []string{"kit.yaml", "log.sh"} {
		text, err := os.ReadFile(filepath.Join("testdata", fixture))
		require.NoError(t, err)
		s.files[fixture] = bytes.ReplaceAll(text, []byte("@CONTROL@"), []byte(s.control))
	}
	for _, file := range archive.Files {
		if s.files[file.Name] = file.Data; strings.HasSuffix(file.Name, ".yaml") && !bytes.HasPrefix(file.Data, []byte("tosca_definitions_version")) {
			s.files[file.Name] = append([]byte("tosca_definitions_version: tosca_2_0\nimports: [ kit.yaml, { profile: 'inventory:1.0' } ]\n"), file.Data...)
		}
	}
	return s
}

func (s *scenario) say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...) + "\n") {
		s.transcript.WriteString("  " + line)
	}
}

func (s *scenario) bundle(entry string) *ingest.Bundle {
	bundle, diagnostics := ingest.NewBundle(entry, s.files)
	require.NoError(s, diagnostics.Err())
	return bundle
}

func (s *scenario) upload(entry string) string {
	template, diagnostics, err := s.env.Upload(s.Context(), s.bundle(entry), "test")
	require.NoError(s, diagnostics.Err())
	require.NoError(s, err)
	return template.Digest
}

func (s *scenario) do(words []string) {
	var change *orchestrate.Change
	var err error
	switch words[0] {
	case "catalog":
		s.upload(words[1])
		return
	case "show":
		s.show(words[1])
		return
	case "break", "mend":
		marker := filepath.Join(s.control, strings.ReplaceAll(strings.Join(words[1:], "."), "/", ":"))
		if words[0] == "break" {
			require.NoError(s, os.WriteFile(marker, nil, 0o600))
		} else {
			require.NoError(s, os.Remove(marker))
		}
		return
	case "resume":
		change, err = s.env.Resume(s.Context(), words[1], words[2:], orchestrate.Options{})
	case "notify":
		r := s.request(words)
		_, err = s.env.Notify(s.Context(), topology.Notification{Address: r.Address, Name: r.Name, Outputs: r.Inputs}, orchestrate.Options{})
	default:
		change, err = s.env.Submit(s.Context(), s.request(words), orchestrate.Options{})
	}
	if err != nil {
		s.say("refused: %v", err)
	} else if change != nil {
		s.report(change)
	}
	s.settle()
	s.printJournal()
}

// request reads a verb, a service or an address, and then words whose form says what they are.
func (s *scenario) request(words []string) *topology.Request {
	r := &topology.Request{Verb: topology.Verb(strings.ToUpper(words[0])), Service: words[1], Inputs: topology.Inputs{Texts: map[string]string{}}}
	if address, err := topology.ParseAddress(words[1]); err == nil {
		r.Service, r.Address = address.Service, address
	}
	if !slices.Contains(s.services, r.Service) {
		s.services = append(s.services, r.Service)
	}
	for _, word := range words[2:] {
		name, value, assigns := strings.Cut(word, "=")
		number, notNumber := strconv.Atoi(word)
		var err error
		switch {
		case word == "--yes" || word == "--evict" || word == "--prune":
			r.Consent, r.Evict, r.Prune = true, word == "--evict", word == "--prune"
		case name == "--rename":
			from, to, _ := strings.Cut(value, ":")
			r.Renames = map[string]string{from: to}
		case name == "--to":
			r.To = &topology.Address{}
			*r.To, err = topology.ParseAddress(value)
		case name == "--remove":
			number, err = strconv.Atoi(value)
			r.Remove = append(r.Remove, number)
		case assigns:
			r.Inputs.Texts[name] = value
		case strings.HasSuffix(word, ".csv"):
			r.Template, r.Rows = s.upload("kit.yaml"), s.rows(word)
		case strings.HasSuffix(word, ".yaml") && r.Verb == topology.Add:
			r.Addition, err = s.env.UploadAddition(s.Context(), s.bundle(word))
		case strings.HasSuffix(word, ".yaml"):
			r.Template = s.upload(word)
		case notNumber == nil:
			r.Count = &number
		default:
			r.Node, r.Name, r.Requirement = topology.NodePath(word), word, word
		}
		require.NoError(s, err)
	}
	return r
}

// rows reads a table whose first columns are the name and the type.
func (s *scenario) rows(name string) (rows []topology.Row) {
	lines := strings.Split(strings.TrimSpace(string(s.files[name])), "\n")
	for n, line := range lines[1:] {
		cells := strings.Split(line, ",")
		row := topology.Row{Place: fmt.Sprintf("%s:%d", name, n+2), Name: cells[0], Type: cells[1]}
		for at, column := range strings.Split(lines[0], ",")[2:] {
			row.Cells = append(row.Cells, topology.Cell{Column: column, Text: cells[at+2]})
		}
		rows = append(rows, row)
	}
	return rows
}

// settle waits until no service has work left, and checks what is stored.
func (s *scenario) settle() {
	require.Eventually(s, func() bool {
		_, before, _ := s.stored.EventRange(s.Context())
		survey, err := s.db.Survey(s.Context(), store.Lease{Term: orchestrate.DefaultLease})
		_, after, _ := s.stored.EventRange(s.Context())
		return err == nil && before == after && len(survey.Running)+len(survey.Waiting) == 0
	}, patience, 10*time.Millisecond)
	violations, err := s.stored.Check(s.Context())
	require.NoError(s, err)
	require.Empty(s, violations)
}
