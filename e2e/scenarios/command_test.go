package scenarios

import (
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestCommandsClaimExplainAndRelease(t *testing.T) {
	e := harness.Shared(t)
	first, second := e.Members[0], e.Members[1]
	e.CreatePool("warm", 3, harness.On(first))
	e.WaitPoolReady("warm")
	runCommand(e, e.Hub, "atoll status warm -n $NS --check", 0, "3 of 3 ready, 3 idle")
	runCommand(e, e.Hub, "atoll explain pool warm -n $NS", 0, second.Name, "do not match spec.placement.memberSelector", "Nothing to do")

	var claim atoll.Claim
	runCommand(e, e.Hub, "atoll claim warm -n $NS --name two --replicas 2 --ttl 1h -o json", 0).decode(&claim)
	e.Must(harness.Equal(len(claim.Status.Replicas), 2))
	for _, replica := range claim.Status.Replicas {
		_, pod := e.PodOf(replica)
		e.Must(harness.Equal(replica.Pods[0].IP, pod.Status.PodIP))
	}
	local := runCommand(e, first, "atoll claim warm -n $NS --name local", 0, "holds 1 replica")
	e.Must(local.out.says(e.GetClaim(first, "local").Status.Replicas[0].Pods[0].IP))
	runCommand(e, first, "atoll status -n $NS", 0, "is a member", "/local")
	runCommand(e, first, "atoll explain claim local -n $NS", 0, "it holds replicas here")

	waiting := startCommand(e, e.Hub, "atoll claim warm -n $NS --name waiting", "")
	waiting.waitToSay("0 of 1 bound. PoolExhausted")
	runCommand(e, e.Hub, "atoll status warm -n $NS --check", 4, "Needs attention", "/waiting")
	runCommand(e, e.Hub, "atoll explain claim waiting -n $NS -o yaml", 0, "reason: PoolExhausted")
	e.Must(runCommand(e, e.Hub, "atoll __complete release -n $NS two ", 0).out.says("waiting\n:4"))
	waiting.interrupt().exits(130)
	runCommand(e, e.Hub, "atoll claim warm -n $NS --timeout 200ms", 5, "not bound")
	runCommand(e, e.Hub, "atoll claim worm -n $NS", 3, "no Pool worm")
	runCommand(e, e.Hub, "atoll claim warm -n $NS --replicas 0", 2, "spec.replicas")
	runCommand(e, e.Hub, "atoll claim warm -n $NS --name two", 1, "already exists")
	runCommand(e, e.Hub, "atoll release gone two -n $NS", 3, "Claim two released", "no Claim gone")
	runCommand(e, e.Hub, "atoll release two -n $NS --ignore-not-found", 0)
	var left atoll.ClaimList
	e.Must(e.Hub.List(e.Ctx, &left, client.InNamespace(e.Namespace)))
	e.Must(harness.Equal(len(left.Items), 0))
}

func TestCommandsWorkWithOnlyANamespacesRights(t *testing.T) {
	e := harness.Shared(t)
	e.CreatePool("warm", 1)
	e.Must(e.Hub.Create(e.Ctx, &rbacv1.RoleBinding{
		ObjectMeta: e.Meta("tenant"), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "atoll-claim"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "tenant"}},
	}))
	e.WaitPoolReady("warm")
	runCommand(e, e.Hub, "atoll claim warm --name mine -n $NS --as tenant", 0)
	runCommand(e, e.Hub, "atoll status -n $NS --as tenant", 0, "may not list Members", "/mine")
	runCommand(e, e.Hub, "atoll explain pool warm -n $NS --as tenant", 0, "may not list Members")
	runCommand(e, e.Hub, "atoll status -A --as tenant", 1, "forbidden")
	runCommand(e, e.Hub, "atoll release mine -n $NS --as tenant", 0)
}

const plannedPool = `apiVersion: atoll.dev/v1alpha1
kind: Pool
metadata:
  name: planned
spec:
  replicas: 7
  placement:
    preferences:
      - selector: {matchLabels: {atoll.dev/member: member-2}}
        weight: 3
  template:
    spec:
      containers:
        - name: main
          image: IMAGE
`

