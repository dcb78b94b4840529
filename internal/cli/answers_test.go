package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// answering is a server whose result is one object, with those of these fields that the query names.
func answering(t *testing.T, fields map[string]string) {
	emptyAccount(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Query string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		var asked []string
		for name, value := range fields {
			if strings.Contains(request.Query, " "+name+" ") {
				asked = append(asked, fmt.Sprintf("%q: %s", name, value))
			}
		}
		fmt.Fprintf(w, `{"data": {"result": [{%s}]}}`, strings.Join(asked, ", "))
	}))
	t.Cleanup(server.Close)
	t.Setenv("INVENTORY_URL", server.URL)
}

func TestCheckNamesWhatBreaksARule(t *testing.T) {
	answering(t, map[string]string{"rule": `"allocations"`, "subject": `"dc/elm[0]"`, "detail": `"they do not add up"`})
	status, stdout, _ := invoke(t, "check")
	require.Equal(t, exitFailed, status)
	require.Contains(t, stdout, "allocations  dc/elm[0]  they do not add up")
}

func TestExplainTellsWaitingFromFailing(t *testing.T) {
	answering(t, map[string]string{"address": `"shop/web[0]"`, "requirement": `"host"`, "waits": "true"})
	_, stdout, _ := invoke(t, "explain", "shop")
	require.Contains(t, stdout, "shop/web[0] host: waits for a value")
}
