package speed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/bench/internal/desk"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
)

const (
	openSandboxName = "OpenSandbox"
	openSandboxAPI  = "sandbox.opensandbox.io/v1alpha1"
	agentSandboxAPI = "extensions.agents.x-k8s.io/v1beta1"
)

// object is a peer's object, with just the fields that the benchmark uses.
type object[Spec, Status any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

func newObject[Status, Spec any](apiVersion, kind, name string, spec Spec) *object[Spec, Status] {
	return &object[Spec, Status]{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
}

// peerSubject finds out which peer a cluster has.
func peerSubject(ctx context.Context, cluster *kube.Cluster, namespace string) (*subject, error) {
	s, err := openSandbox(ctx, cluster, namespace)
	if apierrors.IsNotFound(err) {
		s, err = agentSandbox(ctx, cluster, namespace)
	}
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the peer's cluster serves neither %s nor %s: install OpenSandbox, or agent-sandbox with its extensions", openSandboxAPI, agentSandboxAPI)
	}
	return s, err
}

func openSandbox(ctx context.Context, cluster *kube.Cluster, namespace string) (*subject, error) {
	type capacity struct {
		BufferMin int `json:"bufferMin"`
		BufferMax int `json:"bufferMax"`
		PoolMin   int `json:"poolMin"`
		PoolMax   int `json:"poolMax"`
	}
	type poolSpec struct {
		Template corev1.PodTemplateSpec `json:"template"`
		Capacity capacity               `json:"capacitySpec"`
	}
	type poolStatus struct{ Total, Available int }
	type warmPool = object[poolSpec, poolStatus]
	type claimSpec struct {
		Pool     string `json:"poolRef"`
		Replicas int    `json:"replicas"`
	}
	type claimStatus struct{ Ready int }
	type claim = object[claimSpec, claimStatus]

	p, err := newPool(ctx, openSandboxName, kube.In[warmPool](cluster, openSandboxAPI, namespace, "pools"),
		newObject[poolStatus](openSandboxAPI, "Pool", poolName, poolSpec{kube.Template(podCPU), capacity{warm, warm, warm, mostPods}}),
		func(p *warmPool, claimed int) bool { return p.Status == poolStatus{warm + claimed, warm} }, cluster, namespace)
	if err != nil {
		return nil, err
	}
	d, err := desk.Open(ctx, "claim", desk.Kind[claim]{
		Claims: kube.In[claim](cluster, openSandboxAPI, namespace, "batchsandboxes"),
		New: func(name string, replicas int) *claim {
			return newObject[claimStatus](openSandboxAPI, "BatchSandbox", name, claimSpec{poolName, replicas})
		},
		Addresses: func(c *claim) (addresses []string) {
			if c.Status.Ready < c.Spec.Replicas || json.Unmarshal([]byte(c.Annotations["sandbox.opensandbox.io/endpoints"]), &addresses) != nil {
				return nil
			}
			return addresses
		},
	})
	return &subject{name: p.name, Desk: d, pool: p}, err
}

func agentSandbox(ctx context.Context, cluster *kube.Cluster, namespace string) (*subject, error) {
	type reference struct {
		Name string `json:"name"`
	}
	type templateSpec struct {
		Template corev1.PodTemplateSpec `json:"podTemplate"`
	}
	type poolSpec struct {
		Replicas int       `json:"replicas"`
		Template reference `json:"sandboxTemplateRef"`
	}
	type poolStatus struct{ Replicas, ReadyReplicas int }
	type warmPool = object[poolSpec, poolStatus]
	type claimSpec struct {
		Pool reference `json:"warmPoolRef"`
	}
	type claimStatus struct {
		Conditions []metav1.Condition
		Sandbox    struct{ PodIPs []string }
	}
	type claim = object[claimSpec, claimStatus]

	templates := kube.In[object[templateSpec, struct{}]](cluster, agentSandboxAPI, namespace, "sandboxtemplates")
	if err := templates.Create(ctx, newObject[struct{}](agentSandboxAPI, "SandboxTemplate", poolName, templateSpec{kube.Template(podCPU)})); err != nil {
		return nil, err
	}
	p, err := newPool(ctx, "agent-sandbox", kube.In[warmPool](cluster, agentSandboxAPI, namespace, "sandboxwarmpools"),
		newObject[poolStatus](agentSandboxAPI, "SandboxWarmPool", poolName, poolSpec{warm, reference{poolName}}),
		func(p *warmPool, _ int) bool { return p.Status == poolStatus{warm, warm} }, cluster, namespace)
	if err != nil {
		return nil, err
	}
	// A claimed pod leaves this pool, whose status looks the same before it has noticed as after it has refilled.
	full := p.full
	p.full = func(ctx context.Context, claimed int) error {
		return errors.Join(kube.Poll(ctx, "the refill of "+p.name, 50*time.Millisecond, func() (bool, error) {
			pods, err := p.pods(ctx)
			return pods >= warm+claimed, err
		}), full(ctx, claimed))
	}
	d, err := desk.Open(ctx, "claim", desk.Kind[claim]{
		Claims: kube.In[claim](cluster, agentSandboxAPI, namespace, "sandboxclaims"),
		New: func(name string, _ int) *claim {
			return newObject[claimStatus](agentSandboxAPI, "SandboxClaim", name, claimSpec{reference{poolName}})
		},
		Addresses: func(c *claim) []string {
			if !meta.IsStatusConditionTrue(c.Status.Conditions, "Ready") {
				return nil
			}
			return c.Status.Sandbox.PodIPs
		},
	})
	return &subject{name: p.name, Desk: d, pool: p, singly: true}, err
}
