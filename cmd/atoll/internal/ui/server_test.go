package ui

import (
	"bufio"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

func TestOnlyReadsThatNameLoopbackAreAnswered(t *testing.T) {
	for request, want := range map[string]int{
		"GET 127.0.0.1:8090 /":                 http.StatusOK,
		"GET LocalHost:9000 /main.js":          http.StatusOK,
		"GET [::1]:8090 /":                     http.StatusOK,
		"GET 127.0.0.1:8090 /pools/ci/runners": http.StatusOK,
		"GET 127.0.0.1:8090 /view/":            http.StatusServiceUnavailable,
		"GET example.com:8090 /view/":          http.StatusForbidden,
		"GET example.com /":                    http.StatusForbidden,
		"GET example.com:8090 /events":         http.StatusForbidden,
		"GET localhost.example.com:8090 /":     http.StatusForbidden,
		"GET 127.0.0.1.example.com:8090 /":     http.StatusForbidden,
		"GET 0.0.0.0:8090 /":                   http.StatusForbidden,
		"GET  /":                               http.StatusForbidden,
		"POST 127.0.0.1:8090 /events":          http.StatusMethodNotAllowed,
		"GET 127.0.0.1:8090 /page/server.go":   http.StatusNotFound,
	} {
		parts := strings.Split(request, " ")
		r, w := httptest.NewRequest(parts[0], parts[2], nil), httptest.NewRecorder()
		r.Host = parts[1]
		NewServer(Options{}).ServeHTTP(w, r)
		if w.Code != want {
			t.Errorf("%s: got %d, want %d", request, w.Code, want)
		}
	}
}

func TestTheStreamSendsFramesAndThenHeartbeats(t *testing.T) {
	t.Parallel()
	view := NewServer(Options{Cluster: "hub"})
	view.Show(source.Update{Objects: newFleet(2, 1).bound(3).waiting(frameClaims + 1).objects()})
	server := httptest.NewServer(view)
	defer server.Close()
	response, err := http.Get(server.URL + "/events")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()

	var frames []frame
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() && lines.Text() != ": heartbeat" {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			var f frame
			if err := json.Unmarshal([]byte(data), &f); err != nil {
				t.Fatal(err)
			}
			frames = append(frames, f)
		}
	}
	if lines.Text() != ": heartbeat" || len(frames) != 1 {
		t.Fatalf("the stream ended on %q after %d frames: %v", lines.Text(), len(frames), lines.Err())
	}
	if f := frames[0]; len(f.Claims) != frameClaims || f.WaitingClaims != frameClaims+1 || len(f.Members) != 2 || f.Scope != "hub · all namespaces" {
		t.Errorf("the frame has %d of %d Claims, %d members and the scope %q", len(f.Claims), f.WaitingClaims, len(f.Members), f.Scope)
	}
}
