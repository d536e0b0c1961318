package setup

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/deploy"
)

// Extras says which of Atoll's extras a cluster is to have the rights for. One that is nil stays as it is.
type Extras struct {
	Gateway  *bool `json:"gateway,omitempty"`
	Delivery *bool `json:"delivery,omitempty"`
	// NodeLeases is turned on by a member's first install or join, which has no earlier rights to widen.
	NodeLeases *bool `json:"nodeLeases,omitempty"`
}

// all yields each extra, and whether it is wanted.
func (e Extras) all() iter.Seq2[deploy.Extra, *bool] {
	return func(yield func(deploy.Extra, *bool) bool) {
		_ = yield(deploy.Gateway, e.Gateway) && yield(deploy.Delivery, e.Delivery) && yield(deploy.NodeLeases, e.NodeLeases)
	}
}

// withExtras returns one side's objects along with those of the extras that it is to have. It deletes those of the extras
// that are turned off. side returns an extra's objects.
func (c *Cluster) withExtras(ctx context.Context, objects []client.Object, extras Extras, side func(deploy.Extra) []client.Object) ([]client.Object, error) {
	for extra, wanted := range extras.all() {
		on, err := c.keeps(ctx, wanted, side(extra))
		if err != nil {
			return nil, fmt.Errorf("the rights for %s: %w", extra.Name, err)
		} else if on {
			objects = append(extra.Widen(objects), side(extra)...)
		}
	}
	return objects, nil
}

// keeps reports whether a cluster is to have an extra's objects, and deletes them if they are not wanted.
func (c *Cluster) keeps(ctx context.Context, wanted *bool, objects []client.Object) (bool, error) {
	if wanted == nil && len(objects) > 0 {
		err := c.client.Get(ctx, client.ObjectKeyFromObject(objects[0]), objects[0])
		return err == nil, client.IgnoreNotFound(err)
	}
	if ptr.Deref(wanted, false) {
		return true, nil
	}
	for _, object := range slices.Backward(objects) {
		if err := c.client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("deleting %s: %w", object.GetName(), err)
		}
	}
	return false, nil
}
