package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/hub/e2b"
)

func TestE2BServesThePythonSDKsRequestsAndKeepsValuesOutOfLogs(t *testing.T) {
	e := h.Shared(t)
	p := newPython(e, 1).create()
	one := "/sandboxes/" + p.SandboxID
	p.expect("POST "+one+"/connect", `{"timeout": 600}`, http.StatusOK, fieldsOfSandbox...)
	p.expect("GET "+one, "", http.StatusOK, fieldsOfDetail...)
	p.expect("GET /v2/sandboxes?state=running,paused&metadata="+url.QueryEscape("a%2520b=c%2526d"), "", http.StatusOK, fieldsOfDetail...)
	p.expect("POST "+one+"/pause", "", http.StatusNotImplemented, `"code":501`, `"message":"Atoll does not serve`)
	e.Must(h.Equal(remainder(p.start("echo $TASK $OWN")), "planted-value planted-too\nexit status 0"))

	part := "--part\r\nContent-Disposition: form-data; name=\"file\"; filename=\"%s\"\r\nContent-Type: application/octet-stream\r\n\r\n%s\r\n"
	p.expect("POST /files", fmt.Sprintf(part+part+"--part--\r\n", `a/b\\c%09%22`, "first", "d", "second"), http.StatusOK, `"name":"d"`)
	p.expect("GET /files?path="+url.QueryEscape("a/b\\c\t\""), "", http.StatusOK, "first")

	claim := p.claim()
	if claim.Spec.OnLoss != atoll.OnLossFail || claim.Spec.TTL == nil {
		t.Errorf("a sandbox's Claim has the spec %+v", claim.Spec)
	}
	_, pod := e.PodOf(claim.Status.Replicas[0])
	seen := fmt.Append(nil, claim.ObjectMeta, claim.Spec, pod)
	if h.Simulated() {
		logs, _ := filepath.Glob(filepath.Join(e.Local().Dir(), "logs", "*"))
		for _, file := range logs {
			text, err := os.ReadFile(file)
			e.Must(err)
			seen = append(seen, text...)
		}
		if !bytes.Contains(seen, []byte(pod.Name+"/exec?command=sh")) {
			t.Error("no audit log shows the commands' arguments")
		}
	}
	if bytes.Contains(seen, []byte("planted-")) || bytes.Contains(seen, []byte(p.key)) {
		t.Error("the value of a variable, or the key, is in an object or a log")
	}
	p.expect("DELETE "+one, "", http.StatusNoContent)
}

func TestE2BTokenOpensOnlyItsSandboxWhichIsNeverSwapped(t *testing.T) {
	e := h.Shared(t)
	user := newPython(e, 3)
	killed, lost := user.create(), user.create()
	crossed := lost
	crossed.EnvdAccessToken = killed.EnvdAccessToken
	crossed.expect("GET /files?path=main.log", "", http.StatusUnauthorized, "not this sandbox's")
	crossed.expect("POST /process.Process/List", "{}", http.StatusUnauthorized, "unauthenticated")

	killed.expect("GET /health", "", http.StatusNoContent)
	name := killed.claim().Name
	e.Release(e.Hub, name)
	e.Bind(e.Hub, name, "sandboxes", 1)
	killed.expect("GET /files?path=main.log", "", http.StatusBadGateway)
	killed.expect("DELETE /sandboxes/"+killed.SandboxID, "", http.StatusNotFound)
	e.Must(e.Stands(e.Hub, name, h.Whole(1, 0))())

	running := lost.start("sleep 600")
	_, err := running()
	member, pod := e.PodOf(lost.claim().Status.Replicas[0])
	e.Must(errors.Join(err, member.Delete(e.Ctx, pod)))
	e.WaitPhase(e.Hub, lost.claim().Name, atoll.ClaimFailed)
	e.Must(mentionsAll(remainder(running), "unavailable"))
	lost.expect("GET /health", "", http.StatusBadGateway)
	lost.expect("POST /sandboxes/"+lost.SandboxID+"/connect", "{}", http.StatusNotFound, "lost its pod")
	lost.expect("GET /v2/sandboxes", "", http.StatusOK, "[]")
}

