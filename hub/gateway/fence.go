package gateway

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// fence stands between a pod and the gateway's origin, which all Claims share.
//
//  1. The pod is sent no credential: neither the user's, nor one that a proxy in front has added.
//  2. The pod's pages are sandboxed. A browser gives them no origin, so they can neither read nor store anything of the gateway's.
//  3. The pod sets nothing that holds for the whole origin, or that a proxy in front would obey.
//  4. A redirect stays within the pod's port, since a client would follow it to another Claim with the user's token.
//
// A port that has a host name of its own has its own origin, and so keeps its cookies, logins and redirects.
type fence struct {
	ownOrigin bool
	// prefix is the path under which the port is served.
	prefix string
	port   int32
	// credential is the token or the link that the request came with, and linked says which.
	credential string
	linked     bool
}

// Headers whose names begin so do not pass: the first two in any case, and the others unless the port has its own origin.
var (
	fromProxies = []string{"Impersonate-", "X-Forwarded-", "X-Original-", "X-Envoy-", "X-Remote-", "X-Auth-Request-", "X-Amzn-Oidc-", "X-Goog-Iap-", "Cf-Access-"}
	forProxies  = []string{"X-Accel-", "X-Sendfile", "Cdn-Cache-Control", "Surrogate-Control", "Atoll-"}
	ofOrigin    = []string{"Authorization", "Cookie", "Referer"}
	forOrigin   = []string{
		"Set-Cookie", "Set-Login", "Clear-Site-Data", "Service-Worker-", "Alt-Svc", "Strict-Transport-Security", "Nel", "Report-To", "Reporting-Endpoints",
		"Accept-Ch", "Www-Authenticate", "Access-Control-", "Refresh",
	}
)

const sandbox = "sandbox allow-scripts allow-forms allow-modals allow-popups allow-downloads allow-pointer-lock"

// host is the name under which a pod is asked. Servers that check it accept this one.
func (f fence) host() string { return fmt.Sprintf("localhost:%d", f.port) }

func (f fence) request(r *http.Request) {
	r.URL.Scheme, r.URL.Host = "http", f.host()
	withhold(r.Header, fromProxies)
	for name, values := range r.Header {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, f.credential) }) {
			delete(r.Header, name)
		}
	}
	if f.ownOrigin {
		return
	}
	r.Host = f.host()
	withhold(r.Header, ofOrigin)
	if r.Header.Get("Origin") != "" {
		r.Header.Set("Origin", "http://"+f.host())
	}
	if !f.linked {
		r.Header.Set("X-Forwarded-Prefix", f.prefix)
	}
}

func (f fence) response(resp *http.Response) error {
	withhold(resp.Header, forProxies)
	resp.Header.Set("Cache-Control", "private, no-cache")
	if f.ownOrigin {
		return nil
	}
	withhold(resp.Header, forOrigin)
	resp.Header.Add("Content-Security-Policy", sandbox)
	resp.Header.Set("Referrer-Policy", "no-referrer")
	if f.linked {
		allowOwnPage(resp.Header)
	}
	if len(resp.Header.Values("Location")) == 0 {
		return nil
	}
	location, err := f.redirect(resp)
	resp.Header.Set("Location", location)
	return err
}

// redirect returns a response's Location as the user must ask for it. A link may also lead to another host, since it
// leaves the client with no credential to take along.
func (f fence) redirect(resp *http.Response) (string, error) {
	to, err := resp.Location()
	switch {
	case err != nil:
	case to.Host != f.host() && f.linked:
		return to.String(), nil
	case to.Host == f.host() && !slices.Contains(strings.FieldsFunc(to.Path, func(r rune) bool { return r == '/' || r == '\\' }), ".."):
		to.Scheme, to.Host, to.User = "", "", nil
		return f.prefix + "/" + strings.TrimPrefix(to.String(), "/"), nil
	}
	return "", wire.Errorf(wire.Forbidden, "the pod redirects to %.200q, which is outside its port: use `atoll port-forward`", resp.Header.Get("Location"))
}

// allowOwnPage lets a sandboxed page read from its link. Having no origin, it can be allowed only along with everyone
// else who knows the link.
func allowOwnPage(header http.Header) {
	for _, name := range []string{"Allow-Origin", "Allow-Methods", "Allow-Headers", "Expose-Headers"} {
		header.Set("Access-Control-"+name, "*")
	}
}

func withhold(header http.Header, prefixes []string) {
	for name := range header {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			delete(header, name)
		}
	}
}
