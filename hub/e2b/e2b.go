// Package e2b serves the API of E2B from the gateway, so that programs that use E2B's SDKs run on a fleet. It is not part
// of Atoll's Go API.
//
// A template is a Pool, a sandbox is a Claim of one replica, and an API key is a token of the hub's, whose own rights
// decide each call. Commands and files are shell scripts that run over exec. All that is known of a sandbox is in its
// Claim or in its pod, so any replica of the gateway serves any call.
package e2b

import (
	"encoding/json"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/atoll-dev/atoll/hub/gateway"
)

// Prefix begins the path of every call. The namespace follows it.
const Prefix = "/e2b/"

const base = Prefix + "{namespace}"

type server struct {
	calls gateway.Calls
	// hub has no credential.
	hub *rest.Config
	// domain is empty if sandboxes have no host names.
	domain string
}

// Extend returns what adds the API to the gateway of a hub. Every name under the domain leads to the gateway, unless it is empty.
func Extend(hub *rest.Config, domain string) func(gateway.Calls, http.Handler) http.Handler {
	return func(calls gateway.Calls, next http.Handler) http.Handler {
		s := &server{calls: calls, hub: rest.AnonymousClientConfig(hub), domain: domain}
		mux := http.NewServeMux()
		for _, version := range []string{"", "/v2"} {
			mux.Handle("POST "+base+version+"/sandboxes", s.forUser(create))
			mux.Handle("GET "+base+version+"/sandboxes", s.forUser(list))
			mux.Handle("POST "+base+version+"/sandboxes/{id}/connect", s.forUser(reconnect))
		}
		mux.Handle("GET "+base+"/sandboxes/{id}", s.forUser(describe))
		mux.Handle("DELETE "+base+"/sandboxes/{id}", s.forUser(kill))
		mux.Handle("POST "+base+"/sandboxes/{id}/timeout", s.forUser(setTimeout))

		mux.Handle("GET "+base+"/health", s.inSandbox(health))
		mux.Handle("GET "+base+"/files", s.inSandbox(readFile))
		mux.Handle("POST "+base+"/files", s.inSandbox(writeFiles))
		s.addProcedures(mux)

		mux.HandleFunc(Prefix, func(w http.ResponseWriter, r *http.Request) {
			fail(w, notServed("the call %s %.200s", r.Method, r.URL.Path))
		})
		mux.HandleFunc("/files", func(w http.ResponseWriter, _ *http.Request) {
			fail(w, notServed("a URL that uploads or downloads a file"))
		})
		mux.Handle("/", next)
		return s.byHost(mux)
	}
}

// reply writes JSON. Nothing can be done if that fails.
func reply[T sandboxInfo | []sandboxInfo | []writtenFile | apiError](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}
