package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// labelSandbox marks the Claims that are sandboxes, and annotationRecord holds their record.
	labelSandbox     = "e2b.atoll.dev/sandbox"
	annotationRecord = "e2b.atoll.dev/record"

	// envdVersion tells the SDKs which calls a sandbox has. This is the first that uploads streams, and has no file metadata.
	envdVersion    = "0.5.7"
	defaultTimeout = 300
	// maxTimeout, in seconds, is well within what a Claim's ttl can be.
	maxTimeout = 365 * 24 * 60 * 60
	maxBody    = 128 << 10
	// callTimeout bounds a call, just within the time after which the SDKs give up.
	callTimeout = 58 * time.Second
)

// record is what a sandbox has besides its Claim.
type record struct {
	Metadata map[string]string `json:"metadata,omitempty"`
	Private  bool              `json:"private,omitempty"`
	CPUCount int64             `json:"cpuCount"`
	MemoryMB int64             `json:"memoryMB"`
}

func recordOf(claim *atoll.Claim) (r record) {
	if json.Unmarshal([]byte(claim.Annotations[annotationRecord]), &r) != nil {
		return record{Private: true}
	}
	return r
}

// sandboxInfo is the answer to every call that shows a sandbox. Only create and connect fill in the tokens.
type sandboxInfo struct {
	SandboxID          string            `json:"sandboxID"`
	TemplateID         string            `json:"templateID"`
	Alias              string            `json:"alias"`
	ClientID           string            `json:"clientID"`
	StartedAt          time.Time         `json:"startedAt"`
	EndAt              time.Time         `json:"endAt"`
	State              string            `json:"state"`
	CPUCount           int64             `json:"cpuCount"`
	MemoryMB           int64             `json:"memoryMB"`
	DiskSizeMB         int64             `json:"diskSizeMB"`
	Metadata           map[string]string `json:"metadata,omitempty"`
	EnvdVersion        string            `json:"envdVersion"`
	Domain             string            `json:"domain"`
	EnvdAccessToken    string            `json:"envdAccessToken,omitempty"`
	TrafficAccessToken string            `json:"trafficAccessToken,omitempty"`
}

// caller is the user of one call, whose client has that user's own rights.
type caller struct {
	*server
	token, namespace string
	claims           *client.Client
}

func (s *server) forUser(serve func(*caller, http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		c, err := s.newCaller(r)
		if err == nil {
			err = serve(c, w, r.WithContext(ctx))
		}
		if apierrors.IsUnauthorized(err) {
			err = errBadKey
		}
		if err != nil {
			fail(w, err)
		}
	}
}

var errBadKey = errorf(http.StatusUnauthorized, "the hub does not accept the API key: get a new one with `atoll e2b env`")

func (s *server) newCaller(r *http.Request) (c *caller, err error) {
	c = &caller{server: s, token: tokenIn(r.Header.Get("X-API-Key")), namespace: r.PathValue("namespace")}
	if c.token == "" || !httpguts.ValidHeaderFieldValue(c.token) {
		return nil, errBadKey
	}
	if len(validation.IsDNS1123Label(c.namespace)) > 0 {
		return nil, errorf(http.StatusBadRequest, "%.100q is not a namespace: E2B_API_URL must end with %sNAMESPACE", c.namespace, Prefix)
	}
	config := rest.CopyConfig(s.hub)
	config.BearerToken = c.token
	c.claims, err = client.New(config, c.namespace)
	return c, err
}

// everyClaim takes the place of a Claim's name, to ask for a right to all in the namespace.
const everyClaim = ""

// may returns the caller's name, and an error without the right to streams of a kind.
func (c *caller) may(ctx context.Context, kind wire.Kind, claim string) (string, error) {
	user, err := c.calls.Authorize(ctx, c.token, wire.Request{Kind: kind, Namespace: c.namespace, Claim: claim})
	if err != nil && wire.AsError(err).Reason == wire.Unauthenticated {
		err = errBadKey
	}
	return user, err
}

// opensPorts reports whether the caller may be shown IDs that open a sandbox's ports.
func (c *caller) opensPorts(ctx context.Context, claim string) (bool, error) {
	_, err := c.may(ctx, wire.Port, claim)
	if err != nil && wire.AsError(err).Reason == wire.Forbidden {
		return false, nil
	}
	return err == nil, err
}

// running reports whether a Claim is a sandbox that has started and not ended.
func running(claim *atoll.Claim) bool {
	phase := claim.Status.Phase
	return claim.Labels[labelSandbox] == "true" && claim.DeletionTimestamp == nil && claim.Status.BoundAt != nil && (phase == atoll.ClaimBound || phase == atoll.ClaimDegraded)
}

func (c *caller) info(claim *atoll.Claim, opensPorts bool) sandboxInfo {
	r := recordOf(claim)
	info := sandboxInfo{
		SandboxID: claim.Name, TemplateID: claim.Spec.Pool, Alias: claim.Spec.Pool, StartedAt: claim.Status.BoundAt.UTC(), EndAt: never, State: "running",
		CPUCount: r.CPUCount, MemoryMB: r.MemoryMB, Metadata: r.Metadata, EnvdVersion: envdVersion, Domain: cmp.Or(c.domain, noDomain),
	}
	if opensPorts {
		info.SandboxID = signer(c.calls.Sign).id(claim, !r.Private)
	}
	if claim.Status.ExpiresAt != nil {
		info.EndAt = claim.Status.ExpiresAt.UTC()
	}
	for _, replica := range claim.Status.Replicas {
		info.ClientID = replica.Member
	}
	return info
}

