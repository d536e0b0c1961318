package members

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/names"
)

// facts is what a Member's status is made from.
type facts struct {
	member *atoll.Member
	health liveness.Health
	// leaseVersion is "" if the agent has never renewed, and report is nil if it has never reported.
	leaseVersion string
	report       *work.MemberReport
	shards       []*work.PoolShard
	// rival describes a second cluster that tries to report as the member, if there is one.
	rival string
	now   time.Time
}

func (f facts) status() atoll.MemberStatus {
	s := atoll.MemberStatus{ObservedGeneration: f.member.Generation, Conditions: slices.Clone(f.member.Status.Conditions)}
	set := func(conditionType string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&s.Conditions, metav1.Condition{
			Type: conditionType, Status: status, Reason: reason, Message: message,
			ObservedGeneration: f.member.Generation, LastTransitionTime: metav1.NewTime(f.now),
		})
	}
	if f.report != nil {
		r := &f.report.Report
		s.Nodes, s.ReadyNodes, s.AgentVersion, s.Orphans = int32(r.Nodes), int32(min(r.ReadyNodes, r.Nodes)), r.AgentVersion, r.Orphans
		s.Delivery, s.NodeLeases, s.SuspectedNodes = r.Delivery, r.NodeLeases, min(int32(r.SuspectedNodes), s.ReadyNodes)
	}

	switch {
	case f.health.Connected:
		set(atoll.ConditionConnected, metav1.ConditionTrue, atoll.ReasonReporting, "")
	case f.leaseVersion == "":
		set(atoll.ConditionConnected, metav1.ConditionFalse, atoll.ReasonNotReporting, "its agent has not connected yet: install it on the member, and read its log")
	default:
		message := "its agent has stopped renewing its Lease: check the agent, its link to the hub, and the member's API server"
		if f.health.Braked {
			message += "; most members fell silent together, so their Claims stay bound and their idle replicas are replaced slowly"
		}
		set(atoll.ConditionConnected, metav1.ConditionFalse, atoll.ReasonMemberUnreachable, message)
		if s.Silence = f.member.Status.Silence; s.Silence == nil || s.Silence.LeaseVersion != f.leaseVersion {
			s.Silence = &atoll.Silence{Since: metav1.NewTime(f.now.Add(time.Second - f.health.Silence)), LeaseVersion: f.leaseVersion}
		}
	}

	switch {
	case f.report == nil || !f.health.Connected:
		set(atoll.ConditionNodesReady, metav1.ConditionUnknown, atoll.ReasonNotReporting, "the agent is not reporting")
	case s.Nodes == 0:
		set(atoll.ConditionNodesReady, metav1.ConditionFalse, atoll.ReasonNoNodes, "the member has no nodes")
	case s.ReadyNodes < s.Nodes:
		set(atoll.ConditionNodesReady, metav1.ConditionFalse, atoll.ReasonNodesNotReady, fmt.Sprintf("%d of %d nodes are NotReady", s.Nodes-s.ReadyNodes, s.Nodes))
	default:
		set(atoll.ConditionNodesReady, metav1.ConditionTrue, atoll.ReasonAllNodesReady, "")
	}

	if f.rival == "" || !f.health.Connected {
		meta.RemoveStatusCondition(&s.Conditions, atoll.ConditionUnique)
	} else {
		set(atoll.ConditionUnique, metav1.ConditionFalse, atoll.ReasonSecondCluster, "a second cluster has this member's credential, and is refused: "+
			names.Clip(f.rival, work.MaxMessageLength)+"; remove the agent there, or run atoll join for it under another name")
	}

	var drained bool
	switch s.Drain, drained = f.drain(); {
	case s.Drain == nil:
		meta.RemoveStatusCondition(&s.Conditions, atoll.ConditionDrained)
	case drained:
		set(atoll.ConditionDrained, metav1.ConditionTrue, atoll.ReasonDrained, "")
	default:
		set(atoll.ConditionDrained, metav1.ConditionFalse, atoll.ReasonDraining,
			fmt.Sprintf("%d idle replicas wait for replacements on other members, and %d claimed ones for their Claims", s.Drain.IdleReplicas, s.Drain.ClaimedReplicas))
	}
	if s.Drain != nil {
		// The time is stored in whole seconds, and a drain must not be forced early.
		s.DrainingSince = cmp.Or(f.member.Status.DrainingSince, &metav1.Time{Time: f.now.Truncate(time.Second).Add(time.Second)})
	}
	return s
}

// drain counts what is left on a member that is being drained or deleted. What is ordered counts, as well as what runs.
func (f facts) drain() (*atoll.DrainProgress, bool) {
	if !state.Draining(f.member) {
		return nil, false
	}
	left := &atoll.DrainProgress{}
	for _, shard := range f.shards {
		if f.health.ClaimsLost(&shard.Spec.Failover) {
			continue
		}
		replicas := int32(shard.Status.Replicas)
		if shard.DeletionTimestamp == nil {
			replicas = max(replicas, shard.Spec.Replicas)
		}
		left.ClaimedReplicas += int32(shard.Status.Claimed)
		left.IdleReplicas += max(0, replicas-int32(shard.Status.Claimed))
	}
	return left, *left == atoll.DrainProgress{}
}
