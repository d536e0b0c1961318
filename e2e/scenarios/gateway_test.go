package scenarios

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/client"
)

// reachable allows all that the gateway can do, on the ports from 1024. On real kubelets its pods log whatever
// is added to the file main.log, as the local fleet's do. They serve their working folder on port 8080.
func reachable(s *atoll.PoolSpec) {
	s.Access = &atoll.Access{Exec: true, Logs: true, Ports: []atoll.PortRange{{Port: 1024, EndPort: 65535}}}
	s.Template = h.Template(runningScript("httpd -p 8080; : >main.log; exec tail -f main.log"), func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].WorkingDir = "/state"
	})
}

// sandbox is the Claim job of a Pool that is reachable, as a tenant holds it.
type sandbox struct {
	*h.Env
	tenant *h.Cluster
	claims *client.Client
	claim  *client.Claim
}

func newSandbox(e *h.Env, replicas int32, changes ...func(*atoll.PoolSpec)) *sandbox {
	e.T.Helper()
	e.AccessPoints()
	e.CreatePool("sandboxes", replicas, append([]func(*atoll.PoolSpec){reachable}, changes...)...)
	s := &sandbox{Env: e, tenant: e.Tenant("atoll-claim")}
	e.WaitPoolReady("sandboxes")
	s.atoll("claim", "sandboxes", "--name", "job").exits(0)
	var err error
	s.claims, err = client.New(s.tenant.Config, e.Namespace)
	e.Must(err)
	s.claim = s.get("job")
	return s
}

func (s *sandbox) get(name string) *client.Claim {
	s.T.Helper()
	claim, err := s.claims.Get(s.Ctx, name)
	s.Must(err)
	return claim
}

func (s *sandbox) atoll(args ...string) *shellCommand {
	s.T.Helper()
	return newCommand(s.Env, s.tenant, append([]string{"atoll"}, args...)...).start()
}

// sh runs a script in the held pod, and returns its output.
func (s *sandbox) sh(script string) string {
	s.T.Helper()
	var out transcript
	if err := s.claim.Exec(s.Ctx, client.Command{Args: []string{"sh", "-c", script}, Stdout: &out, Stderr: &out}); err != nil {
		s.Fatalf("%s: %v: %s", script, err, &out)
	}
	return strings.TrimSpace(out.String())
}

// hang starts a command that runs until it is cut, and waits until it does.
func (s *sandbox) hang(claim string) *shellCommand {
	s.T.Helper()
	command := s.atoll("exec", claim, "--", "sh", "-c", "echo started; exec sleep 600")
	command.waitToSay("started")
	return command
}

func (s *sandbox) held() atoll.BoundReplica { return s.GetClaim(s.Hub, "job").Status.Replicas[0] }

// webPort returns a port on which the held pod serves its working folder.
func (s *sandbox) webPort() string {
	if !h.Simulated() {
		return "8080"
	}
	return s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		held := s.held()
		http.FileServer(http.Dir(filepath.Join(s.Local().Dir(), "pods", held.Member, s.Namespace, held.Pods[0].Name))).ServeHTTP(w, r)
	}))
}

// serve returns a port on which every pod of the local fleet serves a handler.
func (s *sandbox) serve(handler http.Handler) string {
	s.Local()
	server := httptest.NewServer(handler)
	s.T.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	address, err := url.Parse(server.URL)
	s.Must(err)
	return address.Port()
}

// forward forwards a free local port, and returns its URL.
func (s *sandbox) forward(port string) (*shellCommand, string) {
	command := s.atoll("port-forward", "job", ":"+port)
	command.waitToSay("to port " + port)
	return command, "http://" + regexp.MustCompile(`127[\d.:]+`).FindString(command.out.String())
}

// fetch makes a request, and returns its status and body in one line. The header is in pairs.
func fetch(e *h.Env, through *http.Client, url string, header ...string) (string, error) {
	request, err := http.NewRequestWithContext(e.Ctx, http.MethodGet, url, nil)
	e.Must(err)
	for request.Close = true; len(header) > 0; header = header[2:] {
		request.Header.Set(header[0], header[1])
	}
	response, err := through.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, bytes.TrimSpace(body)), err
}

func expectPage(e *h.Env, through *http.Client, url, want string, header ...string) {
	e.T.Helper()
	got, err := fetch(e, through, url, header...)
	e.Must(errors.Join(err, mentionsAll(got, want)))
}

func TestGatewayServesEveryCommandToATenant(t *testing.T) {
	s := newSandbox(h.Shared(t), 3)
	for name, part := range map[string]func(*sandbox){
		"exec": tryExec, "terminal": tryTerminal, "cp": tryCopy, "logs": tryLogs, "ports": tryPorts, "extend": tryExtend, "run": tryRun,
	} {
		t.Run(name, func(t *testing.T) { part(&sandbox{s.In(t), s.tenant, s.claims, s.claim}) })
	}
}

