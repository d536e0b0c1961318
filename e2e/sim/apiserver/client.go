package apiserver

import (
	"context"
	"encoding/json"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Request is one call on its way to a Server.
type Request struct {
	// Verb is get, list, create, update, patch or delete, and get for a dry run. Status is set for a write to the status subresource.
	Verb   string
	Status bool
	// Object has the kind, namespace and name that the call is about.
	Object client.Object
	// Serve carries the call out. It may be called at most once, and at any later time.
	Serve func(*Server) (client.Object, error)
}

// Transport carries a Request to a Server, or fails to.
type Transport func(context.Context, Request) (client.Object, error)

// NewClient returns a client with the calls that Atoll makes. Any other panics.
func NewClient(transport Transport) client.Client { return &caller{send: transport} }

type caller struct {
	client.Client
	send Transport
}

// exchange leaves the answer in obj, as a real client does.
func (c *caller) exchange(ctx context.Context, obj client.Object, r Request) error {
	answer, err := c.send(ctx, r)
	if err == nil {
		reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(Copy(answer)).Elem())
	}
	return err
}

func (c *caller) Get(ctx context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	like := named(obj, key)
	return c.exchange(ctx, obj, Request{Verb: "get", Object: like, Serve: func(s *Server) (client.Object, error) {
		return s.Read(like)
	}})
}

func (c *caller) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	field, _ := reflect.TypeOf(list).Elem().FieldByName("Items")
	like, _ := reflect.TypeAssert[client.Object](reflect.New(field.Type.Elem()))
	filter := NewFilter(like, options)
	like.SetNamespace(filter.options.Namespace)
	var items []runtime.Object
	_, err := c.send(ctx, Request{Verb: "list", Object: like, Serve: func(s *Server) (client.Object, error) {
		for _, obj := range filter.List(s) {
			items = append(items, obj.DeepCopyObject())
		}
		list.SetResourceVersion(s.Version())
		return like, nil
	}})
	if err != nil {
		return err
	}
	return meta.SetList(list, items)
}

func (c *caller) write(ctx context.Context, obj client.Object, r Request, do func(*Server, client.Object) (client.Object, error)) error {
	sent := Copy(obj)
	r.Object, r.Serve = sent, func(s *Server) (client.Object, error) { return do(s, sent) }
	return c.exchange(ctx, obj, r)
}

func (c *caller) Create(ctx context.Context, obj client.Object, options ...client.CreateOption) error {
	if len((&client.CreateOptions{}).ApplyOptions(options).DryRun) > 0 {
		return c.write(ctx, obj, Request{Verb: "get"}, (*Server).DryRun)
	}
	return c.write(ctx, obj, Request{Verb: "create"}, (*Server).Create)
}

func (c *caller) Update(ctx context.Context, obj client.Object, _ ...client.UpdateOption) error {
	return c.write(ctx, obj, Request{Verb: "update"}, (*Server).Update)
}

func (c *caller) Delete(ctx context.Context, obj client.Object, options ...client.DeleteOption) error {
	like := named(obj, client.ObjectKeyFromObject(obj))
	_, err := c.send(ctx, Request{Verb: "delete", Object: like, Serve: func(s *Server) (client.Object, error) {
		return like, s.Delete(like, options...)
	}})
	return err
}

func (c *caller) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.patch(ctx, obj, patch, false, (*Server).Update)
}

func (c *caller) patch(ctx context.Context, obj client.Object, patch client.Patch, status bool, store func(*Server, client.Object) (client.Object, error)) error {
	if patch.Type() != types.MergePatchType {
		panic("the simulation's API server takes only merge patches")
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	like := named(obj, client.ObjectKeyFromObject(obj))
	return c.exchange(ctx, obj, Request{Verb: "patch", Status: status, Object: like, Serve: func(s *Server) (client.Object, error) {
		old, err := s.Read(like)
		if err != nil {
			return nil, err
		}
		next, err := merged(old, data)
		if err != nil {
			return nil, err
		}
		if next.GetUID() != old.GetUID() && next.GetResourceVersion() == old.GetResourceVersion() {
			return nil, invalid(old, "metadata.uid: field is immutable")
		}
		return store(s, next)
	}})
}

func merged(old client.Object, patch []byte) (client.Object, error) {
	// Most patches touch only metadata, and the rest of a pod is costly to encode.
	var parts map[string]json.RawMessage
	if err := json.Unmarshal(patch, &parts); err != nil {
		return nil, err
	}
	next := named(old, client.ObjectKey{})
	from, to := any(old), any(next)
	if metadata, ok := parts["metadata"]; ok && len(parts) == 1 {
		next = Copy(old)
		part(next, "ObjectMeta").SetZero()
		from, to, patch = part(old, "ObjectMeta").Addr().Interface(), part(next, "ObjectMeta").Addr().Interface(), metadata
	}
	raw, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	if raw, err = jsonpatch.MergePatch(raw, patch); err != nil {
		return nil, err
	}
	return next, json.Unmarshal(raw, to)
}

func (c *caller) Status() client.SubResourceWriter { return statusCaller{c: c} }

type statusCaller struct {
	client.SubResourceWriter
	c *caller
}

func (s statusCaller) Update(ctx context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.c.write(ctx, obj, Request{Verb: "update", Status: true}, (*Server).UpdateStatus)
}

func (s statusCaller) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.c.patch(ctx, obj, patch, true, (*Server).UpdateStatus)
}

// named returns an empty object of the same kind as like.
func named(like client.Object, key client.ObjectKey) client.Object {
	obj, _ := reflect.TypeAssert[client.Object](reflect.New(reflect.TypeOf(like).Elem()))
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return obj
}
