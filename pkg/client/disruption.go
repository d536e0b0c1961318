package client

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Disruption is something planned that is likely to cost a Claim a replica.
type Disruption struct {
	// Reason is NodeCordoned, NodeGoing or MemberDraining, and Message names the node or the member.
	Reason, Message string
	// Deadline is when the replica will be taken. It is zero if that is not known.
	Deadline time.Time
}

// WaitForDisruption returns the Claim's Disruption as soon as it has one, and an *Error if it or ctx ends first.
func (c *Claim) WaitForDisruption(ctx context.Context) (d Disruption, err error) {
	err = c.follow(ctx, func(object *atoll.Claim) (bool, error) {
		warning := meta.FindStatusCondition(object.Status.Conditions, atoll.ConditionDisruption)
		if warning == nil && object.Status.Phase.Final() {
			return true, newError(object, nil)
		} else if warning == nil {
			return false, nil
		}
		if d = (Disruption{Reason: warning.Reason, Message: warning.Message}); object.Status.DisruptionAt != nil {
			d.Deadline = object.Status.DisruptionAt.Time
		}
		return true, nil
	})
	return d, err
}
