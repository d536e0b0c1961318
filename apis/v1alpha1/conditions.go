package v1alpha1

// Condition types.
const (
	// ConditionReady is true on a Pool whose desired replicas are Ready on members that report, and on a Bound Claim.
	ConditionReady = "Ready"
	// ConditionPlaced is true on a Pool when every desired replica has a member.
	ConditionPlaced = "Placed"
	// ConditionProgressing is true on a Pool while it scales, moves replicas or rolls out.
	ConditionProgressing = "Progressing"
	// ConditionReconciling is present on a Pool that is not yet what its spec asks for, as kstatus expects.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present on a Pool whose spec must be corrected, as kstatus expects.
	ConditionStalled = "Stalled"
	// ConditionMetadataApplied is present, and false, on a Claim whose podMetadata a member has refused.
	ConditionMetadataApplied = "MetadataApplied"
	// ConditionDelivered is present, and false, on a Pool of which a dependency is not delivered as the hub has it.
	ConditionDelivered = "Delivered"
	// ConditionDataDelivered is present, and false, on a Claim whose pods lack some of its data.
	ConditionDataDelivered = "DataDelivered"
	// ConditionDisruption is present, and true, on a Claim that is likely to lose a replica to something that is planned.
	ConditionDisruption = "Disruption"
	// ConditionConnected is true on a Member whose agent renews its Lease.
	ConditionConnected = "Connected"
	// ConditionNodesReady is true on a Member that has nodes, all of them Ready.
	ConditionNodesReady = "NodesReady"
	// ConditionUnique is present, and false, on a Member as which a second cluster tries to report.
	ConditionUnique = "Unique"
	// ConditionDrained is present on a Member that is being drained, and true once it runs no replica.
	ConditionDrained = "Drained"
)

// Reasons of a Claim's Ready condition.
const (
	ReasonBound             = "Bound"
	ReasonCompleted         = "Completed"
	ReasonExpired           = "Expired"
	ReasonPoolNotFound      = "PoolNotFound"
	ReasonPoolExhausted     = "PoolExhausted"
	ReasonStarting          = "Starting"
	ReasonNoEligibleMember  = "NoEligibleMember"
	ReasonUnsatisfiable     = "Unsatisfiable"
	ReasonPreempting        = "Preempting"
	ReasonPreempted         = "Preempted"
	ReasonReplicaLost       = "ReplicaLost"
	ReasonMemberUnreachable = "MemberUnreachable"
	ReasonBindTimeout       = "BindTimeout"
	ReasonNotAllowed        = "NotAllowed"
	ReasonOverQuota         = "OverQuota"
)

// ReasonMetadataRefused is the reason of a Claim's MetadataApplied condition.
const ReasonMetadataRefused = "MetadataRefused"

// Reasons of a Claim's Disruption condition.
const (
	ReasonNodeCordoned   = "NodeCordoned"
	ReasonNodeGoing      = "NodeGoing"
	ReasonMemberDraining = "MemberDraining"
)

// Reasons of a Pool's Delivered condition, and of a Claim's DataDelivered.
const (
	ReasonSourceUnlabelled = "SourceUnlabelled"
	ReasonSourceMissing    = "SourceMissing"
	ReasonSourceRefused    = "SourceRefused"
	ReasonNameTaken        = "NameTaken"
	ReasonDeliveryOff      = "DeliveryOff"
	ReasonDeliveryFailed   = "DeliveryFailed"
)

// Reasons of a Pool's conditions. ReasonStarting and ReasonNoEligibleMember appear there too.
const (
	ReasonReplicasReady    = "ReplicasReady"
	ReasonAllPlaced        = "AllPlaced"
	ReasonNoRoom           = "NoRoom"
	ReasonInvalidTemplate  = "InvalidTemplate"
	ReasonInvalidPlacement = "InvalidPlacement"
	ReasonInvalidSchedule  = "InvalidSchedule"
	ReasonScaling          = "Scaling"
	ReasonRollingOut       = "RollingOut"
	ReasonRolloutPaused    = "RolloutPaused"
	ReasonRolloutStalled   = "RolloutStalled"
	ReasonSettled          = "Settled"
	ReasonDeleting         = "Deleting"
	// ReasonRestored is also that of the Claims that wait for such a Pool.
	ReasonRestored = "Restored"
)

// Reasons why a member holds less of a Pool than it otherwise would. ReasonMemberUnreachable and ReasonNoRoom
// appear there too.
const (
	ReasonNotSelected          = "NotSelected"
	ReasonNotReporting         = "NotReporting"
	ReasonCordoned             = "Cordoned"
	ReasonDraining             = "Draining"
	ReasonAtMaximum            = "AtMaximum"
	ReasonAwaitingFailback     = "AwaitingFailback"
	ReasonNodesNotReady        = "NodesNotReady"
	ReasonUnschedulable        = "Unschedulable"
	ReasonNamespaceNotAdmitted = "NamespaceNotAdmitted"
	ReasonQuotaExceeded        = "QuotaExceeded"
	ReasonPodRefused           = "PodRefused"
	ReasonImagePullFailed      = "ImagePullFailed"
	ReasonMissingDependency    = "MissingDependency"
	ReasonLedgerUnavailable    = "LedgerUnavailable"
	ReasonNotScheduled         = "NotScheduled"
	ReasonStartFailed          = "StartFailed"
)

// Reasons why replicas moved, besides the reasons why a member holds less.
const (
	ReasonRebalanced   = "Rebalanced"
	ReasonClaimWaiting = "ClaimWaiting"
)

// Reasons of a Member's conditions. ReasonNotReporting, ReasonMemberUnreachable, ReasonNodesNotReady and
// ReasonDraining appear there too.
const (
	ReasonReporting     = "Reporting"
	ReasonAllNodesReady = "AllNodesReady"
	ReasonNoNodes       = "NoNodes"
	ReasonDrained       = "Drained"
	ReasonSecondCluster = "SecondCluster"
)
