package setup_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
)

// testNodeLeases starts from a member that was new when it was installed.
func testNodeLeases(t *testing.T, hub, member cluster) {
	const name = "atoll-agent-node-leases"
	joins := func(args ...string) (granted bool) {
		objects, err := deploy.Decode(member.Scheme(), hub.atoll(t, append([]string{"join"}, args...)...))
		check(t, err)
		for _, object := range objects {
			binding, ok := object.(*rbacv1.RoleBinding)
			granted = granted || ok && binding.Name == name && len(binding.Subjects) > 0
		}
		return granted
	}
	for _, step := range []struct {
		flags []string
		on    bool
	}{{nil, true}, {[]string{"--node-leases=false"}, false}, {nil, false}, {[]string{"--node-leases"}, true}, {nil, true}} {
		member.atoll(t, append([]string{"install", "--member"}, step.flags...)...)
		installed := deploytest.Exists(t, member, &rbacv1.RoleBinding{ObjectMeta: deploytest.Named("kube-node-lease", name)})
		if joined := joins(append([]string{"leased"}, step.flags...)...); installed != step.on || joined != step.on {
			t.Errorf("after %q, the installed agent has the right: %t, and the joined one: %t", step.flags, installed, joined)
		}
	}

	earlier := &atoll.Member{ObjectMeta: deploytest.Named("", "earlier")}
	check(t, hub.Create(t.Context(), earlier))
	earlier.Status.AgentVersion = "v1"
	check(t, hub.Status().Update(t.Context(), earlier))
	for upgrade := range 2 {
		if joins("earlier") {
			t.Errorf("upgrade %d of a member that the first release joined gave it the right", upgrade+1)
		}
	}
	hub.refuses(t, "add --member", "install", "--node-leases")
}
