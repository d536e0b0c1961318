// Package claimstatus turns what a Claim holds into its status, the same way on the hub and on a member.
//
// Losses are found by comparing what is held with what the stored status shows. Since the status is written
// conditionally, each loss is counted once, through crashes and retries, and no address can change uncounted.
//
// It is not part of Atoll's Go API.
package claimstatus

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

// defaultRetention is how long a Claim stays after it has ended, unless its Pool says otherwise.
const defaultRetention = time.Hour

// Why is a reason of the Ready condition, and its message.
type Why struct {
	Reason, Message string
}

// Holding is what a Claim holds now.
type Holding struct {
	// Replicas are in the order they were bound.
	Replicas  []atoll.BoundReplica
	Completed []string
	// Released names replicas that were given up on purpose.
	Released []string
	// Retired names pods whose instances were removed on purpose.
	Retired []string
	// Disruption is set if a replica that is held is likely to be lost to something planned.
	Disruption *work.Disruption
	// Trouble is set when a replica that is held cannot be used now.
	Trouble Why
	// Short says why the Claim holds less than it asks for, if it does.
	Short Why
	// Refusal is why a held pod lacks the Claim's podMetadata, if one does.
	Refusal string
	// Undelivered is why a held pod lacks some of the Claim's data, if one does.
	Undelivered *work.Fault
	// Loss explains a replica or pod that is no longer held, if the cause is known.
	Loss *atoll.Loss
}

// Losses counts the shown replicas that are gone, or have lost an address, and explains the loss.
func Losses(shown []atoll.BoundReplica, h Holding) (int32, *atoll.Loss) {
	if slices.EqualFunc(shown, h.Replicas, sameReplica) {
		return 0, nil
	}
	held := make(map[string][]atoll.BoundPod, len(h.Replicas))
	for _, r := range h.Replicas {
		held[r.Name] = r.Pods
	}
	excused, retired := sets.New(h.Completed...).Insert(h.Released...), sets.New(h.Retired...)
	var lost int32
	loss := h.Loss
	for _, r := range shown {
		pods, ok := held[r.Name]
		kept := sets.New(pods...)
		if excused.Has(r.Name) || ok && !slices.ContainsFunc(r.Pods, func(pod atoll.BoundPod) bool { return !kept.Has(pod) && !retired.Has(pod.Name) }) {
			continue
		}
		lost++
		if loss == nil {
			loss = NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("replica %s on %s is gone or has lost an address", r.Name, r.Member))
		}
	}
	if lost == 0 {
		return 0, nil
	}
	return lost, loss
}

// NewLoss returns a Loss that fits its schema.
func NewLoss(reason, message string) *atoll.Loss {
	return &atoll.Loss{Reason: reason, Message: names.Clip(message, work.MaxMessageLength)}
}

func sameReplica(a, b atoll.BoundReplica) bool {
	return a.Name == b.Name && slices.Equal(a.Pods, b.Pods)
}