// never is the end of a sandbox whose ttl someone has removed.
var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// withTokens is info for a user who may run commands in the sandbox.
func (c *caller) withTokens(claim *atoll.Claim, user string, opensPorts bool) sandboxInfo {
	info, sign := c.info(claim, opensPorts), signer(c.calls.Sign)
	info.EnvdAccessToken = sign.accessToken(access{user, claim.Namespace, claim.Name, claim.UID})
	if opensPorts && recordOf(claim).Private {
		info.TrafficAccessToken = sign.trafficToken(claim)
	}
	return info
}

// find returns the Claim of the sandbox that a request names. With errEnded it returns the Claim too, if it has one.
func (c *caller) find(r *http.Request) (*client.Claim, error) {
	id := r.PathValue("id")
	if len(validation.IsDNS1123Subdomain(id)) > 0 {
		return nil, errEnded
	}
	claim, err := c.claims.Get(r.Context(), nameIn(id))
	if apierrors.IsNotFound(err) {
		return nil, errEnded
	} else if err != nil {
		return nil, err
	}
	switch object := claim.Object(); {
	case object.Labels[labelSandbox] != "true" || id != object.Name && id != signer(c.calls.Sign).id(object, !recordOf(object).Private):
		return nil, errEnded
	case !running(object):
		return claim, errEnded
	}
	return claim, nil
}

var errEnded = errorf(http.StatusNotFound, "there is no such sandbox: it was killed, has timed out, or has lost its pod")

// readBody reads a request's JSON, which may be empty.
func readBody[T newSandbox | timeoutBody](w http.ResponseWriter, r *http.Request) (body T, err error) {
	err = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return body, errorf(http.StatusRequestEntityTooLarge, "the request is larger than %d KiB: put large values in files", maxBody>>10)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return body, errorf(http.StatusBadRequest, "the request is not the JSON that the call takes: %v", err)
	}
	return body, nil
}

type timeoutBody struct {
	// Timeout is in seconds.
	Timeout *int64 `json:"timeout"`
}

func (b timeoutBody) duration() (time.Duration, error) {
	seconds := ptr.Deref(b.Timeout, defaultTimeout)
	if seconds < 0 || seconds > maxTimeout {
		return 0, errorf(http.StatusBadRequest, "the timeout is %d seconds: give one from 0 up to a year", seconds)
	}
	return max(time.Duration(seconds)*time.Second, time.Millisecond), nil
}

// findWithTimeout is find for a call that also has a timeout.
func (c *caller) findWithTimeout(w http.ResponseWriter, r *http.Request) (*client.Claim, time.Duration, error) {
	body, err := readBody[timeoutBody](w, r)
	timeout, invalid := body.duration()
	if err := cmp.Or(err, invalid); err != nil {
		return nil, 0, err
	}
	claim, err := c.find(r)
	return claim, timeout, err
}

// keepFor is KeepFor with this API's error for a Claim that has ended.
func keepFor(ctx context.Context, claim *client.Claim, timeout time.Duration) error {
	err := claim.KeepFor(ctx, timeout)
	if errors.Is(err, client.ErrReleased) || claim.Object().Status.Phase.Final() {
		return errEnded
	}
	return err
}

func setTimeout(c *caller, w http.ResponseWriter, r *http.Request) error {
	claim, timeout, err := c.findWithTimeout(w, r)
	if err != nil {
		return err
	}
	// A timeout of no time has ended the sandbox before it is seen to be in force.
	if err := keepFor(r.Context(), claim, timeout); err != nil && (timeout >= time.Second || !errors.Is(err, errEnded)) {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// reconnect lengthens a sandbox's life to its timeout, and never shortens it.
func reconnect(c *caller, w http.ResponseWriter, r *http.Request) error {
	claim, timeout, err := c.findWithTimeout(w, r)
	if err != nil {
		return err
	}
	user, err := c.may(r.Context(), wire.Exec, claim.Name())
	if end := claim.Object().Status.ExpiresAt; err == nil && end != nil && time.Until(end.Time) < timeout {
		err = keepFor(r.Context(), claim, timeout)
	}
	if err != nil {
		return err
	}
	opensPorts, err := c.opensPorts(r.Context(), claim.Name())
	if err == nil {
		reply(w, http.StatusOK, c.withTokens(claim.Object(), user, opensPorts))
	}
	return err
}

func describe(c *caller, w http.ResponseWriter, r *http.Request) error {
	claim, err := c.find(r)
	if err != nil {
		return err
	}
	opensPorts, err := c.opensPorts(r.Context(), claim.Name())
	if err == nil {
		reply(w, http.StatusOK, c.info(claim.Object(), opensPorts))
	}
	return err
}

// kill also deletes the Claim of a sandbox that has ended, though it answers that there was none.
func kill(c *caller, w http.ResponseWriter, r *http.Request) error {
	claim, err := c.find(r)
	if claim != nil {
		err = cmp.Or(claim.Release(r.Context()), err)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
