package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Claim is one Claim, by UID: it never acts on a later one of the same name. It is safe for concurrent use.
//
// Object and Addresses make no request. They show what Acquire, Get, Wait, Watch, Extend or KeepFor last saw.
type Claim struct {
	client *Client
	name   string
	uid    types.UID

	mu     sync.Mutex
	object *atoll.Claim
	// reported is how many losses the caller has been told of.
	reported int32
}

func (c *Client) newClaim(object *atoll.Claim) *Claim {
	return &Claim{client: c, name: object.Name, uid: object.UID, object: object, reported: object.Status.LostReplicas}
}

// Name returns the Claim's name.
func (c *Claim) Name() string { return c.name }

// Object returns a copy of the Claim. Its status names each replica's member and pods.
func (c *Claim) Object() *atoll.Claim { return c.latest().DeepCopy() }

// Addresses returns the IP of every pod held, replica by replica.
func (c *Claim) Addresses() []string {
	var addresses []string
	for _, replica := range c.latest().Status.Replicas {
		for _, pod := range replica.Pods {
			addresses = append(addresses, pod.IP)
		}
	}
	return addresses
}

// Wait returns nil once the Claim is Bound, as after a loss, and an *Error if it or ctx ends first, or it is not allowed.
// It releases nothing.
func (c *Claim) Wait(ctx context.Context) error { return c.wait(ctx, nil) }

func (c *Claim) wait(ctx context.Context, progress func(atoll.ClaimStatus)) error {
	return c.follow(ctx, func(object *atoll.Claim) (bool, error) {
		if progress != nil && object.Status.Phase != "" {
			progress(*object.Status.DeepCopy())
		}
		current, ready := object.Status.ObservedGeneration >= object.Generation, meta.FindStatusCondition(object.Status.Conditions, atoll.ConditionReady)
		if object.Status.Phase.Final() || current && ready != nil && ready.Reason == atoll.ReasonNotAllowed {
			return true, newError(object, nil)
		}
		return current && object.Status.Phase == atoll.ClaimBound, nil
	})
}

// Watch waits for the next loss, or for the end of the Claim or of ctx.
//
// A loss is an error that matches ErrLost, even if the replica was replaced at once. Losses between two calls are
// reported together by the second, so none is missed. After one, Wait returns when the Claim is whole again.
// Watch returns nil if the Claim completes.
func (c *Claim) Watch(ctx context.Context) error {
	return c.follow(ctx, func(object *atoll.Claim) (bool, error) {
		status := &object.Status
		c.mu.Lock()
		lost := status.LostReplicas > c.reported
		c.reported = max(c.reported, status.LostReplicas)
		c.mu.Unlock()
		switch {
		case status.Phase == atoll.ClaimCompleted:
			return true, nil
		case status.Phase.Final():
			return true, newError(object, nil)
		case lost:
			return true, newLoss(object)
		}
		return false, nil
	})
}

// Release deletes the Claim, which gives its replicas back. It is safe to repeat. It needs a context that has not
// ended, so in a deferred call pass context.WithoutCancel(ctx).
func (c *Claim) Release(ctx context.Context) error {
	err := c.client.claims.Delete(ctx, c.name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &c.uid}})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("release Claim %s, which may still hold replicas: %w", c.name, err)
	}
	return nil
}

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// visitor is shown each state of a Claim, until it is done.
type visitor func(*atoll.Claim) (done bool, err error)

// follow shows visit the Claim as it is, and then each change. It outlasts dropped watches and an API server that is away.
func (c *Claim) follow(ctx context.Context, visit visitor) error {
	var version string
	if object := c.latest(); object.Status.Phase == "" {
		// Nothing has answered yet, so there is no stale answer to act on, and Acquire is spared a read.
		version = object.ResourceVersion
	}
	for delay := firstRetry; ; delay, version = min(2*delay, lastRetry), "" {
		done, err := c.watch(ctx, version, visit)
		switch {
		case done:
			return err
		case ctx.Err() != nil && (err == nil || errors.Is(err, ctx.Err())):
			return newError(c.latest(), ctx.Err())
		case outOfRange(err):
			delay = firstRetry
		case refused(err):
			return fmt.Errorf("watch Claim %s: %w", c.name, err)
		}
		select {
		case <-ctx.Done():
			return newError(c.latest(), errors.Join(ctx.Err(), err))
		case <-time.After(wait.Jitter(delay, 0.5)):
		}
	}
}

// watch visits the changes after a version, or reads the Claim first if that is empty. Unless visit is done, it returns
// the last failure once the watch cannot be resumed.
func (c *Claim) watch(ctx context.Context, version string, visit visitor) (done bool, err error) {
	if version == "" {
		var object *atoll.Claim
		if object, version, err = c.read(ctx); err != nil {
			return errors.Is(err, ErrReleased), err
		}
		if done, err := visit(object); done {
			return true, err
		}
	}
	// The RetryWatcher would log each failure in the caller's program.
	retrying, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer stop()
	var failure error
	events, err := watchtools.NewRetryWatcherWithContext(retrying, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (events watch.Interface, _ error) {
			options.FieldSelector = c.byName().FieldSelector
			if events, failure = c.client.claims.Watch(ctx, options); refused(failure) || outOfRange(failure) {
				stop()
			}
			return events, failure
		},
	})
	if err != nil {
		return false, err
	}
	for event := range events.ResultChan() {
		object, ok := event.Object.(*atoll.Claim)
		if !ok {
			return false, apierrors.FromObject(event.Object)
		}
		if event.Type == watch.Deleted || !c.is(object) {
			return true, c.released()
		}
		c.remember(object)
		if done, err := visit(object); done {
			return true, err
		}
	}
	return false, failure
}

// outOfRange reports whether the API server cannot watch from a version, so that the Claim must be read again.
func outOfRange(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// read returns the Claim, and a resourceVersion to watch from. It lists, since an object's own may be too old for that.
func (c *Claim) read(ctx context.Context) (*atoll.Claim, string, error) {
	list, err := c.client.claims.List(ctx, c.byName())
	if err != nil {
		return nil, "", fmt.Errorf("read Claim %s: %w", c.name, err)
	}
	if len(list.Items) == 0 || !c.is(&list.Items[0]) {
		return nil, "", c.released()
	}
	c.remember(&list.Items[0])
	return &list.Items[0], list.ResourceVersion, nil
}

func (c *Claim) byName() metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", c.name).String()}
}

func (c *Claim) is(object *atoll.Claim) bool {
	return object.UID == c.uid && object.DeletionTimestamp == nil
}

func (c *Claim) latest() *atoll.Claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.object
}

// remember keeps the newest state that any call has seen.
func (c *Claim) remember(object *atoll.Claim) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if order, err := resourceversion.CompareResourceVersion(object.ResourceVersion, c.object.ResourceVersion); err != nil || order > 0 {
		c.object = object
	}
}

func (c *Claim) released() error {
	return &Error{Claim: c.name, Phase: c.latest().Status.Phase, Message: "it was deleted", kinds: []error{ErrReleased}}
}

// refused reports whether the API server turned a request down, and would again.
func refused(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	code := status.Status().Code
	return code/100 == 4 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout
}
