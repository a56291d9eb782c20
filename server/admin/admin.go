// Package admin tells operators and their monitoring how the server is doing, over HTTP. It changes nothing.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/canal-server/canal-server/instance"
)

// Statuses reports on each destination, by name.
type Statuses func() map[string]instance.Status

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, statuses Statuses) error {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", statuses.serveHealth)
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type health struct {
	Healthy      bool                       `json:"healthy"`
	Destinations map[string]instance.Status `json:"destinations"`
}

func (statuses Statuses) serveHealth(w http.ResponseWriter, _ *http.Request) {
	report := health{Healthy: true, Destinations: statuses()}
	for _, status := range report.Destinations {
		report.Healthy = report.Healthy && status.Fault() == ""
	}
	w.Header().Set("Content-Type", "application/json")
	if !report.Healthy {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	body := json.NewEncoder(w)
	body.SetIndent("", "  ")
	_ = body.Encode(report) // fails only if the caller has gone
}
