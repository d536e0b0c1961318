package delivery

import (
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

// isCopy reports whether the agent made an object, which may be nil.
func isCopy(obj client.Object) bool { return obj != nil && obj.GetLabels()[work.LabelDelivered] != "" }

// copyOf returns a copy as it should be written, or nil if it is so already. One of sent.Object and have may be nil.
//
// A member's own controllers may add labels, annotations and pull Secrets to a copy. Those stay until the source changes,
// so that the agent does not fight them.
func copyOf(sent parcel.Parcel, have client.Object, owners []metav1.OwnerReference) client.Object {
	if have != nil && (sent.Object == nil || matches(have, sent)) {
		if equality.Semantic.DeepEqual(have.GetOwnerReferences(), owners) {
			return nil
		}
		next := parcel.Clone(have)
		next.SetOwnerReferences(owners)
		return next
	}
	next := parcel.Clone(sent.Object)
	next.SetNamespace(sent.Namespace)
	next.SetName(sent.Name)
	next.SetOwnerReferences(owners)
	next.SetLabels(labels.Merge(next.GetLabels(), labels.Set{work.LabelDelivered: "true"}))
	next.SetAnnotations(labels.Merge(next.GetAnnotations(), labels.Set{work.AnnotationVersion: sent.Version}))
	if have != nil {
		next.SetUID(have.GetUID())
		next.SetResourceVersion(have.GetResourceVersion())
		next.SetFinalizers(have.GetFinalizers())
	}
	return next
}

func matches(have client.Object, sent parcel.Parcel) bool {
	same := equality.Semantic.DeepEqual
	if sent.Kind == atoll.KindServiceAccount {
		same = equality.Semantic.DeepDerivative
	}
	return have.GetAnnotations()[work.AnnotationVersion] == sent.Version && same(parcel.Content(sent.Object), parcel.Content(have))
}
