package operation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"example.com/inventory/internal/tosca"
)

const (
	// longestLine is where a line with no end in sight is broken.
	longestLine = 16 << 10
	tailBytes   = 2000
	tailLines   = 20
)

var errOutputLimit = errors.New("the limit for one step")

// transcript is the one way by which what a step says reaches logs and errors, with secrets masked.
type transcript struct {
	log   io.Writer
	limit int64
	abort context.CancelCauseFunc
	// withheld is set for a step that returns a secret, which can be masked only once it is known.
	withheld bool

	mu       sync.Mutex
	secrets  []string
	masker   *strings.Replacer
	written  int64
	out, err stream
}

// stream is standard output or standard error.
type stream struct {
	t       *transcript
	pending []byte
	tail    string
}

func newTranscript(call *Call, limit int64, abort context.CancelCauseFunc) *transcript {
	t := &transcript{log: call.Log, limit: limit, abort: abort}
	t.out.t, t.err.t = t, t
	t.addSecrets(call.Secrets...)
	t.addSecrets(tosca.MapValue(call.Inputs).Secrets()...)
	t.addSecrets(tosca.MapValue(call.properties).Secrets()...)
	for _, output := range call.Outputs {
		t.withheld = t.withheld || output.HoldsSecret()
	}
	return t
}

func (t *transcript) stdout() io.Writer { return &t.out }
func (t *transcript) stderr() io.Writer { return &t.err }

// addSecrets masks each text, line by line, and in the encodings that tools print it in. Call it
// before the step starts or after it has ended.
func (t *transcript) addSecrets(secrets ...string) {
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		lines := strings.Split(strings.TrimSpace(secret), "\n")
		for _, line := range lines {
			if line = strings.TrimSpace(line); len(lines) == 1 || len(line) >= shortestTelling {
				t.secrets = append(t.secrets, line)
			}
		}
		if len(secret) >= shortestTelling {
			quoted := string(tosca.AppendJSONString(nil, secret))
			t.secrets = append(t.secrets, strings.TrimSpace(secret), quoted[1:len(quoted)-1], strings.ReplaceAll(strings.TrimSpace(secret), "'", `'\''`),
				url.QueryEscape(secret), escapeURLPart(secret), base64.RawStdEncoding.EncodeToString([]byte(secret)))
		}
		t.masker = nil
	}
}

// addCredential masks what is long enough to be a key. Credentials also hold words such as a region's
// name, which would blot out much of a log and make outputs secret for no reason.
func (t *transcript) addCredential(value string) {
	words := strings.Fields(value)
	for _, word := range words {
		if word = strings.Trim(word, `"',`); len(word) >= 20 || len(words) == 1 && len(word) >= 12 {
			t.addSecrets(word)
		}
	}
}

func (t *transcript) mask(text string) string {
	if len(t.secrets) == 0 {
		return text
	}
	if t.masker == nil {
		// The longest first, so that no secret is left half shown by one that it contains.
		slices.SortFunc(t.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		t.secrets = slices.Compact(t.secrets)
		var pairs []string
		for _, secret := range t.secrets {
			pairs = append(pairs, secret, tosca.Mask)
		}
		t.masker = strings.NewReplacer(pairs...)
	}
	return t.masker.Replace(text)
}

func (s *stream) Write(data []byte) (int, error) {
	t := s.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.written += int64(len(data)); t.written > t.limit {
		t.abort(fmt.Errorf("it printed more than %d kB, %w", t.limit>>10, errOutputLimit))
		s.pending = s.pending[:bytes.LastIndexByte(s.pending, '\n')+1] // the rest may be half a secret
		return len(data), nil
	}
	s.pending = append(s.pending, data...)
	if t.withheld {
		return len(data), nil
	}
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		end += len(s.pending) - len(data) + 1
		s.emit(t.mask(string(s.pending[:end])))
		s.pending = append(s.pending[:0], s.pending[end:]...)
	}
	if len(s.pending) > longestLine {
		s.breakLine()
	}
	return len(data), nil
}

// breakLine keeps back enough to finish any secret that has only begun.
func (s *stream) breakLine() {
	masked := s.t.mask(string(s.pending))
	keep := 0
	if len(s.t.secrets) > 0 {
		keep = len(s.t.secrets[0])
	}
	if cut := len(masked) - keep; cut > longestLine/2 {
		s.emit(masked[:cut] + "\n")
		s.pending = append(s.pending[:0], masked[cut:]...)
	}
}

func (s *stream) emit(lines string) {
	lines = strings.ToValidUTF8(lines, "\uFFFD")
	if s.t.log != nil {
		_, _ = io.WriteString(s.t.log, lines) // a step does not fail for its log's sake
	}
	s.tail += lines[max(0, len(lines)-tailBytes):]
	s.tail = s.tail[max(0, len(s.tail)-tailBytes):]
}

// finish writes what is still held, now that the secrets among the outputs are known.
func (t *transcript) finish(secretOutputs []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.addSecrets(secretOutputs...)
	if t.withheld && len(secretOutputs) == 0 && len(t.out.pending) > 0 {
		t.out.pending = []byte("(standard output is withheld: it may hold a secret output)")
	}
	for _, s := range []*stream{&t.out, &t.err} {
		if len(s.pending) > 0 {
			s.emit(strings.TrimSuffix(t.mask(string(s.pending)), "\n") + "\n")
			s.pending = nil
		}
	}
}

// failure keeps no chain of errors but the context's, since their text is not masked.
func (t *transcript) failure(err, interruption error) *Failure {
	t.mu.Lock()
	defer t.mu.Unlock()
	if interruption != nil {
		err = interruption
	}
	tail := cmp.Or(t.err.tail, t.out.tail)
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(tail, "")), "\n")
	if len(tail) == tailBytes && len(lines) > 1 {
		lines = lines[1:] // only the end of a line
	}
	return &Failure{Reason: t.mask(err.Error()), Stderr: strings.Join(lines[max(0, len(lines)-tailLines):], "\n"), cause: interruption}
}
