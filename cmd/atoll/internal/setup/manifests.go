package setup

import (
	"io"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/atoll-dev/atoll/deploy"
)

const (
	hubSecret    = "atoll-hub-kubeconfig"
	hubSecretKey = "kubeconfig"
	hubMountPath = "/etc/atoll/hub"
)

// Agent describes the agent that runs in one member.
type Agent struct {
	Settings
	Member        string
	HubKubeconfig []byte
}

// WriteManifests writes all that the member needs, as YAML for kubectl apply.
func (a Agent) WriteManifests(w io.Writer) error {
	s := deploy.Scheme()
	var printer printers.YAMLPrinter
	for _, object := range slices.Concat(deploy.Member(), a.extraRights(), a.objects()) {
		fields, err := manifest(s, object)
		if err != nil {
			return err
		}
		if err := printer.PrintObj(fields, w); err != nil {
			return err
		}
	}
	return nil
}

// extraRights returns the agent's rights for its extras. Once one has been turned off, its binding names nobody, since
// kubectl apply deletes nothing.
func (a Agent) extraRights() (objects []client.Object) {
	for extra, wanted := range a.all() {
		if wanted == nil {
			continue
		}
		for _, object := range extra.Member() {
			if !*wanted {
				unbind(object)
			}
			objects = append(objects, object)
		}
	}
	return objects
}

// unbind has an object name nobody, if it is a binding.
func unbind(object client.Object) {
	switch binding := object.(type) {
	case *rbacv1.ClusterRoleBinding:
		binding.Subjects = nil
	case *rbacv1.RoleBinding:
		binding.Subjects = nil
	}
}

func (a Agent) objects() []client.Object {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: deploy.Namespace, Name: hubSecret},
		Data:       map[string][]byte{hubSecretKey: a.HubKubeconfig},
	}
	deployment := deploy.Agent()
	pod := &deployment.Spec.Template.Spec
	pod.Volumes = []corev1.Volume{
		{Name: "hub", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: hubSecret}}},
	}
	pod.NodeSelector, pod.Tolerations = a.NodeSelector, append(pod.Tolerations, a.Tolerations...)
	for _, name := range a.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	container := &pod.Containers[0]
	container.Image, container.Resources = a.Image, a.Resources
	container.VolumeMounts = []corev1.VolumeMount{{Name: "hub", MountPath: hubMountPath, ReadOnly: true}}
	container.Env = append(container.Env,
		corev1.EnvVar{Name: "CLUSTER_NAME", Value: a.Member},
		corev1.EnvVar{Name: "HUB_KUBECONFIG", Value: path.Join(hubMountPath, hubSecretKey)})
	if len(a.AdmitNamespaces) > 0 {
		container.Args = append(container.Args, "--admit-namespaces="+strings.Join(a.AdmitNamespaces, ","))
	}
	for extra, wanted := range a.all() {
		if ptr.Deref(wanted, false) && extra.AgentFlag != "" {
			container.Args = append(container.Args, extra.AgentFlag)
		}
	}
	if ptr.Deref(a.Gateway, false) && a.NoDialPods {
		container.Args = append(container.Args, "--dial-pods=false")
	}
	return []client.Object{secret, deployment}
}

// manifest returns an object as one would write it: with its kind, and without the empty status that its type adds.
func manifest(s *runtime.Scheme, object client.Object) (*unstructured.Unstructured, error) {
	kind, err := apiutil.GVKForObject(object, s)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	fields := &unstructured.Unstructured{Object: content}
	fields.SetGroupVersionKind(kind)
	return fields, nil
}
