package spoke

// What an agent may do on its member. hack/generate.sh turns these markers into the roles named atoll-agent.
//
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch;create
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=work.atoll.dev,resources=shares;ledgers,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=work.atoll.dev,resources=shares/status;shares/finalizers,verbs=update
// +kubebuilder:rbac:groups=atoll.dev,resources=claims,verbs=get;list;watch;delete
// +kubebuilder:rbac:groups=atoll.dev,resources=claims/status,verbs=update
// +kubebuilder:rbac:groups="",resources=events,verbs=get;list;create;patch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Leader election. Kubernetes cannot limit create to a name.
//
// +kubebuilder:rbac:namespace=atoll-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:namespace=atoll-system,groups=coordination.k8s.io,resources=leases,resourceNames=atoll-agent-leader,verbs=get;update

// What it may do there besides, once it is to serve the gateway.
//
// +kubebuilder:rbac:roleName=atoll-agent-gateway,groups="",resources=pods/exec;pods/portforward,verbs=create
// +kubebuilder:rbac:roleName=atoll-agent-gateway,groups="",resources=pods/log,verbs=get

// What it may do there besides, with delivery on.
//
// +kubebuilder:rbac:roleName=atoll-agent-delivery,groups="",resources=configmaps;secrets;serviceaccounts;services,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:roleName=atoll-agent-delivery,groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:roleName=atoll-agent-delivery,groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:roleName=atoll-agent-delivery,groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:roleName=atoll-agent-delivery,groups="",resources=namespaces,verbs=patch
// +kubebuilder:rbac:roleName=atoll-agent-delivery,groups=scheduling.volcano.sh,resources=podgroups,verbs=create;patch

// What it may do there besides, to see a dead node early.
//
// +kubebuilder:rbac:roleName=atoll-agent-node-leases,namespace=kube-node-lease,groups=coordination.k8s.io,resources=leases,verbs=get;list;watch

// What an agent may do on the hub. The role atoll-member is bound only in the member's own namespace.
//
// +kubebuilder:rbac:roleName=atoll-member,groups=work.atoll.dev,resources=poolshards;claimroutes,verbs=get;list;watch
// +kubebuilder:rbac:roleName=atoll-member,groups=work.atoll.dev,resources=poolshards/status;claimroutes/status,verbs=update
// +kubebuilder:rbac:roleName=atoll-member,groups=work.atoll.dev,resources=memberreports,verbs=create
// +kubebuilder:rbac:roleName=atoll-member,groups=work.atoll.dev,resources=memberreports,resourceNames=atoll-agent,verbs=get;update
// +kubebuilder:rbac:roleName=atoll-member,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:roleName=atoll-member,groups=coordination.k8s.io,resources=leases,resourceNames=atoll-agent,verbs=get;update

// What a hosted agent may do on the hub besides: read its members' kubeconfigs, report on them, and elect a leader.
//
// +kubebuilder:rbac:roleName=atoll-hosted,namespace=atoll-system,groups="",resources=secrets,verbs=list;watch
// +kubebuilder:rbac:roleName=atoll-hosted,namespace=atoll-system,groups="";events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:roleName=atoll-hosted,namespace=atoll-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:roleName=atoll-hosted,namespace=atoll-system,groups=coordination.k8s.io,resources=leases,resourceNames=atoll-agent-leader,verbs=get;update
