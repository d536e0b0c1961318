package ocm

// With --ocm the hub also has these rights. hack/generate.sh turns these markers into the roles named atoll-hub-ocm.
//
// +kubebuilder:rbac:groups=cluster.open-cluster-management.io,resources=managedclusters;managedclustersets;managedclustersetbindings;placements;placementdecisions,verbs=list;watch
// +kubebuilder:rbac:groups=addon.open-cluster-management.io,resources=managedclusteraddons,resourceNames=atoll,verbs=list;watch
// +kubebuilder:rbac:groups=addon.open-cluster-management.io,resources=clustermanagementaddons,resourceNames=atoll,verbs=get;list;watch
// +kubebuilder:rbac:groups=atoll.dev,resources=members,verbs=create;delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=atoll-agent,verbs=delete

// These let the hub grant agents their namespaces. The hub can bind no role but atoll-member, or one whose rights it has itself.
//
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=rolebindings,verbs=create
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=rolebindings,resourceNames=atoll-agent-ocm,verbs=list;watch;update;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames=atoll-member,verbs=bind

// These let the hub keep agents installed.
//
// +kubebuilder:rbac:namespace=atoll-system,groups=cluster.open-cluster-management.io,resources=placementdecisions,verbs=create;delete
// +kubebuilder:rbac:namespace=atoll-system,groups=cluster.open-cluster-management.io,resources=placementdecisions/status,verbs=update
