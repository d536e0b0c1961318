package v1alpha1

// Labels on pods, Members, namespaces and Secrets.
const (
	// LabelPool names a pod's Pool.
	LabelPool = "atoll.dev/pool"
	// LabelReplica names a pod's replica.
	LabelReplica = "atoll.dev/replica"
	// LabelRole names a pod's role. A Pool with a single template has the one role DefaultRole.
	LabelRole = "atoll.dev/role"
	// LabelRevision is the hash of the templates that a pod was built from.
	LabelRevision = "atoll.dev/revision"
	// LabelClaim names the Claim that holds a pod. It follows the bind, so it may lag.
	LabelClaim = "atoll.dev/claim"
	// LabelClaimUID is the UID of the Claim that holds a pod.
	LabelClaimUID = "atoll.dev/claim-uid"
	// LabelBusy, set to "true" on a pod by itself or its user, has its replica count as claimed.
	LabelBusy = "atoll.dev/busy"
	// LabelEntry is "true" on the entry pod of each instance.
	LabelEntry = "atoll.dev/entry"
	// LabelAvailable is "true" on a pod while its instance is Ready and its replica is available. A Pool of single pods has
	// it only if it delivers a Service.
	LabelAvailable = "atoll.dev/available"
	// LabelMember carries a Member's own name, so that selectors can pick it.
	LabelMember = "atoll.dev/member"
	// LabelAdmit, set to "true" on a member's namespace, lets the agent run pods there.
	LabelAdmit = "atoll.dev/admit"
	// LabelDeliver, set to "true" on an object, lets it travel to members as a Pool's dependency or a Claim's data.
	LabelDeliver = "atoll.dev/deliver"
	// LabelKubeconfig, set to "true" on a Secret in the hosted agent's namespace, has it serve the member of the Secret's
	// name through the kubeconfig under KubeconfigKey.
	LabelKubeconfig = "atoll.dev/kubeconfig"
)

// AnnotationLastTraffic, on a Claim with an idleTimeout, is when the gateway last noted traffic for it, in RFC 3339.
const AnnotationLastTraffic = "atoll.dev/last-traffic"

// Annotations on a Pool.
const (
	// AnnotationIdentity is the Pool's namespace, name and UID as the hub first saw them. Another UID shows that the Pool was
	// restored from a backup.
	AnnotationIdentity = "atoll.dev/identity"
	// AnnotationRestoring is the UID that the Pool had in the backup, while atoll restore is at work on it.
	AnnotationRestoring = "atoll.dev/restoring"
)

// KubeconfigKey is the key of the kubeconfig in a Secret labelled LabelKubeconfig.
const KubeconfigKey = "kubeconfig"

// DefaultRole is the role of the pod of a Pool that has a single template.
const DefaultRole = "main"

// Finalizer holds a Pool or a Member until its shares are gone.
const Finalizer = "atoll.dev/shares"

// Limits that the API enforces.
const (
	// MaxPoolReplicas is the most replicas that a Pool may have.
	MaxPoolReplicas = 100_000
	// MaxReplicaPods is the most pods that a replica may have.
	MaxReplicaPods = 512
	// MaxClaimPods is the most pods that a Claim may hold.
	MaxClaimPods = 2000
)
