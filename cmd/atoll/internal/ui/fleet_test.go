package ui

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

// fakeFleet stands in for the source. Its members are site-000 and so on, and its Pools ci/pool-00 and so on.
type fakeFleet struct {
	overview.Objects
}

// is makes one condition, which began an hour ago.
func is(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(time.Now().Add(-time.Hour))}
}

// newFleet has healthy members of four nodes, and Pools with four idle replicas on each.
func newFleet(members, pools int) *fakeFleet {
	f := &fakeFleet{overview.Objects{Now: time.Now(), Controller: &overview.Hub{State: overview.HubDeciding}}}
	for i := range members {
		member := &atoll.Member{Status: atoll.MemberStatus{Nodes: 4, ReadyNodes: 4, AgentVersion: "v1.0.0", Conditions: []metav1.Condition{
			is(atoll.ConditionConnected, "True", atoll.ReasonReporting, ""), is(atoll.ConditionNodesReady, "True", atoll.ReasonAllNodesReady, ""),
		}}}
		member.Name, member.Labels = fmt.Sprintf("site-%03d", i), map[string]string{"region": []string{"east", "west"}[i%2]}
		f.Members = append(f.Members, member)
	}
	for i := range pools {
		pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: fmt.Sprintf("pool-%02d", i)}}
		pool.Spec.Replicas = new(int32(4 * members))
		for _, member := range f.Members {
			pool.Status.Members = append(pool.Status.Members, atoll.PoolMember{Name: member.Name, Desired: 4, Ready: 4, Available: 4})
		}
		f.Pools = append(f.Pools, pool)
	}
	return f
}

// share returns a member's share of the first Pool.
func (f *fakeFleet) share(member int) *atoll.PoolMember { return &f.Pools[0].Status.Members[member] }

func (f *fakeFleet) claim(name string, phase atoll.ClaimPhase, ready metav1.Condition) *atoll.Claim {
	claim := &atoll.Claim{Spec: atoll.ClaimSpec{Pool: "pool-00"}, Status: atoll.ClaimStatus{Phase: phase, Conditions: []metav1.Condition{ready}}}
	claim.Namespace, claim.Name, claim.CreationTimestamp = "ci", name, metav1.NewTime(f.Now.Add(-5*time.Minute).Truncate(time.Second))
	f.Claims = append(f.Claims, claim)
	return claim
}

// bound adds the Claims job-0000 and so on, which hold one replica each, on one member after another.
func (f *fakeFleet) bound(n int) *fakeFleet {
	for i := range n {
		share, pod := f.share(i%len(f.Members)), fmt.Sprintf("pool-00-r%04d", i)
		s := &f.claim(fmt.Sprintf("job-%04d", i), atoll.ClaimBound, is(atoll.ConditionReady, "True", atoll.ReasonBound, "")).Status
		s.BoundReplicas, s.ExpiresAt = 1, new(metav1.NewTime(f.Now.Add(55*time.Minute)))
		s.Replicas = []atoll.BoundReplica{{Name: pod, Member: share.Name, Pods: []atoll.BoundPod{{Name: pod, Role: "main", IP: fmt.Sprintf("10.1.%d.%d", i/250, i%250+1)}}}}
		if share.Claimed++; share.Available > 0 {
			share.Available--
		} else {
			share.Desired, share.Ready = share.Desired+1, share.Ready+1
		}
	}
	return f
}

// waiting adds the Claims queued-0000 and so on, which wait for one replica each.
func (f *fakeFleet) waiting(n int) *fakeFleet {
	for i := range n {
		f.claim(fmt.Sprintf("queued-%04d", i), atoll.ClaimPending, is(atoll.ConditionReady, "False", atoll.ReasonPoolExhausted, "no replica is idle"))
		f.Pools[0].Status.WaitingReplicas++
	}
	return f
}

