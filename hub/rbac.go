package hub

// What the hub may do. hack/generate.sh turns these markers into the roles named atoll-hub.
//
// +kubebuilder:rbac:groups=atoll.dev,resources=pools;members,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=atoll.dev,resources=pools/status;members/status;claims/status,verbs=update
// +kubebuilder:rbac:groups=atoll.dev,resources=claims,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=work.atoll.dev,resources=poolshards;claimroutes,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=work.atoll.dev,resources=memberreports,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=atoll-agent,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// What it may do besides, with delivery on. RBAC cannot limit that to labelled objects, so the hub does.
//
// +kubebuilder:rbac:roleName=atoll-hub-delivery,groups="",resources=secrets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:roleName=atoll-hub-delivery,groups="",resources=configmaps;serviceaccounts;services,verbs=get;list;watch
// +kubebuilder:rbac:roleName=atoll-hub-delivery,groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch
// +kubebuilder:rbac:roleName=atoll-hub-delivery,groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch

// Leader election. Kubernetes cannot limit create to a name.
//
// +kubebuilder:rbac:namespace=atoll-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:namespace=atoll-system,groups=coordination.k8s.io,resources=leases,resourceNames=atoll-hub,verbs=get;update
