//go:build ocm

package ocm

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

const checkout = "../.."

var commands = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$|`(helm .*?)`")

// fromManual returns the one block of commands, or the one Helm command, of a page that has some words.
func fromManual(e *h.Env, page, words string) string {
	e.T.Helper()
	text, err := os.ReadFile(checkout + "/docs/" + page)
	e.Must(err)
	var found []string
	for _, match := range commands.FindAllStringSubmatch(string(text), -1) {
		if script := match[1] + match[2]; strings.Contains(script, words) {
			found = append(found, script)
		}
	}
	if len(found) != 1 {
		e.T.Fatalf("%s has %d blocks of commands with %q, want one", page, len(found), words)
	}
	return found[0]
}

// shell runs commands back to back in a folder, as a cluster's administrator.
func shell(e *h.Env, c *h.Cluster, dir, script string) {
	e.T.Helper()
	ctx, cancel := context.WithTimeout(e.Ctx, 2*h.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-euxo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append(os.Environ(), "KUBECONFIG="+c.Kubeconfig), time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		e.T.Fatalf("on %s: %v:\n%s", c.Name, err, out)
	}
}
