package client

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Extend adds to the Claim's ttl, and returns once the new expiry is in force. If the Claim ended first, the *Error
// says how. A Claim that never expires is left as it is. If the Pool's maxTTL allows less than was asked, the Claim lasts
// until then, and the error matches ErrNotAllowed.
func (c *Claim) Extend(ctx context.Context, by time.Duration) error {
	return c.changeTTL(ctx, by, func(object *atoll.Claim) time.Duration {
		switch s := &object.Status; {
		case object.Spec.TTL != nil:
			return object.Spec.TTL.Duration + by
		case s.ExpiresAt != nil && s.BoundAt != nil:
			return s.ExpiresAt.Sub(s.BoundAt.Time).Truncate(time.Second) + by // Its Pool has given it a ttl.
		default:
			return 0
		}
	})
}

// KeepFor has the Claim expire this long from now, on this machine's clock, whatever its ttl was. For a Claim that has
// not been bound yet, the time counts from its first bind. It returns as Extend does.
func (c *Claim) KeepFor(ctx context.Context, d time.Duration) error {
	return c.changeTTL(ctx, d, func(object *atoll.Claim) time.Duration {
		if object.Status.BoundAt == nil {
			return d
		}
		return max(0, time.Since(object.Status.BoundAt.Time)) + d
	})
}

// changeTTL sets the ttl to what next returns, unless that is zero. asked is the caller's own duration.
func (c *Claim) changeTTL(ctx context.Context, asked time.Duration, next func(*atoll.Claim) time.Duration) error {
	if asked <= 0 {
		return fmt.Errorf("extend Claim %s: %s is not a positive duration", c.name, asked)
	}
	for {
		object, _, err := c.read(ctx)
		switch {
		case err != nil:
			return err
		case object.Status.Phase.Final():
			return newError(object, nil)
		case next(object) == 0:
			return nil
		}
		// The resourceVersion makes two extensions add up, and keeps this one off a later Claim of the same name.
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"ttl":%q}}`, object.ResourceVersion, roundUp(next(object)))
		patched, err := c.client.claims.Patch(ctx, c.name, types.MergePatchType, patch, metav1.PatchOptions{})
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("extend Claim %s: %w", c.name, err)
		}
		c.remember(patched)
		return c.follow(ctx, func(object *atoll.Claim) (bool, error) {
			if object.Status.Phase.Final() {
				return true, newError(object, nil)
			}
			if object.Status.ObservedGeneration < patched.Generation {
				return false, nil
			}
			return true, cutShort(object)
		})
	}
}

// cutShort returns an error if a Claim expires sooner than its ttl says.
func cutShort(claim *atoll.Claim) error {
	s := &claim.Status
	if s.ObservedGeneration != claim.Generation || claim.Spec.TTL == nil || s.ExpiresAt == nil || s.BoundAt == nil ||
		!s.ExpiresAt.Time.Before(s.BoundAt.Add(claim.Spec.TTL.Duration)) {
		return nil
	}
	return &Error{
		Claim: claim.Name, Phase: s.Phase, Reason: atoll.ReasonNotAllowed, kinds: []error{ErrNotAllowed},
		Message: "the Pool's claims.maxTTL ends it at " + s.ExpiresAt.UTC().Format(time.RFC3339) + ": make a new Claim to go on after that",
	}
}
