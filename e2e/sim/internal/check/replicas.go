package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

type replicaID struct{ member, namespace, name string }

func (id replicaID) String() string { return id.name + " on " + id.member }

// replica is what is known of a replica from its pods, its record and the Claims that showed it.
type replica struct {
	id   replicaID
	pool poolID
	// served is set once one of its pods has been Ready.
	served bool
	// harm lasts from when anything but Atoll harms one of its pods or their nodes, until all its pods serve again.
	// From fatalAt on, the harm may cost a Claim the replica.
	harm    period
	fatalAt time.Time
	// takenFrom is the Claim that the Ledger took it from, for a cause that held at that moment.
	takenFrom *claim
	// user is the last Claim that showed it, and shown is set while it does.
	user  *claim
	shown bool
	// holder is the last Claim that the Ledger bound it to, and givenTo the one whose data it has had.
	holder, givenTo *claim
	// boundAt is when the Ledger last bound it to a Claim.
	boundAt time.Time
	// boundPods are the pods of its record when it was last bound, by hostname, and retired names those that resizes have removed.
	boundPods map[string]work.Pod
	retired   []string
	// jobAt is when a pod of it last took a job or ended one. jobLost is set once the Ledger has had a cause to end that.
	jobAt   time.Time
	jobLost bool
}

func idOf(m *cluster.Cluster, pod *corev1.Pod) replicaID {
	return replicaID{m.Name, pod.Namespace, pod.Labels[atoll.LabelReplica]}
}

// serialOf returns the record that a pod was made for.
func serialOf(pod *corev1.Pod) serialID {
	digits, _, _ := strings.Cut(pod.Annotations[work.AnnotationPlace], ".")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return serialID{pod.OwnerReferences[0].UID, n}
}

// replacedWhileIdle reports whether the Ledger had put another pod in this one's place before its replica was bound.
func (r *replica) replacedWhileIdle(pod *corev1.Pod) bool {
	return attemptOf(pod) < r.boundPods[pod.Spec.Hostname].Attempt
}

func restarts(pod *corev1.Pod) int32 {
	if len(pod.Status.ContainerStatuses) == 0 {
		return 0
	}
	return pod.Status.ContainerStatuses[0].RestartCount
}

func (c *Checker) onPod(m *cluster.Cluster, pod *corev1.Pod, change apiserver.Change, by Writer) error {
	r := entry(c.replicas, idOf(m, pod))
	old, _ := change.Old.(*corev1.Pod)
	if pod.Status.Phase == corev1.PodSucceeded && pod.DeletionTimestamp == nil && !change.Removed && !cluster.Disrupted(pod) {
		c.succeeded[pod.UID] = pod
	}
	if old != nil {
		if err := c.onJob(r, old, pod); err != nil {
			return err
		}
	}
	switch {
	case old == nil:
		r.id, r.pool = idOf(m, pod), poolID{pod.Namespace, pod.Labels[atoll.LabelPool]}
		entry(c.serials, serialOf(pod)).replica = r
		if !admits(m, pod.Namespace) {
			return Violated(LeastPrivilege, "%s: pod %s was created in a namespace that is not admitted", m.Name, pod.Name)
		}
		return cmp.Or(c.checkAvoided(m, r, pod), c.checkBuilt(m, r, pod))
	case old.DeletionTimestamp != nil:
	case change.Removed || pod.DeletionTimestamp != nil:
		if by == Outsider {
			c.harm(r, 0)
			return nil
		}
		if err := c.checkRemoval(m, old); err != nil || slices.Contains(r.retired, pod.Name) {
			return err
		}
		return c.checkFloor(m, r, old)
	case by != Outsider:
	case pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded, restarts(pod) > restarts(old):
		c.harm(r, 0)
	case m.Serving(pod):
		first := !r.served
		r.served = true
		if c.mend(m, r); first && r.harm.open {
			c.spend(r) // A group may become available without the instance that was harmed.
		}
		c.noteRefill(r.pool)
	case m.Serving(old):
		c.harm(r, c.pools[r.pool].spec.Recovery.GetTimeout())
	}
	return nil
}

func admits(m *cluster.Cluster, namespace string) bool {
	ns := apiserver.Get[*corev1.Namespace](m.Server, "", namespace)
	return ns != nil && ns.Labels[atoll.LabelAdmit] == "true"
}

func (c *Checker) onNode(m *cluster.Cluster, node *corev1.Node, removed bool) {
	entry(c.heartbeats, nodeID{m.Name, node.Name}).down.set(removed || !cluster.NodeReady(node), c.now())
	for _, pod := range m.Pods() {
		if pod.Spec.NodeName != node.Name || pod.DeletionTimestamp != nil {
			continue
		}
		r := c.replicas[idOf(m, pod)]
		switch spec := &c.pools[r.pool].spec; {
		case removed:
			c.harm(r, 0)
		case cluster.NodeReady(node):
			c.mend(m, r)
		case c.neverServed(r, node.Name):
			c.Reached(NeverServed)
			c.harm(r, 0)
		default:
			c.harm(r, min(spec.Failover.GetClaimGracePeriod(), spec.Recovery.GetTimeout()))
		}
	}
}

// harm records a fault in a replica, which its holder must sit out for the grace period. The period is a second
// shorter here, since Kubernetes stores its start in whole seconds.
func (c *Checker) harm(r *replica, grace time.Duration) {
	if at := c.now().Add(grace - time.Second); !c.believed(r.harm) || at.Before(r.fatalAt) {
		r.fatalAt = at
	}
	r.harm.set(true, c.now())
	c.spend(r)
}

// mend ends a replica's harm if all its pods serve.
func (c *Checker) mend(m *cluster.Cluster, r *replica) {
	if !r.harm.open {
		return
	}
	pods := slices.DeleteFunc(m.Pods(), func(pod *corev1.Pod) bool { return idOf(m, pod) != r.id || !m.Serving(pod) })
	if len(pods) > 0 && !slices.ContainsFunc(c.rolesOf(pods[0]), func(role atoll.Role) bool {
		return readyInstances(m, pods, role) < role.GetInstances()
	}) {
		r.harm.set(false, c.now())
	}
}

// fatal reports whether a fault in a replica may now cost its holder the replica or an address.
func (c *Checker) fatal(r *replica) bool { return c.believed(r.harm) && !c.now().Before(r.fatalAt) }
