// Package ui serves the live view: one read-only page, and what it shows.
//
// The page asks every second for the View of its own address, which is filtered and cut to size here. So it holds no
// connection, notices when no answer comes, and has as little to draw for a large fleet as for a small one.
//
// The page has the user's own view of the hub and no login, so it is served only on loopback, and only to requests that
// name loopback as their host. That keeps out a web page whose DNS name has been pointed at 127.0.0.1.
package ui

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed page
var page embed.FS

// Options say what a Server is about.
type Options struct {
	// Cluster is the address of the API server, and Namespace is empty for all.
	Cluster, Namespace string
	// Notes say what is left out, besides what each Update says.
	Notes []string
	// NamespaceLabels returns nil for a namespace that cannot be read.
	NamespaceLabels func(name string) labels.Set
}

// Server is an http.Handler that shows the latest Update.
type Server struct {
	options Options
	mux     *http.ServeMux

	mu      sync.Mutex
	latest  *snapshot
	history history
	// next is closed when latest changes.
	next chan struct{}
}

// NewServer returns a Server with nothing to show yet.
func NewServer(options Options) *Server {
	s := &Server{options: options, mux: http.NewServeMux(), next: make(chan struct{})}
	files, _ := fs.Sub(page, "page")
	s.mux.Handle("GET /", http.FileServerFS(files))
	s.mux.HandleFunc("GET /events", s.stream)
	s.mux.HandleFunc("GET /view/{$}", s.serveView((*snapshot).fleetView))
	for address, build := range map[string]viewBuilder{
		"/pools/{namespace}/{name}":  (*snapshot).poolView,
		"/members/{name}":            (*snapshot).memberView,
		"/claims/{namespace}/{name}": (*snapshot).claimView,
	} {
		s.mux.HandleFunc("GET "+address, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "index.html") })
		s.mux.HandleFunc("GET /view"+address, s.serveView(build))
	}
	return s
}

// Show makes an Update what every page gets from now on. One goroutine calls it.
func (s *Server) Show(update source.Update) {
	before, _ := s.current()
	latest := newSnapshot(s.options, before, update)
	latest.received = time.Now()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.history.record(update.Now, samplesOf(before, latest))
	close(s.next)
	s.latest, s.next = latest, make(chan struct{})
}

// current returns the latest snapshot, which may be nil, and a channel that is closed when there is a newer one.
func (s *Server) current() (*snapshot, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest, s.next
}

func (s *Server) serveView(build viewBuilder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		latest, _ := s.current()
		if latest == nil {
			http.Error(w, "atoll ui is still reading the cluster", http.StatusServiceUnavailable)
			return
		}
		view := build(latest, request{
			namespace: r.PathValue("namespace"), name: r.PathValue("name"), query: r.URL.Query(),
			now: latest.objects.Now.Add(time.Since(latest.received)), chart: s.chart,
		})
		w.Header().Set("Content-Type", "application/json")
		// The only error is a page that has gone away.
		_ = json.NewEncoder(w).Encode(view)
	}
}

func (s *Server) chart(series string) *chart {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history.chart(series)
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
