package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func groupOf(policy atoll.RecoveryPolicy, roles ...atoll.Role) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Recovery.Policy, s.Roles = policy, roles }
}

func plainRole(name atoll.RoleName, workers int32, changes ...func(*corev1.PodTemplateSpec)) atoll.Role {
	return atoll.Role{Name: name, Workers: workers, Template: *harness.Template(changes...)}
}

func byHostname(pods []corev1.Pod) map[string]*corev1.Pod {
	hosts := map[string]*corev1.Pod{}
	for i := range pods {
		hosts[pods[i].Spec.Hostname] = &pods[i]
	}
	return hosts
}

func waitReadyReplicas(e *harness.Checked, pool string, n int32) {
	e.T.Helper()
	e.WaitPool(pool, fmt.Sprintf("to have %d Ready", n), func(p *atoll.Pool) error { return harness.Equal(p.Status.ReadyReplicas, n) })
}

// waitReplaced waits until the pods of just these hostnames have been replaced, and returns the Pool's pods.
func waitReplaced(e *harness.Checked, member *harness.Cluster, pool string, before []corev1.Pod, hostnames ...string) (pods []corev1.Pod) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%v of Pool %s to be replaced", hostnames, pool), func() error {
		pods = e.LivePods(member, pool)
		now, replaced := byHostname(pods), sets.New[string]()
		for host, old := range byHostname(before) {
			if now[host] == nil || len(pods) != len(before) {
				return fmt.Errorf("it has %d pods, at %v", len(pods), sets.List(sets.KeySet(now)))
			} else if now[host].UID != old.UID {
				replaced.Insert(host)
			}
		}
		return harness.Equal(replaced, sets.New(hostnames...))
	})
	return pods
}

// podsEver counts the pods that a Pool has had.
func podsEver(e *harness.Checked, pool string) int {
	uids := sets.New[string]()
	for _, event := range e.Recorder.Events() {
		if event.Pod != nil && event.Pod.Labels[atoll.LabelPool] == pool {
			uids.Insert(string(event.Pod.UID))
		}
	}
	return uids.Len()
}

func TestGroupStartsInOrderAndKeepsItsNames(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	e.Local()
	member := e.Members[1]
	decode, router := plainRole("decode", 1, harness.StartedByHand), plainRole("router", 0)
	decode.Instances, decode.MinAvailable, router.StartsAfter = new(int32(2)), new(int32(1)), []atoll.RoleName{"decode"}
	e.CreatePool("llm", 1, harness.On(member), groupOf(atoll.RecoveryRoleRecreate, decode, router))

	hosts := byHostname(e.WaitLivePods(member, "llm", 4))
	e.StartPods(member, *hosts["decode-0-0"], *hosts["decode-1-1"])
	e.Consistently("the router to wait for a whole instance", time.Second, func() error { return harness.Equal(len(e.Pods(member, "llm")), 4) })
	e.StartPods(member, *hosts["decode-0-1"])
	e.WaitPoolReady("llm")
	e.Must(harness.Equal(len(e.Bind(e.Hub, "claim", "llm", 1).Status.Replicas[0].Pods), 4))
	e.StartPods(member, *hosts["decode-1-0"])
	e.WaitRest()

	replica := hosts["decode-1-1"].Labels[atoll.LabelReplica]
	domain := replica + "." + e.Namespace + ".svc"
	variables := map[string]string{}
	for _, v := range hosts["decode-1-1"].Spec.Containers[0].Env {
		variables[v.Name] = v.Value
	}
	e.Must(harness.Equal(variables, map[string]string{
		"ATOLL_REPLICA": replica, "ATOLL_ROLE": "decode", "ATOLL_INSTANCE_INDEX": "1", "ATOLL_WORKER_INDEX": "1", "ATOLL_INSTANCE_SIZE": "2",
		"ATOLL_ENTRY_ADDRESS": "decode-1-0." + domain, "ATOLL_SERVICE": domain,
	}))
	service := &corev1.Service{}
	e.Must(member.Get(e.Ctx, e.Key(replica), service))
	e.Must(harness.Equal(service.Spec.ClusterIP == corev1.ClusterIPNone && service.Spec.PublishNotReadyAddresses, true))

	// The dead worker stays Terminating, and its hostname must lead to its replacement alone.
	e.WaitClaim(e.Hub, "claim", "to show every pod", func(c *atoll.Claim) error { return harness.Equal(len(c.Status.Replicas[0].Pods), 5) })
	before := e.LivePods(member, "llm")
	e.Linger(member, hosts["decode-1-1"])
	e.DeletePod(member, hosts["decode-1-1"])
	pods := waitReplaced(e, member, "llm", before, "decode-1-0", "decode-1-1")
	e.WaitStanding(e.Hub, "claim", harness.Standing{Phase: atoll.ClaimDegraded, Reason: atoll.ReasonReplicaLost, Bound: 1, Lost: 1})
	e.Must(harness.Equal(e.GetPool("llm").Status.ReadyReplicas, 1))
	e.SetPodStatus(member, byHostname(pods)["decode-0-1"].Name, harness.Readiness(false))
	waitReadyReplicas(e, "llm", 0)
	e.StartPods(member, pods...)
	waitReadyReplicas(e, "llm", 1)
	e.Eventually("every hostname to be published once", func() error {
		var got, want []string
		var list discoveryv1.EndpointSliceList
		e.Must(member.List(e.Ctx, &list, client.InNamespace(e.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: replica}))
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				got = append(got, *endpoint.Hostname+" "+endpoint.Addresses[0])
			}
		}
		for _, pod := range e.LivePods(member, "llm") {
			want = append(want, pod.Spec.Hostname+" "+pod.Status.PodIP)
		}
		return harness.Equal(slices.Sorted(slices.Values(got)), want)
	})
	e.SetPodStatus(member, byHostname(pods)["decode-0-1"].Name, harness.Readiness(true))
	e.Must(harness.Equal(harness.Held(e.WaitStanding(e.Hub, "claim", harness.Whole(1, 1))), []string{replica}))

	e.Must(e.Hub.Delete(e.Ctx, e.GetPool("llm")))
	e.Release(e.Hub, "claim")
	e.WaitGone(member, service)
}

