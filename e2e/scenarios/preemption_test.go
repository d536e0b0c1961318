package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func preemptingAt(priority int32) func(*atoll.ClaimSpec) {
	return func(s *atoll.ClaimSpec) { s.Priority, s.PreemptionPolicy = priority, atoll.PreemptLowerPriority }
}

func preempted(bound, lost int32) harness.Standing {
	return harness.Standing{Phase: atoll.ClaimDegraded, Reason: atoll.ReasonPreempted, Bound: bound, Lost: lost}
}

var podDeletesByAtoll = harness.Writes{Resources: []string{"pods"}, Operations: []registration.OperationType{registration.Delete}, If: byAtoll}

func TestPreemptionTakesTheLowestAndTellsItsVictims(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 6, harness.On(member))
		e.Bind(at, "brittle", "pool", 1, ofPriority(1), failOnLoss)
		e.Bind(at, "pair", "pool", 2, ofPriority(2), allAtOnce)
		e.Bind(member, "local", "pool", 2, ofPriority(3))
		e.Bind(e.Hub, "spared", "pool", 1, ofPriority(4))

		e.Bind(at, "first", "pool", 1, preemptingAt(9))
		e.WaitStanding(at, "brittle", harness.Standing{Phase: atoll.ClaimFailed, Reason: atoll.ReasonPreempted, Lost: 1})
		e.WaitEventOn(at, "brittle", atoll.ReasonPreempted, "Claim first")
		e.Bind(at, "second", "pool", 1, preemptingAt(9))
		e.WaitStanding(at, "pair", preempted(0, 2))
		e.WaitEventOn(at, "pair", atoll.ReasonPreempted, "Claim second")
		e.Bind(at, "third", "pool", 2, preemptingAt(9))
		local := e.WaitStanding(member, "local", preempted(1, 1))
		e.Must(harness.Equal(strings.Contains(local.Status.Conditions[0].Message, "Claim third"), true))
		e.Must(e.Stands(e.Hub, "spared", harness.Whole(1, 0))())

		e.Release(at, "third")
		e.Release(at, "second")
		e.WaitStanding(member, "local", harness.Whole(2, 1))
		e.WaitStanding(at, "pair", harness.Whole(2, 2))
	})
}

func TestNothingIsEvictedInVain(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		waits := func(pool string, replicas int32, urgent func(*atoll.ClaimSpec)) func(*harness.Checked) {
			return func(e *harness.Checked) {
				e.CreatePool(pool, 2, harness.On(member))
				e.Bind(at, pool+"-low", pool, 1, ofPriority(1))
				e.Bind(at, pool+"-high", pool, 1, ofPriority(9))
				e.CreateClaim(at, pool+"-urgent", pool, replicas, urgent)
				e.WaitStanding(at, pool+"-urgent", harness.Waiting(atoll.ReasonPoolExhausted))
				e.Consistently("no eviction", 2*time.Second, e.Stands(at, pool+"-low", harness.Whole(1, 0)))
			}
		}
		gets := func(pool string, size int32, change func(*atoll.PoolSpec)) func(*harness.Checked) {
			return func(e *harness.Checked) {
				e.CreatePool(pool, size, change)
				e.Bind(at, pool+"-low", pool, 1, harness.From(member))
				e.Bind(at, pool+"-urgent", pool, 1, harness.From(member), preemptingAt(9))
				e.Must(e.Stands(at, pool+"-low", harness.Whole(1, 0))())
			}
		}
		e.SideBySide(map[string]func(*harness.Checked){
			"at equal priority":    waits("equal", 1, preemptingAt(1)),
			"with too few victims": waits("few", 2, preemptingAt(5)),
			"without the policy":   waits("polite", 1, ofPriority(5)),
			"while the Pool can grow": gets("growing", 1, func(s *atoll.PoolSpec) {
				s.Placement.MemberSelector, s.MaxReplicas, s.Buffer = harness.Select(member), new(int32(2)), &atoll.Buffer{}
			}),
			"while another member has an idle replica": gets("pulling", 2, harness.On(member, e.Members[1])),
		})
	})
}