func tryExec(s *sandbox) {
	held := s.held()
	command := s.atoll("exec", "job", "-c", "main", "--replica", "0", "--pod", held.Pods[0].Name, "--", "sh", "-c", `echo "$HOSTNAME"; echo oops >&2; exit 7`)
	s.Must(h.Equal(command.exits(7, "oops").out.String(), held.Pods[0].Name+"\n"))
	awkward := "a 'b\" $c\n-é&d=%2F"
	s.Must(h.Equal(s.atoll("exec", "job", "--", "printf", "%s|%s", awkward, "").exits(0).out.String(), awkward+"|"))
	s.Must(h.Equal(startCommand(s.Env, s.tenant, "atoll exec job -i -- tr a-z A-Z", "shout").exits(0).out.String(), "SHOUT"))
	// containerd may report no exit code for this, and kubectl then waits for ever.
	unread := startCommand(s.Env, s.tenant, "atoll exec job -i -- head -n 1", strings.Repeat("y\n", 4<<20))
	if unread.cmd.Wait() != nil && !h.Simulated() {
		unread.exits(125, "input unread")
	} else {
		unread.exits(0)
	}
	s.Must(h.Equal(unread.out.String(), "y\n"))
	s.atoll("exec", "job", "--", "echo", "\xff").exits(125, "not UTF-8")
	s.atoll("exec", "job", "--", "no-such-program").exits(125, "no-such-program")
	s.atoll("exec", "job", "-c", "other", "--", "true").exits(125, "container other is not valid")
	s.atoll("exec", "job", "true").exits(2, "then --")
}

func tryTerminal(s *sandbox) {
	screen, line, err := pty.Open()
	s.Must(errors.Join(err, pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80})))
	defer func() { _, _ = screen.Close(), line.Close() }()
	command := newCommand(s.Env, s.tenant, "atoll", "exec", "job", "-it", "--", "sh")
	command.inTerminal(line).start()
	go io.Copy(&command.all, screen) //nolint:errcheck // It ends with the terminal.
	for _, size := range []pty.Winsize{{Rows: 24, Cols: 80}, {Rows: 50, Cols: 132}} {
		s.Must(pty.Setsize(screen, &size))
		s.Eventually(fmt.Sprint("the pod to see the size ", size), func() error {
			_, err := io.WriteString(screen, "stty size\n")
			return errors.Join(err, command.all.says(fmt.Sprint(size.Rows, size.Cols)))
		})
	}
	_, err = io.WriteString(screen, "exit 9\n")
	s.Must(err)
	command.exits(9)
}

func tryCopy(s *sandbox) {
	// The local fleet's commands run on this machine, so only real pods are given the full size.
	data, dir, name := make([]byte, map[bool]int{true: 8 << 20, false: 100 << 20}[h.Simulated()]), s.T.TempDir(), "-a 'b\" $c"
	_, _ = rand.Read(data)
	source := filepath.Join(dir, "src")
	s.Must(errors.Join(os.MkdirAll(filepath.Join(source, ".deep"), 0o755), os.WriteFile(filepath.Join(source, ".deep", name), data, 0o755),
		os.Symlink(".deep/"+name, filepath.Join(source, "link")), os.Symlink("/etc/passwd", filepath.Join(source, "out"))))
	s.atoll("cp", source, "job:workspace").exits(0)
	s.Must(mentionsAll(s.sh("test -x workspace/link && sha256sum <workspace/link"), fmt.Sprintf("%x", sha256.Sum256(data))))
	s.atoll("cp", "job:workspace", dir).exits(0, "skipped ./out")
	back, err := os.ReadFile(filepath.Join(dir, "workspace", "link"))
	s.Must(errors.Join(err, h.Equal(sha256.Sum256(back), sha256.Sum256(data))))

	s.atoll("cp", source, "job:missing/deeper").exits(1, "there is no folder ./missing/")

	s.Must(errors.Join(os.RemoveAll(filepath.Join(source, ".deep")), os.WriteFile(filepath.Join(source, name), []byte("small"), 0o600)))
	s.atoll("cp", source+"/.", "job:workspace").exits(0)
	s.atoll("cp", filepath.Join(source, name), "job:").exits(0)
	s.atoll("cp", "job:"+name, filepath.Join(dir, "single")).exits(0)
	back, err = os.ReadFile(filepath.Join(dir, "single"))
	s.Must(errors.Join(err, h.Equal(string(back), "small"), h.Equal(s.sh("ls -A workspace | wc -l; rm -r workspace; ls -A | grep -c atoll-cp || true"), "4\n0")))
	s.atoll("cp", "job:missing", dir).exits(1, "there is no file or folder ./missing")
	s.atoll("cp", source, dir).exits(2, "just one of the two paths")
}

func tryLogs(s *sandbox) {
	s.sh("seq 3 >>main.log")
	following := s.atoll("logs", "job", "-f")
	following.waitToSay("1\n2\n3\n")
	s.sh("echo later >>main.log")
	following.waitToSay("later")
	following.interrupt().exits(130)
	s.Must(h.Equal(s.atoll("logs", "job", "--tail", "2").exits(0).out.String(), "3\nlater\n"))
	s.atoll("logs", "job", "--previous").exits(1, "the member refuses", "previous")
	pod := s.held().Pods[0].Name
	if idle := s.atoll("logs", "pool/sandboxes").exits(0, "This is the log of sandboxes-"); idle.all.says(pod) == nil {
		s.Fatalf("the Pool's pods include the held one: %s", &idle.all)
	}
	s.atoll("logs", "pool/sandboxes", "--pod", pod).exits(3, "read through its Claim")
}

