package apiserver

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Filter is what a list or a watch asks for.
type Filter struct {
	kind    reflect.Type
	options *client.ListOptions
}

// NewFilter returns a Filter for objects of the same kind as like.
func NewFilter(like client.Object, options []client.ListOption) Filter {
	return Filter{reflect.TypeOf(like), (&client.ListOptions{}).ApplyOptions(options)}
}

func (f Filter) matches(obj client.Object) bool {
	o := f.options
	if obj == nil || (o.Namespace != "" && o.Namespace != obj.GetNamespace()) ||
		(o.LabelSelector != nil && !o.LabelSelector.Matches(labels.Set(obj.GetLabels()))) {
		return false
	}
	if o.FieldSelector == nil {
		return true
	}
	set := fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	if pod, ok := obj.(*corev1.Pod); ok {
		set["spec.nodeName"], set["status.phase"] = pod.Spec.NodeName, string(pod.Status.Phase)
	}
	if secret, ok := obj.(*corev1.Secret); ok {
		set["type"] = string(secret.Type)
	}
	return o.FieldSelector.Matches(set)
}

// List returns the stored objects that pass.
func (f Filter) List(s *Server) (all []client.Object) {
	for _, obj := range s.kinds[f.kind] {
		if f.matches(obj) {
			all = append(all, obj)
		}
	}
	return all
}

// Event returns what a watch shows of a Change, or an empty type.
func (f Filter) Event(c Change) watch.EventType {
	if reflect.TypeOf(c.New) != f.kind {
		return ""
	}
	switch before, after := f.matches(c.Old), !c.Removed && f.matches(c.New); {
	case before && after:
		return watch.Modified
	case after:
		return watch.Added
	case before:
		return watch.Deleted
	}
	return ""
}
