package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// PoolShard is the hub's order for one member's share of one Pool. One that is being deleted is a tombstone: the only
// thing that makes an agent remove a share.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Pool,type=string,JSONPath=.spec.pool.name
// +kubebuilder:printcolumn:name=Target,type=integer,JSONPath=.spec.placement.target
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.status.ready
// +kubebuilder:printcolumn:name=Claimed,type=integer,JSONPath=.status.claimed
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=.status.obstacle.reason
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type PoolShard struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is written by the hub.
	Spec PoolShardSpec `json:"spec"`
	// Status is written by the agent.
	// +optional
	Status PoolShardStatus `json:"status,omitzero"`
}

// PoolShardList is a list of PoolShards.
//
// +kubebuilder:object:root=true
type PoolShardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PoolShard `json:"items"`
}

// PoolShardSpec is the order, and the hub's own memory of how it came to it.
//
// +structType=atomic
type PoolShardSpec struct {
	Order `json:",inline"`
	// Placement is read only by the hub.
	// +optional
	Placement ShardPlacement `json:"placement,omitzero"`
	// Removes makes this the tombstone of an orphaned share, named by the UID of the PoolShard that it came from.
	// +optional
	Removes types.UID `json:"removes,omitempty"`
}

// Order is what an agent is to do for a Pool. The agent keeps a copy of it in a Share.
type Order struct {
	// Pool is the Pool on the hub.
	Pool PoolRef `json:"pool"`
	// Replicas is how many to keep, claimed ones included.
	Replicas int32 `json:"replicas"`
	// Revision is what new replicas are built from.
	// +optional
	Revision Revision `json:"revision,omitzero"`
	// Recycle is the Pool's.
	// +optional
	Recycle atoll.RecyclePolicy `json:"recycle,omitempty"`
	// Claims are the Pool's rules, for the Claims made on the member. Their namespaces are left out.
	// +optional
	Claims *atoll.ClaimRules `json:"claims,omitempty"`

	// Deliver is the Pool's.
	// +listType=atomic
	// +optional
	Deliver []atoll.Dependency `json:"deliver,omitempty"`

	// Parcels says that the hub has delivery on, and so answers each dependency with a parcel.
	// +optional
	Parcels bool `json:"parcels,omitempty"`

	// PodSecurity holds the Pod Security labels of the Pool's namespace on the hub.
	// +optional
	PodSecurity map[string]string `json:"podSecurity,omitempty"`
	// KeepFinished is the Pool's.
	// +optional
	KeepFinished *metav1.Duration `json:"keepFinished,omitempty"`
	// Access is the Pool's.
	// +optional
	Access *atoll.Access `json:"access,omitempty"`
	// Recovery is the Pool's.
	// +optional
	Recovery atoll.Recovery `json:"recovery,omitzero"`
	// Failover is the Pool's.
	// +optional
	Failover atoll.Failover `json:"failover,omitzero"`
	// Budget is this member's part of a rollout's allowance. With none, outdated replicas stay.
	// +optional
	Budget Budget `json:"budget,omitzero"`
	// Limit is the most replicas that this share could grow to. A Claim for more is Unsatisfiable.
	// +optional
	Limit int32 `json:"limit,omitempty"`
	// TogetherLimit is set while a together Claim is larger than the member can hold as it is. It is then the Limit of such Claims.
	// +optional
	TogetherLimit int32 `json:"togetherLimit,omitempty"`
	// Allowance bounds the member's binds. A hub of the first release sets none, and then only Replicas does.
	// +optional
	Allowance *Allowance `json:"allowance,omitempty"`
	// Exhausted says that the fleet has nothing more to give this member, which allows preemption.
	// +optional
	Exhausted bool `json:"exhausted,omitempty"`
	// Overfull says that an evicted replica would not be replaced here, which rules preemption out.
	// +optional
	Overfull bool `json:"overfull,omitempty"`
	// Evict treats claimed replicas as lost, for a forced drain.
	// +optional
	Evict bool `json:"evict,omitempty"`
	// Draining says that the member is drained or deleted, and EvictAt when Evict is to follow, if it is.
	// +optional
	Draining bool `json:"draining,omitempty"`
	// +optional
	EvictAt Millis `json:"evictAt,omitempty"`
	// Elastic says that the member adds nodes, so that unschedulable pods are given longer.
	// +optional
	Elastic bool `json:"elastic,omitempty"`
	// Trial says that the replicas beyond the estimate of the member's room are only tried, so that an obstacle to them is
	// not remembered.
	// +optional
	Trial bool `json:"trial,omitempty"`
	// Restores is the UID that the Pool had in a backup, while it is being restored. The agent carries on with the share of that
	// Pool, and keeps what its routes held for those that inherit it.
	// +optional
	Restores types.UID `json:"restores,omitempty"`
	// MemberLabels are the Member's, for the memberSelector of Claims made on the member.
	// +optional
	MemberLabels map[string]string `json:"memberLabels,omitempty"`
}

