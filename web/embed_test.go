package web

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func request(method, path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	Handler().ServeHTTP(reply, httptest.NewRequest(method, path, nil))
	return reply
}

func TestThePageNamesOnlyFilesThatAreServed(t *testing.T) {
	page := request(http.MethodGet, "/")
	if got := page.Header().Get("Content-Security-Policy"); page.Code != http.StatusOK || !strings.Contains(got, "default-src 'none'") {
		t.Fatalf("the page has status %d and policy %q", page.Code, got)
	}
	named := regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(page.Body.String(), -1)
	if len(named) < 3 {
		t.Fatalf("the page lacks its script, style sheet or icon:\n%s", page.Body)
	}
	for _, match := range named {
		path, own := strings.CutPrefix(match[1], ".")
		if !own {
			t.Fatalf("%s is not one of the console's files", match[1])
		}
		if asset := request(http.MethodGet, path); asset.Code != http.StatusOK || !strings.Contains(asset.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s has status %d and headers %v", path, asset.Code, asset.Header())
		}
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/assets/", "/assets/missing.js", "/assets/../../embed.go", "/topology"} {
		if got := request(http.MethodGet, path).Code; got != http.StatusNotFound {
			t.Errorf("%s has status %d", path, got)
		}
	}
	if got := request(http.MethodPost, "/").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("a POST has status %d", got)
	}
}
