package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Bind creates a Claim and waits until it is Bound.
func (e *Env) Bind(c *Cluster, name, pool string, replicas int32, changes ...func(*atoll.ClaimSpec)) *atoll.Claim {
	e.T.Helper()
	e.CreateClaim(c, name, pool, replicas, changes...)
	return e.WaitPhase(c, name, atoll.ClaimBound)
}

// EditClaim changes a Claim's spec.
func (e *Env) EditClaim(c *Cluster, name string, change func(*atoll.ClaimSpec)) {
	e.T.Helper()
	Edit(e, c, &atoll.Claim{ObjectMeta: e.Meta(name)}, func(claim *atoll.Claim) { change(&claim.Spec) })
}

// Release deletes a Claim.
func (e *Env) Release(c *Cluster, name string) {
	e.T.Helper()
	e.Must(c.Delete(e.Ctx, &atoll.Claim{ObjectMeta: e.Meta(name)}))
}

// Standing sums up a Claim's status.
type Standing struct {
	Phase       atoll.ClaimPhase
	Reason      string
	Bound, Lost int32
}

// StandingOf returns a Claim's Standing.
func StandingOf(claim *atoll.Claim) Standing {
	s := Standing{Phase: claim.Status.Phase, Bound: claim.Status.BoundReplicas, Lost: claim.Status.LostReplicas}
	if ready := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionReady); ready != nil {
		s.Reason = ready.Reason
	}
	return s
}

// Whole is the Standing of a Bound Claim.
func Whole(bound, lost int32) Standing {
	return Standing{atoll.ClaimBound, atoll.ReasonBound, bound, lost}
}

// Waiting is the Standing of a Claim that has never held a replica.
func Waiting(reason string) Standing { return Standing{Phase: atoll.ClaimPending, Reason: reason} }

// WaitStanding waits for a Claim's Standing.
func (e *Env) WaitStanding(c *Cluster, name string, want Standing) *atoll.Claim {
	e.T.Helper()
	return e.WaitClaim(c, name, fmt.Sprintf("to be %+v", want), func(claim *atoll.Claim) error { return Equal(StandingOf(claim), want) })
}

// Stands returns a check that a Claim has a Standing now.
func (e *Env) Stands(c *Cluster, name string, want Standing) func() error {
	return func() error { return Equal(StandingOf(e.GetClaim(c, name)), want) }
}

// Held names the replicas that a Claim shows, in its order.
func Held(claim *atoll.Claim) []string {
	names := make([]string, len(claim.Status.Replicas))
	for i, r := range claim.Status.Replicas {
		names[i] = r.Name
	}
	return names
}

// GetPod reads a pod.
func (e *Env) GetPod(c *Cluster, name string) *corev1.Pod {
	e.T.Helper()
	pod := &corev1.Pod{}
	e.Must(c.Get(e.Ctx, e.Key(name), pod))
	return pod
}

// PodOf returns the first pod of a held replica, and its member.
func (e *Env) PodOf(r atoll.BoundReplica) (*Cluster, *corev1.Pod) {
	e.T.Helper()
	return e.Member(r.Member), e.GetPod(e.Member(r.Member), r.Pods[0].Name)
}

// WaitReplicasGone waits until no pod of some replicas exists.
func (e *Env) WaitReplicasGone(replicas ...atoll.BoundReplica) {
	e.T.Helper()
	for _, r := range replicas {
		for _, pod := range r.Pods {
			e.WaitGone(e.Member(r.Member), &corev1.Pod{ObjectMeta: e.Meta(pod.Name)})
		}
	}
}

// LivePods lists a Pool's pods on a member that are not Terminating.
func (e *Env) LivePods(c *Cluster, pool string) []corev1.Pod {
	e.T.Helper()
	return slices.DeleteFunc(e.Pods(c, pool), func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
}

// WaitLivePods waits until a Pool has just n of them on a member.
func (e *Env) WaitLivePods(c *Cluster, pool string, n int) (pods []corev1.Pod) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("Pool %s to have %d pods on %s", pool, n, c.Name), func() error {
		pods = e.LivePods(c, pool)
		return Equal(len(pods), n)
	})
	return pods
}

// Linger keeps a pod Terminating once it is deleted, until let is called or the test ends.
func (e *Env) Linger(c *Cluster, pod *corev1.Pod) (let func()) {
	e.T.Helper()
	Edit(e, c, pod.DeepCopy(), func(p *corev1.Pod) { p.Finalizers = []string{"e2e.atoll.dev/linger"} })
	return e.untilEnd(func() { Edit(e, c, pod.DeepCopy(), func(p *corev1.Pod) { p.Finalizers = nil }) })
}

// WaitEventOn waits for an Event of a reason that has all the words, on an object whose name starts so.
func (e *Env) WaitEventOn(c *Cluster, name, reason string, words ...string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("an Event %s on %s with %q", reason, name, words), func() error {
		var events corev1.EventList
		if err := c.List(e.Ctx, &events, client.InNamespace(e.Namespace), client.MatchingFields{"reason": reason}); err != nil {
			return err
		}
		for _, event := range events.Items {
			if strings.HasPrefix(event.InvolvedObject.Name, name) && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(event.Message, w) }) {
				return nil
			}
		}
		return errors.New("there is none")
	})
}
