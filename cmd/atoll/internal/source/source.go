// Package source reads Pools, Claims and Members for the commands, once or as they change, with the user's own rights.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/deploy"
)

// requestTimeout bounds each request but a watch, unless the user gives --request-timeout.
const requestTimeout = 30 * time.Second

// ErrNotInstalled is a cluster without Atoll's CRDs.
var ErrNotInstalled = errors.New("this cluster has no Atoll: point --kubeconfig or --context at the hub, or run atoll install")

// Cluster is the hub, or a member.
type Cluster struct {
	client.Client
	// Config has no timeout, so that it suits watches.
	Config *rest.Config
	// HubNamespace is where the hub's controller runs. If it is empty, Read looks for that.
	HubNamespace string
	*serverClock
	watcher client.WithWatch
}

// Connect prepares clients. It makes no request.
func Connect(config *rest.Config) (*Cluster, error) {
	bounded, endless := rest.CopyConfig(config), rest.CopyConfig(config)
	bounded.QPS, bounded.Timeout = -1, cmp.Or(config.Timeout, requestTimeout)
	endless.QPS, endless.Timeout = -1, 0
	clock := &serverClock{}
	bounded.Wrap(clock.wrap)
	c, err := client.New(bounded, client.Options{Scheme: deploy.Scheme()})
	if err != nil {
		return nil, err
	}
	watcher, err := client.NewWithWatch(endless, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	if err != nil {
		return nil, err
	}
	return &Cluster{Client: c, Config: endless, serverClock: clock, watcher: watcher}, nil
}

// Reading is what Read found, and which kinds it could read besides Claims.
type Reading struct {
	overview.Objects
	// Hub is false on a member, which has only Claims.
	Hub bool
}

// Read lists the Pools and Claims of a namespace, or of all if it is empty, and reads the Members, the hub's Lease and the gateway's AccessPoints if the user may.
func (c *Cluster) Read(ctx context.Context, namespace string) (Reading, error) {
	var r Reading
	var claims atoll.ClaimList
	if err := c.List(ctx, &claims, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
		return r, ErrNotInstalled
	} else if err != nil {
		return r, fmt.Errorf("list Claims: %w", err)
	}
	r.Claims, r.Now = Pointers(claims.Items), c.Now()

	var pools atoll.PoolList
	if err := c.List(ctx, &pools, client.InNamespace(namespace)); meta.IsNoMatchError(err) {
		r.Notes = []string{"This cluster is a member, so only the Claims made on it are shown. Pools are on the hub."}
		return r, nil
	} else if err != nil {
		return r, fmt.Errorf("list Pools: %w", err)
	}
	r.Hub, r.Pools = true, Pointers(pools.Items)
	if err := c.readProcesses(ctx, &r.Objects); err != nil {
		return r, err
	}

	var members atoll.MemberList
	if err := c.List(ctx, &members); apierrors.IsForbidden(err) {
		r.MembersHidden, r.Notes = true, []string{"Member health is not shown, since you may not list Members."}
		return r, nil
	} else if err != nil {
		return r, fmt.Errorf("list Members: %w", err)
	}
	r.Members = Pointers(members.Items)
	return r, nil
}

// Pointers returns a pointer to each item of a list.
func Pointers[T any](items []T) []*T {
	out := make([]*T, len(items))
	for i := range items {
		out[i] = &items[i]
	}
	return out
}

// ReadsAllNamespaces reports whether the user may list Claims everywhere.
func (c *Cluster) ReadsAllNamespaces(ctx context.Context) bool {
	return !apierrors.IsForbidden(c.probe(ctx, ""))
}