func TestLongestNamesGiveValidPodsAndServices(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	long := func(first, last string) string { return first + strings.Repeat("x", 63-len(first+last)) + last }
	pool, twin := long("0.a", "1"), long("0.a", "2")
	for _, name := range []string{pool, twin} {
		e.CreatePool(name, 1, harness.On(e.Members[1]),
			groupOf(atoll.RecoveryNone, plainRole(atoll.RoleName(long("1", "a")), 1), plainRole(atoll.RoleName(long("1", "b")), 0)))
	}
	e.Must(harness.Equal(len(e.Bind(e.Hub, long("2.", "1"), pool, 1).Status.Replicas[0].Pods), 3))
	e.Must(harness.Equal(len(e.Bind(e.Members[1], long("2.", "2"), twin, 1).Status.Replicas[0].Pods), 3))
	pods := e.Pods(e.Members[1], pool)
	e.Must(harness.Equal(len(byHostname(pods)), 3))
	e.Must(e.Members[1].Get(e.Ctx, e.Key(pods[0].Spec.Subdomain), &corev1.Service{}))
}

func TestRolesThatWaitForEachOtherAreNamed(t *testing.T) {
	e := harness.Shared(t)
	hen, egg := plainRole("hen", 0), plainRole("egg", 0)
	hen.StartsAfter, egg.StartsAfter = []atoll.RoleName{"egg"}, []atoll.RoleName{"hen"}
	e.CreatePool("pool", 1, groupOf(atoll.RecoveryNone, hen, egg))
	message := e.WaitPoolCondition("pool", atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonInvalidTemplate)
	for _, word := range []string{"startsAfter", "cycle", "hen after egg"} {
		if !strings.Contains(message, word) {
			t.Errorf("%q does not say %q", message, word)
		}
	}
	e.EditPool("pool", func(s *atoll.PoolSpec) { s.Roles[0].StartsAfter = nil })
	e.Must(harness.Equal(meta.FindStatusCondition(e.WaitPoolReady("pool").Status.Conditions, atoll.ConditionStalled), nil))
}

// aloneOnItsNode keeps a scenario's pods apart, which the hub's estimate of room knows nothing of.
func aloneOnItsNode(t *corev1.PodTemplateSpec) {
	t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{}}},
	}}
}

func TestPartlyScheduledGroupIsWithdrawnAndPlacedElsewhere(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	cramped, roomy := e.Members[1], e.Members[0]
	nodes := len(e.Nodes(cramped))
	e.CreatePool("pool", 1, harness.On(cramped, roomy), groupOf(atoll.RecoveryNone, plainRole("wide", int32(nodes), aloneOnItsNode)), func(s *atoll.PoolSpec) {
		s.Placement.Preferences = []atoll.Preference{{Selector: harness.Select(roomy), Tier: 1}}
		s.Overrides = []atoll.Override{{Selector: harness.Select(roomy), Patch: runtime.RawExtension{Raw: []byte(`{"spec":{"affinity":null}}`)}}}
	})
	e.WaitLivePods(cramped, "pool", nodes+1)
	e.WaitSpread("pool", nodes+1, 0)
	e.Must(harness.Equal(e.WaitPoolReady("pool").Status.Members[1].Reason, atoll.ReasonUnschedulable))
}
