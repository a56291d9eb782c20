package admin

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed console/page.html
	markup string
	//go:embed console/style.css
	style string
	//go:embed console/script.js
	script string
)

// withConsole gives browsers the console, and all others what they would get from Canal.
// The console is one document that reads /healthz, so it takes no other path from the metrics.
func withConsole(others http.Handler) http.HandlerFunc {
	page := strings.NewReplacer("<style>", "<style>"+style, "<script>", "<script>"+script).Replace(markup)
	policy := "default-src 'none'; script-src " + hashSource(script) + "; style-src " + hashSource(style) + "; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Vary", "Accept")
		// text/html would not do: Java's HTTP client asks for it by default.
		if !strings.Contains(r.Header.Get("Accept"), "application/xhtml+xml") {
			others.ServeHTTP(w, r)
			return
		}
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", policy)
		_, _ = io.WriteString(w, page) // fails only if the caller has gone
	}
}

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
