package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// reflected is the source and the store of client-go's Reflector, for a Collection of plain JSON. The untyped methods
// are those that the Reflector requires.
type reflected[T any, P Object[T]] struct {
	Collection[T]
	view *View[T]
	seen func(*T)
}

// boxed gives an object the methods that the Reflector requires.
type boxed[T any] struct {
	metav1.PartialObjectMetadata
	value *T
}

func box[T any, P Object[T]](value *T) *boxed[T] {
	b := &boxed[T]{value: value}
	b.UID, b.ResourceVersion = P(value).GetUID(), P(value).GetResourceVersion()
	return b
}

// IsWatchListSemanticsUnSupported makes the Reflector list, and not ask for a stream.
func (*reflected[T, P]) IsWatchListSemanticsUnSupported() bool { return true }

func (r *reflected[T, P]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	var all list[T]
	err := r.call(ctx, http.MethodGet, r.path, nil, &all)
	boxes := &internalversion.List{ListMeta: all.Metadata}
	for i := range all.Items {
		boxes.Items = append(boxes.Items, box[T, P](&all.Items[i]))
	}
	return boxes, err
}

func (r *reflected[T, P]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	body, err := r.open(ctx, http.MethodGet, r.path+"?watch=true&resourceVersion="+options.ResourceVersion, nil)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(decoder[T, P]{body, json.NewDecoder(body)}, reporter), nil
}

// decoder implements watch.Decoder.
type decoder[T any, P Object[T]] struct {
	body   io.Closer
	events *json.Decoder
}

func (d decoder[T, P]) Close() { _ = d.body.Close() }

func (d decoder[T, P]) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType
		Object *T
	}
	if err := d.events.Decode(&event); event.Type == watch.Error {
		return "", nil, fmt.Errorf("the server ended the watch of %T with an error", event.Object)
	} else if err != nil {
		return "", nil, err
	}
	return event.Type, box[T, P](event.Object), nil
}

func (r *reflected[T, P]) Add(item any) error { return r.Update(item) }

func (r *reflected[T, P]) Update(item any) error {
	b, _ := item.(*boxed[T])
	r.view.change(func() { r.view.objects[b.UID] = b.value })
	if r.seen != nil {
		r.seen(b.value)
	}
	return nil
}

func (r *reflected[T, P]) Delete(item any) error {
	b, _ := item.(*boxed[T])
	r.view.change(func() { delete(r.view.objects, b.UID) })
	return nil
}

func (r *reflected[T, P]) Replace(items []any, _ string) error {
	objects := make(map[types.UID]*T, len(items))
	for _, item := range items {
		b, _ := item.(*boxed[T])
		if objects[b.UID] = b.value; r.seen != nil {
			r.seen(b.value)
		}
	}
	r.view.change(func() { r.view.objects = objects })
	return nil
}

func (*reflected[T, P]) Resync() error { return nil }
