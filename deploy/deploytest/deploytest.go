// Package deploytest is what the tests of each way to install Atoll share. It is not part of Atoll's Go API.
package deploytest

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless done comes true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true,
		func(context.Context) (bool, error) { return done(), nil }) != nil {
		t.Fatal("timed out waiting until", what)
	}
}

// Scheme knows Atoll's kinds and OCM's.
func Scheme() *runtime.Scheme {
	s := deploy.Scheme()
	utilruntime.Must(errors.Join(addonv1alpha1.Install(s), clusterv1.Install(s), clusterv1beta1.Install(s), clusterv1beta2.Install(s)))
	return s
}

// Connect returns a client that knows the kinds of Scheme.
func Connect(t testing.TB, config *rest.Config) client.Client {
	t.Helper()
	c, err := client.New(config, client.Options{Scheme: Scheme()})
	Check(t, err)
	return c
}

// Named is the metadata of an object.
func Named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Exists reads an object into itself, and reports whether it is there.
func Exists(t testing.TB, c client.Client, object client.Object) bool {
	t.Helper()
	err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	Check(t, client.IgnoreNotFound(err))
	return err == nil
}

// Patch applies a JSON merge patch.
func Patch(t testing.TB, c client.Client, object client.Object, patch string) {
	t.Helper()
	Check(t, c.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// NewPool returns a Pool of single pods.
func NewPool(namespace, name string, replicas int32) *atoll.Pool {
	template := &runtime.RawExtension{Raw: []byte(`{"spec": {"containers": [{"name": "main", "image": "busybox:1.37"}]}}`)}
	return &atoll.Pool{ObjectMeta: Named(namespace, name), Spec: atoll.PoolSpec{Replicas: &replicas, Template: template}}
}

// Pods returns the sorted UIDs of a Pool's pods on a member, less those that are being deleted.
func Pods(t testing.TB, member client.Client, pool *atoll.Pool) []types.UID {
	t.Helper()
	var pods corev1.PodList
	Check(t, member.List(t.Context(), &pods, client.InNamespace(pool.Namespace), client.MatchingLabels{atoll.LabelPool: pool.Name}))
	var uids []types.UID
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			uids = append(uids, pod.UID)
		}
	}
	slices.Sort(uids)
	return uids
}

// Ready reports whether the hub counts as many Ready replicas as the Pool's latest spec asks for.
func Ready(t testing.TB, hub client.Client, pool *atoll.Pool) bool {
	t.Helper()
	return Exists(t, hub, pool) && pool.Status.ObservedGeneration == pool.Generation && pool.Status.ReadyReplicas == pool.Spec.GetReplicas()
}

// Connected reports whether the hub hears from a member.
func Connected(t testing.TB, hub client.Client, name string) bool {
	t.Helper()
	member := &atoll.Member{ObjectMeta: Named("", name)}
	return Exists(t, hub, member) && meta.IsStatusConditionTrue(member.Status.Conditions, atoll.ConditionConnected)
}