func TestPlanForetellsWhatTheHubDoes(t *testing.T) {
	e := harness.Shared(t)
	file := strings.Replace(plannedPool, "IMAGE", harness.Image(), 1)
	for _, weight := range []string{"weight: 3", "weight: 0"} {
		file = strings.Replace(file, "weight: 3", weight, 1)
		var results []struct {
			Members []struct {
				Planned int `json:"planned"`
			} `json:"members"`
		}
		startCommand(e, e.Hub, "atoll plan -f - -n $NS -o json --check", "\ufeff"+strings.ReplaceAll(file, "\n", "\r\n")).exits(0).decode(&results)
		var want []int
		for _, share := range results[0].Members {
			want = append(want, share.Planned)
		}
		// Had the plan made or changed the Pool, kubectl would call it unchanged.
		startCommand(e, e.Hub, "kubectl apply -f - -n $NS", file).exits(0, "planned c")
		e.WaitSpread("planned", want...)
		e.WaitPoolReady("planned")
	}
	startCommand(e, e.Hub, "atoll plan -f - -n $NS --check --without member-1,member-3", file).exits(4, "would not be Ready")
	startCommand(e, e.Hub, "atoll plan -f - -n $NS --without nobody", file).exits(3, "no Member nobody")
}

func TestPlanNamesTheLineAndFieldOfAMistake(t *testing.T) {
	e := harness.Shared(t)
	for _, test := range []struct{ old, replacement, want string }{
		{"weight: 3", "weight: -3", "stdin:10: spec.placement.preferences[0].weight: Invalid value: -3"},
		{"weight: 3", "wieght: 3", "stdin:10: spec.placement.preferences[0].wieght: unknown field"},
		{"replicas: 7", "replicas: seven", "stdin:6: spec.replicas: Invalid value"},
		{"replicas: 7", "buffer: {min: 1}", "stdin:5: spec.maxReplicas: Required value"},
		{"replicas: 7", "recovery: {timeout: 1d}", "stdin:6: spec.recovery.timeout: Invalid value"},
		{"member-2}", "'not a label'}", "stdin:9: spec.placement.preferences[0].selector.matchLabels: Invalid value"},
		{"image:", "imagee:", "stdin:15: spec.template.spec.containers[0].imagee: unknown field"},
		{"  name: planned\n", "", "stdin:3: metadata.name: is missing"},
		{"name: planned", "name: 12", "stdin:4: metadata.name: must be of type string"},
	} {
		file := strings.Replace(plannedPool, test.old, test.replacement, 1)
		said := startCommand(e, e.Hub, "atoll plan -f - -n $NS", file).exits(2, test.want).all.String()
		e.Must(harness.Equal(strings.Count(said, "stdin:"), 1))
	}
}

func TestCommandsTakeAMemberOutOfUse(t *testing.T) {
	e := harness.Exclusive(t)
	m := e.Members[0]
	e.EditMember(m, func(*atoll.Member) {})
	e.CreatePool("warm", 4, harness.On(e.Members[:2]...))
	e.WaitPoolReady("warm")
	e.Bind(m, "held", "warm", 1)

	runCommand(e, e.Hub, "atoll cordon nobody "+m.Name, 3, m.Name+" cordoned")
	e.Must(harness.Equal(e.GetMember(m).Spec, atoll.MemberSpec{Cordon: true, Drain: atoll.DrainNone}))
	runCommand(e, e.Hub, "atoll drain --timeout 200ms "+m.Name, 5, "goes on")
	drain := startCommand(e, e.Hub, "atoll drain "+m.Name, "")
	drain.waitToSay("0 idle replicas", "1 claimed")
	runCommand(e, m, "atoll release held -n $NS", 0)
	drain.exits(0, m.Name+" drained")
	e.WaitLivePods(m, "warm", 0)
	runCommand(e, e.Hub, "atoll uncordon "+m.Name, 0)
	e.Must(harness.Equal(e.GetMember(m).Spec, atoll.MemberSpec{Drain: atoll.DrainNone}))

	absent := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "never-came"}}
	e.Must(e.Hub.Create(e.Ctx, absent))
	t.Cleanup(func() { e.Must(client.IgnoreNotFound(e.Hub.Delete(e.Ctx, absent))) })
	e.Eventually("the hub to see that it does not report", func() error {
		e.Must(e.Hub.Get(e.Ctx, client.ObjectKeyFromObject(absent), absent))
		return harness.HasCondition(absent.Status.Conditions, atoll.ConditionConnected, metav1.ConditionFalse, atoll.ReasonNotReporting)
	})
	onHub, onMember := startCommand(e, e.Hub, "atoll doctor", ""), startCommand(e, m, "atoll doctor", "")
	onHub.exits(4, "not reporting: never-came", "1 check failed")
	onMember.exits(0, "is a member", " leads")
	runCommand(e, m, "atoll doctor -n $NS", 4, fmt.Sprintf("no Lease %s/", e.Namespace))
	runCommand(e, e.Hub, "atoll leave never-came", 1, "--force")
	runCommand(e, e.Hub, "atoll leave never-came --force", 0, "deleted")
	runCommand(e, e.Hub, "atoll leave never-came", 3)
}
