package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/client"
)

const (
	complete = "event: complete\n\n"
	stopping = `data: {"errors": [{"message": "the server is stopping", "extensions": {"code": "UNAVAILABLE"}}]}` + "\n\n" + complete
	// nextEvent is the event after the cursor that the client gave.
	nextEvent = `data: {"data": {"result": {"cursor": "$after+"}}}` + "\n\n"
)

// feedServer sends each subscription the next of the streams. Its one event has the cursor 1, and is of no service.
func feedServer(t *testing.T, streams ...string) {
	emptyAccount(t)
	var connections atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Variables struct{ After, Service string }
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		switch {
		case r.Header.Get("Accept") == "text/event-stream":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, strings.ReplaceAll(streams[connections.Add(1)-1], "$after", request.Variables.After))
		case request.Variables.Service == "":
			fmt.Fprint(w, `{"data": {"result": {"nodes": [{"cursor": "1"}]}}}`)
		default:
			fmt.Fprint(w, `{"data": {"result": {"nodes": []}}}`)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("INVENTORY_URL", server.URL)
}

func TestAFeedGoesOnFromItsCursor(t *testing.T) {
	for name, c := range map[string]struct {
		service, first string
		want           []string
	}{
		"after a lost connection":        {"", nextEvent, []string{"1", "1+", "1++"}},
		"after the server has stopped":   {"", nextEvent + stopping, []string{"1", "1+", "1++"}},
		"before it has printed anything": {"quiet", "", []string{"1+"}},
	} {
		t.Run(name, func(t *testing.T) {
			feedServer(t, c.first, nextEvent+complete)
			status, stdout, stderr := invoke(t, "events", c.service, "-f", "--json")
			require.Equal(t, exitDone, status, stderr)
			var cursors []string
			for line := range strings.Lines(stdout) {
				var e event
				require.NoError(t, json.Unmarshal([]byte(line), &e))
				cursors = append(cursors, e.Cursor)
			}
			require.Equal(t, c.want, cursors)
		})
	}
}

func TestQueryFollowsASubscriptionAndSaysWhyItEnded(t *testing.T) {
	feedServer(t, nextEvent+stopping)
	status, stdout, stderr := invoke(t, "query", "# A comment comes first.\nsubscription { events { cursor } }")
	require.Equal(t, exitFailed, status)
	require.Equal(t, 2, strings.Count(stdout, "\n"), stdout)
	require.Equal(t, "error: the server is stopping\n", stderr)
}

func TestEachOutageOfASilentFeedIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, tries := time.Now(), 0
		err := (&app{stderr: io.Discard}).persist(t.Context(), func(func()) error {
			if tries++; tries == 2 {
				time.Sleep(time.Hour)
			}
			return &client.Unreachable{Err: io.EOF}
		})
		require.ErrorIs(t, err, io.EOF)
		require.WithinDuration(t, began.Add(time.Hour+patience), time.Now(), 3*retryInterval)
	})
}
