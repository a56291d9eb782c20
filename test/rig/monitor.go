package rig

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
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

// Metric returns the value of a series, named with its labels as the metrics page has it.
func (s *Server) Metric(series string) (float64, error) {
	_, page := s.Fetch("/metrics")
	_, rest, found := strings.Cut(page, "\n"+series+" ")
	if !found {
		return 0, fmt.Errorf("the metrics lack %s: %.200s", series, page)
	}
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}
