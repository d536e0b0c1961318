package explain

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/internal/term"
)

// In advice, {members}, {pool} and {namespace} stand for the names at hand.
const (
	lookAtPool   = "See why the Pool has no more: atoll explain pool {pool} -n {namespace}"
	lookAtAgent  = "Run atoll doctor on {members}. If it passes there, check the link to the hub."
	notObserved  = "Nothing has acted on it yet. If this lasts, run atoll doctor."
	restoreFirst = "To give the Claims their pods back: atoll restore -f BACKUP"
	correctField = "Correct the field that the message names. atoll plan -f FILE checks a file first."
)

// shareAdvice is for the reasons why a member holds less. Those that need no action have none.
var shareAdvice = map[string]string{
	atoll.ReasonNotReporting:         lookAtAgent,
	atoll.ReasonMemberUnreachable:    lookAtAgent,
	atoll.ReasonNodesNotReady:        "Repair the nodes of {members}.",
	atoll.ReasonCordoned:             "To use {members} again: atoll uncordon",
	atoll.ReasonDraining:             "To call off the drain of {members}: atoll uncordon",
	atoll.ReasonAwaitingFailback:     "Wait: {members} will be refilled after failover.failbackAfter.",
	atoll.ReasonUnschedulable:        "On {members}, see what the scheduler says: kubectl -n {namespace} get events",
	atoll.ReasonNamespaceNotAdmitted: "On {members}, create the namespace if need be, and: kubectl label namespace {namespace} atoll.dev/admit=true",
	atoll.ReasonQuotaExceeded:        "On {members}, raise the quota: kubectl -n {namespace} describe resourcequota",
	atoll.ReasonPodRefused:           "Change the template, or the policy that refuses its pods on {members}.",
	atoll.ReasonImagePullFailed:      "Check the image's name, and that {members} may pull it.",
	atoll.ReasonMissingDependency:    "On {members}, create what the message names: in namespace {namespace}, unless it is a RuntimeClass or a PriorityClass.",
	atoll.ReasonNotScheduled:         "On {members}, see why no scheduler takes the pods: kubectl -n {namespace} describe pods -l atoll.dev/pool={pool}",
	atoll.ReasonStartFailed:          "On {members}, see what the kubelet says: kubectl -n {namespace} get events",
	atoll.ReasonDeliveryOff:          "Turn delivery on for the hub, and for the agent of {members}: atoll join NAME --delivery",
	atoll.ReasonLedgerUnavailable:    "Run atoll doctor on {members}, and read the agent's log.",
}

var conditionAdvice = map[string]string{
	atoll.ReasonInvalidTemplate:  correctField,
	atoll.ReasonInvalidPlacement: correctField,
	atoll.ReasonInvalidSchedule:  correctField,
	atoll.ReasonNoRoom:           "Add nodes or members, lower the template's requests, or raise a preference's maxReplicas. Try it with atoll plan.",
	atoll.ReasonNoEligibleMember: "Compare spec.placement with the Members: kubectl get members --show-labels",
	atoll.ReasonStarting:         "Wait for the pods to be Ready. If they stay unready, look at them on the member: kubectl -n {namespace} get pods -l atoll.dev/pool={pool}",
	atoll.ReasonRestored:         restoreFirst,
	atoll.ReasonRolloutPaused:    "To go on with the rollout, unset spec.rollout.paused.",
	atoll.ReasonRolloutStalled:   "Do as the message says, or apply the old template to roll back.",
	atoll.ReasonDeleting:         "The Pool goes with its last Claim. atoll status {pool} -n {namespace} lists those on the hub.",
}

var claimAdvice = map[string][]string{
	overview.ReasonNotObserved:   {notObserved},
	atoll.ReasonPoolNotFound:     {"Create the Pool {pool} in namespace {namespace}, or make the Claim anew with the right name."},
	atoll.ReasonPoolExhausted:    {"Release a Claim, or raise the Pool's replicas or maxReplicas.", lookAtPool},
	atoll.ReasonStarting:         {"Wait. To bind sooner next time, raise the Pool's buffer.min."},
	atoll.ReasonNoEligibleMember: {"Compare spec.memberSelector with the Members: kubectl get members --show-labels", lookAtPool},
	atoll.ReasonUnsatisfiable:    {"Ask for fewer replicas, or make the Pool larger."},
	atoll.ReasonNotAllowed:       {"Do as the message says. The rules are in the Pool's spec.claims, and the Claim blocks nobody meanwhile."},
	atoll.ReasonOverQuota:        {"Release another Claim of this namespace, or ask the Pool's owner for a higher limit."},
	atoll.ReasonPreempting:       {"Wait for the replacements of the preempted replicas to start."},
	atoll.ReasonPreempted:        {"Make the Pool larger, or claim with a higher priority."},
	atoll.ReasonReplicaLost:      {"Read the Claim's addresses again once it is Bound.", lookAtPool},
	atoll.ReasonMemberUnreachable: {
		"Its pods on the silent member may still run. It is given others after failover.claimGracePeriod, unless its onLoss is Fail.",
	},
	atoll.ReasonRestored:    {restoreFirst},
	atoll.ReasonBindTimeout: {lookAtPool},
	atoll.ReasonExpired:     {"To keep replicas for longer, raise spec.ttl before it runs out."},
}

// steps is advice with the names filled in, each once.
type steps struct {
	namespace, pool string
	list            []string
}

func (s *steps) add(advice string, members ...string) {
	advice = strings.NewReplacer("{members}", term.Some(members), "{pool}", s.pool, "{namespace}", s.namespace).Replace(advice)
	if advice != "" && !slices.Contains(s.list, advice) {
		s.list = append(s.list, advice)
	}
}

// hubAdvice comes before all other advice, since no status is current while the hub's controller is not deciding.
func hubAdvice(hub *overview.Hub) string {
	if hub == nil || hub.State != overview.HubNotDeciding {
		return ""
	}
	return "All of this may be out of date: " + hub.Message + ". First " + hub.Remedy
}

func poolAdvice(pool *atoll.Pool, e *Pool, hub *overview.Hub) *steps {
	next := &steps{pool.Namespace, pool.Name, []string{}}
	next.add(hubAdvice(hub))
	if pool.Status.ObservedGeneration < pool.Generation {
		next.add("The hub has not acted on the latest spec yet. If this lasts, run atoll doctor.")
	}
	var g groups
	for _, share := range e.Shares {
		g.add(share.Reason, share.Member)
	}
	for _, reason := range g.keys {
		next.add(shareAdvice[reason], g.names[reason]...)
	}
	for _, conditionType := range []string{atoll.ConditionReady, atoll.ConditionPlaced, atoll.ConditionProgressing} {
		if c := meta.FindStatusCondition(pool.Status.Conditions, conditionType); c != nil {
			next.add(conditionAdvice[c.Reason])
		}
	}
	if meta.FindStatusCondition(pool.Status.Conditions, atoll.ConditionDelivered) != nil {
		next.add("Some dependency is not on the members as the hub has it: do as the condition Delivered says.")
	}
	if len(e.Claims) > 0 {
		next.add("See why the oldest Claim waits: atoll explain claim " + e.Claims[0].Name + " -n " + e.Claims[0].Namespace)
	}
	return next
}

func writeNext(page *term.Page, next, notes []string) {
	page.Section("Next")
	if len(next) == 0 {
		page.Linef("  Nothing to do.")
	}
	for _, line := range slices.Concat(next, notes) {
		page.Linef("  %s", line)
	}
}
