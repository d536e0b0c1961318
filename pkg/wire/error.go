package wire

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Reason is why a stream was refused, or ended early.
type Reason string

// The reasons. docs/gateway.md explains each.
const (
	BadRequest      Reason = "BadRequest"
	TooLarge        Reason = "TooLarge"
	Unauthenticated Reason = "Unauthenticated"
	Forbidden       Reason = "Forbidden"
	NotFound        Reason = "NotFound"
	NotBound        Reason = "NotBound"
	NotHeld         Reason = "NotHeld"
	NoAccess        Reason = "NoAccess"
	Released        Reason = "Released"
	Ended           Reason = "Ended"
	Expired         Reason = atoll.ReasonExpired
	Preempted       Reason = atoll.ReasonPreempted
	Lost            Reason = atoll.ReasonReplicaLost
	TooManyStreams  Reason = "TooManyStreams"
	GatewayOff      Reason = "GatewayOff"
	NotConnected    Reason = "NotConnected"
	Failed          Reason = "Failed"
	Cut             Reason = "Cut"
)

// Statuses holds the HTTP status of a refusal for each Reason.
var Statuses = map[Reason]int{
	BadRequest: http.StatusBadRequest, TooLarge: http.StatusRequestEntityTooLarge, Unauthenticated: http.StatusUnauthorized,
	Forbidden: http.StatusForbidden, NotHeld: http.StatusForbidden, NoAccess: http.StatusForbidden,
	NotFound: http.StatusNotFound, NotBound: http.StatusConflict, TooManyStreams: http.StatusTooManyRequests,
	Released: http.StatusGone, Ended: http.StatusGone, Expired: http.StatusGone, Preempted: http.StatusGone, Lost: http.StatusGone,
	GatewayOff: http.StatusServiceUnavailable, NotConnected: http.StatusServiceUnavailable,
	Failed: http.StatusBadGateway, Cut: http.StatusBadGateway,
}

// ReasonHeader carries the Reason of a refusal, whose body is the message.
const ReasonHeader = "Atoll-Reason"

const maxErrorBytes = 2048

// Error is a refusal, or the early end of a stream.
type Error struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error.
func Errorf(reason Reason, format string, args ...any) error {
	return &Error{reason, names.Clip(fmt.Sprintf(format, args...), maxErrorBytes)}
}

// AsError returns the *Error in err, or else one that says Failed. It returns nil for nil.
func AsError(err error) *Error {
	e, ok := errors.AsType[*Error](err)
	if !ok && err != nil {
		e = &Error{Failed, names.Clip(err.Error(), maxErrorBytes)}
	}
	return e
}

// Refuse answers a request with an error, as plain text.
func Refuse(w http.ResponseWriter, err error) {
	e := AsError(err)
	w.Header().Set(ReasonHeader, string(e.Reason))
	http.Error(w, e.Message, cmp.Or(Statuses[e.Reason], http.StatusBadGateway))
}

// refusal reads what Refuse wrote, or what something on the way wrote in its place.
func refusal(resp *http.Response) error {
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	message := strings.TrimSpace(string(text))
	if reason := Reason(resp.Header.Get(ReasonHeader)); Statuses[reason] != 0 {
		return &Error{reason, message}
	}
	return Errorf(Failed, "%s: %s", resp.Status, message)
}
