// Package client takes replicas from a Pool, and gives them back.
//
// It works against the hub, where a Claim draws on the whole fleet, and against a member, where it draws on that
// member's share. It needs get, list, watch, create, patch and delete on Claims in one namespace, which the
// ClusterRole atoll-claim grants.
//
// On a hub that has a gateway, it also reaches the pods that a Claim holds: their commands, files, logs and ports.
package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// detachedTimeout bounds the requests that must finish after the caller's context has ended.
const detachedTimeout = 30 * time.Second

// Client makes Claims in one namespace. It is safe for concurrent use.
type Client struct {
	claims  *gentype.ClientWithList[*atoll.Claim, *atoll.ClaimList]
	gateway *gateway
}

// New returns a Client for a namespace of the hub or of a member. It makes no request.
//
// Unless config sets a rate limit there is none, since client-go's default of five requests a second would be most of
// the time that a Claim takes.
func New(config *rest.Config, namespace string) (*Client, error) {
	if namespace == "" {
		return nil, errors.New("the namespace is empty: name the one to make Claims in")
	}
	scheme := runtime.NewScheme()
	if err := atoll.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = &atoll.GroupVersion, "/apis"
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if config.QPS == 0 {
		config.QPS = -1
	}
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &Client{gateway: &gateway{config: config, api: api, namespace: namespace, dialing: make(chan struct{}, 1)}, claims: gentype.NewClientWithList("claims", api, runtime.NewParameterCodec(scheme), namespace,
		func() *atoll.Claim { return &atoll.Claim{} },
		func() *atoll.ClaimList { return &atoll.ClaimList{} })}, nil
}

// Get returns a Claim that exists, in whatever phase, as after a restart of the program that acquired it.
// Its Watch reports losses from now on.
func (c *Client) Get(ctx context.Context, name string) (*Claim, error) {
	object, err := c.claims.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("get Claim %s: %w", name, err)
	}
	return c.newClaim(object), nil
}

// List returns the Claims that a label selector chooses, or all if it is empty.
func (c *Client) List(ctx context.Context, selector string) ([]*Claim, error) {
	list, err := c.claims.List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list the Claims: %w", err)
	}
	claims := make([]*Claim, len(list.Items))
	for i := range list.Items {
		claims[i] = c.newClaim(&list.Items[i])
	}
	return claims, nil
}

// Pool reads a Pool, which only the hub has.
func (c *Client) Pool(ctx context.Context, name string) (*atoll.Pool, error) {
	pool := &atoll.Pool{}
	if err := c.claims.GetClient().Get().Namespace(c.claims.GetNamespace()).Resource("pools").Name(name).Do(ctx).Into(pool); err != nil {
		return nil, fmt.Errorf("get Pool %s: %w", name, err)
	}
	return pool, nil
}

// detach returns a context that outlives ctx, for a while.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), detachedTimeout)
}

// roundUp rounds to the API's smallest unit.
func roundUp(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

// requestAnnotation tells a Claim that this call created, though the answer was lost, from another of the same name.
const requestAnnotation = "atoll.dev/request"

// Request says what to acquire.
type Request struct {
	// Name names the Claim. Left out, it is the Pool's name and a random suffix.
	Name string
	// Labels are put on the Claim. Those for the pods go in Spec.PodMetadata.
	Labels map[string]string
	// Annotations are put on the Claim too.
	Annotations map[string]string
	// Spec needs only Pool. Set TTL too, so that the replicas come back if this program dies.
	Spec atoll.ClaimSpec
	// Progress, if set, is called with each new status, on the goroutine that called Acquire.
	Progress func(atoll.ClaimStatus)
}

// Acquire creates a Claim and waits until it is Bound.
//
// If ctx ends first, or the Claim ends or is not allowed, Acquire releases it and returns an *Error that says why.
// Once Acquire has returned, ctx has no more effect: call Release.
func (c *Client) Acquire(ctx context.Context, request Request) (*Claim, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	object, err := c.create(ctx, request.object())
	if err != nil {
		return nil, err
	}
	claim := c.newClaim(object)
	if err := claim.wait(ctx, request.Progress); err != nil {
		cleanup, cancel := detach(ctx)
		defer cancel()
		return nil, errors.Join(err, claim.Release(cleanup))
	}
	// The caller never saw the addresses that were lost before the first full bind.
	claim.reported = claim.object.Status.LostReplicas
	return claim, nil
}

func (r *Request) object() *atoll.Claim {
	claim := &atoll.Claim{Spec: *r.Spec.DeepCopy()}
	claim.Name, claim.Labels = r.Name, maps.Clone(r.Labels)
	claim.Annotations = maps.Clone(r.Annotations)
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, requestAnnotation, string(uuid.NewUUID()))
	if claim.Name == "" {
		// The name is chosen here, not by the server, so that the Claim can be found if the answer is lost.
		claim.Name = strings.TrimRight(r.Spec.Pool[:min(len(r.Spec.Pool), 54)], ".-") + "-" + rand.String(8)
	}
	for _, d := range []*metav1.Duration{claim.Spec.TTL, claim.Spec.BindTimeout, claim.Spec.IdleTimeout} {
		if d != nil && d.Duration > 0 {
			d.Duration = roundUp(d.Duration)
		}
	}
	return claim
}

// create is not cut short by ctx: a request abandoned half way could leave a Claim that nobody knows of.
func (c *Client) create(ctx context.Context, claim *atoll.Claim) (*atoll.Claim, error) {
	if claim.Spec.Pool == "" {
		return nil, errors.New("the request names no Pool: set Spec.Pool")
	}
	write, cancel := detach(ctx)
	defer cancel()
	created, err := c.claims.Create(write, claim, metav1.CreateOptions{})
	if err == nil {
		return created, nil
	}
	// client-go sends a request again when told to retry, so even AlreadyExists may be this call's own doing.
	if !refused(err) || apierrors.IsAlreadyExists(err) {
		read, cancel := detach(ctx)
		defer cancel()
		found, readErr := c.claims.Get(read, claim.Name, metav1.GetOptions{})
		if readErr == nil && found.Annotations[requestAnnotation] == claim.Annotations[requestAnnotation] {
			return found, nil
		}
	}
	return nil, fmt.Errorf("create Claim %s: %w", claim.Name, err)
}
