package source

import (
	"cmp"
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/deploy"
)

// ReadHub says whether the hub's controller is deciding, without waiting for a renewal. namespace is where the
// controller runs. If that is empty, ReadHub looks in the usual one and then in all, since a chart can go anywhere.
func (c *Cluster) ReadHub(ctx context.Context, namespace string) (overview.Hub, error) {
	key := client.ObjectKey{Namespace: cmp.Or(namespace, deploy.Namespace), Name: overview.HubLease}
	found := coordinationv1.LeaseList{Items: make([]coordinationv1.Lease, 1)}
	err := c.Get(ctx, key, &found.Items[0])
	if apierrors.IsNotFound(err) && namespace == "" {
		err = c.List(ctx, &found, client.MatchingFields{"metadata.name": key.Name})
	}
	unknown := overview.Hub{State: overview.HubUnknown, Namespace: key.Namespace}
	switch {
	case apierrors.IsForbidden(err):
		unknown.Message, unknown.Remedy = "you may not read its Lease", "ask the hub's administrator"
		return unknown, nil
	case client.IgnoreNotFound(err) != nil:
		return unknown, fmt.Errorf("read the hub's Lease: %w", err)
	case err != nil || len(found.Items) == 0:
		return overview.HubWithoutLease(key.Namespace), nil
	case len(found.Items) > 1:
		unknown.Message, unknown.Remedy = "several namespaces have a Lease "+key.Name, "name the hub's with --hub-namespace"
		return unknown, nil
	}
	return overview.HubOf(&found.Items[0], c.Now()), nil
}

// readProcesses reads the signs of life of the hub's controller and of the gateway.
func (c *Cluster) readProcesses(ctx context.Context, into *overview.Objects) error {
	controller, err := c.ReadHub(ctx, c.HubNamespace)
	if err != nil {
		return err
	}
	// Everyone may list AccessPoints while the gateway is on, and a hub of the first release does not know the kind.
	var points work.AccessPointList
	if err := c.List(ctx, &points); err != nil && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
		return fmt.Errorf("list the gateway's AccessPoints: %w", err)
	}
	into.Controller, into.AccessPoints = &controller, Pointers(points.Items)
	return nil
}
