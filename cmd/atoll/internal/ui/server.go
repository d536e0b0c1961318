// Package ui serves the live view: one read-only page, and a stream of what it shows.
//
// The page has the user's own view of the hub and no login, so it is served only on loopback, and only to requests that
// name loopback as their host. That keeps out a web page whose DNS name has been pointed at 127.0.0.1.
package ui

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

// The most Claims and moves that the page is sent.
const (
	maxClaims = 200
	maxMoves  = 100
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed page
var page embed.FS

// frame is one message to the page. Of the Claims it has only those that wait.
type frame struct {
	overview.Overview
	Scope         string `json:"scope"`
	WaitingClaims int    `json:"waitingClaims"`
	Stale         string `json:"stale,omitempty"`
}

// Server is an http.Handler that shows the latest Update.
type Server struct {
	scope string
	mux   *http.ServeMux

	mu     sync.Mutex
	latest []byte
	// next is closed when latest changes.
	next chan struct{}
}

// NewServer returns a Server with nothing to show yet. scope says which hub and namespace it is about.
func NewServer(scope string) *Server {
	s := &Server{scope: scope, mux: http.NewServeMux(), next: make(chan struct{})}
	files, _ := fs.Sub(page, "page")
	s.mux.Handle("GET /", http.FileServerFS(files))
	s.mux.HandleFunc("GET /events", s.stream)
	return s
}

// Show sends an Update to every open page.
func (s *Server) Show(update source.Update) error {
	f := frame{Overview: overview.Build(update.Objects), Scope: s.scope}
	f.Claims = slices.DeleteFunc(f.Claims, func(c overview.Claim) bool { return !c.Waits() })
	f.WaitingClaims = len(f.Claims)
	f.Claims, f.Moves = f.Claims[:min(len(f.Claims), maxClaims)], f.Moves[:min(len(f.Moves), maxMoves)]
	if update.Stale != nil {
		f.Stale = update.Stale.Error()
	}
	encoded, err := json.Marshal(f)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !bytes.Equal(s.latest, encoded) {
		close(s.next)
		s.latest, s.next = encoded, make(chan struct{})
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !loopback((&url.URL{Host: r.Host}).Hostname()) {
		http.Error(w, "atoll ui answers only to localhost, 127.0.0.1 and [::1]", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

// stream sends server-sent events. A slow page skips frames, and holds up no other.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, "retry: 1000\n\n")
	for {
		s.mu.Lock()
		latest, next := s.latest, s.next
		s.mu.Unlock()
		if latest != nil {
			fmt.Fprintf(w, "data: %s\n\n", latest)
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-next:
		}
	}
}

// CheckAddress refuses an address that is not a port on loopback.
func CheckAddress(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil || !loopback(host) {
		return fmt.Errorf("%q is not a loopback address such as 127.0.0.1:8090; the page has no login, "+
			"so reach it from elsewhere through ssh -L", address)
	}
	return nil
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