func TestE2BRefusesWhatCannotBeASandbox(t *testing.T) {
	e := h.Shared(t)
	p := newPython(e, 1)
	e.CreatePool("reused", 0, reachable, func(s *atoll.PoolSpec) { s.Recycle = atoll.RecycleReuse })
	e.CreatePool("closed", 0)
	p.expect("POST /sandboxes", newSandboxOf("reused"), http.StatusBadRequest, "set its recycle to Delete")
	p.expect("POST /sandboxes", newSandboxOf("closed"), http.StatusForbidden, "access.exec")
	p.expect("POST /sandboxes", "{", http.StatusBadRequest, "not the JSON")
	p.expect("POST /sandboxes", newSandboxOf(strings.Repeat("a", 128<<10)), http.StatusRequestEntityTooLarge, "128 KiB")

	// The controller of quotas finds a new kind only every half minute, so the status is written here too.
	none := corev1.ResourceList{"count/claims.atoll.dev": resource.MustParse("0")}
	quota := &corev1.ResourceQuota{ObjectMeta: e.Meta("claims"), Spec: corev1.ResourceQuotaSpec{Hard: none}}
	e.Must(e.Hub.Create(e.Ctx, quota))
	before := quota.DeepCopy()
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	e.Must(e.Hub.Status().Patch(e.Ctx, quota, kube.MergeFrom(before)))
	e.Eventually("the quota to be in force", func() error {
		return mentionsAll(fmt.Sprint(e.Hub.Create(e.Ctx, &atoll.Claim{ObjectMeta: e.Meta("trial"), Spec: atoll.ClaimSpec{Pool: "sandboxes"}}, kube.DryRunAll)), "exceeded quota")
	})
	p.expect("POST /sandboxes", newSandboxOf("sandboxes"), http.StatusTooManyRequests, "exceeded quota")
}

func TestKubeletsAnImageWithoutAShellIsNoSandbox(t *testing.T) {
	h.NeedKubelets(t)
	p := newPython(h.Shared(t), 1, h.Pod(func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PATH", Value: "/nowhere"}}
	}))
	p.expect("POST /sandboxes", newSandboxOf("sandboxes"), http.StatusPreconditionFailed, "the image has no sh", "BusyBox")
	p.expect("GET /v2/sandboxes", "", http.StatusOK, "[]")
}

func TestE2BCommandOutlivesTheGatewayThatStartedIt(t *testing.T) {
	e := h.Exclusive(t)
	f, p := e.Local(), newPython(e, 1).create()
	first := p.start(`read line; echo "$TASK $line"`)
	started, err := first()
	e.Must(err)
	other := e.GatewayURLs()[1]
	e.Must(f.Kill(e.Ctx, f.Gateways()[0]))
	defer func() { e.Must(f.Start(e.Ctx, f.Gateways()[0])) }()
	e.Must(h.Equal(remainder(first), ""))

	p.url = other + e2b.Prefix + e.Namespace
	which := fmt.Sprintf(`"process": {"pid": %d}`, started.Event.Start.PID)
	second := p.stream("Connect", "{"+which+"}")
	_, err = second()
	e.Must(err)
	p.expect("POST /process.Process/SendInput", "{"+which+`, "input": {"stdin": "aGkK"}}`, http.StatusOK)
	e.Must(h.Equal(remainder(second), "planted-value hi\nexit status 0"))
}

func TestE2BEnvGivesAUserWithACertificateAKey(t *testing.T) {
	e := h.Shared(t)
	address := e.GatewayURLs()[0]
	if e.AccessPoints()[0].Spec.Address == "" {
		runCommand(e, e.Hub, "atoll e2b env -n $NS", 1, "gateway.address", "kubectl proxy")
	}
	printed := runCommand(e, e.Hub, "atoll e2b env -n $NS --address "+address, 0, "ServiceAccount atoll-e2b").out.String()
	found := regexp.MustCompile(`^export E2B_API_URL='(.*)'\nexport E2B_SANDBOX_URL='.*'\nexport E2B_API_KEY='(e2b_[0-9a-f]+)'\n$`).FindStringSubmatch(printed)
	if found == nil {
		t.Fatalf("the command printed %s", printed)
	}
	e.Eventually("the key to list sandboxes", func() error {
		page, err := fetch(e, http.DefaultClient, found[1]+"/v2/sandboxes", "X-API-Key", found[2])
		return errors.Join(err, h.Equal(page, "200 []"))
	})
	expectPage(e, http.DefaultClient, address+e2b.Prefix+"default/v2/sandboxes", "403 ", "X-API-Key", found[2])
	runCommand(e, e.Hub, "atoll e2b env -n $NS --as somebody --address "+address, 2, "cannot impersonate")
	runCommand(e, e.Members[0], "atoll e2b env", 1, "use the hub")
}
