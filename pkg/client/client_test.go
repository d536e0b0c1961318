package client_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/client"
)

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

// through returns a Client whose requests pass through meddle.
func through(meddle func(r *http.Request, send transport) (*http.Response, error)) *client.Client {
	c := rest.CopyConfig(config)
	c.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) { return meddle(r, next.RoundTrip) })
	})
	return must(client.New(c, "default"))
}

func plain() *client.Client { return must(client.New(config, "default")) }

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func exists(t *testing.T, name string) bool {
	t.Helper()
	err := admin.Get(t.Context(), kube.ObjectKey{Namespace: "default", Name: name}, &atoll.Claim{})
	if kube.IgnoreNotFound(err) != nil {
		t.Fatal(err)
	}
	return err == nil
}

func wantKinds(t *testing.T, err error, want ...error) {
	t.Helper()
	for _, kind := range []error{
		client.ErrExhausted, client.ErrBindTimeout, client.ErrLost, client.ErrPreempted, client.ErrExpired, client.ErrReleased, context.Canceled,
	} {
		if got := errors.Is(err, kind); got != errors.Is(errors.Join(want...), kind) {
			t.Errorf("errors.Is(%q, %q) = %t", err, kind, got)
		}
	}
}

func TestCancellingDuringTheCreateLeavesNoClaim(t *testing.T) {
	ctx, cancel := context.WithCancel(bounded(t))
	claims := through(func(r *http.Request, send transport) (*http.Response, error) {
		cancel()
		return send(r)
	})
	_, err := claims.Acquire(ctx, client.Request{Name: "cancelled", Spec: atoll.ClaimSpec{Pool: "unanswered"}})
	wantKinds(t, err, context.Canceled)
	if exists(t, "cancelled") {
		t.Error("the Claim was left behind")
	}
}

func TestACreateWhoseAnswerIsLostIsFound(t *testing.T) {
	claims := through(func(r *http.Request, send transport) (*http.Response, error) {
		response, err := send(r)
		if r.Method == http.MethodPost && err == nil {
			return nil, errors.Join(response.Body.Close(), errors.New("the answer was lost"))
		}
		return response, err
	})
	claim, err := claims.Acquire(bounded(t), client.Request{Spec: atoll.ClaimSpec{Pool: "sandboxes"}})
	if err != nil || len(claim.Addresses()) != 1 {
		t.Fatalf("got %v, %v", claim, err)
	}
}

func TestAnothersClaimOfTheSameNameIsLeftAlone(t *testing.T) {
	ctx := bounded(t)
	request := client.Request{Name: "taken", Spec: atoll.ClaimSpec{Pool: "sandboxes", TTL: &metav1.Duration{Duration: time.Hour}}}
	first := must(plain().Acquire(ctx, request))
	if _, err := plain().Acquire(ctx, request); !apierrors.IsAlreadyExists(err) || !exists(t, "taken") {
		t.Fatalf("acquiring a name in use: %v", err)
	}
	must(0, first.Release(ctx))
	second := must(plain().Acquire(ctx, request))
	wantKinds(t, first.Extend(ctx, time.Hour), client.ErrReleased)
	wantKinds(t, first.Watch(ctx), client.ErrReleased)
	if err := first.Release(ctx); err != nil || !exists(t, "taken") {
		t.Errorf("the second release gave %v, or deleted the successor", err)
	}
	must(0, second.Release(ctx))
}

func TestABindTimeoutSaysWhatWasWaitedFor(t *testing.T) {
	ctx := bounded(t)
	_, err := plain().Acquire(ctx, client.Request{
		Name: "timed-out", Spec: atoll.ClaimSpec{Pool: "full", BindTimeout: &metav1.Duration{Duration: time.Hour}},
		Progress: func(s atoll.ClaimStatus) {
			if s.Phase == atoll.ClaimPending {
				must(0, hold(ctx, "timed-out", exhausted, 2*time.Hour))
			}
		},
	})
	wantKinds(t, err, client.ErrBindTimeout, client.ErrExhausted)
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Phase != atoll.ClaimFailed || exists(t, "timed-out") {
		t.Errorf("got %#v, and want a Failed Claim that is gone", err)
	}
}

