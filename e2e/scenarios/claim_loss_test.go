package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// byAtoll is a condition that picks the writes of the hub and the agents.
const byAtoll = "request.userInfo.username.startsWith('system:serviceaccount:atoll-system:')"

func evictPod(e *harness.Checked, c *harness.Cluster, pod *corev1.Pod) {
	e.T.Helper()
	e.Recorder.Harm(c.Name, pod)
	e.Must(c.SubResource("eviction").Create(e.Ctx, pod, &policyv1.Eviction{}))
}

func TestClaimReplacesALostPodOrFails(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.Local()
		e.CreatePool("pool", 4, harness.On(member))
		e.WaitPoolReady("pool")
		claim := e.Bind(at, "claim", "pool", 1)
		var dead []string
		for _, end := range []func(*corev1.Pod){
			func(pod *corev1.Pod) { e.DeletePod(member, pod) },
			func(pod *corev1.Pod) { evictPod(e, member, pod) },
			func(pod *corev1.Pod) { e.SetPodStatus(member, pod.Name, harness.Exited(137, "OOMKilled")) },
			func(pod *corev1.Pod) { e.Linger(member, pod); e.DeletePod(member, pod) },
		} {
			_, pod := e.PodOf(claim.Status.Replicas[0])
			end(pod)
			dead = append(dead, pod.Name)
			claim = e.WaitStanding(at, "claim", harness.Whole(1, int32(len(dead))))
			e.WaitEventOn(at, "claim", atoll.ReasonReplicaLost, pod.Name)
			e.WaitSpread("pool", 4)
		}
		e.Eventually("the Ledger to forget the dead", func() error { return harness.Equal(len(onlyPage(e.Env, member).Spec.Replicas), 4) })
		for _, name := range dead {
			e.Must(harness.Equal(len(e.LogLines(member, "A replica is lost", name)), 1))
		}

		brittle := e.Bind(at, "brittle", "pool", 2, failOnLoss)
		e.DeletePod(e.PodOf(brittle.Status.Replicas[0]))
		e.WaitStanding(at, "brittle", harness.Standing{Phase: atoll.ClaimFailed, Reason: atoll.ReasonReplicaLost, Lost: 1})
		e.WaitReplicasGone(brittle.Status.Replicas...)
	})
}

func TestHubClaimTakesAWarmReplicaOnAnotherMember(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	e.Local()
	e.CreatePool("pool", 2, harness.On(e.Members[:2]...), harness.Pod(harness.StartedByHand))
	for _, m := range e.Members[:2] {
		e.StartPods(m, e.WaitLivePods(m, "pool", 1)...)
	}
	e.WaitPoolReady("pool")
	member, pod := e.PodOf(e.Bind(e.Hub, "claim", "pool", 1).Status.Replicas[0])
	e.DeletePod(member, pod)
	e.Must(harness.Equal(heldPerMember(e.WaitStanding(e.Hub, "claim", harness.Whole(1, 1)))[member.Name], 0))
	e.StartPods(member, e.WaitLivePods(member, "pool", 1)...)
}

func TestOnlyReadyPodsAreHandedOut(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.Local()
		e.CreatePool("pool", 3, harness.On(member), harness.Pod(harness.StartedByHand))
		pods := e.WaitLivePods(member, "pool", 3)
		e.StartPods(member, pods...)
		e.WaitPoolReady("pool")
		e.SetPodStatus(member, pods[0].Name, harness.Readiness(false))
		e.Linger(member, &pods[1])
		e.DeletePod(member, &pods[1])
		e.WaitPool("pool", "to count one", func(p *atoll.Pool) error { return harness.Equal(p.Status.AvailableReplicas, 1) })

		e.CreateClaim(at, "claim", "pool", 3)
		short := harness.Standing{Phase: atoll.ClaimPending, Reason: atoll.ReasonStarting, Bound: 1}
		e.Must(harness.Equal(harness.Held(e.WaitStanding(at, "claim", short)), []string{pods[2].Name}))
		e.Consistently("no other pod to be handed out", time.Second, e.Stands(at, "claim", short))
		e.SetPodStatus(member, pods[0].Name, harness.Readiness(true))
		e.StartPods(member, e.WaitLivePods(member, "pool", 3)...)
		e.WaitStanding(at, "claim", harness.Whole(3, 0))
	})
}

// onlyPage returns the Ledger of a scenario that has one small Pool.
func onlyPage(e *harness.Env, member *harness.Cluster) *work.Ledger {
	e.T.Helper()
	var pages work.LedgerList
	e.Must(member.List(e.Ctx, &pages, client.InNamespace(e.Namespace)))
	e.Must(harness.Equal(len(pages.Items), 1))
	return &pages.Items[0]
}

