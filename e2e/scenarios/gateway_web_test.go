package scenarios

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/atoll-dev/atoll/e2e/browser"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/client"
)

// probe is a page that tries what a pod's page may and may not do, and lists what worked in its title.
const probe = `<!doctype html><script type="module">
const tries = {
  origin: () => { if (origin === 'null') throw 0 },
  cookie: () => { document.cookie = 'a=b' },
  storage: () => { localStorage.a = 'b' },
  worker: () => navigator.serviceWorker.register('worker.js'),
  fetch: async () => { if (await (await fetch('echo', {method: 'PUT', body: 'up'})).text() !== 'up') throw 0 },
  socket: () => new Promise((done, fail) => Object.assign(new WebSocket(location.href.replace('http', 'ws') + 'socket'), {onmessage: done, onerror: fail})),
}
const worked = []
for (const [name, attempt] of Object.entries(tries)) try { await attempt(); worked.push(name) } catch {}
document.title = worked.join(' ')
</script>`

func webApp() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, probe) })
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	mux.HandleFunc("/seen/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.RequestURI, r.Host, r.Header) })
	mux.HandleFunc("/leave", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusTemporaryRedirect)
	})
	mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.Write(r.Context(), websocket.MessageText, []byte("hello"))
			<-socket.CloseRead(r.Context()).Done()
		}
	})
	return mux
}

func TestGatewayServesAPortByURL(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	s := newSandbox(e, 1)
	port, points, token := s.serve(webApp()), e.AccessPoints(), s.tenant.Config.BearerToken
	number, _ := strconv.Atoi(port)
	link, err := s.claim.Link(e.Ctx, client.Target{}, int32(number), time.Hour)
	e.Must(err)
	signed := link[strings.Index(link, "/links/"):]
	own := fmt.Sprintf("%s/claims/%s/job/ports/%s/", points[0].Spec.Address, e.Namespace, port)
	holder, viewer := []string{"Authorization", "Bearer " + token, "Cookie", "sso=" + token}, []string{"Authorization", "Bearer " + e.Tenant("atoll-view").Config.BearerToken}

	for _, base := range []string{own, strings.Replace(own, "/ports", "/pods/"+s.held().Pods[0].Name+"/ports", 1), points[0].Spec.Address + signed, points[1].Spec.Address + signed} {
		seen, err := fetch(e, http.DefaultClient, base+"leave?to=/seen/a%252Fb%3Fc=d", holder...)
		e.Must(errors.Join(err, mentionsAll(seen, "200 /seen/a%2Fb?c=d localhost:"+port)))
		if strings.Contains(seen, token) || strings.Contains(seen, strings.Split(signed, "/")[2]) {
			t.Errorf("the pod was sent a credential: %s", seen)
		}
	}
	expectPage(e, http.DefaultClient, own, "401 the request has no credential")
	expectPage(e, http.DefaultClient, own, "403 system:serviceaccount", viewer...)
	expectPage(e, http.DefaultClient, strings.Replace(own, "/ports/"+port, "/ports/80", 1), "403 Pool sandboxes does not allow port 80", holder...)
	expectPage(e, http.DefaultClient, own+"leave?to="+strings.Replace(own, "/job/", "/other/", 1), "403 the pod redirects", holder...)
	expectPage(e, http.DefaultClient, strings.Replace(link, "/links/e", "/links/f", 1), "401 this is not a link")
	dial := func(url string, header []string) (*websocket.Conn, error) {
		options := &websocket.DialOptions{HTTPHeader: http.Header{header[0]: {header[1]}}}
		socket, _, err := websocket.Dial(e.Ctx, url+"socket", options) //nolint:bodyclose // The library closes it.
		if err == nil {
			_, _, err = socket.Read(e.Ctx)
		}
		return socket, err
	}
	_, err = dial(own, viewer)
	e.Must(mentionsAll(fmt.Sprint(err), "403"))

	t.Run("in a browser", func(t *testing.T) { browser.Open(t, link, 800, 600).Await("document.title", "fetch socket") })

	brief, err := s.claim.Link(e.Ctx, client.Target{}, int32(number), time.Millisecond)
	e.Must(err)
	e.Eventually("a link to expire", func() error {
		got, err := fetch(e, http.DefaultClient, brief)
		return errors.Join(err, mentionsAll(got, "401 the link has expired"))
	})
	socket, err := dial(own, holder)
	e.Must(err)
	e.Release(e.Hub, "job")
	if _, _, err := socket.Read(e.Ctx); err == nil {
		t.Error("a WebSocket outlasts its Claim")
	}
	e.Bind(e.Hub, "job", "sandboxes", 1)
	expectPage(e, http.DefaultClient, link, "410 the Claim was released")
}

func TestTheGoClientDialsAPort(t *testing.T) {
	s := newSandbox(h.Shared(t), 1)
	port, _ := strconv.Atoi(s.serve(webApp()))
	conn, err := s.claim.Dial(s.Ctx, client.Target{}, int32(port))
	s.Must(err)
	defer func() { _ = conn.Close() }()
	s.Must(conn.SetReadDeadline(time.Now()))
	_, err = conn.Read(make([]byte, 1))
	s.Must(errors.Join(mentionsAll(fmt.Sprint(err), "timeout"), conn.SetDeadline(time.Time{})))
	_, err = io.WriteString(conn, "PUT /echo HTTP/1.1\r\nHost: pod\r\nContent-Length: 4\r\n\r\nping")
	half, ok := conn.(interface{ CloseWrite() error })
	s.Must(errors.Join(err, h.Equal(ok, true), half.CloseWrite()))
	answer, err := io.ReadAll(conn)
	s.Must(errors.Join(err, mentionsAll(string(answer), "200 OK", "\r\n\r\nping")))
}