// fail takes some of a member's nodes down, and with each a replica of every Pool, the claimed ones last.
func (f *fakeFleet) fail(member int, nodes int32) *fakeFleet {
	s := &f.Members[member].Status
	s.ReadyNodes -= nodes
	s.Conditions[1] = is(atoll.ConditionNodesReady, "False", atoll.ReasonNodesNotReady, fmt.Sprintf("%d of 4 nodes are NotReady", nodes))
	for _, pool := range f.Pools {
		share := &pool.Status.Members[member]
		share.Lost, share.Ready, share.Available, share.Reason = nodes, share.Ready-nodes, max(0, share.Available-nodes), atoll.ReasonNodesNotReady
		share.LostClaimed = max(0, share.Claimed-share.Ready)
	}
	return f
}

// move records a move in the first Pool.
func (f *fakeFleet) move(from, to int, replicas int32) *fakeFleet {
	s := &f.Pools[0].Status
	s.Moves = append(s.Moves, atoll.Move{Time: metav1.NewTime(f.Now), From: f.Members[from].Name, To: f.Members[to].Name, Replicas: replicas, Reason: atoll.ReasonNodesNotReady})
	return f
}

// gateway adds a replica of the gateway, to which every agent is connected but those named.
func (f *fakeFleet) gateway(without ...string) *fakeFleet {
	var names []string
	for _, member := range f.Members {
		if !slices.Contains(without, member.Name) {
			names = append(names, member.Name)
		}
	}
	f.AccessPoints = append(f.AccessPoints, &work.AccessPoint{Spec: work.AccessPointSpec{
		RenewTime: metav1.NewMicroTime(f.Now.Add(time.Hour)), Agents: work.NewMemberSet(names...),
	}})
	return f
}

// objects returns a copy, in which each Pool adds up its shares as the hub would.
func (f *fakeFleet) objects() overview.Objects {
	o := f.Objects
	o.Pools, o.Claims, o.Members = copies(f.Pools), copies(f.Claims), copies(f.Members)
	for _, pool := range o.Pools {
		s := &pool.Status
		for _, share := range s.Members {
			s.DesiredReplicas, s.ReadyReplicas = s.DesiredReplicas+share.Desired, s.ReadyReplicas+share.Ready
			s.AvailableReplicas, s.ClaimedReplicas = s.AvailableReplicas+share.Available, s.ClaimedReplicas+share.Claimed
		}
		ready := is(atoll.ConditionReady, "True", atoll.ReasonReplicasReady, "")
		if s.ReadyReplicas < s.DesiredReplicas {
			ready = is(atoll.ConditionReady, "False", atoll.ReasonStarting, fmt.Sprintf("%d of %d replicas are Ready", s.ReadyReplicas, s.DesiredReplicas))
		}
		s.Conditions = append(s.Conditions, ready)
	}
	return o
}

func copies[T interface{ DeepCopy() T }](objects []T) (out []T) {
	for _, object := range objects {
		out = append(out, object.DeepCopy())
	}
	return out
}

// eventful has some of everything that the page can show.
func eventful() *fakeFleet {
	f := newFleet(4, 2).bound(9).waiting(3).fail(1, 4).move(1, 0, 2).move(1, 2, 2).gateway().gateway("site-003")
	f.Members[2].Spec.Cordon, f.Pools[1].Status.BusyReplicas = true, 2
	second := f.Pools[1].Status.Members
	f.Members[0].Status.SuspectedNodes = 1
	second[0].Claimed, second[0].Available = 2, 1
	second[3].Starting, second[3].Available, second[3].Ready = 1, 3, 3
	f.Pools[1].Status.Conditions = []metav1.Condition{is(atoll.ConditionDelivered, "False", atoll.ReasonSourceMissing, "site-000: there is no Secret ci/token")}
	guest := f.Claims[0]
	guest.Namespace, guest.Spec.PoolNamespace, guest.Status.NamespaceLimit = "team-a", "ci", new(int32(1))
	f.claim("too-slow", atoll.ClaimFailed, is(atoll.ConditionReady, "False", atoll.ReasonBindTimeout, "it was not bound within 30s"))
	return f
}