func TestWatchNamesEachEnd(t *testing.T) {
	for name, test := range map[string]struct {
		holding claimstatus.Holding
		ahead   time.Duration
		want    []error
	}{
		"replaced at once": {holding: claimstatus.Holding{Replicas: replicas(1, 1)}, want: []error{client.ErrLost}},
		"member cut off":   {holding: claimstatus.Holding{Loss: claimstatus.NewLoss(atoll.ReasonMemberUnreachable, "east")}, want: []error{client.ErrLost}},
		"expired":          {holding: claimstatus.Holding{Replicas: replicas(0, 1)}, ahead: 2 * time.Hour, want: []error{client.ErrExpired}},
		"completed":        {holding: claimstatus.Holding{Completed: []string{"replica-0-0"}}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := bounded(t)
			claim := acquire(ctx, "sandboxes")
			must(0, hold(ctx, claim.Name(), test.holding, test.ahead))
			err := claim.Watch(ctx)
			if (err == nil) != (test.want == nil) {
				t.Fatalf("got %v", err)
			}
			wantKinds(t, err, test.want...)
		})
	}
}

func TestALossIsReportedOnce(t *testing.T) {
	ctx := bounded(t)
	claim := acquire(ctx, "sandboxes")
	preempt(ctx, claim)
	must(0, claim.Wait(ctx))
	wantKinds(t, claim.Watch(ctx), client.ErrLost, client.ErrPreempted)
	must(0, hold(ctx, claim.Name(), claimstatus.Holding{Replicas: replicas(1, 1)}, 2*time.Hour))
	wantKinds(t, claim.Watch(ctx), client.ErrExpired)
	wantKinds(t, claim.Extend(ctx, time.Hour), client.ErrExpired)
}

func TestWatchesResumeAndReadAgainOnlyWhenTooOld(t *testing.T) {
	ctx := bounded(t)
	held := acquire(ctx, "sandboxes")
	answers := []string{
		`{"type":"BOOKMARK","object":{"apiVersion":"atoll.dev/v1alpha1","kind":"Claim","metadata":{"resourceVersion":"7"}}}`,
		``,
		`{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`,
	}
	var requests []string
	claims := through(func(r *http.Request, send transport) (*http.Response, error) {
		query := r.URL.Query()
		switch {
		case !query.Has("watch"):
			requests = append(requests, "read")
			return send(r)
		case query.Get("resourceVersion") == "7":
			requests = append(requests, "resume")
		default:
			requests = append(requests, "watch")
		}
		if len(answers) == 0 {
			preempt(ctx, held)
			return send(r)
		}
		body := io.NopCloser(strings.NewReader(answers[0]))
		answers = answers[1:]
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
	})
	wantKinds(t, must(claims.Get(ctx, held.Name())).Watch(ctx), client.ErrLost, client.ErrPreempted)
	if diff := cmp.Diff([]string{"read", "read", "watch", "resume", "resume", "read", "watch"}, requests); diff != "" {
		t.Error(diff)
	}
}

func TestAWatchThatIsRefusedEndsTheWaitAndOneThatFailsIsRetried(t *testing.T) {
	ctx := bounded(t)
	held := acquire(ctx, "sandboxes")
	for _, code := range []int32{http.StatusForbidden, http.StatusNotFound} {
		answers := []int32{http.StatusServiceUnavailable, code}
		claims := through(func(r *http.Request, send transport) (*http.Response, error) {
			if !r.URL.Query().Has("watch") {
				return send(r)
			}
			answer := answers[0]
			answers = answers[min(1, len(answers)-1):]
			return &http.Response{StatusCode: int(answer), Body: http.NoBody}, nil
		})
		err := must(claims.Get(ctx, held.Name())).Watch(ctx)
		if status, ok := errors.AsType[*apierrors.StatusError](err); !ok || status.ErrStatus.Code != code || ctx.Err() != nil {
			t.Errorf("a watch that is answered with %d gives %v", code, err)
		}
	}
}

func TestExtensionsAddUp(t *testing.T) {
	ctx := bounded(t)
	claim := acquire(ctx, "sandboxes")
	var extensions sync.WaitGroup
	for range 4 {
		extensions.Go(func() {
			if err := claim.Extend(ctx, time.Minute+time.Nanosecond); err != nil {
				t.Error(err)
			}
		})
	}
	extensions.Wait()
	if got, want := claim.Object().Spec.TTL.Duration, 64*time.Minute+4*time.Millisecond; got != want {
		t.Errorf("ttl is %s, want %s", got, want)
	}
}

func TestEveryPoolNameGivesAValidClaimName(t *testing.T) {
	for _, pool := range []string{strings.Repeat("a", 63), strings.Repeat("a", 53) + ".bcd"} {
		ctx, cancel := context.WithCancel(bounded(t))
		claims := through(func(r *http.Request, send transport) (*http.Response, error) {
			cancel()
			return send(r)
		})
		_, err := claims.Acquire(ctx, client.Request{Spec: atoll.ClaimSpec{Pool: pool}})
		wantKinds(t, err, context.Canceled)
	}
}
