// Package control lets commands reach the running server, through a socket in a directory that only its user can enter.
package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// ErrNotRunning means that no server answers.
var ErrNotRunning = errors.New("no server is running on this conf directory")

// withSocketPath gives use a name for dir's socket that fits in the hundred or so bytes that an address may have.
func withSocketPath[T any](dir string, use func(path string) (T, error)) (result T, err error) {
	const name, longest = "socket", 100
	if path := filepath.Join(dir, name); len(path) <= longest {
		return use(path)
	}
	open, err := os.Open(dir)
	if err != nil {
		return result, err
	}
	defer open.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", open.Fd(), name))
}

func dial(ctx context.Context, dir string) (net.Conn, error) {
	conn, err := withSocketPath(dir, func(path string) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) })
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w; start it, or give --conf the directory that it runs on", ErrNotRunning)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; run this as the server's user", err)
	}
	return conn, err
}

// Listen takes the socket over from a server that has crashed, but not from one that answers.
func Listen(dir string) (net.Listener, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	if conn, err := dial(context.Background(), dir); err == nil {
		conn.Close()
		return nil, fmt.Errorf("another server answers in %s", dir)
	}
	return withSocketPath(dir, func(path string) (net.Listener, error) {
		os.Remove(path)
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return nil, err
		}
		listener.SetUnlinkOnClose(false) // by then the path may mean something else
		return listener, nil
	})
}

// Serve answers calls until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handlers ...Handler) error {
	routes := http.NewServeMux()
	for _, h := range handlers {
		routes.Handle("POST /"+h.name, h.serve)
	}
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A Call is something that a command can ask of the server.
type Call[Request, Reply any] string

// Handler is the server's side of a Call.
type Handler struct {
	name  string
	serve http.HandlerFunc
}

// HandledBy makes the server's side.
func (c Call[Request, Reply]) HandledBy(answer func(context.Context, Request) (Reply, error)) Handler {
	return Handler{string(c), func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var reply Reply
		err := json.NewDecoder(r.Body).Decode(&request)
		if err == nil {
			reply, err = answer(r.Context(), request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(reply) // fails only if the caller has gone
	}}
}

// Do makes the call to the server whose socket is in dir.
func (c Call[Request, Reply]) Do(ctx context.Context, dir string, request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://server/"+string(c), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, dir) }}
	response, err := transport.RoundTrip(post)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(response.Body)
		return reply, errors.New(strings.TrimSpace(string(message)))
	}
	return reply, json.NewDecoder(response.Body).Decode(&reply)
}
