package e2b

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// apiError is an error as the SDKs read it. They choose their own error's type by the code, which is an HTTP status.
type apiError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *apiError) Error() string { return e.Message }

func errorf(code int, format string, args ...any) error {
	return &apiError{code, fmt.Sprintf(format, args...)}
}

// notServed has the status 501, since the SDKs take 404 and 409 for answers.
func notServed(format string, args ...any) error {
	return errorf(http.StatusNotImplemented, "Atoll does not serve %s", fmt.Sprintf(format, args...))
}

// statusGone is how the SDKs learn that a sandbox has ended. Nothing that may pass is given this status.
const statusGone = http.StatusBadGateway

// An agent says NotHeld when it knows of a sandbox's end before the gateway does.
var statusOfReason = map[wire.Reason]int{
	wire.NotHeld:  statusGone,
	wire.NotFound: statusGone, wire.Released: statusGone, wire.Ended: statusGone, wire.Expired: statusGone, wire.Preempted: statusGone, wire.Lost: statusGone,
	wire.Failed: http.StatusInternalServerError, wire.Cut: http.StatusServiceUnavailable, wire.NotBound: http.StatusServiceUnavailable,
}

// asAPIError gives any error the status that fits it.
func asAPIError(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	e := &apiError{http.StatusInternalServerError, err.Error()}
	status, fromHub := errors.AsType[*apierrors.StatusError](err)
	refusal, fromGateway := errors.AsType[*wire.Error](err)
	_, ofClaim := errors.AsType[*client.Error](err)
	switch {
	case fromGateway && statusOfReason[refusal.Reason] != 0:
		e.Code = statusOfReason[refusal.Reason]
	case fromGateway && wire.Statuses[refusal.Reason] != 0:
		e.Code = wire.Statuses[refusal.Reason]
	case errors.Is(err, client.ErrExhausted), apierrors.IsForbidden(err) && strings.Contains(e.Message, "exceeded quota"):
		e.Code = http.StatusTooManyRequests
	case apierrors.IsInvalid(err), errors.Is(err, client.ErrNotAllowed):
		e.Code = http.StatusBadRequest
	case fromHub:
		e.Code = int(status.Status().Code)
	case errors.Is(err, context.DeadlineExceeded):
		e.Code = http.StatusGatewayTimeout
	case ofClaim:
		e.Code = http.StatusServiceUnavailable
	}
	return e
}

func fail(w http.ResponseWriter, err error) {
	e := asAPIError(err)
	reply(w, e.Code, *e)
}

var codeOfStatus = map[int]connect.Code{
	http.StatusBadRequest: connect.CodeInvalidArgument, http.StatusRequestEntityTooLarge: connect.CodeInvalidArgument,
	http.StatusUnauthorized: connect.CodeUnauthenticated, http.StatusForbidden: connect.CodePermissionDenied,
	http.StatusNotFound: connect.CodeNotFound, http.StatusConflict: connect.CodeAlreadyExists,
	http.StatusPreconditionFailed: connect.CodeFailedPrecondition, http.StatusNotImplemented: connect.CodeUnimplemented,
	http.StatusTooManyRequests: connect.CodeResourceExhausted, http.StatusGatewayTimeout: connect.CodeDeadlineExceeded,
	statusGone: connect.CodeUnavailable,
}

// asConnectError is asAPIError for a procedure. It returns nil for nil.
func asConnectError(err error) error {
	if err == nil {
		return nil
	}
	e := asAPIError(err)
	if code, known := codeOfStatus[e.Code]; known {
		return connect.NewError(code, e)
	}
	return connect.NewError(connect.CodeInternal, e)
}
