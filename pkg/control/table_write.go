package control

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CallTimeout bounds each API call, so that a server that hangs holds a worker only so long.
const CallTimeout = 10 * time.Second

var (
	errNotConnected = errors.New("not connected to the cluster yet")
	errOutOfStep    = errors.New("the cache is of a cluster that has been restored or replaced, and is about to be listed again")
)

func (t *Table[T]) call(ctx context.Context, do func(context.Context, client.Client) error) error {
	t.mu.RLock()
	c := t.client
	t.mu.RUnlock()
	if c == nil {
		return errNotConnected
	}
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	return do(ctx, c)
}

// Refresh reads an object from the API server, and returns nil if there is none. The Table is at least as new
// afterwards. Anything irreversible that follows from an object's absence must be confirmed with it.
func (t *Table[T]) Refresh(ctx context.Context, key Key) (T, error) {
	var none T
	live, err := t.read(ctx, key)
	if live == none || t.Get(key) != none {
		return live, err
	}
	// The watch has passed its version without it. Either it has just been deleted, or the watch is of another history.
	again, err := t.read(ctx, key)
	if again != none && again.GetUID() == live.GetUID() && t.Get(key) == none && !t.hides(again) {
		return none, errOutOfStep
	}
	return again, err
}

// hides reports whether an object is being deleted, and the Table has therefore forgotten it.
func (t *Table[T]) hides(obj T) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	gone, ok := t.deleted[KeyOf(obj)]
	return ok && gone.GetUID() == obj.GetUID() && obj.GetDeletionTimestamp() != nil
}

func (t *Table[T]) read(ctx context.Context, key Key) (T, error) {
	var none T
	lists, before, live := t.listCount(), t.Get(key), t.newObject()
	err := t.call(ctx, func(ctx context.Context, c client.Client) error { return c.Get(ctx, key, live) })
	if apierrors.IsNotFound(err) {
		t.forget(before)
		return none, nil
	}
	if err != nil {
		return none, err
	}
	live = t.trim(live)
	if !t.takeReply(lists, before, live) {
		return t.read(ctx, key)
	}
	return live, nil
}

// takeReply stores what a call returned, if that is news. before is what the Table held when the call began, or nil.
// It reports false if there has been a list since then: that may be of another cluster, whose versions do not compare.
func (t *Table[T]) takeReply(lists int, before, reply T) (taken bool) {
	var none T
	t.change(KeyOf(reply), func(stored T) T {
		switch taken = t.lists == lists; {
		case !taken:
			return stored
		case stored != none && stored == before && !sameVersion(stored, reply):
			return reply // It is the later state even if its version is lower, as after etcd was restored.
		case !Newer(reply.GetResourceVersion(), t.seen):
			return stored
		default:
			return t.fresher(stored, reply)
		}
	})
	return taken
}

func (t *Table[T]) listCount() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.lists
}

// forget hides an object that is known to be deleted until its watch says so too.
func (t *Table[T]) forget(obj T) {
	var none T
	if obj == none {
		return
	}
	t.change(KeyOf(obj), func(stored T) T {
		if stored == none || stored.GetUID() != obj.GetUID() || stored.GetDeletionTimestamp() != nil && obj.GetDeletionTimestamp() == nil {
			return stored
		}
		if t.lists > 0 {
			t.deleted[KeyOf(obj)] = stored
		}
		return none
	})
}

// write makes a call that leaves the stored object in obj. When it fails in a way that means that the Table is
// behind, or that leaves the outcome unknown, the object is read again so that the next pass starts from the truth.
func (t *Table[T]) write(ctx context.Context, obj T, do func(context.Context, client.Client) error) error {
	var none T
	key, lists := KeyOf(obj), t.listCount()
	if err := t.call(ctx, do); err != nil {
		if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !errors.Is(err, context.DeadlineExceeded) {
			_, _ = t.Refresh(ctx, key) // The write's own error is the one to report.
		}
		return err
	}
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0 {
		t.forget(obj)
		return nil
	}
	if !t.takeReply(lists, none, t.trim(obj)) {
		_, _ = t.Refresh(ctx, key) // The write succeeded, and if this read fails the watch will show it.
	}
	return nil
}

// Create creates an object. As with every write, the Table keeps obj, so the caller must not change it afterwards.
func (t *Table[T]) Create(ctx context.Context, obj T) error {
	return t.write(ctx, obj, func(ctx context.Context, c client.Client) error { return c.Create(ctx, obj) })
}

// Save updates an object, on condition that it has not changed since it was read.
func (t *Table[T]) Save(ctx context.Context, obj T) error {
	return t.write(ctx, obj, func(ctx context.Context, c client.Client) error { return c.Update(ctx, obj) })
}

// Untrack returns an object whose update turns off the server's tracking of field owners, which costs a walk of the object at
// every write. It is for Atoll's internal kinds, whose fields have one writer each.
func Untrack[T client.Object](obj T) T {
	if obj.GetResourceVersion() != "" {
		obj.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	}
	return obj
}

// SaveStatus is Save for the status.
func (t *Table[T]) SaveStatus(ctx context.Context, obj T) error {
	return t.write(ctx, obj, func(ctx context.Context, c client.Client) error { return c.Status().Update(ctx, obj) })
}

// Patch applies a patch. The result is decoded into obj, which needs only a name.
func (t *Table[T]) Patch(ctx context.Context, obj T, patch client.Patch) error {
	return t.write(ctx, obj, func(ctx context.Context, c client.Client) error { return c.Patch(ctx, obj, patch) })
}

// Edit patches what edit changes in a copy of obj, on condition that obj has not changed since it was read. Unlike
// Save it leaves the rest as the user wrote it.
func (t *Table[T]) Edit(ctx context.Context, obj T, edit func(T)) error {
	edited, _ := obj.DeepCopyObject().(T)
	edit(edited)
	return t.Patch(ctx, edited, client.MergeFromWithOptions(obj, client.MergeFromWithOptimisticLock{}))
}

// Remove deletes the object with obj's UID. One that is already gone is no error.
func (t *Table[T]) Remove(ctx context.Context, obj T) error {
	target := t.newObject()
	target.SetNamespace(obj.GetNamespace())
	target.SetName(obj.GetName())
	err := t.call(ctx, func(ctx context.Context, c client.Client) error {
		return c.Delete(ctx, target, client.Preconditions{UID: ptr.To(obj.GetUID())})
	})
	switch {
	case err == nil && len(obj.GetFinalizers()) > 0:
		_, err = t.Refresh(ctx, KeyOf(obj))
		return err
	case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		t.forget(obj)
		return nil
	default:
		return err
	}
}

// RemoveUnchanged deletes an object, on condition that it has not changed since it was read.
func (t *Table[T]) RemoveUnchanged(ctx context.Context, obj T) error {
	target, _ := obj.DeepCopyObject().(T)
	err := t.call(ctx, func(ctx context.Context, c client.Client) error {
		return c.Delete(ctx, target, client.Preconditions{UID: ptr.To(obj.GetUID()), ResourceVersion: ptr.To(obj.GetResourceVersion())})
	})
	_, readErr := t.Refresh(ctx, KeyOf(obj))
	return cmp.Or(client.IgnoreNotFound(err), readErr)
}

// Behind reports whether a write failed only because the writer's view was out of date. It is retried at once, and
// is not worth an Event.
func Behind(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// Refused reports whether the API server has turned a write down for what it says, so that the same write would fail again.
func Refused(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
