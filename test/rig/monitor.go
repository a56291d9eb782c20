package rig

import (
	"io"
	"net/http"
)

// Fetch gets a page from the metrics port. It returns whether the status was OK, and the body or the error.
func (s *Server) Fetch(path string) (ok bool, body string) {
	response, err := http.Get("http://" + s.MetricsAddr + path)
	if err != nil {
		return false, err.Error()
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return err == nil && response.StatusCode == http.StatusOK, string(content)
}
