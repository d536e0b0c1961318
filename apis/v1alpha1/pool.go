package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pool keeps replicas of a pod, or of a group of pods in roles, spread over the members.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=atoll
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters, since it becomes a label"
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.status.desiredReplicas
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.status.readyReplicas
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=.status.availableReplicas
// +kubebuilder:printcolumn:name=Claimed,type=integer,JSONPath=.status.claimedReplicas
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=.status.updatedReplicas,priority=1
// +kubebuilder:printcolumn:name=Unplaced,type=integer,JSONPath=.status.unplacedReplicas
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the Pool should be.
	Spec PoolSpec `json:"spec"`
	// Status is what the members report, added up by the hub.
	// +kubebuilder:default={observedGeneration:0}
	// +optional
	Status PoolStatus `json:"status,omitzero"`
}

// PoolList is a list of Pools.
//
// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Pool `json:"items"`
}

// PoolSpec says what a replica is, how many to keep, where, and how to repair them.
//
// +kubebuilder:validation:XValidation:rule="has(self.template) || has(self.roles)",message="set template, or roles for a group of pods",fieldPath=.template,reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!(has(self.template) && has(self.roles))",message="set either template or roles, not both",fieldPath=.roles,reason=FieldValueForbidden
// +kubebuilder:validation:XValidation:rule="!has(self.buffer) || has(self.maxReplicas)",message="a Pool with a buffer needs maxReplicas",fieldPath=.maxReplicas,reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.maxReplicas) || self.maxReplicas >= self.replicas",message="must be at least replicas",fieldPath=.maxReplicas
// +kubebuilder:validation:XValidation:rule="!has(self.schedules) || has(self.maxReplicas) || self.schedules.all(s, !has(s.buffer))",message="a Pool whose schedules have a buffer needs maxReplicas",fieldPath=.maxReplicas,reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.schedules) || !has(self.maxReplicas) || self.schedules.all(s, !has(s.replicas) || s.replicas <= self.maxReplicas)",message="must be at least the replicas of each schedule",fieldPath=.maxReplicas
type PoolSpec struct {
	// Replicas counts claimed ones too. It is the Pool's size, or its floor when there is a buffer.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// MaxReplicas caps the size. It is required with a buffer. No bind exceeds it, though a move may run more idle pods for a while.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
	// Buffer makes the Pool follow demand, with idle replicas kept warm on top of claimed and waiting ones.
	// +optional
	Buffer *Buffer `json:"buffer,omitempty"`
	// Schedules change the size or the buffer by the clock. The first that is active applies.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.all(s, self.exists_one(o, o.name == s.name))",message="give each schedule a name of its own"
	// +optional
	Schedules []Schedule `json:"schedules,omitempty"`

	// Template is the pod template of a single-pod replica. The hub checks it, and reports a mistake as InvalidTemplate.
	// +optional
	Template *runtime.RawExtension `json:"template,omitempty"`
	// Roles makes each replica a group of pods, all on one member.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:XValidation:rule="self.map(r, r.instances * (1 + r.workers)).sum() <= 512",message="a replica may have at most 512 pods: lower instances or workers"
	// +kubebuilder:validation:XValidation:rule="self.all(r, !has(r.startsAfter) || r.startsAfter.all(n, n != r.name && self.exists(o, o.name == n)))",message="startsAfter must name other roles of this Pool"
	// +optional
	Roles []Role `json:"roles,omitempty"`
	// Gang makes each replica a gang for Volcano or Kueue.
	// +optional
	Gang *Gang `json:"gang,omitempty"`

	// KeepFinished is how long a pod that has ended stays for its logs. A member keeps the latest 20. Left out, none stays.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	KeepFinished *metav1.Duration `json:"keepFinished,omitempty"`

	// Recycle says what becomes of a released replica: Delete replaces it, Reuse hands it out again as it is.
	// +kubebuilder:default=Delete
	// +optional
	Recycle RecyclePolicy `json:"recycle,omitempty"`
	// Claims sets rules for this Pool's Claims, and lets other namespaces make them.
	// +optional
	Claims *ClaimRules `json:"claims,omitempty"`

	// ClaimData lets Claims put files into the pods that they hold. Left out, a Claim can carry no data.
	// +optional
	ClaimData *DataMount `json:"claimData,omitempty"`

	// Deliver lists objects of this namespace to deliver to the members, besides those that the templates name. Pods wait for them.
	// +listType=map
	// +listMapKey=kind
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Deliver []Dependency `json:"deliver,omitempty"`

	// VolumeClaimTemplates gives each pod a PersistentVolumeClaim for each entry, which outlives the pod and goes with the replica.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	VolumeClaimTemplates []runtime.RawExtension `json:"volumeClaimTemplates,omitempty"`
	// Access says what a holder may do through the gateway. Left out, it may do nothing.
	// +optional
	Access *Access `json:"access,omitempty"`
	// Recovery says how a member repairs a replica.
	// +kubebuilder:default={}
	// +optional
	Recovery Recovery `json:"recovery,omitzero"`
	// Placement says how replicas are divided over the members.
	// +kubebuilder:default={}
	// +optional
	Placement Placement `json:"placement,omitzero"`
	// Failover says when replicas leave a failing member, and when they return.
	// +kubebuilder:default={}
	// +optional
	Failover Failover `json:"failover,omitzero"`
	// Rollout paces the replacement of idle replicas after a template changes.
	// +kubebuilder:default={}
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
	// Overrides patch the pod templates for some members, in order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Overrides []Override `json:"overrides,omitempty"`
}

