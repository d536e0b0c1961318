package gateway

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"time"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// serveBearer serves a pod's port by URL to the holder of a token. Every method needs the right to create claims/proxy.
func (g *gateway) serveBearer(w http.ResponseWriter, r *http.Request) {
	port, _ := strconv.ParseUint(r.PathValue("port"), 10, 16)
	request := wire.Request{Kind: wire.Port, Namespace: r.PathValue("namespace"), Claim: r.PathValue("claim"), Pod: r.PathValue("pod"), Port: int32(port)}
	if strconv.Itoa(int(port)) != r.PathValue("port") {
		g.refuse(w, wire.Errorf(wire.BadRequest, "%.32q is not a port: use a number from 1 to 65535", r.PathValue("port")))
		return
	}
	who, err := g.users.authenticate(r.Context(), r.Header, nil)
	if err == nil {
		err = logRefusal(r.Context(), who.Username, &request, cmp.Or(request.Check(), g.users.authorize(r.Context(), who, &request)))
	}
	if err != nil {
		g.refuse(w, err)
		return
	}
	g.proxy(w, r, who.Username, request, fence{prefix: prefixOf(r), port: request.Port, credential: bearer(r.Header)})
}

// serveLink serves a pod's port to whoever has a link, until that expires.
func (g *gateway) serveLink(w http.ResponseWriter, r *http.Request) {
	l, err := g.links.verify(r.PathValue("link"), time.Now())
	if err != nil {
		g.refuse(w, err)
		return
	}
	if r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != "" {
		allowOwnPage(w.Header())
		return
	}
	ctx, cancel := context.WithDeadlineCause(r.Context(), time.UnixMilli(l.Until), errLinkExpired)
	defer cancel()
	request := wire.Request{Kind: wire.Port, Namespace: l.Namespace, Claim: l.Claim, UID: l.UID, Replica: l.Replica, Pod: l.Pod, Port: l.Port}
	g.proxy(w, r.WithContext(ctx), "a link of "+l.User, request, fence{prefix: prefixOf(r), port: l.Port, credential: r.PathValue("link"), linked: true})
}

// prefixOf returns the part of a request's path that its pattern has matched, without the last slash.
func prefixOf(r *http.Request) string {
	return strings.Join(strings.Split(r.URL.Path, "/")[:strings.Count(r.Pattern, "/")], "/")
}

// proxy passes one request to a pod, on a stream of its own.
func (g *gateway) proxy(w http.ResponseWriter, r *http.Request, user string, request wire.Request, f fence) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var s *stream
	conn, err := wire.Connect(func(input io.ReadCloser) (_ io.ReadCloser, err error) {
		s, err = g.open(ctx, user, request, input)
		return s, err
	})
	if err != nil {
		g.refuse(w, err)
		return
	}
	defer wire.Interrupt(s.ctx, w)()
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: wire.MaxHeaderBytes,
	}
	http.StripPrefix(f.prefix, &httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { f.request(p.Out) },
		Transport:      within{s.ctx, transport},
		ModifyResponse: f.response,
		FlushInterval:  -1,
		ErrorLog:       debugLog(),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			g.refuse(w, cmp.Or(context.Cause(s.ctx), err))
		},
	}).ServeHTTP(w, r.WithContext(s.ctx))
}

// within makes each request under one context. The proxy's own would have it pass on informational responses, unfenced.
type within struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w within) RoundTrip(r *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(r.WithContext(w.ctx))
}
