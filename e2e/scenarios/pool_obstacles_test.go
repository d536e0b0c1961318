package scenarios

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestMemberOverQuotaGivesUpTheRestAndIsTriedAgain(t *testing.T) {
	e := h.Shared(t)
	free, limited := e.Members[0], e.Members[1]
	limitPods(e, limited, "1")
	e.CreatePool("web", 6, h.On(free, limited), failbackAfter(0))
	e.WaitSpread("web", 5, 1)
	waitShareReason(e, "web", limited, atoll.ReasonQuotaExceeded, "raise")
	// Until the member has given up the refused replicas, it would create their pods as soon as the quota goes.
	e.Eventually("the member to keep only the replica that runs", func() error {
		kept := map[string][]int32{}
		for _, shard := range e.Shards("web") {
			kept[shard.Namespace] = []int32{shard.Spec.Replicas, int32(shard.Status.Replicas)}
		}
		return h.Equal(kept[limited.Name], []int32{1, 1})
	})

	history := recordPool(e, "web")
	e.Must(limited.Delete(e.Ctx, &corev1.ResourceQuota{ObjectMeta: e.Meta("pods")}))
	e.WaitSpread("web", 3, 3)
	expectBounds(e, history, 6, 7)
}

func TestMemberThatCannotRunAPoolGivesUpItsShare(t *testing.T) {
	e := h.Shared(t)
	good, bad := e.Members[0], e.Members[1]
	h.Edit(e, bad, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}, func(n *corev1.Namespace) {
		n.Labels["pod-security.kubernetes.io/enforce"] = "baseline"
	})
	cases := []struct{ pool, patch, reason, mention string }{
		{"security", `{"spec":{"hostPID":true}}`, atoll.ReasonPodRefused, "PodSecurity"},
		{"account", `{"spec":{"serviceAccountName":"runner"}}`, atoll.ReasonMissingDependency, "runner"},
		{"image", `{"spec":{"containers":[{"name":"main","image":"localhost/missing:1"}]}}`, atoll.ReasonImagePullFailed, "missing"},
		{"scheduler", `{"spec":{"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[
			{"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"app":"absent"}}}]}}}}`, atoll.ReasonUnschedulable, "affinity"},
	}
	for _, c := range cases {
		e.CreatePool(c.pool, 4, h.On(good, bad), patchOn(bad, c.patch))
	}
	for _, c := range cases {
		step(e, c.pool, func(e *h.Env) {
			waitShareReason(e, c.pool, bad, c.reason, c.mention)
			e.WaitSpread(c.pool, 4, 0)
		})
	}
}

func TestMissingConfigMapAndSecretAreNamed(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	good, bad := e.Members[0], e.Members[1]
	never := `{"metadata":{"labels":{"` + fleet.StartLabel + `":"never"}},"spec":{"volumes":[{"name":"v","secret":{"secretName":"token"}}]}}`
	scheduled := func(pool string) (pod corev1.Pod) {
		e.CreatePool(pool, 2, h.On(good, bad), patchOn(bad, never))
		e.Eventually("the pod to reach its node", func() error {
			for _, pod = range e.Pods(bad, pool) {
				break
			}
			return h.Equal(len(pod.Status.ContainerStatuses), 1)
		})
		return pod
	}

	// A kubelet names a missing source of variables in the pod's status, and a missing volume only in an Event.
	e.SetPodStatus(bad, scheduled("env").Name, func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: `configmap "settings" not found`}
	})
	pod := scheduled("volume")
	e.Must(bad.Create(e.Ctx, &corev1.Event{
		ObjectMeta: e.Meta("mount"), InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Reason: "FailedMount", Message: `MountVolume.SetUp failed for volume "v" : secret "token" not found`,
	}))
	for pool, name := range map[string]string{"env": `configmap "settings"`, "volume": `secret "token"`} {
		waitShareReason(e, pool, bad, atoll.ReasonMissingDependency, name)
		e.WaitSpread(pool, 2, 0)
	}
}

func TestTemplateThatFailsEverywhereDoesNotBounce(t *testing.T) {
	e := h.Shared(t)
	history := recordPool(e, "web")
	e.CreatePool("web", 6, h.Pod(unpullable), failbackAfter(0))
	for _, m := range e.Members {
		waitShareReason(e, "web", m, atoll.ReasonImagePullFailed)
	}
	e.Consistently("the Pool to say why, and move nothing", 8*time.Second, func() error {
		status := e.GetPool("web").Status
		e.Must(h.HasCondition(status.Conditions, atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonImagePullFailed))
		return h.Equal(status.Moves, nil)
	})
	expectTurnover(e, history, 6, 0)

	e.EditPool("web", h.Pod())
	e.WaitSpread("web", evenSpread(e, 6)...)
}

