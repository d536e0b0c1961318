package harness

import (
	"cmp"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Image is what the scenarios' pods run.
func Image() string { return cmp.Or(os.Getenv("ATOLL_E2E_IMAGE"), "registry.k8s.io/pause:3.10") }

// Template returns the template of a small pod with one container, named main, after the changes.
func Template(changes ...func(*corev1.PodTemplateSpec)) *runtime.RawExtension {
	template := apply(&corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers: []corev1.Container{{
			Name: "main", Image: Image(), ImagePullPolicy: corev1.PullIfNotPresent,
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m")}},
		}},
	}}, changes)
	raw, err := atoll.EncodeTemplate(template)
	if err != nil {
		panic(err)
	}
	return raw
}

// Duration makes the value of a duration field.
func Duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }

// Select makes a selector for members.
func Select(members ...*Cluster) *metav1.LabelSelector {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = m.Name
	}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: atoll.LabelMember, Operator: metav1.LabelSelectorOpIn, Values: names},
	}}
}

// On keeps a Pool on some members.
func On(members ...*Cluster) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Placement.MemberSelector = Select(members...) }
}

// From keeps a Claim to some members.
func From(members ...*Cluster) func(*atoll.ClaimSpec) {
	return func(s *atoll.ClaimSpec) { s.MemberSelector = Select(members...) }
}

// Pod gives a Pool the [Template] with these changes.
func Pod(changes ...func(*corev1.PodTemplateSpec)) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Template = Template(changes...) }
}

// Key locates an object in the scenario's namespace.
func (e *Env) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: e.Namespace, Name: name}
}

// Meta names an object in the scenario's namespace.
func (e *Env) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: e.Namespace, Name: name}
}

// CreatePool creates a Pool. Unless the changes give it a template or roles, it has the plain [Template].
func (e *Env) CreatePool(name string, replicas int32, changes ...func(*atoll.PoolSpec)) *atoll.Pool {
	e.T.Helper()
	pool := &atoll.Pool{ObjectMeta: e.Meta(name), Spec: *apply(&atoll.PoolSpec{Replicas: &replicas}, changes)}
	if pool.Spec.Template == nil && pool.Spec.Roles == nil {
		pool.Spec.Template = Template()
	}
	e.Must(e.Hub.Create(e.Ctx, pool))
	return pool
}

// CreateClaim creates a Claim on the hub or on a member.
func (e *Env) CreateClaim(c *Cluster, name, pool string, replicas int32, changes ...func(*atoll.ClaimSpec)) *atoll.Claim {
	e.T.Helper()
	claim := &atoll.Claim{ObjectMeta: e.Meta(name), Spec: *apply(&atoll.ClaimSpec{Pool: pool, Replicas: &replicas}, changes)}
	e.Must(c.Create(e.Ctx, claim))
	return claim
}

// GetPool reads a Pool.
func (e *Env) GetPool(name string) *atoll.Pool {
	e.T.Helper()
	pool := &atoll.Pool{}
	e.Must(e.Hub.Get(e.Ctx, e.Key(name), pool))
	return pool
}

// GetClaim reads a Claim.
func (e *Env) GetClaim(c *Cluster, name string) *atoll.Claim {
	e.T.Helper()
	claim := &atoll.Claim{}
	e.Must(c.Get(e.Ctx, e.Key(name), claim))
	return claim
}

// EditPool changes a Pool's spec.
func (e *Env) EditPool(name string, changes ...func(*atoll.PoolSpec)) {
	e.T.Helper()
	Edit(e, e.Hub, &atoll.Pool{ObjectMeta: e.Meta(name)}, func(p *atoll.Pool) { apply(&p.Spec, changes) })
}

// Edit reads the object that obj names, changes it and sends the difference as a merge patch.
func Edit[T any, P object[T]](e *Env, c *Cluster, obj P, change func(P)) {
	e.T.Helper()
	before, after := P(new(T)), P(new(T))
	e.Must(c.Get(e.Ctx, client.ObjectKeyFromObject(obj), before))
	*after = *before.DeepCopyObject().(P) //nolint:forcetypeassert // A copy has its original's type.
	change(after)
	e.Must(c.Patch(e.Ctx, after, client.MergeFrom(before)))
	*obj = *after
}

// object is a pointer to one of the API's kinds.
type object[T any] interface {
	*T
	client.Object
}

func apply[T any](value *T, changes []func(*T)) *T {
	for _, change := range changes {
		change(value)
	}
	return value
}
