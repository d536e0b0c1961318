// Package apiserver is an in-memory Kubernetes API server for the simulation. It keeps the rules that controllers rely
// on: resourceVersions, generations, status subresources, finalizers, preconditions and graceful deletion of pods.
//
// It is not part of Atoll's Go API.
package apiserver

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Server stores objects. It never changes one that it has stored, and neither may those who read them.
type Server struct {
	// Admit, if set, may change a new object or refuse it.
	Admit func(client.Object) error

	now       func() time.Time
	newUID    func() types.UID
	version   uint64
	kinds     map[reflect.Type][]client.Object // ordered by namespace and name
	observers []func(Change)
}

// Change is one committed write. Old is nil for a creation. For a removal, New is the object's last state.
type Change struct {
	Old, New client.Object
	Removed  bool
}

// New returns an empty Server.
func New(now func() time.Time, newUID func() types.UID) *Server {
	return &Server{now: now, newUID: newUID, kinds: map[reflect.Type][]client.Object{}}
}

// Observe calls observer after each write. It must not write.
func (s *Server) Observe(observer func(Change)) { s.observers = append(s.observers, observer) }

// Version returns the latest resourceVersion.
func (s *Server) Version() string { return strconv.FormatUint(s.version, 10) }

// Get returns a stored object, or nil.
func Get[T client.Object](s *Server, namespace, name string) T {
	obj, _ := s.find(reflect.TypeFor[T](), namespace, name).(T)
	return obj
}

// List returns the stored objects of a kind, ordered by namespace and name.
func List[T client.Object](s *Server) []T {
	stored := s.kinds[reflect.TypeFor[T]()]
	all := make([]T, len(stored))
	for i, obj := range stored {
		all[i], _ = obj.(T)
	}
	return all
}

// Copy returns a deep copy.
func Copy[T client.Object](obj T) T {
	c, _ := obj.DeepCopyObject().(T)
	return c
}

// KindOf returns the name of an object's kind.
func KindOf(obj client.Object) string { return reflect.TypeOf(obj).Elem().Name() }

func (s *Server) search(kind reflect.Type, namespace, name string) (int, bool) {
	return slices.BinarySearchFunc(s.kinds[kind], name, func(obj client.Object, name string) int {
		return cmp.Or(cmp.Compare(obj.GetNamespace(), namespace), cmp.Compare(obj.GetName(), name))
	})
}

func (s *Server) find(kind reflect.Type, namespace, name string) client.Object {
	if i, ok := s.search(kind, namespace, name); ok {
		return s.kinds[kind][i]
	}
	return nil
}

// Read returns the stored object with the kind and name of like.
func (s *Server) Read(like client.Object) (client.Object, error) {
	if obj := s.find(reflect.TypeOf(like), like.GetNamespace(), like.GetName()); obj != nil {
		return obj, nil
	}
	return nil, apierrors.NewNotFound(resourceOf(like), like.GetName())
}

func (s *Server) commit(c Change) client.Object {
	s.version++
	c.New.SetResourceVersion(s.Version())
	if lease, ok := c.New.(*coordinationv1.Lease); ok {
		// A hub that starts goes by the time at which the server took a renewal.
		lease.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(s.now().Truncate(time.Second)))}}
	}
	kind := reflect.TypeOf(c.New)
	switch i, found := s.search(kind, c.New.GetNamespace(), c.New.GetName()); {
	case c.Removed:
		s.kinds[kind] = slices.Delete(s.kinds[kind], i, i+1)
	case found:
		s.kinds[kind][i] = c.New
	default:
		s.kinds[kind] = slices.Insert(s.kinds[kind], i, c.New)
	}
	for _, observer := range s.observers {
		observer(c)
	}
	return c.New
}

// DryRun returns an object as it would be admitted.
func (s *Server) DryRun(obj client.Object) (client.Object, error) {
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	if ns := obj.GetNamespace(); ns != "" && Get[*corev1.Namespace](s, "", ns) == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, ns)
	}
	if s.Admit != nil {
		if err := s.Admit(obj); err != nil {
			return nil, err
		}
	}
	if s.find(reflect.TypeOf(obj), obj.GetNamespace(), obj.GetName()) != nil {
		return nil, apierrors.NewAlreadyExists(resourceOf(obj), obj.GetName())
	}
	return obj, nil
}

// Create stores a new object, which the Server then owns. So it does with what is given to the other writes.
func (s *Server) Create(obj client.Object) (client.Object, error) {
	if _, err := s.DryRun(obj); err != nil {
		return nil, err
	}
	obj.SetUID(s.newUID())
	obj.SetGeneration(1)
	obj.SetCreationTimestamp(metav1.NewTime(s.now().Truncate(time.Second)))
	if status := part(obj, "Status"); status.IsValid() {
		status.SetZero()
	}
	if err := normalize(obj); err != nil {
		return nil, err
	}
	return s.commit(Change{New: obj}), nil
}

