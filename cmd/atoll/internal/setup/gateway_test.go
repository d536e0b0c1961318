package setup_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
)

func testGateway(t *testing.T, hub, member cluster) {
	for _, step := range []struct {
		flags []string
		on    bool
	}{{nil, false}, {[]string{"--gateway"}, true}, {nil, true}, {[]string{"--gateway=false"}, false}, {nil, false}} {
		hub.atoll(t, append([]string{"install"}, step.flags...)...)
		member.atoll(t, append([]string{"install", "--member"}, step.flags...)...)
		claim := &rbacv1.ClusterRole{ObjectMeta: deploytest.Named("", "atoll-claim")}
		got := []bool{
			deploytest.Exists(t, hub, claim) && slices.ContainsFunc(claim.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "claims/exec") }),
			deploytest.Exists(t, hub, &rbacv1.ClusterRoleBinding{ObjectMeta: deploytest.Named("", "atoll-gateway-dial")}),
			deploytest.Exists(t, member, &rbacv1.ClusterRoleBinding{ObjectMeta: deploytest.Named("", "atoll-agent-gateway")}),
			false, false,
		}
		objects, err := deploy.Decode(member.Scheme(), hub.atoll(t, append([]string{"join", "gated"}, step.flags...)...))
		check(t, err)
		for _, object := range objects {
			switch o := object.(type) {
			case *rbacv1.ClusterRoleBinding:
				got[3] = got[3] || o.Name == "atoll-agent-gateway" && len(o.Subjects) > 0
			case *appsv1.Deployment:
				got[4] = slices.Contains(o.Spec.Template.Spec.Containers[0].Args, "--gateway")
			}
		}
		if slices.Contains(got, !step.on) {
			t.Errorf("after %q, the users' rights, the hub's, the member's, the joined agent's and its flag are %v", step.flags, got)
		}
	}
}