// Next returns the status of a Claim that has not ended. It leaves Source and NamespaceLimit as they are. The rules are its Pool's, or nil.
func Next(claim *atoll.Claim, h Holding, rules *atoll.ClaimRules, now time.Time) atoll.ClaimStatus {
	s := claim.Status
	s.ObservedGeneration = claim.Generation
	s.Conditions = slices.Clone(s.Conditions)

	lost, loss := Losses(s.Replicas, h)
	if lost > 0 {
		s.LostReplicas, s.LastLoss = s.LostReplicas+lost, loss
	}
	if len(h.Completed) > 0 {
		s.Completed = sets.List(sets.New(s.Completed...).Insert(h.Completed...))
	}
	s.Replicas, s.CompletedReplicas = h.Replicas, int32(len(s.Completed))
	if s.BoundAt == nil && len(s.Replicas)+len(s.Completed) > 0 {
		s.BoundAt = ptr.To(metav1.NewMicroTime(now.Truncate(time.Microsecond)))
	}
	s.ExpiresAt = Expiry(claim, rules, s.BoundAt)

	var why Why
	s.Phase, why = phase(claim, &s, h, rules, now)
	if s.Phase.Final() {
		s.Replicas, s.FinishedAt, h.Disruption = nil, ptr.To(metav1.NewTime(now)), nil
	}
	s.BoundReplicas = int32(len(s.Replicas))
	ready := metav1.ConditionFalse
	if s.Phase == atoll.ClaimBound {
		ready = metav1.ConditionTrue
	}
	// A condition without a reason is taken away.
	set := func(conditionType string, status metav1.ConditionStatus, why Why) {
		if why.Reason == "" {
			meta.RemoveStatusCondition(&s.Conditions, conditionType)
			return
		}
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: conditionType, Status: status, Reason: why.Reason, Message: why.Message,
			ObservedGeneration: claim.Generation, LastTransitionTime: metav1.NewTime(now),
		})
	}
	set(atoll.ConditionReady, ready, why)
	set(atoll.ConditionMetadataApplied, metav1.ConditionFalse, refused(h.Refusal))
	set(atoll.ConditionDataDelivered, metav1.ConditionFalse, Why(ptr.Deref(h.Undelivered, work.Fault{})))
	why, s.DisruptionAt = warning(h.Disruption)
	set(atoll.ConditionDisruption, metav1.ConditionTrue, why)
	return s
}

func refused(refusal string) Why {
	if refusal == "" {
		return Why{}
	}
	return Why{atoll.ReasonMetadataRefused, refusal + "; make a new Claim with other podMetadata, or after changing the member's policy"}
}

func phase(claim *atoll.Claim, s *atoll.ClaimStatus, h Holding, rules *atoll.ClaimRules, now time.Time) (atoll.ClaimPhase, Why) {
	wanted := int(claim.Spec.GetReplicas())
	full := len(s.Replicas)+len(s.Completed) >= wanted
	wasBound := s.Phase == atoll.ClaimBound || s.Phase == atoll.ClaimDegraded
	why := cmp.Or(h.Short, h.Trouble, Why{atoll.ReasonStarting, "replicas are being bound"})
	if full {
		why = h.Trouble
	}
	deadline, idleAt := bindDeadline(claim), idleDeadline(claim, s)

	switch {
	case claim.Spec.OnLoss == atoll.OnLossFail && s.LastLoss != nil:
		return atoll.ClaimFailed, Why{s.LastLoss.Reason, s.LastLoss.Message + "; onLoss is Fail, so the Claim has ended"}
	case claim.Spec.MaxLosses != nil && s.LostReplicas > *claim.Spec.MaxLosses && s.LastLoss != nil:
		return atoll.ClaimFailed, Why{s.LastLoss.Reason, fmt.Sprintf("%s; that passes its maxLosses of %d, so the Claim has ended", s.LastLoss.Message, *claim.Spec.MaxLosses)}
	case len(s.Completed) >= wanted && len(s.Replicas) == 0:
		return atoll.ClaimCompleted, Why{atoll.ReasonCompleted, "the pods of every replica succeeded"}
	case s.ExpiresAt != nil && !now.Before(s.ExpiresAt.Time):
		return atoll.ClaimExpired, expired(claim, rules)
	case !idleAt.IsZero() && !now.Before(idleAt):
		return atoll.ClaimExpired, Why{atoll.ReasonExpired, fmt.Sprintf("it had no traffic through the gateway for its idleTimeout of %s", claim.Spec.IdleTimeout.Duration)}
	case full && why.Reason == "":
		return atoll.ClaimBound, Why{Reason: atoll.ReasonBound}
	case wasBound && !full && (s.LostReplicas > claim.Status.LostReplicas || shortSinceLoss(claim)):
		return atoll.ClaimDegraded, Why{s.LastLoss.Reason, s.LastLoss.Message + "; " + why.Message}
	case wasBound:
		return atoll.ClaimDegraded, why
	case !deadline.IsZero() && !now.Before(deadline):
		return atoll.ClaimFailed, Why{atoll.ReasonBindTimeout, fmt.Sprintf("not fully bound within bindTimeout (%s): %s", why.Reason, why.Message)}
	default:
		return atoll.ClaimPending, why
	}
}

