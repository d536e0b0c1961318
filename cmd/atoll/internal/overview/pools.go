package overview

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

// Replicas counts replicas by state.
type Replicas struct {
	Desired  int32 `json:"desired"`
	Ready    int32 `json:"ready"`
	Idle     int32 `json:"idle"`
	Claimed  int32 `json:"claimed"`
	Starting int32 `json:"starting"`
	Lost     int32 `json:"lost"`
	// LostClaimed is how many replicas count both as claimed and as lost.
	LostClaimed int32 `json:"lostClaimed,omitempty"`
	// Short is how many are not Ready where they are wanted. A surplus on another member does not make up for them.
	Short int32 `json:"short,omitempty"`
}

func (r *Replicas) add(other Replicas) {
	r.Desired += other.Desired
	r.Ready += other.Ready
	r.Idle += other.Idle
	r.Claimed += other.Claimed
	r.Starting += other.Starting
	r.Lost += other.Lost
	r.LostClaimed += other.LostClaimed
	r.Short += other.Short
}

// Pool is a Pool and its shares.
type Pool struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Replicas  `json:",inline"`
	Unplaced  int32 `json:"unplaced"`
	Waiting   int32 `json:"waiting"`
	// WaitingElsewhere is the part of Waiting that no Claim in the Overview asks for. Claims that were made on a member
	// itself ask for it, or Claims in namespaces that were not read.
	WaitingElsewhere int32 `json:"waitingElsewhere,omitempty"`
	// Busy counts the claimed replicas that a label on their own pod holds, and no Claim.
	Busy int32 `json:"busy,omitempty"`
	// Healthy is the Ready condition, and Reason its reason.
	Healthy bool   `json:"healthy"`
	Reason  string `json:"reason"`
	// Activity is the reason of Progressing, while that is true.
	Activity string `json:"activity,omitempty"`
	// Undelivered says why a dependency is not on the members as the hub has it.
	Undelivered string  `json:"undelivered,omitempty"`
	Shares      []Share `json:"members"`
	// shared is set if Claims in other namespaces may draw on it.
	shared bool
}

// Share is one member's part of a Pool.
type Share struct {
	Member   string `json:"name"`
	Replicas `json:",inline"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
}

// PoolOf condenses a Pool.
func PoolOf(pool *atoll.Pool) Pool {
	s := &pool.Status
	ready := condition(s.Conditions, atoll.ConditionReady)
	p := Pool{
		Namespace: pool.Namespace, Name: pool.Name, Unplaced: s.UnplacedReplicas, Waiting: s.WaitingReplicas, Busy: s.BusyReplicas,
		Healthy: ready.Status == metav1.ConditionTrue, Reason: ready.Reason, Shares: make([]Share, len(s.Members)),
		shared: pool.Spec.Claims != nil && len(pool.Spec.Claims.Namespaces) > 0,
	}
	if c := condition(s.Conditions, atoll.ConditionProgressing); c.Status == metav1.ConditionTrue {
		p.Activity = c.Reason
	}
	if c := meta.FindStatusCondition(s.Conditions, atoll.ConditionDelivered); c != nil {
		p.Undelivered = term.Why(c.Reason, c.Message)
	}
	for i := range s.Members {
		p.Shares[i] = shareOf(&s.Members[i])
		p.add(p.Shares[i].Replicas)
		p.WaitingElsewhere += s.Members[i].WaitingLocal
	}
	p.Desired, p.Ready, p.Idle, p.Claimed = s.DesiredReplicas, s.ReadyReplicas, s.AvailableReplicas, s.ClaimedReplicas
	p.Short = min(p.Desired, max(p.Short+p.Unplaced, p.Desired-p.Ready))
	return p
}

func shareOf(m *atoll.PoolMember) Share {
	return Share{Member: m.Name, Reason: m.Reason, Message: m.Message, Replicas: Replicas{
		Desired: m.Desired, Ready: m.Ready, Idle: m.Available, Claimed: m.Claimed, Starting: m.Starting, Lost: m.Lost,
		LostClaimed: m.LostClaimed, Short: max(0, m.Desired-m.Ready),
	}}
}

// findWaitingElsewhere allows for the Claims in namespaces that were not read. They ask for what a shared Pool is waited for
// beyond what the others ask.
func findWaitingElsewhere(pools []Pool, claims []Claim) {
	asked := map[[2]string]int32{}
	for i := range claims {
		if c := &claims[i]; c.inLine() {
			asked[[2]string{c.GetPoolNamespace(), c.Pool}] += c.Lacks
		}
	}
	for i := range pools {
		if p := &pools[i]; p.shared {
			p.WaitingElsewhere = max(p.WaitingElsewhere, p.Waiting-asked[[2]string{p.Namespace, p.Name}])
		}
	}
}