func TestScalingAndStatusGoOnWhileBindsAndReleasesFail(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 3, harness.On(member))
		e.WaitPoolReady("pool")
		released := e.Bind(at, "released", "pool", 1)
		allow := e.Refuse(member, harness.Writes{Resources: []string{"ledgers"}})

		e.CreateClaim(at, "claim", "pool", 1)
		e.WaitEventOn(member, "pool", "BindFailed", "refused by the scenario")
		e.Release(at, "released")
		e.EditPool("pool", func(s *atoll.PoolSpec) { s.Replicas = new(int32(5)) })
		e.WaitPool("pool", "to grow", func(p *atoll.Pool) error { return harness.Equal(p.Status.ReadyReplicas, 5) })
		e.Must(harness.Equal(e.GetClaim(at, "claim").Status.BoundReplicas, 0))
		_, pod := e.PodOf(released.Status.Replicas[0])
		e.Must(harness.Equal(harness.Ready(pod), true))

		allow()
		e.WaitStanding(at, "claim", harness.Whole(1, 0))
		e.WaitReplicasGone(released.Status.Replicas...)
	})
}

func TestUnreadableLedgerNeverMakesHeldPodsLookIdle(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 3, harness.On(member))
		held := e.Bind(at, "holder", "pool", 2)
		e.WaitRest()
		page := onlyPage(e.Env, member)
		setReplicas := func(value []byte) {
			e.Must(member.Patch(e.Ctx, &work.Ledger{ObjectMeta: page.ObjectMeta}, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":`+string(value)+`}}`))))
		}
		good, err := json.Marshal(page.Spec.Replicas)
		e.Must(err)
		_ = member.Patch(e.Ctx, page.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":"garbled"}}`))) // Nor can the reply be read.

		e.CreateClaim(at, "claim", "pool", 1)
		e.WaitPool("pool", "to say why", func(p *atoll.Pool) error {
			return harness.Equal(p.Status.Members[0].Reason, atoll.ReasonLedgerUnavailable)
		})
		e.EditPool("pool", func(s *atoll.PoolSpec) { s.Replicas = new(int32(4)) })
		e.WaitPool("pool", "to grow", func(p *atoll.Pool) error {
			return harness.Equal([]int32{p.Status.ReadyReplicas, p.Status.ClaimedReplicas, p.Status.AvailableReplicas}, []int32{4, 2, 0})
		})
		e.Must(harness.Equal(e.GetClaim(at, "claim").Status.BoundReplicas, 0))

		setReplicas(good)
		e.WaitStanding(at, "claim", harness.Whole(1, 0))
		e.Must(harness.Equal(e.WaitStanding(at, "holder", harness.Whole(2, 0)).Status.Replicas, held.Status.Replicas))
	})
}

func TestRetriedBindTakesNothingMore(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 6, harness.On(member))
		e.WaitPoolReady("pool")
		before := e.Pods(member, "pool")
		claimed := func(n int32) func(*atoll.Pool) error {
			return func(p *atoll.Pool) error { return harness.Equal(p.Status.ClaimedReplicas, n) }
		}

		allow := e.Refuse(at, harness.Writes{Resources: []string{"claims/status"}})
		e.CreateClaim(at, "untold", "pool", 2)
		e.WaitPool("pool", "to count the bind", claimed(2))
		e.Consistently("the retries to take no more", time.Second, func() error { return claimed(2)(e.GetPool("pool")) })
		allow()
		e.WaitStanding(at, "untold", harness.Whole(2, 0))

		var committed atomic.Bool
		e.Intercept(member, harness.Writes{Resources: []string{"ledgers"}, If: byAtoll}, func(ctx context.Context, request *admissionv1.AdmissionRequest) error {
			if committed.Load() {
				return nil
			}
			page := &work.Ledger{}
			if err := errors.Join(json.Unmarshal(request.Object.Raw, page), member.Update(ctx, page)); err != nil {
				return err
			}
			committed.Store(true)
			return apierrors.NewTimeoutError("the write committed, and its reply was lost", 0)
		})
		e.Bind(at, "timed-out", "pool", 2)
		e.Must(harness.Equal(committed.Load(), true))
		e.WaitPool("pool", "to count both binds", claimed(4))
		e.WaitRest()
		e.Must(harness.Equal(uidsOf(e.Pods(member, "pool")), uidsOf(before)))
	})
}

func uidsOf(pods []corev1.Pod) []types.UID {
	uids := make([]types.UID, len(pods))
	for i := range pods {
		uids[i] = pods[i].UID
	}
	return uids
}