// Buffer is the number of idle replicas to keep warm: percent of the claimed ones, rounded up, between min and max.
//
// +kubebuilder:validation:XValidation:rule="!has(self.max) || !has(self.min) || self.min <= self.max",message="must not be above max",fieldPath=.min
type Buffer struct {
	// Min is the least number of idle replicas. With 0, replicas start cold for a waiting Claim.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Min int32 `json:"min,omitempty"`
	// Max is the most idle replicas that percent may ask for. Left out, there is no limit.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Max *int32 `json:"max,omitempty"`
	// Percent of the claimed replicas raises min, up to max.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Percent int32 `json:"percent,omitempty"`
	// ScaleDownDelay is how long demand must stay lower before the Pool shrinks.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	ScaleDownDelay *metav1.Duration `json:"scaleDownDelay,omitempty"`
}

// Role is one kind of pod in a group. Each of its instances is an entry pod and its workers.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minAvailable) || self.minAvailable <= self.instances",message="must not be above instances",fieldPath=.minAvailable
// +kubebuilder:validation:XValidation:rule="!has(self.workerTemplate) || self.workers > 0",message="has no effect without workers: set workers or remove it",fieldPath=.workerTemplate
type Role struct {
	// Name is a DNS label, unique in the Pool.
	Name RoleName `json:"name"`
	// Instances is the number of instances in each replica. A change adds or removes instances in place.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=512
	// +optional
	Instances *int32 `json:"instances,omitempty"`
	// MinAvailable instances must be Ready for the replica to be available. Left out, all must be.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=512
	// +optional
	MinAvailable *int32 `json:"minAvailable,omitempty"`
	// Workers is the number of pods in an instance besides its entry pod.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=511
	// +optional
	Workers int32 `json:"workers,omitempty"`
	// StartsAfter names roles that must be available before this role's pods are created.
	// +listType=set
	// +kubebuilder:validation:MaxItems=15
	// +optional
	StartsAfter []RoleName `json:"startsAfter,omitempty"`
	// Template is the entry pod's template.
	Template runtime.RawExtension `json:"template"`
	// WorkerTemplate is the workers' template. Left out, they use template.
	// +optional
	WorkerTemplate *runtime.RawExtension `json:"workerTemplate,omitempty"`

	// VolumeClaimTemplates are added to the Pool's for this role's pods. One of the same name takes the place of the Pool's.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	VolumeClaimTemplates []runtime.RawExtension `json:"volumeClaimTemplates,omitempty"`
}

// RoleName names a role.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type RoleName string

// RecyclePolicy says what becomes of a released replica.
//
// +kubebuilder:validation:Enum=Delete;Reuse
type RecyclePolicy string

// The recycle policies.
const (
	RecycleDelete RecyclePolicy = "Delete"
	RecycleReuse  RecyclePolicy = "Reuse"
)

// RecoveryPolicy says how much of a replica is recreated when one of its pods fails.
//
// +kubebuilder:validation:Enum=None;RoleRecreate;GroupRecreate
type RecoveryPolicy string

// The recovery policies.
const (
	RecoveryNone          RecoveryPolicy = "None"
	RecoveryRoleRecreate  RecoveryPolicy = "RoleRecreate"
	RecoveryGroupRecreate RecoveryPolicy = "GroupRecreate"
)

// Recovery says how a member repairs a replica.
type Recovery struct {
	// Policy None refills a lost pod and leaves restarts to the kubelet. RoleRecreate recreates the pod's instance and
	// GroupRecreate its replica; both also act on a container restart.
	// +kubebuilder:default=None
	// +optional
	Policy RecoveryPolicy `json:"policy,omitempty"`
	// GracePeriod is how long a restarted container may take to be Ready again.
	// +kubebuilder:default="0s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`
	// Timeout is how long a replica that was available may be unavailable before it is lost.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// StartupTimeout is the same for a replica that never was available. Left out, there is no limit.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	StartupTimeout *metav1.Duration `json:"startupTimeout,omitempty"`
}

// Rollout paces the replacement of idle replicas. Claimed ones finish on their old revision.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.maxUnavailable) && has(self.maxSurge) && string(self.maxUnavailable) in ['0', '0%'] && string(self.maxSurge) in ['0', '0%'])",message="maxSurge and maxUnavailable must not both be zero",fieldPath=.maxSurge
type Rollout struct {
	// MaxUnavailable is how many idle replicas may be unavailable across the fleet: a number, or a percentage rounded down.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0 to 100000 or a percentage up to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// MaxSurge is how many extra replicas may run across the fleet: a number, or a percentage of the idle ones rounded up.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 100000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0 to 100000 or a percentage up to 100%"
	// +optional
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxMembers is how many members may update at once. Left out, all may.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MaxMembers *int32 `json:"maxMembers,omitempty"`
	// Paused stops the replacement of replicas. Scaling, repair and failover go on.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// Override patches pod templates on the members that it selects.
type Override struct {
	// Selector picks members by label. Left out, it picks all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Role limits the patch to one role. Left out, it applies to every role.
	// +optional
	Role RoleName `json:"role,omitempty"`
	// Patch is a strategic merge patch on the pod template, and on the worker template.
	Patch runtime.RawExtension `json:"patch"`
}
