// Package admin tells operators and their monitoring how the server is doing, over HTTP. It changes nothing, and shows no row's values.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/canal-server/canal-server/instance"
)

// Report is what is known of one destination.
type Report struct {
	instance.Status
	BatchMode  string `json:"-"`
	BufferSize int    `json:"-"`
}

// Reports gives each destination's report, by name.
type Reports func() map[string]Report

// Options are where the answers come from.
type Options struct {
	Reports  Reports
	Requests *Requests
	// Unready says why the server as a whole cannot work now, if it cannot.
	Unready func() error
}

// Serve answers requests until ctx ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	options.Reports = options.Reports.redacted
	registry, r := prometheus.NewRegistry(), options.Requests
	registry.MustRegister(options.Reports, r.packets, r.empty, r.bytes, r.errors, r.latency,
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
	routes := http.NewServeMux()
	routes.Handle("GET /", metrics) // Canal answers at any path
	routes.Handle("GET /{$}", withConsole(metrics))
	routes.HandleFunc("GET /healthz", options.serveHealth)
	routes.HandleFunc("GET /readyz", options.serveReadiness)
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type health struct {
	Healthy      bool              `json:"healthy"`
	Destinations map[string]Report `json:"destinations"`
}

func (o Options) serveHealth(w http.ResponseWriter, _ *http.Request) {
	answer := health{Healthy: true, Destinations: o.Reports()}
	for _, report := range answer.Destinations {
		answer.Healthy = answer.Healthy && report.Error == ""
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	if !answer.Healthy {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	body := json.NewEncoder(w)
	body.SetIndent("", "  ")
	_ = body.Encode(answer) // fails only if the caller has gone
}

// serveReadiness ignores single destinations, so that one's fault never takes the others out of a load balancer.
func (o Options) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	if err := o.Unready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}
