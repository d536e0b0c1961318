package parcel

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

var labelled = metav1.ObjectMeta{Name: "a", Labels: map[string]string{atoll.LabelDeliver: "true"}}

func send(source client.Object) Parcel {
	return Open(&corev1.Secret{Data: Of(Address{"team", DependencyOf(source)}, source).Pack()})
}

func TestWhatMustNotTravelDoesNot(t *testing.T) {
	for name, tc := range map[string]struct {
		source client.Object
		want   string
	}{
		"no label":          {&corev1.Secret{}, atoll.ReasonSourceUnlabelled},
		"another value":     {&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{atoll.LabelDeliver: "yes"}}}, atoll.ReasonSourceUnlabelled},
		"a token":           {&corev1.Secret{ObjectMeta: labelled, Type: corev1.SecretTypeServiceAccountToken}, atoll.ReasonSourceRefused},
		"a bootstrap token": {&corev1.Secret{ObjectMeta: labelled, Type: corev1.SecretTypeBootstrapToken}, atoll.ReasonSourceRefused},
		"external IPs":      {&corev1.Service{ObjectMeta: labelled, Spec: corev1.ServiceSpec{ExternalIPs: []string{"192.0.2.1"}}}, atoll.ReasonSourceRefused},
		"too large":         {&corev1.Secret{ObjectMeta: labelled, Data: map[string][]byte{"a": make([]byte, corev1.MaxSecretSize)}}, atoll.ReasonSourceRefused},
	} {
		if got := send(tc.source); got.Object != nil || got.Fault.Reason != tc.want {
			t.Errorf("%s: got the fault %v, want %s", name, got.Fault, tc.want)
		}
	}
}

func TestAnObjectArrivesWithoutWhatItsClusterAndItsToolsGaveIt(t *testing.T) {
	port := corev1.ServicePort{Port: 80, TargetPort: intstr.FromInt32(80)}
	source := &corev1.Service{ObjectMeta: *labelled.DeepCopy(), Spec: corev1.ServiceSpec{ClusterIP: "10.0.0.1", Ports: []corev1.ServicePort{port}}}
	source.UID, source.Labels["app"], source.Spec.Ports[0].NodePort = "uid", "x", 30000
	source.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "all of it"}

	want := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "x"}}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{port}}}
	first := send(source)
	if diff := cmp.Diff(client.Object(want), first.Object, cmpopts.IgnoreTypes(metav1.TypeMeta{})); diff != "" {
		t.Error(diff)
	}
	if source.ResourceVersion = "2"; send(source).Version != first.Version {
		t.Error("the version changed with nothing that travels")
	}
	if source.Labels["app"] = "y"; send(source).Version == first.Version {
		t.Error("the version did not change with a label")
	}
}

func TestARefusalOfASecretIsNotQuoted(t *testing.T) {
	err := Discreet(&corev1.Secret{}, apierrors.NewForbidden(corev1.Resource("secrets"), "a", errors.New("hunter2 is too weak")))
	if !apierrors.IsForbidden(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
