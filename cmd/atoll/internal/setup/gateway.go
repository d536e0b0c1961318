package setup

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// withGateway reports whether a cluster is to have the gateway's objects, of which the first is a ClusterRole. If wanted
// is nil, it stays as it is. If wanted is false, the objects are deleted.
func (c *Cluster) withGateway(ctx context.Context, wanted *bool, objects []client.Object) (bool, error) {
	if wanted == nil {
		role, err := find[rbacv1.ClusterRole](ctx, c.client, objects[0].GetName())
		return role != nil, err
	}
	if *wanted {
		return true, nil
	}
	for _, object := range slices.Backward(objects) {
		if err := c.client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("deleting the gateway's %s: %w", object.GetName(), err)
		}
	}
	return false, nil
}