func tryPorts(s *sandbox) {
	s.sh("echo served >page.txt")
	port := s.webPort()
	command, local := s.forward(port)
	expectPage(s.Env, http.DefaultClient, local+"/page.txt", "200 served")
	command.interrupt().exits(130)
	s.atoll("port-forward", "job", ":80").exits(1, "does not allow port 80")

	// A link of a gateway that has no address is under the hub's API server.
	link, through := strings.TrimSpace(s.atoll("link", "job", port).exits(0).out.String()), http.DefaultClient
	if strings.HasPrefix(link, s.Hub.Config.Host) {
		var err error
		through, err = rest.HTTPClientFor(s.tenant.Config)
		s.Must(err)
	}
	expectPage(s.Env, through, link+"page.txt", "200 served")
	closed := strings.TrimSpace(s.atoll("link", "job", "1025").exits(0).out.String())
	expectPage(s.Env, through, closed, "502 ")
}

func tryExtend(s *sandbox) {
	start := time.Now()
	s.atoll("extend", "job", "--for", "10m").exits(0, "Claim job expires at")
	if from := s.GetClaim(s.Hub, "job").Status.ExpiresAt.Add(-10 * time.Minute); from.Before(start) || from.After(time.Now().Add(2*time.Second)) {
		s.Fatalf("the ten minutes count from %s, not from %s", from, start)
	}
}

func tryRun(s *sandbox) {
	gone := func(name string) { s.WaitGone(s.Hub, &atoll.Claim{ObjectMeta: s.Meta(name)}) }
	s.atoll("run", "sandboxes", "--name", "brief", "--", "sh", "-c", "echo ran; exit 3").exits(3, "ran")
	gone("brief")
	command := s.atoll("run", "sandboxes", "--name", "long", "--", "sh", "-c", "echo started; exec sleep 600")
	command.waitToSay("started")
	spec := s.GetClaim(s.Hub, "long").Spec
	s.Must(errors.Join(h.Equal(spec.OnLoss, atoll.OnLossFail), h.Equal(spec.TTL, h.Duration(10*time.Minute))))
	command.interrupt().exits(130)
	gone("long")
}

func TestGatewayReachesAClaimAgainAfterItFailsOver(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.NodesDown)
	s := newSandbox(e, 2, h.On(e.Members[:2]...), quickOnNodes, func(p *atoll.PoolSpec) { p.Failover.ClaimGracePeriod = h.Duration(time.Second) })
	before, port := s.held(), s.webPort()
	running := s.hang("job")
	_, local := s.forward(port)

	member, pod := e.PodOf(before)
	nodes := []string{pod.Spec.NodeName}
	if h.Simulated() {
		nodes = nil
	}
	e.Break(h.NodesDown, member, nodes...)
	running.exits(125)
	e.WaitStanding(e.Hub, "job", h.Whole(1, 1))
	after := s.held()
	if after.Member == before.Member {
		e.Fatalf("the Claim is still on %s", before.Member)
	}
	s.atoll("exec", "job", "--", "sh", "-c", `echo "$HOSTNAME" | tee name.txt`).exits(0, after.Pods[0].Name)
	expectPage(e, http.DefaultClient, local+"/name.txt", "200 "+after.Pods[0].Name)
}

func TestGatewayTrafficKeepsAnIdleClaimFromExpiring(t *testing.T) {
	s := newSandbox(h.Shared(t), 3)
	const idle = 6 * time.Second
	s.atoll("claim", "sandboxes", "--name", "used", "--idle-timeout", idle.String()).exits(0)
	busy := s.atoll("exec", "used", "--", "sh", "-c", "while [ ! -e enough ]; do echo tick; sleep 0.3; done; exec sleep 600")
	s.atoll("claim", "sandboxes", "--name", "unused", "--idle-timeout", idle.String()).exits(0)
	s.WaitPhase(s.Hub, "unused", atoll.ClaimExpired)
	s.Consistently("the Claim with traffic to stay", idle/3, s.Stands(s.Hub, "used", h.Whole(1, 0)))
	s.atoll("exec", "used", "--", "touch", "enough").exits(0)
	busy.exits(125, "Expired", "no traffic through the gateway")
}

func TestKubeletsKeepThePreviousLogOfAPodThatNobodyHolds(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Shared(t)
	e.AccessPoints()
	e.CreatePool("failing", 1, reachable, h.Pod(runningScript("if [ -e /state/ran ]; then exec sleep 1d; fi; touch /state/ran; echo first run; exit 1")))
	s := &sandbox{Env: e, tenant: e.Tenant("atoll-claim")}
	e.Eventually("the first run's log", func() error {
		command := s.atoll("logs", "pool/failing", "--previous")
		return errors.Join(command.cmd.Wait(), command.out.says("first run"))
	})
}