func TestOneMemberEvictsAndNoVictimTakesItsReplicasBack(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	e.CreatePool("pool", int32(2*len(e.Members)))
	e.WaitPoolReady("pool")
	last := e.Members[len(e.Members)-1]
	var victims []*atoll.Claim
	for _, m := range e.Members {
		for i, at := range []*harness.Cluster{e.Hub, m} {
			if name := fmt.Sprintf("%s-%d", m.Name, i); m == last {
				victims = append(victims, e.Bind(at, name, "pool", 1, harness.From(m), ofPriority(1)))
			} else {
				e.Bind(at, name, "pool", 1, harness.From(m), ofPriority(2))
			}
		}
	}
	e.WaitRest()
	let := e.Linger(e.PodOf(victims[0].Status.Replicas[0]))

	urgent := e.Bind(e.Hub, "urgent", "pool", 2, preemptingAt(9))
	e.Must(harness.Equal(heldPerMember(urgent), map[string]int{last.Name: 2}))
	let()
	e.WaitStanding(e.Hub, victims[0].Name, preempted(0, 1))
	e.WaitStanding(last, victims[1].Name, preempted(0, 1))
	e.WaitRest()
	for _, event := range e.Recorder.Events() {
		if c := event.Claim; c != nil && c.Status.LostReplicas > 0 && (c.Spec.Priority != 1 || c.Status.BoundReplicas > 0) {
			e.Fatalf("Claim %s was evicted in vain, or took a replica back: %+v", c.Name, c.Status)
		}
	}
}

func TestPreemptorIsWokenWhateverBecomesOfItsVictims(t *testing.T) {
	ledgerWrites := harness.Writes{Resources: []string{"ledgers"}, Operations: []registration.OperationType{registration.Update}}
	type order func(e *harness.Checked, at, member *harness.Cluster, victims []corev1.Pod, preempt func())
	// heldUntilGone holds up the write that records a state until the victims' pods have gone, by the agent's hand or its own.
	heldUntilGone := func(state work.ReplicaState, itself bool) order {
		return func(e *harness.Checked, at, member *harness.Cluster, victims []corev1.Pod, preempt func()) {
			var forced atomic.Bool
			e.Intercept(member, ledgerWrites, func(ctx context.Context, request *admissionv1.AdmissionRequest) error {
				var page work.Ledger
				err := json.Unmarshal(request.Object.Raw, &page)
				if err != nil || !slices.ContainsFunc(page.Spec.Replicas, func(r work.Replica) bool { return r.State == state }) {
					return err
				}
				for _, pod := range victims {
					if itself {
						e.Recorder.Harm(member.Name, &pod)
						_ = member.Delete(ctx, pod.DeepCopy(), client.GracePeriodSeconds(0)) // The wait finds out.
					}
					if err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
						return apierrors.IsNotFound(member.Get(ctx, e.Key(pod.Name), &corev1.Pod{})), nil
					}); err != nil {
						return err
					}
				}
				forced.Store(true)
				return nil
			})
			preempt()
			e.WaitStanding(at, "urgent", harness.Whole(2, 0))
			e.Must(harness.Equal(forced.Load(), true))
		}
	}
	t.Parallel()
	for name, force := range map[string]order{
		"all are gone before the eviction":       heldUntilGone(work.Evicting, true),
		"all are gone before it is queued again": heldUntilGone(work.Lost, false),
		"one is gone and another fails": func(e *harness.Checked, at, member *harness.Cluster, victims []corev1.Pod, preempt func()) {
			stop := e.Intercept(member, podDeletesByAtoll, func(ctx context.Context, request *admissionv1.AdmissionRequest) error {
				if request.Name == victims[1].Name {
					return errors.New("the disk is full")
				}
				if err := member.Delete(ctx, victims[0].DeepCopy(), client.GracePeriodSeconds(0)); err != nil {
					return err
				}
				return apierrors.NewNotFound(corev1.Resource("pods"), request.Name)
			})
			preempt()
			e.WaitEventOn(member, "pool", "EvictionFailed", victims[1].Name, "the disk is full")
			e.WaitStanding(at, "urgent", harness.Standing{Phase: atoll.ClaimPending, Reason: atoll.ReasonPreempting, Bound: 1})
			e.CreatePool("other", 1, harness.On(member))
			e.Bind(at, "bystander", "other", 1)
			stop()
			e.WaitStanding(at, "urgent", harness.Whole(2, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
				e.CreatePool("pool", 2, harness.On(member))
				e.Bind(at, "victim", "pool", 2)
				e.WaitRest()
				force(e, at, member, e.Pods(member, "pool"), func() { e.CreateClaim(at, "urgent", "pool", 2, preemptingAt(9)) })
				e.WaitStanding(at, "victim", preempted(0, 2))
			})
		})
	}
}
