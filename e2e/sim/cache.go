package sim

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

// cache stands in for an informer cache of labelled objects. The simulation's Pools need only ConfigMaps and Secrets.
type cache struct {
	configMaps *control.Table[*corev1.ConfigMap]
	secrets    *control.Table[*corev1.Secret]
}

func newCache(selector client.ListOption) cache {
	return cache{
		control.TableOf[corev1.ConfigMap, corev1.ConfigMapList](nil, selector), control.TableOf[corev1.Secret, corev1.SecretList](nil, selector),
	}
}

// feeds returns the tables to feed, whose changes are told to changed.
func (c cache) feeds(changed func(parcel.Address)) []control.Feed {
	tell := func(obj client.Object) {
		changed(parcel.Address{Namespace: obj.GetNamespace(), Dependency: parcel.DependencyOf(obj)})
	}
	c.configMaps.OnChange(func(old, cur *corev1.ConfigMap) { tell(cmp.Or(cur, old)) })
	c.secrets.OnChange(func(old, cur *corev1.Secret) { tell(cmp.Or(cur, old)) })
	return []control.Feed{c.configMaps, c.secrets}
}

// Get implements client.Reader.
func (c cache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if obj, ok := into.(*corev1.ConfigMap); ok && c.configMaps.Get(key) != nil {
		c.configMaps.Get(key).DeepCopyInto(obj)
	} else if obj, ok := into.(*corev1.Secret); ok && c.secrets.Get(key) != nil {
		c.secrets.Get(key).DeepCopyInto(obj)
	} else {
		return apierrors.NewNotFound(corev1.Resource(apiserver.KindOf(into)), key.Name)
	}
	return nil
}

// List implements client.Reader, for one namespace.
func (c cache) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	switch namespace := (&client.ListOptions{}).ApplyOptions(options).Namespace; list := into.(type) {
	case *corev1.ConfigMapList:
		list.Items = itemsIn(c.configMaps.List(), namespace)
	case *corev1.SecretList:
		list.Items = itemsIn(c.secrets.List(), namespace)
	}
	return nil
}

func itemsIn[T any, P interface {
	*T
	client.Object
}](all []P, namespace string) (items []T) {
	for _, obj := range all {
		if obj.GetNamespace() == namespace {
			items = append(items, *apiserver.Copy(obj))
		}
	}
	return items
}
