package webhook

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/store"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestEventsArriveSignedAndInOrderThroughFailures(t *testing.T) {
	database := dbtest.Shared(t)
	keys, err := store.OpenKeys(filepath.Join(t.TempDir(), "key"))
	require.NoError(t, err)
	s, err := store.Open(t.Context(), store.Config{URI: database.URI, Username: database.Username, Password: database.Password, Keys: keys})
	require.NoError(t, err)
	env := s.Env("test-" + rand.Text())
	record := func(services ...string) {
		require.NoError(t, env.Update(t.Context(), func(tx *store.Tx) error {
			for _, service := range services {
				tx.Record(store.RunChanged, store.Cause{Service: service, Actor: "ann"})
			}
			return nil
		}))
	}

	var mutex sync.Mutex
	var key []byte
	var arrived []string
	statuses := []int{http.StatusOK, http.StatusBadGateway, http.StatusFound}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		body, _ := io.ReadAll(r.Body)
		var event payload
		assert.NoError(t, json.Unmarshal(body, &event))
		assert.Equal(t, sign(key, r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body), r.Header.Get("Webhook-Signature"))
		if arrived = append(arrived, r.URL.Path+event.Cursor); len(arrived) <= len(statuses) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(statuses[len(arrived)-1])
		}
	}))
	defer receiver.Close()

	record("a")
	hook, secret, err := Create(t.Context(), env, receiver.URL, "a")
	require.NoError(t, err)
	key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	require.NoError(t, err)
	record("a", "b", "a", "a", "b")

	var couriers sync.WaitGroup
	t.Cleanup(func() { couriers.Wait(); require.NoError(t, s.Close()) })
	for range 2 { // as two servers
		couriers.Go(func() { (&Courier{s, slog.New(slog.DiscardHandler), 10 * time.Millisecond}).Run(t.Context()) })
	}
	require.Eventually(t, func() bool {
		hooks, err := env.Webhooks(t.Context())
		return err == nil && hooks[0].Cursor == 6 && hooks[0].Failures == 0
	}, time.Minute, 10*time.Millisecond)
	deleted, err := env.DeleteWebhook(t.Context(), hook.ID)
	require.True(t, deleted, err)
	mutex.Lock()
	defer mutex.Unlock()
	require.Equal(t, []string{"/2", "/4", "/4", "/4", "/5"}, arrived)
}

func TestWhereAWebhookMayPoint(t *testing.T) {
	for _, address := range []string{"", "example.com/hook", "file:///hook", "https://ann:word@example.com"} {
		_, _, err := Create(t.Context(), nil, address, "")
		require.ErrorContains(t, err, "http or https URL", address)
	}
	// These are only parsed.
	for peer, allowed := range map[string]bool{"127.0.0.1:80": true, "192.0.2.1:443": true, "169.254.1.1:80": false, "[::ffff:169.254.1.1]:80": false, "[fe80::1]:80": false} {
		require.Equal(t, allowed, checkPeer(peer) == nil, peer)
		_, err := checked(http.ProxyURL(&url.URL{Host: "proxy"}))(&http.Request{URL: &url.URL{Host: peer}})
		require.Equal(t, allowed, err == nil, "%s through a proxy", peer)
	}
}
