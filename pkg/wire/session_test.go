package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// listen serves sessions, and reports the path and the credential of each request for one.
func listen(t *testing.T, identity *tls.Certificate, handler http.HandlerFunc) (url string, asked chan string) {
	asked = make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- strings.TrimSpace(r.URL.Path + " " + r.Header.Get("Authorization"))
		if session, err := Accept(r.Context(), w, r, identity); err == nil {
			session.Serve(t.Context(), handler, 0)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, asked
}

func dial(t *testing.T, hub string, spec work.AccessPointSpec) (*Session, error) {
	point := &work.AccessPoint{Spec: spec}
	attempt := Attempt{Point: point, Points: []*work.AccessPoint{point}, Path: UserPath, Timeout: time.Minute}
	return must(NewDialer(&rest.Config{Host: hub, BearerToken: "secret"})).Dial(t.Context(), attempt)
}

func TestOnlyAPublishedKeyIsTrustedAndOnlyTheHubGetsItsCredential(t *testing.T) {
	identity := must(NewIdentity("gateway", nil))
	hub, askedHub := listen(t, identity, nil)
	impostor, askedImpostor := listen(t, must(NewIdentity("gateway", nil)), nil)
	spec := work.AccessPointSpec{Key: KeyOf(identity.Leaf), Address: impostor}
	if _, err := dial(t, hub, spec); err == nil || !strings.Contains(err.Error(), "does not have the key") {
		t.Errorf("got %v, want a refusal of the key", err)
	}
	if got := <-askedImpostor; got != UserPath {
		t.Errorf("the gateway's own address was asked for %q", got)
	}
	spec.Namespace, spec.Service = "fleet", "atoll-gateway"
	_ = must(dial(t, hub, spec)).Close()
	if got, want := <-askedHub, "/api/v1/namespaces/fleet/services/atoll-gateway:http/proxy/sessions/user Bearer secret"; got != want {
		t.Errorf("the hub was asked for %q, not %q", got, want)
	}
}

func connect(t *testing.T, handler http.HandlerFunc) *http.ClientConn {
	identity := must(NewIdentity("gateway", nil))
	url, _ := listen(t, identity, handler)
	return must(must(dial(t, url, work.AccessPointSpec{Key: KeyOf(identity.Leaf), Address: url})).Client(t.Context(), 0))
}

func logsOf(claim string) Request { return Request{Kind: Logs, Namespace: "team", Claim: claim} }

func TestAStreamEndsWellOnlyIfItsEndSaysSo(t *testing.T) {
	conn := connect(t, func(w http.ResponseWriter, r *http.Request) {
		request := must(Receive(w, r))
		switch request.Claim {
		case "refused":
			Refuse(w, Errorf(NotHeld, "no"))
		case "silent":
			_, _ = io.WriteString(w, "part")
		default:
			Reply(r.Context(), w, func(output io.Writer) (int, error) {
				if _, _ = io.WriteString(output, "part"); request.Claim == "reset" {
					panic(http.ErrAbortHandler)
				}
				return 3, map[string]error{"lost": Errorf(Lost, "a line\nand \x7f more")}[request.Claim]
			})
		}
	})
	for claim, want := range map[string]Reason{"whole": "", "refused": NotHeld, "silent": Cut, "reset": Cut, "lost": Lost} {
		stream, err := Open(t.Context(), conn, logsOf(claim), http.NoBody)
		if err == nil {
			_, err = io.ReadAll(stream)
		}
		if reasonOf(err) != want || err == nil && stream.Exit != 3 {
			t.Errorf("%s: got %v, want the reason %q", claim, err, want)
		}
	}
}

func TestStalledReadersHoldUpNoOtherStreamAndCannotKeepTheirOwn(t *testing.T) {
	const stalled = 20
	allowed, revoke := context.WithCancelCause(t.Context())
	ended := make(chan bool, stalled)
	conn := connect(t, func(w http.ResponseWriter, r *http.Request) {
		if must(Receive(w, r)).Claim == "quick" {
			Reply(r.Context(), w, Send(make([]byte, 4<<20)))
			return
		}
		Reply(allowed, w, Send(make([]byte, 4<<20)))
		ended <- true
	})
	var streams []*Stream
	for range stalled {
		streams = append(streams, must(Open(t.Context(), conn, logsOf("slow"), http.NoBody)))
	}
	if all, err := io.ReadAll(must(Open(t.Context(), conn, logsOf("quick"), http.NoBody))); len(all) != 4<<20 || err != nil || len(ended) > 0 {
		t.Fatalf("got %d bytes and %v, while %d streams that nobody reads have ended", len(all), err, len(ended))
	}
	revoke(errors.New("released"))
	for range stalled {
		<-ended
	}
	for _, stream := range streams {
		if all, err := io.ReadAll(stream); err == nil {
			t.Errorf("a stream that was ended after %d bytes looks whole", len(all))
		}
	}
}
