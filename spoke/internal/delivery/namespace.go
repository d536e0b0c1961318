package delivery

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/podsecurity"
)

// followPodSecurity gives a namespace that the agent created the Pod Security labels of its namesake on the hub. Only a share
// that the hub knows, and still orders, can say what those are.
func (c *Courier) followPodSecurity(ctx context.Context, name string) error {
	m := c.member
	namespace, shares := m.Namespaces.Get(control.Key{Name: name}), m.SharesOfNamespace.Get(name)
	i := slices.IndexFunc(shares, func(share *work.Share) bool { return !share.Spec.Closing && !c.hub.Orphan(share) })
	if namespace == nil || namespace.Annotations[work.AnnotationCreated] != "true" || i < 0 || m.NotAdmitted(name) != nil {
		return nil
	}
	wanted := podsecurity.With(namespace.Labels, shares[i].Spec.PodSecurity)
	if maps.Equal(wanted, namespace.Labels) {
		return nil
	}
	return control.Wrap(m.Namespaces.Edit(ctx, namespace, func(n *corev1.Namespace) { n.Labels = wanted }), "set the Pod Security of namespace %s", name)
}
