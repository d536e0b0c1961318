package harness

import (
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	ocm "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ClusterSet names the ManagedClusterSet of a fleet whose agents OCM installs. It is empty for any other fleet.
func ClusterSet() string { return os.Getenv("ATOLL_E2E_CLUSTER_SET") }

// bindClusterSet lets the scenario's namespace reach OCM's clusters.
func (e *Env) bindClusterSet() {
	e.T.Helper()
	set := ClusterSet()
	if set == "" {
		return
	}
	types := runtime.NewScheme()
	e.Must(ocm.Install(types))
	hub, err := client.New(e.Hub.Config, client.Options{Scheme: types})
	e.Must(err)
	e.Must(hub.Create(e.Ctx, &ocm.ManagedClusterSetBinding{
		ObjectMeta: e.Meta(set), Spec: ocm.ManagedClusterSetBindingSpec{ClusterSet: set},
	}))
}
