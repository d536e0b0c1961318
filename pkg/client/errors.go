package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// What an *Error may match under errors.Is. It may match several, and the context's error too.
var (
	// ErrExhausted is a Claim that was still waiting because the Pool had no idle replica and could not grow.
	ErrExhausted = errors.New("the Pool is exhausted")
	// ErrNotAllowed is a Claim, or an extension, that breaks a rule of its Pool.
	ErrNotAllowed = errors.New("the Pool does not allow it")
	// ErrOverQuota is a Claim that was still waiting because its namespace held all that the Pool allows it.
	ErrOverQuota = errors.New("the namespace is at its limit")
	// ErrBindTimeout is a Claim that ran out of its bindTimeout.
	ErrBindTimeout = errors.New("the Claim was not bound in time")
	// ErrLost is the loss of a replica or of one of its addresses, whatever the cause.
	ErrLost = errors.New("a replica was lost")
	// ErrPreempted is a loss to a Claim of higher priority.
	ErrPreempted = errors.New("a replica was preempted")
	// ErrExpired is a Claim that ran out of its ttl or its idleTimeout.
	ErrExpired = errors.New("the Claim expired")
	// ErrReleased is a Claim that was deleted.
	ErrReleased = errors.New("the Claim was released")
	// ErrRefused is a stream that was not opened, so nothing has happened in the pod.
	ErrRefused = errors.New("the stream was refused")
	// ErrCut is a stream that ended before its work had. A command may have run in part, or may still run.
	ErrCut = errors.New("the stream was cut")
)

// Error says why a Claim does not hold what it asked for, or why a stream to a pod failed.
type Error struct {
	// Claim is the Claim's name. It is empty for a stream to a pod that nobody holds.
	Claim string
	// Phase is its phase when last seen. Unless that is final or the Claim was released, it may yet be Bound.
	Phase atoll.ClaimPhase
	// Reason is one of the API's Reason constants. It is empty if nothing has answered the Claim, or it was deleted.
	// A stream has reasons of its own, which docs/gateway.md lists.
	Reason string
	// Message gives the reason in full.
	Message string

	kinds []error
	cause error
}

// Error names the Claim, the reason and the message.
func (e *Error) Error() string {
	parts := []string{"Claim " + e.Claim, e.Reason, e.Message}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "Claim " }), ": ")
	if e.cause != nil {
		text = fmt.Sprintf("%s (%v)", text, e.cause)
	}
	return text
}

// Unwrap returns what the error matches.
func (e *Error) Unwrap() []error {
	if e.cause == nil {
		return e.kinds
	}
	return append([]error{e.cause}, e.kinds...)
}

// newError describes a Claim's state. cause, if set, is why the wait for a better one ended.
func newError(claim *atoll.Claim, cause error) *Error {
	e := &Error{Claim: claim.Name, Phase: claim.Status.Phase, cause: cause}
	ready := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionReady)
	if ready == nil {
		e.Message = "no hub or agent has answered it"
		return e
	}
	e.Reason, e.Message = ready.Reason, ready.Message
	// A wait that the caller ended is no news of a loss.
	if cause == nil || e.Phase == atoll.ClaimPending {
		e.kinds = kinds(e.Reason, e.Message)
	}
	return e
}

func newLoss(claim *atoll.Claim) *Error {
	e := &Error{Claim: claim.Name, Phase: claim.Status.Phase, Reason: atoll.ReasonReplicaLost}
	if loss := claim.Status.LastLoss; loss != nil {
		e.Reason, e.Message = loss.Reason, loss.Message
	}
	e.kinds = kinds(e.Reason, e.Message)
	return e
}

// streamError describes the failure of a stream. kind is ErrRefused or ErrCut.
func streamError(claim string, err, kind error) error {
	failure, ok := errors.AsType[*wire.Error](err)
	if !ok {
		return err
	}
	e := &Error{Claim: claim, Reason: string(failure.Reason), Message: failure.Message}
	switch e.kinds = kinds(e.Reason, e.Message); failure.Reason {
	case wire.Cut:
		kind = ErrCut
	case wire.Released:
		e.kinds = []error{ErrReleased}
	default:
	}
	e.kinds = append(e.kinds, kind)
	return e
}

func kinds(reason, message string) []error {
	switch reason {
	case atoll.ReasonPoolExhausted:
		return []error{ErrExhausted}
	case atoll.ReasonBindTimeout:
		// The message holds the reason for the wait, in brackets.
		_, waitedFor, _ := strings.Cut(message, "(")
		waitedFor, _, _ = strings.Cut(waitedFor, ")")
		if waitedFor == atoll.ReasonPoolExhausted || waitedFor == atoll.ReasonOverQuota {
			return append(kinds(waitedFor, ""), ErrBindTimeout)
		}
		return []error{ErrBindTimeout}
	case atoll.ReasonNotAllowed:
		return []error{ErrNotAllowed}
	case atoll.ReasonOverQuota:
		return []error{ErrOverQuota}
	case atoll.ReasonPreempted:
		return []error{ErrPreempted, ErrLost}
	case atoll.ReasonReplicaLost, atoll.ReasonMemberUnreachable:
		return []error{ErrLost}
	case atoll.ReasonExpired:
		return []error{ErrExpired}
	}
	return nil
}