// LimitFor returns the size of the largest Claim of a kind that may wait on the member.
func (o *Order) LimitFor(together bool) int32 {
	if together && o.TogetherLimit > 0 {
		return o.TogetherLimit
	}
	return o.Limit
}

// DeliversService reports whether the Pool lists a Service in deliver.
func (o *Order) DeliversService() bool {
	return slices.ContainsFunc(o.Deliver, func(d atoll.Dependency) bool { return d.Kind == atoll.KindService })
}

// PoolRef identifies a Pool.
type PoolRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// +optional
	UID types.UID `json:"uid,omitempty"`
}

// Revision is what a replica is built from on one member, with overrides applied.
type Revision struct {
	// Hash changes only when a pod would.
	Hash string `json:"hash"`
	// Grouped is set for a Pool with roles. A single template is stored as one role.
	// +optional
	Grouped bool `json:"grouped,omitempty"`
	// +listType=atomic
	Roles []atoll.Role `json:"roles"`
	// DataPath is the Pool's claimData.mountPath.
	// +optional
	DataPath string `json:"dataPath,omitempty"`
	// Gang is the Pool's.
	// +optional
	Gang *atoll.Gang `json:"gang,omitempty"`
}

// HasVolumes reports whether any of its pods has a PersistentVolumeClaim of its own.
func (r *Revision) HasVolumes() bool {
	return slices.ContainsFunc(r.Roles, func(role atoll.Role) bool { return len(role.VolumeClaimTemplates) > 0 })
}

// Budget is an allowance for replacing outdated replicas.
type Budget struct {
	// +optional
	Unavailable int32 `json:"unavailable,omitempty"`
	// +optional
	Surge int32 `json:"surge,omitempty"`
}

// ShardPlacement is what the hub remembers of its last division.
type ShardPlacement struct {
	// Target is the share that the member should end with. Replicas stays above it until the replacements are Ready.
	// +optional
	Target int32 `json:"target"`
	// Policy is a hash of the placement rules under which the member last had its full share. It is empty while
	// the member is joining.
	// +optional
	Policy string `json:"policy,omitempty"`
	// Owed is set from when the member is forced below its share, or starts to be refilled, until it has it again.
	// +optional
	Owed bool `json:"owed,omitempty"`
	// ShortSince is since when the member has been healthy and below its share.
	// +optional
	ShortSince Millis `json:"shortSince,omitempty"`
	// Cramped is written only by a hub of the first release, and a later one clears it.
	// +optional
	Cramped bool `json:"cramped,omitempty"`
	// Closed is set while the member may take no new hub Claims.
	// +optional
	Closed bool `json:"closed,omitempty"`
	// Tier and Weight are the member's, for choosing where a Claim waits.
	// +optional
	Tier int32 `json:"tier,omitempty"`
	// +optional
	Weight int32 `json:"weight,omitempty"`
	// Trial is how the last trial of the member's room stands.
	// +optional
	Trial Trial `json:"trial,omitzero"`
	// Lent is how many replicas the member runs beyond its target, as the surge of members that have no room for one.
	// +optional
	Lent int32 `json:"lent,omitempty"`
}

// Trial records that a member was given replicas for which the estimate saw no suitable node.
type Trial struct {
	// Revision is the hash of the revision that was tried.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Failure is why a replica did not start. No more than Ceiling are tried again until more than Nodes are Ready.
	// +optional
	Failure string `json:"failure,omitempty"`
	// +optional
	Ceiling int32 `json:"ceiling,omitempty"`
	// +optional
	Nodes Count `json:"nodes,omitempty"`
}

