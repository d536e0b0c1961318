package harness

import (
	"fmt"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Patience bounds every wait. It is longer on kind, where containers really start.
var Patience = 90 * time.Second

const longestPoll = 400 * time.Millisecond

// Eventually polls until check returns nil. If it never does, the test ends with a [Env.Dump].
func (e *Env) Eventually(what string, check func() error) {
	e.T.Helper()
	deadline := time.Now().Add(Patience)
	for delay := 40 * time.Millisecond; ; delay = min(delay*3/2, longestPoll) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			e.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(delay)
	}
}

// Consistently requires check to return nil for some time.
func (e *Env) Consistently(what string, period time.Duration, check func() error) {
	e.T.Helper()
	for deadline := time.Now().Add(period); ; time.Sleep(longestPoll) {
		last := time.Now().After(deadline)
		if err := check(); err != nil {
			e.Fatalf("expected %s: %v", what, err)
		}
		if last {
			return
		}
	}
}

// Fatalf ends the test with a [Env.Dump].
func (e *Env) Fatalf(format string, args ...any) {
	e.T.Helper()
	e.T.Fatalf("%s\n%s", fmt.Sprintf(format, args...), e.Dump())
}

// Equal returns an error that shows how two values differ, if they do. Empty and nil are the same.
func Equal[T any](got, want T) error {
	if !cmp.Equal(got, want, cmpopts.EquateEmpty()) {
		return fmt.Errorf("got %+v, want %+v", got, want)
	}
	return nil
}

// HasCondition returns an error unless a condition has a status and a reason.
func HasCondition(conditions []metav1.Condition, kind string, status metav1.ConditionStatus, reason string) error {
	if c := meta.FindStatusCondition(conditions, kind); c == nil || c.Status != status || c.Reason != reason {
		return fmt.Errorf("got %+v, want %s=%s for the reason %s", c, kind, status, reason)
	}
	return nil
}

// WaitPool waits until a Pool's status describes its spec and passes a check.
func (e *Env) WaitPool(name, what string, check func(*atoll.Pool) error) (pool *atoll.Pool) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("Pool %s %s", name, what), func() error {
		if pool = e.GetPool(name); pool.Status.ObservedGeneration != pool.Generation {
			return fmt.Errorf("its status is of generation %d, not %d", pool.Status.ObservedGeneration, pool.Generation)
		}
		return check(pool)
	})
	return pool
}

// WaitPoolCondition waits for a condition of a Pool, and returns its message.
func (e *Env) WaitPoolCondition(name, kind string, status metav1.ConditionStatus, reason string) string {
	e.T.Helper()
	pool := e.WaitPool(name, "to be "+reason, func(p *atoll.Pool) error { return HasCondition(p.Status.Conditions, kind, status, reason) })
	return meta.FindStatusCondition(pool.Status.Conditions, kind).Message
}

// WaitPoolReady waits until a Pool has just its desired replicas, all Ready.
func (e *Env) WaitPoolReady(name string) *atoll.Pool {
	e.T.Helper()
	return e.WaitPool(name, "to be Ready", func(p *atoll.Pool) error {
		if s := p.Status; s.Replicas != s.DesiredReplicas || s.ReadyReplicas != s.DesiredReplicas {
			return fmt.Errorf("%d replicas, %d Ready, %d desired", s.Replicas, s.ReadyReplicas, s.DesiredReplicas)
		}
		return HasCondition(p.Status.Conditions, atoll.ConditionReady, metav1.ConditionTrue, atoll.ReasonReplicasReady)
	})
}

// WaitClaim waits until a Claim's status describes its spec and passes a check.
func (e *Env) WaitClaim(c *Cluster, name, what string, check func(*atoll.Claim) error) (claim *atoll.Claim) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("Claim %s on %s %s", name, c.Name, what), func() error {
		if claim = e.GetClaim(c, name); claim.Status.ObservedGeneration != claim.Generation {
			return fmt.Errorf("its status is of generation %d, not %d", claim.Status.ObservedGeneration, claim.Generation)
		}
		return check(claim)
	})
	return claim
}

// WaitPhase waits until a Claim is in a phase.
func (e *Env) WaitPhase(c *Cluster, name string, phase atoll.ClaimPhase) *atoll.Claim {
	e.T.Helper()
	return e.WaitClaim(c, name, "to be "+string(phase), func(claim *atoll.Claim) error { return Equal(claim.Status.Phase, phase) })
}

// WaitGone waits until an object no longer exists.
func (e *Env) WaitGone(c *Cluster, obj client.Object) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%T %s to go from %s", obj, obj.GetName(), c.Name), func() error {
		err := c.Get(e.Ctx, client.ObjectKeyFromObject(obj), obj)
		if err == nil {
			return fmt.Errorf("it exists, with the finalizers %v", obj.GetFinalizers())
		} else if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}
