// Package web serves the console. The page is built from src into dist, which is committed so that
// `go install` needs no Node.js. It talks to the server through the public GraphQL API alone.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

//go:embed dist
var dist embed.FS

// policy allows nothing but the console's own files and its own server. The explorer's style sheet
// carries its fonts as data.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src data:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the console at / and its files under /assets/. They hold no data, so they need no token.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the API is at /graphql", http.StatusMethodNotAllowed)
		return
	}
	// An asset's name holds the digest of its content, so only the page that names them can go stale.
	file, caching := "dist/index.html", "no-cache"
	if r.URL.Path != "/" {
		file, caching = path.Join("dist", path.Clean("/"+r.URL.Path)), "public, max-age=31536000, immutable"
		if _, err := fs.Stat(dist, file); err != nil || !strings.HasPrefix(file, "dist/assets/") {
			http.NotFound(w, r)
			return
		}
	}
	header := w.Header()
	header.Set("Cache-Control", caching)
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	http.ServeFileFS(w, r, dist, file)
}
