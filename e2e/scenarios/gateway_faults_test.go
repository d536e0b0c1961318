package scenarios

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/client"
)

// traffic starts a stream of each kind that never ends by itself, and returns a function that requires all to end with an
// error, and the copies to leave nothing.
func (s *sandbox) traffic(port string) (expectCut func()) {
	// The copies are of files that take no room and are far too large to finish. They are paused once they are under way.
	dir := s.T.TempDir()
	s.Must(errors.Join(os.WriteFile(filepath.Join(dir, "large"), nil, 0o600), os.Truncate(filepath.Join(dir, "large"), 8<<30)))
	s.sh("rm -rf .atoll-cp-*; truncate -s 8G large")
	running := s.hang("job")
	forwarding, local := s.forward(port)
	link := strings.TrimSpace(s.atoll("link", "job", port).exits(0).out.String())
	var bodies []io.ReadCloser
	for _, url := range []string{local, link} {
		response, err := http.Get(url) //nolint:bodyclose // expectCut closes it.
		s.Must(err)
		bodies = append(bodies, response.Body)
	}
	var copies []*shellCommand
	for _, job := range []struct {
		from, to string
		started  func() bool
	}{
		{filepath.Join(dir, "large"), "job:uploaded", func() bool { return strings.Contains(s.sh("ls .atoll-cp-* || true"), "item") }},
		{"job:large", filepath.Join(dir, "downloaded"), func() bool { staged, _ := filepath.Glob(dir + "/.atoll-cp-*/*"); return len(staged) > 0 }},
	} {
		command := s.atoll("cp", job.from, job.to)
		s.Eventually("the copy to "+job.to+" to be under way", func() error { return h.Equal(job.started(), true) })
		s.Must(command.cmd.Process.Signal(syscall.SIGSTOP))
		copies = append(copies, command)
	}
	return func() {
		running.exits(125, "Cut")
		for _, command := range copies {
			s.Must(command.cmd.Process.Signal(syscall.SIGCONT))
			command.exits(1, "Cut")
		}
		for _, body := range bodies {
			if _, err := io.ReadAll(body); errors.Join(err, body.Close()) == nil {
				s.T.Error("a response that was cut looks whole")
			}
		}
		forwarding.interrupt()
		left, err := os.ReadDir(dir)
		s.Must(errors.Join(err, h.Equal(len(left), 1), h.Equal(s.sh("ls uploaded 2>/dev/null || echo none"), "none")))
	}
}

func TestGatewayStreamsThatAreCutEndWithAnErrorAndNewOnesWork(t *testing.T) {
	e := h.Exclusive(t)
	f, m := e.Local(), e.Members[0]
	s := newSandbox(e, 2, h.On(m))
	// This response has no length and no chunks, so only the connection tells its end from a cut.
	port := s.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\npart")
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}))
	works := func() { s.atoll("exec", "job", "--", "true").exits(0) }
	gateways := f.Gateways()

	running := s.hang("job")
	mend := e.Break(h.Killed, e.Hub)
	works()
	mend()
	running.interrupt().exits(130)

	expectCut := s.traffic(port)
	e.Restart(m)
	expectCut()

	expectCut = s.traffic(port)
	s.sh("echo line >>main.log")
	following := s.atoll("logs", "job", "--follow")
	following.waitToSay("line")
	e.Must(f.Kill(e.Ctx, fleet.Component(m.Name, fleet.Kubelet)))
	following.exits(1, "Cut")
	e.Must(f.StartKubelet(e.Ctx, m.Name))
	expectCut()

	expectCut = s.traffic(port)
	e.Must(errors.Join(f.Kill(e.Ctx, gateways[0]), f.Kill(e.Ctx, gateways[1])))
	e.Bind(e.Hub, "without", "sandboxes", 1)
	e.Must(f.Start(e.Ctx, gateways[0]))
	defer func() { e.Must(f.Start(e.Ctx, gateways[1])) }()
	expectCut()
	for range 4 {
		works() // One of the two AccessPoints leads nowhere.
	}
	e.Must(e.Stands(e.Hub, "job", h.Whole(1, 0))())
}

func TestKubeletsGatewayPodsAreReplacedUnderTraffic(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	s := newSandbox(e, 1)
	running := s.hang("job")
	e.Must(e.Hub.DeleteAllOf(e.Ctx, &corev1.Pod{}, kube.InNamespace(h.SystemNamespace), kube.MatchingLabels{"app.kubernetes.io/component": "gateway"}))
	running.exits(125, "Cut")
	e.Eventually("a stream to work again", func() error { return s.claim.Exec(e.Ctx, client.Command{Args: []string{"true"}}) })
	_, err := e.Kubectl(e.Hub, "", "rollout", "status", "--namespace", h.SystemNamespace, "deployment/atoll-gateway")
	e.Must(err)
	for range 10 {
		s.atoll("exec", "job", "--", "true").exits(0) // Each goes through whichever replica the Service picks.
	}
}
