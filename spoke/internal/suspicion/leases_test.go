package suspicion

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktest "k8s.io/utils/clock/testing"
)

func TestOnlyARenewalThatEndsASilenceWakesAnything(t *testing.T) {
	clock, version, wakeUps := clocktest.NewFakeClock(now), 0, 0
	leases := NewLeases(clock)
	leases.follow(func() { wakeUps++ })
	identity := metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: "a", UID: "uid"}
	for _, step := range []struct {
		after   time.Duration
		wakeUps int
	}{{0, 1}, {10 * time.Second, 1}, {period - time.Second, 1}, {period, 2}, {time.Second, 2}} {
		clock.Step(step.after)
		version++
		identity.ResourceVersion = strconv.Itoa(version)
		// The node's own clock is a day behind.
		lease := &coordinationv1.Lease{ObjectMeta: identity, Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: ago(86400)}}}
		lease.OwnerReferences = []metav1.OwnerReference{{Kind: "Node", Name: "a"}}
		if err := leases.Table.Update(lease); err != nil {
			t.Fatal(err)
		}
		if heard, _ := leases.read(period); wakeUps != step.wakeUps || !heard["a"].Equal(clock.Now()) {
			t.Errorf("renewal %d: heard at %v after %d wake-ups, want %v and %d", version, heard["a"], wakeUps, clock.Now(), step.wakeUps)
		}
	}
	if diff := cmp.Diff(&coordinationv1.Lease{ObjectMeta: identity}, leases.Table.Get(keyOf("a"))); diff != "" {
		t.Errorf("more is cached than tells two versions apart: %s", diff)
	}
}
