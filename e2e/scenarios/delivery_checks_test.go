package scenarios

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

// source names an object in the scenario's namespace that may travel.
func source(e *h.Env, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: e.Namespace, Name: name, Labels: map[string]string{atoll.LabelDeliver: "true"}}
}

func configMapOf(m metav1.ObjectMeta, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: m, Data: map[string]string{"setting": value}}
}

func secretOf(m metav1.ObjectMeta, value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: m, Data: map[string][]byte{"token": []byte(value)}}
}

func createAll(e *h.Env, c *h.Cluster, objects ...client.Object) {
	e.T.Helper()
	for _, obj := range objects {
		e.Must(c.Create(e.Ctx, obj))
	}
}

// naming has a template's container take its environment from a ConfigMap and a Secret, either of which may be "".
func naming(configMap, secret string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		c := &t.Spec.Containers[0]
		if configMap != "" {
			c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}})
		}
		if secret != "" {
			c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}})
		}
	}
}

func listing(dependencies ...atoll.Dependency) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Deliver = dependencies }
}

// createRunners creates the Pool runners, whose ConfigMap, Secret and ServiceAccount are only on the hub. It runs on one
// member, and would on the other if that failed.
func createRunners(e *h.Env, first, spare *h.Cluster, changes ...func(*atoll.PoolSpec)) {
	e.T.Helper()
	createAll(e, e.Hub, configMapOf(source(e, "settings"), "one"), secretOf(source(e, "token"), "first"), secretOf(source(e, "registry"), "pull"),
		&corev1.ServiceAccount{ObjectMeta: source(e, "runner"), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}}})
	e.CreatePool("runners", 2, append([]func(*atoll.PoolSpec){h.On(first, spare), quickOnNodes, runnerOf("settings"), func(s *atoll.PoolSpec) {
		s.Placement.Preferences = []atoll.Preference{{Selector: h.Select(spare), Tier: 1}}
	}}, changes...)...)
}

func runnerOf(configMap string) func(*atoll.PoolSpec) {
	return h.Pod(runningScript("exec sleep 1d"), naming(configMap, "token"), func(t *corev1.PodTemplateSpec) { t.Spec.ServiceAccountName = "runner" })
}

// ofRunners is what the Pool runners needs.
var ofRunners = []string{"ConfigMap settings", "Secret registry", "Secret token", "ServiceAccount runner"}

// copiesOn names the objects that have been delivered to the scenario's namespace on a member.
func copiesOn(e *h.Env, m *h.Cluster) (copies []string, err error) {
	for _, kind := range parcel.Kinds() {
		list := parcel.NewList(kind)
		err = errors.Join(err, m.List(e.Ctx, list, client.InNamespace(e.Namespace), client.HasLabels{work.LabelDelivered}), meta.EachListItem(list, func(item runtime.Object) error {
			obj, _ := item.(client.Object)
			copies = append(copies, parcel.DependencyOf(obj).String())
			return nil
		}))
	}
	slices.Sort(copies)
	return copies, err
}

func hasCopies(e *h.Env, m *h.Cluster, want ...string) error {
	got, err := copiesOn(e, m)
	return errors.Join(err, h.Equal(got, slices.Sorted(slices.Values(want))))
}

func waitCopies(e *h.Env, m *h.Cluster, want ...string) {
	e.T.Helper()
	e.Eventually("the copies on "+m.Name, func() error { return hasCopies(e, m, want...) })
}

func waitSetting(e *h.Env, m *h.Cluster, name, want string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("ConfigMap %s on %s", name, m.Name), func() error {
		var got corev1.ConfigMap
		return errors.Join(m.Get(e.Ctx, e.Key(name), &got), h.Equal(got.Data["setting"], want))
	})
}

// waitParcels waits until a member's credential reads just these objects of the scenario's namespace on the hub.
func waitParcels(e *h.Env, m *h.Cluster, want ...string) {
	e.T.Helper()
	hub := e.AsAgent(m)
	e.Eventually("the parcels of "+m.Name, func() error {
		var secrets corev1.SecretList
		err, got := hub.List(e.Ctx, &secrets, client.InNamespace(m.Name), client.HasLabels{work.LabelParcelFor}), sets.New[string]()
		for i := range secrets.Items {
			if p := parcel.Open(&secrets.Items[i]); p.Namespace == e.Namespace && p.Object != nil {
				got.Insert(p.Dependency.String())
			}
		}
		return errors.Join(err, h.Equal(sets.List(got), slices.Sorted(slices.Values(want))))
	})
}

// waitUndelivered waits for a Pool's condition Delivered to have a reason and some words, or with "" to be gone.
func waitUndelivered(e *h.Env, pool, reason string, words ...string) {
	e.T.Helper()
	e.WaitPool(pool, "to have the fault "+reason, func(p *atoll.Pool) error {
		c := ptr.Deref(meta.FindStatusCondition(p.Status.Conditions, atoll.ConditionDelivered), metav1.Condition{})
		return errors.Join(h.Equal(c.Reason, reason), mentionsAll(c.Message, words...))
	})
}
