package parcel

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

// Watch has a cache follow all the Kinds, and calls changed with the address of each object that comes, changes or goes.
// It does not wait for the cache.
func Watch(ctx context.Context, informers cache.Informers, changed func(Address)) error {
	for _, kind := range Kinds() {
		tell := func(obj any) {
			if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
				changed(Address{name.Namespace, atoll.Dependency{Kind: kind, Name: name.Name}})
			}
		}
		informer, err := informers.GetInformer(ctx, New(kind), cache.BlockUntilSynced(false))
		if err == nil {
			_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc: tell, UpdateFunc: func(_, cur any) { tell(cur) }, DeleteFunc: tell,
			})
		}
		if err != nil {
			return fmt.Errorf("watch each %s: %w", kind, err)
		}
	}
	return nil
}

// NewCache returns a cache, not yet started, of the objects that pass a selector.
func NewCache(conn *process.Connection, selector labels.Selector) (cache.Cache, error) {
	informers, err := cache.New(conn.Config, cache.Options{
		Scheme: conn.Scheme(), HTTPClient: conn.HTTPClient, Mapper: conn.RESTMapper(),
		DefaultLabelSelector: selector, DefaultTransform: cache.TransformStripManagedFields(),
	})
	return informers, control.Wrap(err, "make the cache of what is labelled %s", selector)
}

// Get reads an object, and returns nil if there is none.
func Get(ctx context.Context, from client.Reader, a Address) (client.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	obj := New(a.Kind)
	if err := from.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: a.Name}, obj); err != nil {
		return nil, control.Wrap(client.IgnoreNotFound(err), "read %s", a.Dependency)
	}
	return obj, nil
}