// current returns the stored object, if it meets the preconditions in obj.
func (s *Server) current(obj client.Object) (client.Object, error) {
	old, err := s.Read(obj)
	if err != nil {
		return nil, err
	}
	if uid := obj.GetUID(); uid != "" && uid != old.GetUID() {
		return nil, apierrors.NewConflict(resourceOf(obj), obj.GetName(), errors.New("precondition failed: another UID"))
	}
	if v := obj.GetResourceVersion(); v != "" && v != old.GetResourceVersion() {
		return nil, apierrors.NewConflict(resourceOf(obj), obj.GetName(), errors.New("the object has been modified"))
	}
	return old, nil
}

// Update replaces all of an object but its status.
func (s *Server) Update(obj client.Object) (client.Object, error) {
	old, err := s.current(obj)
	if err != nil {
		return nil, err
	}
	if old.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) > len(old.GetFinalizers()) {
		return nil, invalid(obj, "no new finalizers can be added if the object is being deleted")
	}
	obj.SetUID(old.GetUID())
	obj.SetResourceVersion(old.GetResourceVersion())
	obj.SetGeneration(old.GetGeneration())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	obj.SetDeletionTimestamp(old.GetDeletionTimestamp())
	obj.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	if err := normalize(obj); err != nil {
		return nil, err
	}
	if status := part(obj, "Status"); status.IsValid() {
		status.Set(part(old, "Status"))
	}
	switch {
	case !samePart(old, obj, "Spec") || !samePart(old, obj, "Report"):
		obj.SetGeneration(old.GetGeneration() + 1)
	case samePart(old, obj, "ObjectMeta") && samePart(old, obj, "Data"):
		return old, nil
	}
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0 {
		// The caller gets its own object back, at the version that it had, while watchers get the last stored one.
		s.commit(Change{Old: old, New: shallow(old), Removed: true})
		return obj, nil
	}
	return s.commit(Change{Old: old, New: obj}), nil
}

// UpdateStatus replaces an object's status.
func (s *Server) UpdateStatus(obj client.Object) (client.Object, error) {
	old, err := s.current(obj)
	if err != nil {
		return nil, err
	}
	if err := normalize(obj); err != nil {
		return nil, err
	}
	if samePart(old, obj, "Status") {
		return old, nil
	}
	next := shallow(old)
	part(next, "Status").Set(part(obj, "Status"))
	return s.commit(Change{Old: old, New: next}), nil
}

// Bind replaces a pod's spec and status in one write, as a scheduler's binding does.
func (s *Server) Bind(pod *corev1.Pod) {
	s.commit(Change{Old: Get[*corev1.Pod](s, pod.Namespace, pod.Name), New: pod})
}

// podGrace is the time that a pod is given to exit.
const podGrace = 30 * time.Second

// Delete removes an object, or marks it if it has finalizers or is a pod that is running on a node.
func (s *Server) Delete(obj client.Object, options ...client.DeleteOption) error {
	o := (&client.DeleteOptions{}).ApplyOptions(options)
	target := shallow(obj)
	conditions := ptr.Deref(o.Preconditions, metav1.Preconditions{})
	target.SetUID(ptr.Deref(conditions.UID, ""))
	target.SetResourceVersion(ptr.Deref(conditions.ResourceVersion, ""))
	old, err := s.current(target)
	if err != nil {
		return err
	}
	var grace int64
	if pod, ok := old.(*corev1.Pod); ok && pod.Spec.NodeName != "" &&
		pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		grace = ptr.Deref(o.GracePeriodSeconds, int64(podGrace/time.Second))
	}
	next := shallow(old)
	switch {
	case grace == 0 && len(old.GetFinalizers()) == 0:
		s.commit(Change{Old: old, New: next, Removed: true})
	case old.GetDeletionTimestamp() == nil:
		next.SetDeletionTimestamp(ptr.To(metav1.NewTime(s.now().Add(time.Duration(grace) * time.Second).Truncate(time.Second))))
		next.SetDeletionGracePeriodSeconds(&grace)
		next.SetGeneration(old.GetGeneration() + 1)
		s.commit(Change{Old: old, New: next})
	}
	return nil
}

func part(obj client.Object, name string) reflect.Value {
	return reflect.ValueOf(obj).Elem().FieldByName(name)
}

func samePart(a, b client.Object, name string) bool {
	x := part(a, name)
	return !x.IsValid() || reflect.DeepEqual(x.Addr().Interface(), part(b, name).Addr().Interface())
}

func shallow(obj client.Object) client.Object {
	c := reflect.New(reflect.TypeOf(obj).Elem())
	c.Elem().Set(reflect.ValueOf(obj).Elem())
	out, _ := reflect.TypeAssert[client.Object](c)
	return out
}

func resourceOf(obj client.Object) schema.GroupResource {
	return schema.GroupResource{Resource: KindOf(obj)}
}
