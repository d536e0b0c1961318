package claimstatus

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func TestAnIdleClaimExpiresAfterItsLastTraffic(t *testing.T) {
	bound := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	holding := Holding{Replicas: []atoll.BoundReplica{{Name: "a"}}}
	for name, test := range map[string]struct {
		replicas int32
		traffic  string
		// expires is the time from the bind, and zero for never.
		expires time.Duration
	}{
		"no traffic":            {1, "", time.Minute + time.Second},
		"later traffic":         {1, "2030-01-01T00:05:00.5Z", 6*time.Minute + 500*time.Millisecond},
		"traffic from before":   {1, "2029-01-01T00:00:00Z", time.Minute + time.Second},
		"a note that is none":   {1, "soon", time.Minute + time.Second},
		"Pending, bound a part": {2, "", 0},
	} {
		claim := &atoll.Claim{Spec: atoll.ClaimSpec{Replicas: &test.replicas, IdleTimeout: &metav1.Duration{Duration: time.Minute}}}
		claim.Annotations = map[string]string{atoll.AnnotationLastTraffic: test.traffic}
		claim.Status = Next(claim, holding, nil, bound)
		at := Deadline(claim, &claim.Status, nil)
		if test.expires == 0 {
			if phase := Next(claim, holding, nil, bound.Add(time.Hour)).Phase; !at.IsZero() || phase != atoll.ClaimPending {
				t.Errorf("%s: it is %s, and due at %s", name, phase, at)
			}
			continue
		}
		before, after := Next(claim, holding, nil, at.Add(-time.Millisecond)).Phase, Next(claim, holding, nil, at).Phase
		if at.Sub(bound) != test.expires || before != atoll.ClaimBound || after != atoll.ClaimExpired {
			t.Errorf("%s: it goes from %s to %s after %s, want %s", name, before, after, at.Sub(bound), test.expires)
		}
	}
}
