//go:build upgrade

package upgrade

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// The Pools that the release starts.
const (
	singles = "singles"
	groups  = "groups"
	// rolling has replaced two of its four replicas, and the pod of the third is starting.
	rolling = "rolling"
	// moving has a replica on the drained member, whose replacement is starting.
	moving = "moving"
)

// workLabel marks the pods of those Pools.
const workLabel = "work"

// work is what the release started, and the upgrade must leave alone.
type work struct {
	drained *h.Cluster
	held    []heldClaim
	pods    *h.History[*corev1.Pod]
	claims  *h.History[*atoll.Claim]
}

// heldClaim is a Claim as it was first Bound, and the cluster where it was made.
type heldClaim struct {
	*atoll.Claim
	at *h.Cluster
}

func marked(t *corev1.PodTemplateSpec) { t.Labels = map[string]string{workLabel: "true"} }

// onHold is marked, and keeps each pod Pending until startPods starts it.
func onHold(t *corev1.PodTemplateSpec) {
	marked(t)
	t.Labels[fleet.StartLabel] = "never"
}

// startPods starts so many of a Pool's pods that are on hold, one at a time as they appear.
func startPods(e *h.Checked, pool string, count int) {
	e.T.Helper()
	for range count {
		e.Eventually("a pod of "+pool+" to be on hold", func() error {
			for _, m := range e.Members {
				for _, pod := range e.LivePods(m, pool) {
					if pod.Labels[fleet.StartLabel] != "" && pod.Status.StartTime != nil {
						h.Edit(e.Env, m, &pod, func(p *corev1.Pod) { delete(p.Labels, fleet.StartLabel) })
						// The fleet's kubelet looks again at a pod that has no start time.
						e.SetPodStatus(m, pod.Name, func(s *corev1.PodStatus) { s.StartTime = nil })
						return nil
					}
				}
			}
			return errors.New("there is none")
		})
	}
}

// startWork makes Pools and Claims on all members, then leaves a rollout on the others and a drain half done.
func startWork(e *h.Checked, drained *h.Cluster, others ...*h.Cluster) *work {
	e.T.Helper()
	e.CreatePool(singles, 9, h.Pod(marked))
	e.CreatePool(groups, 9, func(s *atoll.PoolSpec) {
		s.Recycle = atoll.RecycleReuse
		s.Roles = []atoll.Role{{Name: "main", Workers: 1, Template: *h.Template(marked)}, {Name: "side", Template: *h.Template(marked)}}
	})
	e.CreatePool(rolling, 4, h.On(others...), h.Pod(marked), func(s *atoll.PoolSpec) {
		s.Rollout.MaxUnavailable, s.Rollout.MaxSurge = new(intstr.FromInt32(0)), new(intstr.FromInt32(1))
	})
	e.CreatePool(moving, 3, h.Pod(onHold))
	startPods(e, moving, 3)
	e.WaitSpread(moving, 1, 1, 1)
	e.WaitPoolReady(rolling)

	w := &work{drained: drained}
	for _, pool := range []string{singles, groups} {
		e.WaitPoolReady(pool)
		for _, m := range e.Members {
			w.held = append(w.held,
				heldClaim{e.Bind(e.Hub, pool+"-routed-"+m.Name, pool, 1, h.From(m)), e.Hub},
				heldClaim{e.Bind(m, pool+"-local", pool, 1), m})
		}
	}
	e.EditPool(rolling, h.Pod(onHold))
	startPods(e, rolling, 2)
	e.EditMember(drained, func(m *atoll.Member) { m.Spec.Drain = atoll.DrainIdle })
	e.Eventually("the rollout and the drain to be half done", func() error { return w.halfDone(e) })
	e.WaitOnlyHeartbeats()
	w.pods = e.RecordPods(map[string]string{workLabel: "true"})
	w.claims = h.Record[*atoll.Claim](e.Env, &atoll.ClaimList{}, e.Clusters()...)
	return w
}

// halfDone returns an error unless the rollout and the drain each wait for one pod that is on hold.
func (w *work) halfDone(e *h.Checked) error {
	rollout, move := e.GetPool(rolling).Status, e.GetPool(moving).Status
	return errors.Join(
		h.Equal([]int32{rollout.Replicas, rollout.ReadyReplicas, rollout.UpdatedReplicas}, []int32{5, 4, 3}),
		h.Equal([]int32{move.Replicas, move.ReadyReplicas}, []int32{4, 3}),
		h.Equal(e.GetMember(w.drained).Status.Drain, &atoll.DrainProgress{IdleReplicas: 1, ClaimedReplicas: 4}))
}

// expectUntouched requires that no pod has come or gone, and that each Claim has been Bound to the same pods all along.
func (w *work) expectUntouched(e *h.Checked) {
	e.T.Helper()
	for _, c := range w.pods.Since() {
		if c.Type != watch.Modified || c.Object.DeletionTimestamp != nil {
			e.Fatalf("pod %s on %s was created or deleted during the upgrade", c.Object.Name, c.Cluster)
		}
	}
	w.expectHeld(e)
	e.Must(w.halfDone(e))
}

func (w *work) expectHeld(e *h.Checked) {
	e.T.Helper()
	for _, c := range w.claims.Changes() {
		i := slices.IndexFunc(w.held, func(held heldClaim) bool { return held.UID == c.Object.UID })
		if i < 0 {
			continue
		}
		if err := errors.Join(h.Equal(h.StandingOf(c.Object), h.Whole(1, 0)), h.Equal(c.Object.Status.Replicas, w.held[i].Status.Replicas)); err != nil {
			e.Fatalf("Claim %s on %s changed during the upgrade: %v", c.Object.Name, c.Cluster, err)
		}
	}
}

// finish lets the rollout end, and the drain too by releasing the Claims that keep it waiting.
func (w *work) finish(e *h.Checked) {
	startPods(e, rolling, 2)
	e.WaitPoolCondition(rolling, atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonSettled)
	e.Must(h.Equal(e.WaitPoolReady(rolling).Status.UpdatedReplicas, 4))

	startPods(e, moving, 1)
	for _, held := range w.held {
		if held.Status.Replicas[0].Member == w.drained.Name {
			e.Release(held.at, held.Name)
		}
	}
	e.Eventually("the drain to end", func() error {
		return h.HasCondition(e.GetMember(w.drained).Status.Conditions, atoll.ConditionDrained, metav1.ConditionTrue, atoll.ReasonDrained)
	})
	for _, pool := range []string{singles, groups, moving} {
		e.WaitPoolReady(pool)
		e.WaitLivePods(w.drained, pool, 0)
	}
	e.WaitRest()
	w.expectHeld(e)
}
