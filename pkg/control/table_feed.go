package control

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Feed is a Table as its watch sees it. The untyped methods are those that client-go's Reflector requires.
type Feed interface {
	cache.ReflectorStore
	// Watches returns an object and a list of the Table's kind, and the options of its watch.
	Watches() (client.Object, client.ObjectList, []client.ListOption)
	// Connect sets the client that the Table reads and writes through.
	Connect(c client.Client)
	Synced() bool
	// Trim leaves of each object in a list what the Table would keep.
	Trim(list client.ObjectList) error

	holds() reflect.Type
	listCount() int
	confirm(ctx context.Context, fact Fact) error
}

// Watches implements Feed.
func (t *Table[T]) Watches() (client.Object, client.ObjectList, []client.ListOption) {
	return t.newObject(), t.newList(), t.options
}

// Connect implements Feed.
func (t *Table[T]) Connect(c client.Client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.client = c
}

func (t *Table[T]) accept(item any) (T, error) {
	obj, ok := item.(T)
	if !ok {
		return obj, fmt.Errorf("a table of %T was fed a %T", obj, item)
	}
	return t.trim(obj), nil
}

// Transformer lets the Reflector trim objects as they stream in, before it has the whole list.
func (t *Table[T]) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return t.accept(item) }
}

// Trim implements Feed.
func (t *Table[T]) Trim(list client.ObjectList) error {
	items, err := meta.ExtractList(list)
	if err != nil {
		return err
	}
	for i, item := range items {
		if items[i], err = t.accept(item); err != nil {
			return err
		}
	}
	return meta.SetList(list, items)
}

// Add takes a watch event. The Table keeps the object.
func (t *Table[T]) Add(item any) error { return t.Update(item) }

// Update takes a watch event. The Table keeps the object.
func (t *Table[T]) Update(item any) error {
	obj, err := t.accept(item)
	if err != nil {
		return err
	}
	t.change(KeyOf(obj), func(stored T) T {
		t.seen = obj.GetResourceVersion()
		return t.fresher(stored, obj)
	})
	return nil
}

// Delete takes a watch event.
func (t *Table[T]) Delete(item any) error {
	obj, err := t.accept(item)
	if err != nil {
		return err
	}
	key := KeyOf(obj)
	t.change(key, func(stored T) (none T) {
		t.seen = obj.GetResourceVersion()
		if !t.selects {
			t.departed.add(obj.GetUID())
		}
		if gone, ok := t.deleted[key]; ok && gone.GetUID() == obj.GetUID() {
			delete(t.deleted, key)
		}
		if stored != none && stored.GetUID() != obj.GetUID() && Newer(stored.GetResourceVersion(), t.seen) {
			return stored
		}
		return none
	})
	return nil
}

// Replace takes a full list, as it is: it may come from another cluster, whose versions say nothing of the stored ones.
func (t *Table[T]) Replace(items []any, resourceVersion string) error {
	listed := make([]T, len(items))
	keys := make(map[Key]struct{}, len(items))
	for i, item := range items {
		obj, err := t.accept(item)
		if err != nil {
			return err
		}
		listed[i], keys[KeyOf(obj)] = obj, struct{}{}
	}
	slices.SortFunc(listed, byKey)

	var none T
	var changes [][2]T
	t.mu.Lock()
	for key := range t.objects {
		if _, ok := keys[key]; !ok {
			changes = append(changes, [2]T{t.set(key, none), none})
		}
	}
	slices.SortFunc(changes, func(a, b [2]T) int { return byKey(a[0], b[0]) })
	for _, obj := range listed {
		old := t.objects[KeyOf(obj)]
		if old == none || !sameVersion(old, obj) {
			changes = append(changes, [2]T{t.set(KeyOf(obj), obj), obj})
		}
	}
	clear(t.deleted)
	t.seen, t.lists, t.departed = resourceVersion, t.lists+1, recent{}
	t.mu.Unlock()

	for _, c := range changes {
		t.notify(c[0], c[1])
	}
	for _, handler := range t.onSync {
		handler()
	}
	return nil
}

// Resync does nothing: no progress waits for one.
func (t *Table[T]) Resync() error { return nil }
