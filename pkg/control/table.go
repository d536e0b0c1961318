package control

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Object is a pointer to an API type.
type Object interface {
	comparable
	client.Object
}

// Table caches the objects of one kind. A watch feeds it, and so does the result of every write made through it, so a
// pass never acts on a state older than the process's own last write.
//
// The objects that it returns are shared: copy one before changing it.
type Table[T Object] struct {
	newObject func() T
	newList   func() client.ObjectList
	options   []client.ListOption
	trimmer   func(T) T
	// selects says that the watch has a selector. Such a watch also reports an object as deleted that merely stops matching.
	selects bool

	mu      sync.RWMutex
	client  client.Client
	objects map[Key]T
	// deleted holds objects known to be deleted whose watch event has not come yet.
	deleted map[Key]T
	// departed holds the last objects that the watch has shown to be deleted.
	departed recent
	// seen is the resourceVersion that the watch has reached.
	seen string
	// lists counts the full lists that it has had.
	lists    int
	indexes  []*Index[T]
	handlers []func(old, cur T)
	onSync   []func()
}

// TableOf returns an empty Table of the kind O, whose list is L. The options narrow its watch.
//
// If trim is not nil, the Table keeps its result in place of each object. It must accept its own result, and the
// objects of such a Table must be patched, never saved.
func TableOf[O, L any, T interface {
	*O
	Object
}, List interface {
	*L
	client.ObjectList
}](trim func(T) T, options ...client.ListOption) *Table[T] {
	narrowed := (&client.ListOptions{}).ApplyOptions(options)
	return &Table[T]{
		newObject: func() T { return new(O) }, newList: func() client.ObjectList { return List(new(L)) },
		options: options, trimmer: trim, objects: map[Key]T{}, deleted: map[Key]T{},
		selects: narrowed.LabelSelector != nil || narrowed.FieldSelector != nil,
	}
}

// OnChange registers a handler, before the Table is fed. It is called after each change, with nil for an object that
// did not or does not exist. It must not block.
func (t *Table[T]) OnChange(handler func(old, cur T)) { t.handlers = append(t.handlers, handler) }

// OnSync registers a function to call after each full list, before the Table is fed.
func (t *Table[T]) OnSync(handler func()) { t.onSync = append(t.onSync, handler) }

// Synced reports whether the Table has had a full list. Until then an absent object means nothing.
func (t *Table[T]) Synced() bool { return t.listCount() > 0 }

// Get returns an object, or nil.
func (t *Table[T]) Get(key Key) T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.objects[key]
}

// set stores or, given nil, removes an object, and returns the one that it replaced. The caller holds the lock.
func (t *Table[T]) set(key Key, obj T) T {
	var none T
	old := t.objects[key]
	if obj == none {
		delete(t.objects, key)
	} else {
		t.objects[key] = obj
	}
	for _, index := range t.indexes {
		index.move(old, obj)
	}
	return old
}

// change applies decide under the lock, and then tells the handlers if it changed what is stored under the key.
func (t *Table[T]) change(key Key, decide func(stored T) T) {
	t.mu.Lock()
	old := t.objects[key]
	cur := decide(old)
	if cur != old {
		t.set(key, cur)
	}
	t.mu.Unlock()
	if cur != old {
		t.notify(old, cur)
	}
}

func (t *Table[T]) notify(old, cur T) {
	for _, handler := range t.handlers {
		handler(old, cur)
	}
}

// fresher returns obj if it is news, and otherwise stored. The caller holds the lock.
func (t *Table[T]) fresher(stored, obj T) T {
	var none T
	key := KeyOf(obj)
	if gone, ok := t.deleted[key]; ok {
		if gone.GetUID() == obj.GetUID() && obj.GetDeletionTimestamp() == nil ||
			!Newer(obj.GetResourceVersion(), gone.GetResourceVersion()) {
			return stored
		}
		delete(t.deleted, key)
	}
	if stored != none && !Newer(obj.GetResourceVersion(), stored.GetResourceVersion()) {
		return stored
	}
	return obj
}

func (t *Table[T]) trim(obj T) T {
	if t.trimmer != nil {
		obj = t.trimmer(obj)
	}
	obj.SetManagedFields(nil)
	return obj
}

// Newer reports whether resourceVersion a is later than b, of the same kind on the same cluster. Any is later than "".
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return a != b && a != ""
	}
	return order > 0
}

func sameVersion[T Object](a, b T) bool {
	return a.GetUID() == b.GetUID() && a.GetResourceVersion() == b.GetResourceVersion()
}

// Index groups a Table's objects by a value.
type Index[T Object] struct {
	table  *Table[T]
	value  func(T) string
	groups map[string][]T
}

// Index adds an index, before the Table is fed. Objects for which value returns "" are left out.
func (t *Table[T]) Index(value func(T) string) *Index[T] {
	index := &Index[T]{table: t, value: value, groups: map[string][]T{}}
	t.indexes = append(t.indexes, index)
	return index
}

// Get returns the objects with a value, ordered by namespace and name.
func (x *Index[T]) Get(value string) []T {
	x.table.mu.RLock()
	defer x.table.mu.RUnlock()
	return slices.Clone(x.groups[value])
}

// Len returns the number of objects with a value.
func (x *Index[T]) Len(value string) int {
	x.table.mu.RLock()
	defer x.table.mu.RUnlock()
	return len(x.groups[value])
}

// List returns all objects, ordered by namespace and name.
func (t *Table[T]) List() []T {
	t.mu.RLock()
	all := slices.AppendSeq(make([]T, 0, len(t.objects)), maps.Values(t.objects))
	t.mu.RUnlock()
	slices.SortFunc(all, byKey)
	return all
}

func (x *Index[T]) move(old, cur T) {
	var none T
	var from, to string
	if old != none {
		from = x.value(old)
	}
	if cur != none {
		to = x.value(cur)
	}
	if from != "" {
		group := x.groups[from]
		i, _ := slices.BinarySearchFunc(group, old, byKey)
		switch {
		case from == to:
			group[i] = cur
			return
		case len(group) == 1:
			delete(x.groups, from)
		default:
			x.groups[from] = slices.Delete(group, i, i+1)
		}
	}
	if to != "" {
		i, _ := slices.BinarySearchFunc(x.groups[to], cur, byKey)
		x.groups[to] = slices.Insert(x.groups[to], i, cur)
	}
}

func byKey[T Object](a, b T) int {
	if order := cmp.Compare(a.GetNamespace(), b.GetNamespace()); order != 0 {
		return order
	}
	return cmp.Compare(a.GetName(), b.GetName())
}
