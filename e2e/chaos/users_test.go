//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/e2e/internal/history"
)

const (
	memberGrace = 4 * time.Second
	claimGrace  = 6 * time.Second
	// claimNames is how many names the Claims on one cluster share, so that they are soon used again.
	claimNames = 6
)

// pools has the fixed Pool twice, since that is where Claims contend and preempt most. Each is smaller than what its Claims
// usually ask for, and larger than any one of them.
var pools = []string{"fixed", "fixed", "buffered", "groups"}

func (r *run) createPools() {
	hasty := func(s *atoll.PoolSpec) {
		s.Failover = atoll.Failover{
			NodeGracePeriod: harness.Duration(2 * time.Second), MemberGracePeriod: harness.Duration(memberGrace),
			ClaimGracePeriod: harness.Duration(claimGrace), FailbackAfter: harness.Duration(2 * time.Second),
		}
	}
	// Admission gives every container a request that its template lacks.
	for _, m := range r.Members {
		r.Must(m.Create(r.Ctx, &corev1.LimitRange{ObjectMeta: r.Meta("defaults"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
			Type: corev1.LimitTypeContainer, DefaultRequest: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")},
		}}}}))
	}
	slow := func(t *corev1.PodTemplateSpec) {
		harness.StoppingIn(2 * time.Second)(t)
		t.Annotations[fleet.StartDelayAnnotation] = "1s"
	}
	r.CreatePool("fixed", 11, hasty, harness.Pod(slow))
	r.CreatePool("buffered", 0, hasty, func(s *atoll.PoolSpec) {
		s.Recycle, s.MaxReplicas = atoll.RecycleReuse, new(int32(6))
		s.Buffer = &atoll.Buffer{Min: 2, ScaleDownDelay: harness.Duration(2 * time.Second)}
	})
	r.CreatePool("groups", 5, hasty, func(s *atoll.PoolSpec) {
		s.Recovery.Policy = atoll.RecoveryRoleRecreate
		s.Roles = []atoll.Role{{Name: "main", Workers: 1, Template: *harness.Template(slow)}, {Name: "side", Template: *harness.Template()}}
	})
	r.CreatePool(quietPool, 2, harness.On(r.Members[0]))
	r.CreatePool(linePool, lineSize)
}

// expectScarcity requires that Claims have waited at each Pool while it was at its limit, or else the run has shown nothing
// about limits and lines.
func (r *run) expectScarcity() {
	for _, pool := range slices.Compact(slices.Clone(pools)) {
		if !slices.ContainsFunc(r.Recorder.Events(), func(e history.Event) bool {
			return e.Pool != nil && e.Pool.Name == pool && e.Pool.Status.WaitingReplicas > 0 && e.Pool.Status.ClaimedReplicas >= history.Limit(e.Pool)
		}) {
			r.T.Errorf("no Claim ever waited at Pool %s while it was full: make it smaller", pool)
		}
	}
}

// work does what users do, a few times a second, until ctx ends. What a broken cluster refuses is not tried again.
func (r *run) work(ctx context.Context, random *rand.Rand) {
	for ; ctx.Err() == nil; time.Sleep(between(random, 100*time.Millisecond, 400*time.Millisecond)) {
		at := r.Hub
		if random.IntN(5) >= 2 {
			at = pick(random, r.Members)
		}
		claim := &atoll.Claim{ObjectMeta: r.Meta(fmt.Sprint("claim-", random.IntN(claimNames))), Spec: r.randomSpec(random)}
		call, cancel := context.WithTimeout(r.Ctx, 2*time.Second)
		var what string
		var err error
		switch n := random.IntN(100); {
		case n < 30:
			what, err = "create Claim", at.Create(call, claim)
		case n < 50:
			if what, err = "recreate Claim", at.Delete(call, claim.DeepCopy()); err == nil {
				err = at.Create(call, claim)
			}
		case n < 62:
			what, err = "delete Claim", at.Delete(call, claim)
		case n < 90:
			what, err = "resize Claim", at.Patch(call, claim, resize(*claim.Spec.Replicas))
		case n < 93:
			what, err = "resize Pool", r.Hub.Patch(call, &atoll.Pool{ObjectMeta: r.Meta("fixed")}, resize(8+random.Int32N(7)))
		default:
			what, err = r.harmPod(call, random)
		}
		if cancel(); err == nil {
			r.did(what)
		}
	}
}

func resize(replicas int32) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
}

func (r *run) randomSpec(random *rand.Rand) atoll.ClaimSpec {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	spec := atoll.ClaimSpec{Pool: pick(random, pools), Replicas: new(1 + random.Int32N(3)), Priority: random.Int32N(3), Together: oneIn(6)}
	if oneIn(3) {
		spec.PreemptionPolicy = atoll.PreemptLowerPriority
	}
	if oneIn(8) {
		spec.OnLoss = atoll.OnLossFail
	}
	if oneIn(8) {
		spec.TTL = harness.Duration(5 * time.Second)
	}
	if oneIn(8) {
		spec.BindTimeout = harness.Duration(5 * time.Second)
	}
	return spec
}

// harmPod deletes a running pod, has it fail, or has its kubelet evict or reject it.
func (r *run) harmPod(ctx context.Context, random *rand.Rand) (string, error) {
	running := slices.DeleteFunc(history.End(r.Recorder.Events()).Pods, func(e *history.Event) bool {
		return !harness.Ready(e.Pod) || !slices.Contains(pools, e.Pod.Labels[atoll.LabelPool])
	})
	position, how := random.Float64(), random.IntN(6)
	if len(running) == 0 {
		return "find no pod", nil
	}
	victim := running[int(position*float64(len(running)))]
	member, pod := r.Member(victim.Cluster), victim.Pod.DeepCopy()
	switch how {
	case 0:
		pod.Status.Phase = corev1.PodFailed
		return "fail pod", member.Status().Update(ctx, pod)
	case 1:
		harness.EvictedByKubelet(&pod.Status)
		return "evict pod", member.Status().Update(ctx, pod)
	case 2:
		harness.RejectedByKubelet(&pod.Status)
		return "reject pod", member.Status().Update(ctx, pod)
	default:
		r.Recorder.Harm(member.Name, pod)
		return "delete pod", member.Delete(ctx, pod)
	}
}
