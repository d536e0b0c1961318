package parcel

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// kind is how one kind of object travels.
type kind struct {
	object client.Object
	list   client.ObjectList
}

var kinds = map[atoll.DependencyKind]kind{
	atoll.KindConfigMap:           {&corev1.ConfigMap{}, &corev1.ConfigMapList{}},
	atoll.KindSecret:              {&corev1.Secret{}, &corev1.SecretList{}},
	atoll.KindServiceAccount:      {&corev1.ServiceAccount{}, &corev1.ServiceAccountList{}},
	atoll.KindService:             {&corev1.Service{}, &corev1.ServiceList{}},
	atoll.KindNetworkPolicy:       {&networkingv1.NetworkPolicy{}, &networkingv1.NetworkPolicyList{}},
	atoll.KindPodDisruptionBudget: {&policyv1.PodDisruptionBudget{}, &policyv1.PodDisruptionBudgetList{}},
}

// Kinds lists the kinds that travel.
func Kinds() []atoll.DependencyKind { return slices.Sorted(maps.Keys(kinds)) }

// New returns an empty object of one of the Kinds.
func New(k atoll.DependencyKind) client.Object { return Clone(kinds[k].object) }

// NewList returns an empty list of one of the Kinds.
func NewList(k atoll.DependencyKind) client.ObjectList { return Clone(kinds[k].list) }

// Clone returns a deep copy.
func Clone[T runtime.Object](obj T) T {
	clone, _ := obj.DeepCopyObject().(T)
	return clone
}

// DependencyOf names an object of one of the Kinds.
func DependencyOf(obj client.Object) atoll.Dependency {
	return atoll.Dependency{Kind: atoll.DependencyKind(reflect.TypeOf(obj).Elem().Name()), Name: obj.GetName()}
}

// Content returns what travels of an object, without its metadata and whatever its cluster has assigned to it. The result
// shares memory with the object. A copy is never immutable, so that it can follow a source that is made anew.
func Content(obj client.Object) client.Object {
	switch o := obj.(type) {
	case *corev1.ConfigMap:
		return &corev1.ConfigMap{Data: o.Data, BinaryData: o.BinaryData}
	case *corev1.Secret:
		return &corev1.Secret{Type: o.Type, Data: o.Data}
	case *corev1.ServiceAccount:
		return &corev1.ServiceAccount{ImagePullSecrets: o.ImagePullSecrets, AutomountServiceAccountToken: o.AutomountServiceAccountToken}
	case *corev1.Service:
		return &corev1.Service{Spec: unassigned(o.Spec)}
	case *networkingv1.NetworkPolicy:
		return &networkingv1.NetworkPolicy{Spec: o.Spec}
	case *policyv1.PodDisruptionBudget:
		return &policyv1.PodDisruptionBudget{Spec: o.Spec}
	default:
		panic(fmt.Sprintf("a %T does not travel", obj))
	}
}

func unassigned(spec corev1.ServiceSpec) corev1.ServiceSpec {
	if spec.ClusterIP != corev1.ClusterIPNone {
		spec.ClusterIP = ""
	}
	spec.ClusterIPs, spec.IPFamilies, spec.HealthCheckNodePort, spec.Ports = nil, nil, 0, slices.Clone(spec.Ports)
	for i := range spec.Ports {
		spec.Ports[i].NodePort = 0
	}
	return spec
}

// refusal says why an object never travels, and what to do instead. It returns "" for one that may.
func refusal(obj client.Object) string {
	switch o := obj.(type) {
	case *corev1.Secret:
		if o.Type == corev1.SecretTypeServiceAccountToken || o.Type == corev1.SecretTypeBootstrapToken || o.Type == work.ParcelType {
			return fmt.Sprintf("is of the type %s, which never travels: put what the pods need in a Secret of its own", o.Type)
		}
	case *corev1.Service:
		if len(o.Spec.ExternalIPs) > 0 {
			return "has externalIPs, with which it could take a member's traffic: remove them, or make the Service on each member"
		}
	}
	return ""
}

// PullSecrets returns the Secrets that an object needs in turn: those that a ServiceAccount pulls images with.
func PullSecrets(obj client.Object) (secrets []atoll.Dependency) {
	if account, ok := obj.(*corev1.ServiceAccount); ok {
		for _, secret := range account.ImagePullSecrets {
			secrets = append(secrets, atoll.Dependency{Kind: atoll.KindSecret, Name: secret.Name})
		}
	}
	return secrets
}

// toolMarks begin the keys by which Atoll and deployment tools know their own objects. On a copy they would have a member's
// tools prune it, and kubectl's holds the whole object once more.
var toolMarks = []string{
	"atoll.dev/", "work.atoll.dev/", "kubectl.kubernetes.io/", "applyset.kubernetes.io/", "argocd.argoproj.io/",
	"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "meta.helm.sh/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/",
}

func withoutToolMarks(marks map[string]string) map[string]string {
	marks = maps.Clone(marks)
	maps.DeleteFunc(marks, func(key, _ string) bool {
		return slices.ContainsFunc(toolMarks, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	return marks
}
