package claimstatus

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// noRules stands for those of a Pool that sets none, or is unknown.
var noRules atoll.ClaimRules

// Breach says which of its Pool's rules a Claim breaks, if any. The rules may be nil. takesData is set if the Pool has claimData.
//
// A Claim that was extended too far breaks none: it only ends at maxTTL.
func Breach(claim *atoll.Claim, rules *atoll.ClaimRules, takesData bool) Why {
	switch spec, r := &claim.Spec, cmp.Or(rules, &noRules); {
	case r.MaxPriority != nil && spec.Priority > *r.MaxPriority:
		return NotAllowed("its priority is above the Pool's claims.maxPriority of %d: make a new Claim with a lower one", *r.MaxPriority)
	case r.MaxReplicas != nil && spec.GetReplicas() > *r.MaxReplicas:
		return NotAllowed("it asks for more than the Pool's claims.maxReplicas of %d: lower replicas", *r.MaxReplicas)
	case r.MaxTTL != nil && spec.TTL != nil && spec.TTL.Duration > r.MaxTTL.Duration && claim.Status.BoundAt == nil:
		return NotAllowed("its ttl is above the Pool's claims.maxTTL of %s: lower it", r.MaxTTL.Duration)
	case !takesData && !spec.Data.Empty():
		return NotAllowed("it has data, and the Pool has no claimData: remove the data, or set claimData.mountPath in the Pool")
	default:
		return Why{}
	}
}

// NotAllowed is why a Claim that breaks a rule is not served.
func NotAllowed(format string, args ...any) Why {
	return Why{atoll.ReasonNotAllowed, fmt.Sprintf(format, args...)}
}

// lifetime returns how long a Claim may last from its first bind, or nil if nothing limits that. capped is set if maxTTL does.
func lifetime(claim *atoll.Claim, rules *atoll.ClaimRules) (ttl *metav1.Duration, capped bool) {
	r := cmp.Or(rules, &noRules)
	if ttl = cmp.Or(claim.Spec.TTL, r.DefaultTTL); r.MaxTTL != nil && (ttl == nil || ttl.Duration >= r.MaxTTL.Duration) {
		return r.MaxTTL, true
	}
	return ttl, false
}

// Expiry returns when a Claim that was first bound at some time expires, or nil. It is rounded up, since it is stored in whole seconds.
func Expiry(claim *atoll.Claim, rules *atoll.ClaimRules, boundAt *metav1.MicroTime) *metav1.Time {
	ttl, _ := lifetime(claim, rules)
	if ttl == nil || boundAt == nil {
		return nil
	}
	return ptr.To(metav1.NewTime(boundAt.Add(ttl.Duration + time.Second - 1).Truncate(time.Second)))
}

func expired(claim *atoll.Claim, rules *atoll.ClaimRules) Why {
	switch ttl, capped := lifetime(claim, rules); {
	case capped:
		return Why{atoll.ReasonExpired, fmt.Sprintf("it reached the Pool's claims.maxTTL of %s, beyond which no Claim is extended", ttl.Duration)}
	case claim.Spec.TTL == nil:
		return Why{atoll.ReasonExpired, fmt.Sprintf("the Pool's claims.defaultTTL of %s ran out; set ttl before it does to keep the replicas", ttl.Duration)}
	default:
		return Why{atoll.ReasonExpired, "ttl ran out; raise it before it does to keep the replicas"}
	}
}
