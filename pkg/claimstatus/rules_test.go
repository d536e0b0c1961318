package claimstatus_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

func hours(n int) *metav1.Duration { return &metav1.Duration{Duration: time.Duration(n) * time.Hour} }

func TestABreachNamesItsRule(t *testing.T) {
	rules := &atoll.ClaimRules{MaxTTL: hours(8), MaxReplicas: new(int32(2)), MaxPriority: new(int32(10))}
	for name, tc := range map[string]struct {
		claim atoll.Claim
		want  string
	}{
		"at every limit":   {atoll.Claim{Spec: atoll.ClaimSpec{TTL: hours(8), Replicas: new(int32(2)), Priority: 10}}, ""},
		"too long":         {atoll.Claim{Spec: atoll.ClaimSpec{TTL: hours(9)}}, "claims.maxTTL"},
		"extended too far": {atoll.Claim{Spec: atoll.ClaimSpec{TTL: hours(9)}, Status: atoll.ClaimStatus{BoundAt: &metav1.MicroTime{}}}, ""},
		"too large":        {atoll.Claim{Spec: atoll.ClaimSpec{Replicas: new(int32(3))}}, "claims.maxReplicas"},
		"too urgent":       {atoll.Claim{Spec: atoll.ClaimSpec{Priority: 11}}, "claims.maxPriority"},
		"with data":        {atoll.Claim{Spec: atoll.ClaimSpec{Data: &atoll.ClaimData{SecretName: "a"}}}, "claimData"},
	} {
		if why := claimstatus.Breach(&tc.claim, rules, false); (why.Reason == "") != (tc.want == "") || !strings.Contains(why.Message, tc.want) {
			t.Errorf("%s: got %+v, want %q", name, why, tc.want)
		}
	}
}

func TestExpiryGoesByTheClaimThenTheDefaultAndNeverPassesTheGreatest(t *testing.T) {
	bound := metav1.NewMicroTime(time.Unix(1000, 0))
	for name, tc := range map[string]struct {
		ttl   *metav1.Duration
		rules atoll.ClaimRules
		want  int
	}{
		"its own":      {hours(2), atoll.ClaimRules{DefaultTTL: hours(1), MaxTTL: hours(8)}, 2},
		"the default":  {nil, atoll.ClaimRules{DefaultTTL: hours(1), MaxTTL: hours(8)}, 1},
		"no default":   {nil, atoll.ClaimRules{MaxTTL: hours(8)}, 8},
		"far extended": {hours(100), atoll.ClaimRules{MaxTTL: hours(8)}, 8},
	} {
		if got := claimstatus.Expiry(&atoll.Claim{Spec: atoll.ClaimSpec{TTL: tc.ttl}}, &tc.rules, &bound).Sub(bound.Time); got != hours(tc.want).Duration {
			t.Errorf("%s: it lasts %s, want %d h", name, got, tc.want)
		}
	}
}