func TestBadInputIsNamedAndWhatRunsKeepsRunning(t *testing.T) {
	e := h.Shared(t)
	raw := func(template string) func(*atoll.PoolSpec) {
		return func(s *atoll.PoolSpec) { s.Template = &runtime.RawExtension{Raw: []byte(template)} }
	}
	badSelector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "zone", Operator: "Near"}}}
	pool := e.CreatePool("web", 6)
	e.WaitPoolReady("web")
	history := recordPool(e, "web")
	for _, c := range []struct {
		name, reason, mention string
		change                func(*atoll.PoolSpec)
	}{
		{"typo", atoll.ReasonInvalidTemplate, "imagee", raw(`{"spec":{"containers":[{"name":"main","imagee":"x"}]}}`)},
		{"wrong type", atoll.ReasonInvalidTemplate, "containers", raw(`{"spec":{"containers":"main"}}`)},
		{"patch", atoll.ReasonInvalidTemplate, "overrides[0]", patchOn(e.Members[0], `{"spec":{"containers":[{"image":"nameless"}]}}`)},
		{"selector", atoll.ReasonInvalidPlacement, "memberSelector", func(s *atoll.PoolSpec) { s.Placement.MemberSelector = badSelector }},
		{"preference", atoll.ReasonInvalidPlacement, "preferences[0]", func(s *atoll.PoolSpec) {
			s.Placement.Preferences = []atoll.Preference{{Selector: badSelector}}
		}},
	} {
		step(e, c.name, func(e *h.Env) {
			e.EditPool("web", c.change)
			e.Must(mentionsAll(e.WaitPoolCondition("web", atoll.ConditionReady, metav1.ConditionFalse, c.reason), c.mention))
			e.Must(h.Equal(e.GetPool("web").Status.ReadyReplicas, 6))
			e.EditPool("web", func(s *atoll.PoolSpec) { *s = *pool.Spec.DeepCopy() })
			e.WaitPoolReady("web")
		})
	}
	expectTurnover(e, history, 0, 0)
}

func TestAgentRunsPodsOnlyInAdmittedNamespaces(t *testing.T) {
	e := h.Exclusive(t)
	f, m := e.Local(), e.Members[0]
	e.Break(h.Stopped, m)
	account, err := f.ServiceAccountKubeconfig(e.Ctx, m.Name, "atoll-system", "atoll-agent")
	e.Must(err)
	e.Must(f.Run(e.Ctx, m.Name, "agent", "--member", m.Name, "--hub-kubeconfig", f.AgentHubKubeconfig(m.Name), "--kubeconfig", account, "--admit-namespaces", "kube-*,team-*"))
	t.Cleanup(func() { e.Must(f.Stop(e.Ctx, m.Name)) })

	step(e, "by label", func(e *h.Env) {
		e.CreatePool("web", 2, h.On(m))
		waitShareReason(e, "web", m, atoll.ReasonNamespaceNotAdmitted, atoll.LabelAdmit)
		e.Must(e.Spread("web", 0))
		h.Edit(e, m, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}, func(n *corev1.Namespace) { n.Labels[atoll.LabelAdmit] = "true" })
		e.WaitSpread("web", 2)
	})
	step(e, "by pattern, creating the namespace", func(e *h.Env) {
		e.Namespace = "team-" + e.Namespace
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}
		e.Must(e.Hub.Create(e.Ctx, namespace))
		pool := e.CreatePool("web", 1, h.On(m))
		e.WaitSpread("web", 1)
		e.Must(e.Hub.Delete(e.Ctx, pool))
		waitNothingLeft(e, "web")
		e.Must(errors.Join(e.Hub.Delete(e.Ctx, namespace), m.Delete(e.Ctx, namespace)))
	})
	step(e, "never the system's", func(e *h.Env) {
		e.Namespace = metav1.NamespacePublic
		pool := e.CreatePool("web", 1, h.On(m))
		waitShareReason(e, "web", m, atoll.ReasonNamespaceNotAdmitted, "belongs to the system")
		e.Must(e.Spread("web", 0))
		e.Must(e.Hub.Delete(e.Ctx, pool))
		waitNothingLeft(e, "web")
	})
}