// PoolShardStatus is the agent's account of a share, all from one pass.
//
// +structType=atomic
type PoolShardStatus struct {
	// ObservedGeneration is the generation of the order that the counts were made under.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Replicas exist, Ready or not.
	// +optional
	Replicas Count `json:"replicas"`
	// Ready replicas, claimed or not.
	// +optional
	Ready Count `json:"ready"`
	// Available replicas could be bound now.
	// +optional
	Available Count `json:"available"`
	// Claimed replicas are held, Ready or not.
	// +optional
	Claimed Count `json:"claimed"`
	// Routed is how many of the claimed ones hub Claims hold.
	// +optional
	Routed Count `json:"routed,omitempty"`
	// Busy is how many of the claimed ones are held by a pod of their own.
	// +optional
	Busy Count `json:"busy,omitempty"`
	// Growing replicas have an added instance that has not been Ready yet.
	// +optional
	Growing Count `json:"growing,omitempty"`
	// Starting replicas are idle and not Ready, and not stranded.
	// +optional
	Starting Count `json:"starting,omitempty"`
	// Stranded replicas are unavailable because a node is NotReady.
	// +optional
	Stranded Count `json:"stranded,omitempty"`
	// StrandedClaimed is how many of those a Claim holds.
	// +optional
	StrandedClaimed Count `json:"strandedClaimed,omitempty"`
	// Completed replicas are kept until their Claims end, and are in no other count.
	// +optional
	Completed Count `json:"completed,omitempty"`
	// Removing replicas were idle and have been removed, but their pods have yet to be deleted. They are in no other count.
	// +optional
	Removing Count `json:"removing,omitempty"`
	// Updated replicas are of the ordered revision.
	// +optional
	Updated Count `json:"updated,omitempty"`
	// UpdatedReady is how many of those are Ready.
	// +optional
	UpdatedReady Count `json:"updatedReady,omitempty"`
	// Overdue is how many of those are idle and have failed to start, or have not been Ready two minutes after they began.
	// +optional
	Overdue Count `json:"overdue,omitempty"`
	// Outdated replicas are idle and of another revision.
	// +optional
	Outdated Count `json:"outdated,omitempty"`
	// Waiting is how many more replicas Claims here ask for, without those that are Unsatisfiable.
	// +optional
	Waiting Count `json:"waiting,omitempty"`
	// WaitingLocal is the part of Waiting that Claims made on the member ask for.
	// +optional
	WaitingLocal Count `json:"waitingLocal,omitempty"`
	// Starved is the part of Waiting that is worth moving replicas for. It counts only where there is no Line.
	// +optional
	Starved Count `json:"starved,omitempty"`
	// Line is set if the order has an Allowance, and the agent is one that keeps it.
	// +optional
	Line *Line `json:"line,omitempty"`
	// Held counts claimed replicas by priority, for the lowest priorities, lowest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Held []PriorityCount `json:"held,omitempty"`
	// Obstacle is what keeps replicas from starting.
	// +optional
	Obstacle *Obstacle `json:"obstacle,omitempty"`
	// Admitted is set if the member's admission changes what the pods need from a node.
	// +optional
	Admitted *Admitted `json:"admitted,omitempty"`
	// LastFailure is the latest failure of a pod.
	// +optional
	LastFailure *Failure `json:"lastFailure,omitempty"`
	// Undelivered says which dependencies are not on the member as the hub has them.
	// +optional
	Undelivered *Fault `json:"undelivered,omitempty"`

	// Laxer is the Pod Security level that the member's namespace enforces, if that is laxer than the hub's.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Laxer string `json:"laxer,omitempty"`

	// Removed answers a tombstone: nothing of the share is left.
	// +optional
	Removed bool `json:"removed,omitempty"`
}

// MaxHeldPriorities bounds PoolShardStatus.Held.
const MaxHeldPriorities = 16

// PriorityCount is the number of replicas held at one priority.
type PriorityCount struct {
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Priority int32 `json:"priority"`
	Replicas Count `json:"replicas"`
}

// Obstacle is what keeps a member from starting replicas.
type Obstacle struct {
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z]+$`
	Reason string `json:"reason"`
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
	// Ceiling is the most replicas that the member can run. Unset, the obstacle moves nothing.
	// +optional
	Ceiling *Count `json:"ceiling,omitempty"`
}

// Failure describes how a pod failed.
type Failure struct {
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000000000000
	At Millis `json:"at"`
	// +kubebuilder:validation:MaxLength=253
	Pod string `json:"pod"`
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	ExitCode int32 `json:"exitCode,omitempty"`
	// +kubebuilder:validation:MaxLength=128
	Reason string `json:"reason"`
}
