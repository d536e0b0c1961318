package revision_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

func mounting(t *testing.T, overrides ...atoll.Override) *revision.Set {
	t.Helper()
	set, err := revision.Compile(&atoll.PoolSpec{Overrides: overrides, Template: &runtime.RawExtension{
		Raw: []byte(`{"spec":{"containers":[{"name":"main","image":"i","volumeMounts":[{"name":"data","mountPath":"/data"}]}]}}`),
	}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestAMountNeedsAVolumeFromTheTemplateOrAnOverride(t *testing.T) {
	const want = `spec.template.spec.containers[0].volumeMounts[0].name: the pod has no volume "data"`
	if err := mounting(t).CheckMounts(); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	if err := mounting(t, atoll.Override{Patch: runtime.RawExtension{Raw: []byte(`{"spec":{"volumes":[{"name":"data"}]}}`)}}).CheckMounts(); err != nil {
		t.Error(err)
	}
}

func TestOnlyWhatAdmissionChangesForANodeIsReported(t *testing.T) {
	layout, _ := mounting(t).For(nil)
	pod := layout.Places[0].Template.Spec.DeepCopy()
	pod.ServiceAccountName, pod.Tolerations = "default", []corev1.Toleration{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute}}
	if admitted := layout.Admit([]*corev1.PodSpec{pod}); admitted != nil {
		t.Errorf("a pod with only the usual additions is reported as %+v", admitted)
	}

	pod.NodeSelector, pod.Overhead = map[string]string{"runtime": "sandbox"}, corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m")}
	pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: "runtime", Operator: corev1.TolerationOpExists})
	admitted := layout.Admit([]*corev1.PodSpec{pod})
	shape := layout.As(admitted).Shapes[0]
	if term := shape.Terms[0][0]; shape.Pods != 1 || shape.Requests[0].Amount != 250 || shape.Tolerations[0] != pod.Tolerations[1] ||
		!term.Matches(labels.Set(pod.NodeSelector)) || term.Matches(labels.Set{}) {
		t.Errorf("the shape is %+v", shape)
	}
	if admitted.Revision = "other"; layout.As(admitted) != layout {
		t.Error("what was admitted of another revision is applied")
	}
}
