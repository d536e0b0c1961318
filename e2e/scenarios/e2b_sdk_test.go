package scenarios

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	kube "sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/hub/e2b"
)

func TestE2BSDK(t *testing.T) {
	if os.Getenv("ATOLL_E2E_SDK") == "" {
		t.Skip("needs Node.js and E2B's SDK: run `make test-e2b`")
	}
	e := h.Shared(t)
	urls := e.GatewayURLs()
	e.CreatePool("sandboxes", 5, reachable)
	e.CreatePool("empty", 1, reachable)
	e.Bind(e.Hub, "all", "empty", 1)
	e.WaitPoolReady("sandboxes")
	s := &sandbox{Env: e, tenant: e.Tenant("atoll-claim")}
	port := "8080"
	if h.Simulated() {
		// All of the local fleet's pods have the same ports, so this serves the file of whichever has one.
		port = s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			files, _ := filepath.Glob(filepath.Join(e.Local().Dir(), "pods", "*", e.Namespace, "*", r.URL.Path))
			http.ServeFile(w, r, append(files, "")[0])
		}))
	}

	node := exec.CommandContext(t.Context(), "sh", "-c", `eval "$1" && exec node --test-reporter=spec calls.test.mjs`, "sh",
		s.atoll("e2b", "env", "--address", urls[0]).exits(0).out.String())
	node.Env = append(os.Environ(), "OTHER_URL="+urls[1]+e2b.Prefix+e.Namespace, "VIEWER_KEY="+e.Tenant("atoll-view").Config.BearerToken, "WEB_PORT="+port)
	var report transcript
	node.Dir, node.Stdout, node.Stderr = "../sdk", io.MultiWriter(t.Output(), &report), t.Output()
	if err := node.Run(); err != nil || report.says("fail 0", "skipped 0") != nil || strings.Contains(report.String(), "pass 0") {
		t.Fatalf("the SDK's tests failed: %v", err)
	}
	var claims atoll.ClaimList
	e.Must(e.Hub.List(e.Ctx, &claims, kube.InNamespace(e.Namespace)))
	if len(claims.Items) != 1 {
		t.Errorf("%d Claims are left, where a sandbox that was killed or refused leaves none", len(claims.Items)-1)
	}
}
