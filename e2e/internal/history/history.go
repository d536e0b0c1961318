// Package history records what users can see of Atoll through watches, and checks it against Atoll's promises.
//
// It knows the public API and nothing of how the hub or the agent work. The events of one kind on one cluster are in
// order. Across watches nothing is, so a rule either does not depend on order or allows for how late an event may be.
package history

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Hub is the name of the hub's cluster in a history.
const Hub = "hub"

// Event is one change. It has one of Pool, Claim, Pod and Harmed.
type Event struct {
	// The change happened between NotBefore and At.
	NotBefore, At time.Time
	Cluster       string
	// Gone is set if the object no longer exists.
	Gone bool
	// Relisted is set if changes before this one may have been missed, as after an API server's restart.
	Relisted bool

	Pool  *atoll.Pool
	Claim *atoll.Claim
	Pod   *corev1.Pod
	// Harmed is a pod that the user deleted, or whose node they did. No watch says who deleted a pod.
	Harmed *corev1.Pod
}

// Rule names a promise that a history can break.
type Rule string

// The rules that hold at every moment, and then those that hold once faults have stopped.
const (
	OneHolder     Rule = "one holder"
	UsedOnce      Rule = "a used replica is never offered again"
	LossesCounted Rule = "no replica or address changes without a loss"
	ClaimedStay   Rule = "claimed replicas stay"
	SizeIsLimit   Rule = "a size is a limit"
	WellFormed    Rule = "a Claim's status is consistent"

	NothingLeaks  Rule = "nothing leaks"
	StatusIsTrue  Rule = "status is true"
	NothingStuck  Rule = "no lost wake-up"
	FirstIsServed Rule = "the first in line is served"
)

// Violation is one breach of a Rule.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

type violations []Violation

func (v *violations) add(rule Rule, format string, args ...any) {
	*v = append(*v, Violation{rule, fmt.Sprintf(format, args...)})
}

// place identifies a replica or a pod in the fleet.
type place struct{ member, namespace, name string }

func (p place) String() string { return p.namespace + "/" + p.name + " on " + p.member }

func replicaOf(member string, pod *corev1.Pod) place {
	return place{member, pod.Namespace, pod.Labels[atoll.LabelReplica]}
}

func poolKey(namespace, name string) string { return namespace + "/" + name }

func describe(cluster string, claim *atoll.Claim) string {
	return fmt.Sprintf("Claim %s/%s (%.8s) on %s", claim.Namespace, claim.Name, claim.UID, cluster)
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func ready(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}
