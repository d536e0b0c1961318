package gateway

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const prefix = "/claims/team/job/ports/80"

func redirected(f fence, location string) (string, error) {
	resp := &http.Response{Request: httptest.NewRequest(http.MethodGet, "http://localhost:80/a/b", nil), Header: http.Header{"Location": {location}}}
	err := f.response(resp)
	return resp.Header.Get("Location"), err
}

var redirects = map[string]string{
	"c?d=1":                            prefix + "/a/c?d=1",
	"/login":                           prefix + "/login",
	"http://localhost:80":              prefix + "/",
	"../../../../other/ports/80/":      prefix + "/other/ports/80/",
	"/%2e%2e/%2E%2e/other/ports/80/":   "",
	`/..\..\claim`:                     "",
	"http://localhost:80/../../other/": prefix + "/other/",
	"https://gateway.test/claims/team": "",
	"//gateway.test/claims/team":       "",
	"javascript:alert(1)":              "",
}

func TestARedirectStaysWithinThePort(t *testing.T) {
	for location, want := range redirects {
		if got, err := redirected(fence{prefix: prefix, port: 80}, location); got != want || (err == nil) == (want == "") {
			t.Errorf("%s: got %q and %v, want %q", location, got, err, want)
		}
	}
	if got, err := redirected(fence{prefix: prefix, port: 80, linked: true}, "https://login.test/a"); got != "https://login.test/a" {
		t.Errorf("a link's redirect to another host gave %q and %v", got, err)
	}
}

func FuzzRedirect(f *testing.F) {
	for location := range redirects {
		f.Add(location)
	}
	base, _ := url.Parse("https://gateway.test" + prefix + "/a/b")
	f.Fuzz(func(t *testing.T, location string) {
		got, err := redirected(fence{prefix: prefix, port: 80}, location)
		if err != nil {
			return
		}
		// A browser reads an escaped dot as a dot, and a backslash as a slash.
		followed, err := base.Parse(strings.NewReplacer("%2e", ".", "%2E", ".", `\`, "/").Replace(got))
		if err == nil && (followed.Host != base.Host || !strings.HasPrefix(followed.Path, prefix+"/")) {
			t.Errorf("%q leads to %s", location, followed)
		}
	})
}

func TestAPodIsSentNoCredential(t *testing.T) {
	r := httptest.NewRequest(http.MethodGet, "https://gateway.test/a", nil)
	r.Header = http.Header{
		"Authorization": {"Basic abc"}, "Cookie": {"sso=1"}, "Referer": {"https://gateway.test/links/other/"}, "X-Forwarded-Access-Token": {"t"},
		"X-Some-Proxy-Path": {"/links/signed/a"}, "Origin": {"null"}, "Accept": {"text/html"},
	}
	fence{prefix: "/links/signed", port: 80, credential: "signed", linked: true}.request(r)
	if diff := cmp.Diff(http.Header{"Origin": {"http://localhost:80"}, "Accept": {"text/html"}}, r.Header); diff != "" {
		t.Error(diff)
	}
}

func TestAPodSetsNothingForTheOrigin(t *testing.T) {
	resp := &http.Response{Header: http.Header{"Content-Security-Policy": {"sandbox allow-same-origin"}, "Cache-Control": {"public"}, "X-Own": {"1"}}}
	for _, name := range []string{"Set-Cookie", "Clear-Site-Data", "Service-Worker-Allowed", "Alt-Svc", "NEL", "WWW-Authenticate", "X-Accel-Redirect", "Access-Control-Allow-Origin"} {
		resp.Header.Set(name, "x")
	}
	want := http.Header{
		"Content-Security-Policy": {"sandbox allow-same-origin", sandbox}, "Cache-Control": {"private, no-cache"}, "Referrer-Policy": {"no-referrer"}, "X-Own": {"1"},
	}
	err := fence{prefix: prefix, port: 80}.response(resp)
	if diff := cmp.Diff(want, resp.Header); diff != "" || err != nil {
		t.Error(err, diff)
	}
}

func TestAPortWithItsOwnOriginKeepsItsCookiesAndIsNotSentItsToken(t *testing.T) {
	own, r := fence{ownOrigin: true, port: 80, credential: "signed"}, httptest.NewRequest(http.MethodGet, "https://80-a.box.test/a", nil)
	r.Header = http.Header{"Cookie": {"own=1"}, "Token": {"signed"}, "X-Forwarded-Access-Token": {"t"}}
	own.request(r)
	resp := &http.Response{Header: http.Header{"Set-Cookie": {"own=2"}, "X-Accel-Redirect": {"/"}}}
	err := own.response(resp)
	want := []http.Header{{"Cookie": {"own=1"}}, {"Set-Cookie": {"own=2"}, "Cache-Control": {"private, no-cache"}}}
	if diff := cmp.Diff(want, []http.Header{r.Header, resp.Header}); diff != "" || err != nil || r.Host != "80-a.box.test" {
		t.Error(err, diff, r.Host)
	}
}
