package gateway

// What the gateway may do. hack/generate.sh turns these markers into the roles named atoll-gateway. It patches Claims
// only to note their traffic.
//
// +kubebuilder:rbac:groups=atoll.dev,resources=claims,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=atoll.dev,resources=pools,verbs=get;list;watch
// +kubebuilder:rbac:groups=work.atoll.dev,resources=accesspoints,verbs=list;create;patch;delete
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=atoll-agent,verbs=get
// +kubebuilder:rbac:namespace=atoll-system,groups="",resources=secrets,resourceNames=atoll-gateway,verbs=get;update

// These let it know users as the hub's API server does.
//
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=extension-apiserver-authentication,verbs=get