// shortSinceLoss reports whether the Claim has been short ever since its last loss, which then stays the reason.
func shortSinceLoss(claim *atoll.Claim) bool {
	return claim.Status.LastLoss != nil && Reason(&claim.Status) == claim.Status.LastLoss.Reason
}

// Reason returns the reason of a status's Ready condition, or "".
func Reason(s *atoll.ClaimStatus) string {
	return ptr.Deref(meta.FindStatusCondition(s.Conditions, atoll.ConditionReady), metav1.Condition{}).Reason
}

// bindDeadline allows for the creation time having been rounded down to a second.
func bindDeadline(claim *atoll.Claim) time.Time {
	if claim.Spec.BindTimeout == nil {
		return time.Time{}
	}
	return claim.CreationTimestamp.Add(claim.Spec.BindTimeout.Duration + time.Second)
}

// idleDeadline counts from the last traffic, or from when the Claim last became or ceased to be Bound if that is later.
// Nothing reaches a Pending Claim, so it has no such deadline.
func idleDeadline(claim *atoll.Claim, s *atoll.ClaimStatus) time.Time {
	if claim.Spec.IdleTimeout == nil || s.Phase != atoll.ClaimBound && s.Phase != atoll.ClaimDegraded {
		return time.Time{}
	}
	ready := ptr.Deref(meta.FindStatusCondition(s.Conditions, atoll.ConditionReady), metav1.Condition{})
	since := ready.LastTransitionTime.Truncate(time.Second).Add(time.Second) // It is stored in whole seconds.
	if traffic, err := time.Parse(time.RFC3339, claim.Annotations[atoll.AnnotationLastTraffic]); err == nil && traffic.After(since) {
		since = traffic
	}
	return since.Add(claim.Spec.IdleTimeout.Duration)
}

// Deadline returns when a Claim with this status must next be looked at: to time out, to expire or to be deleted.
// The rules are its Pool's, or nil.
func Deadline(claim *atoll.Claim, s *atoll.ClaimStatus, rules *atoll.ClaimRules) time.Time {
	if s.Phase.Final() {
		retention := ptr.Deref(cmp.Or(rules, &noRules).Retention, metav1.Duration{Duration: defaultRetention})
		return ptr.Deref(s.FinishedAt, claim.CreationTimestamp).Add(retention.Duration)
	}
	at := idleDeadline(claim, s)
	if s.Phase == "" || s.Phase == atoll.ClaimPending {
		at = bindDeadline(claim)
	}
	if end := Expiry(claim, rules, s.BoundAt); end != nil && (at.IsZero() || end.Time.Before(at)) {
		at = end.Time
	}
	return at
}

// Due reports whether a Claim's Deadline has come.
func Due(claim *atoll.Claim, rules *atoll.ClaimRules, now time.Time) bool {
	at := Deadline(claim, &claim.Status, rules)
	return !at.IsZero() && !now.Before(at)
}

// Position returns where a Claim stands in its Pool's line.
func Position(claim *atoll.Claim) work.Position {
	return work.Position{Priority: claim.Spec.Priority, Created: work.MillisOf(claim.CreationTimestamp.Time), UID: claim.UID}
}

// Yielded is why a Claim gives up its replicas to end a deadlock.
const Yielded = "given up to a Claim ahead of this one in line, since the two blocked each other"

// Unavailable is the trouble of a Claim with a replica under repair. The cause is "" if no pod has failed.
func Unavailable(replica, cause string) Why {
	if cause != "" {
		cause = " (" + cause + ")"
	}
	return Why{atoll.ReasonReplicaLost, fmt.Sprintf("replica %s is not Ready%s; it is repaired or replaced as the Pool's recovery settings say", replica, cause)}
}

// With returns a copy of a Claim that has another status, to be written.
func With(claim *atoll.Claim, status *atoll.ClaimStatus) *atoll.Claim {
	return &atoll.Claim{ObjectMeta: *claim.ObjectMeta.DeepCopy(), Spec: *claim.Spec.DeepCopy(), Status: *status.DeepCopy()}
}
