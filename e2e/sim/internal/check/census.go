package check

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// share is what a Share has, counted from its pods.
type share struct {
	*work.Share
	member *cluster.Cluster
	groups []*group
	// The counts leave out completed replicas. Idle and outdated ones are Ready.
	replicas, ready, claimed, idle, outdated int
	// broken is set if it has, or is to have, pods that never become Ready.
	broken bool
}

// group is the pods of one replica that are not being deleted.
type group struct {
	id               replicaID
	pods             []*corev1.Pod
	ready, completed bool
}

// has reports whether a replica of the share has pods that are not being deleted.
func (s *share) has(id replicaID) bool {
	return slices.ContainsFunc(s.groups, func(g *group) bool { return g.id == id })
}

func (c *Checker) shares(m *cluster.Cluster) (all []*share) {
	pods := append(m.Pods(), c.collected(m)...)
	for _, obj := range apiserver.List[*work.Share](m.Server) {
		s := &share{Share: obj, member: m}
		s.broken = slices.ContainsFunc(obj.Spec.Revision.Roles, func(r atoll.Role) bool {
			return strings.Contains(string(r.Template.Raw), cluster.BrokenImage)
		})
		for _, pod := range pods {
			if pod.OwnerReferences[0].UID != obj.UID || pod.DeletionTimestamp != nil {
				continue
			}
			i := slices.IndexFunc(s.groups, func(g *group) bool { return g.id == idOf(m, pod) })
			if i < 0 {
				i, s.groups = len(s.groups), append(s.groups, &group{id: idOf(m, pod)})
			}
			s.groups[i].pods = append(s.groups[i].pods, pod)
			s.broken = s.broken || pod.Spec.Containers[0].Image == cluster.BrokenImage
		}
		for _, g := range s.groups {
			c.count(s, g)
		}
		all = append(all, s)
	}
	return all
}

// collected returns the pods of held replicas that finished, are recorded so, and have been deleted since. They stay finished.
func (c *Checker) collected(m *cluster.Cluster) (pods []*corev1.Pod) {
	if len(c.succeeded) == 0 {
		return nil
	}
	for _, page := range apiserver.List[*work.Ledger](m.Server) {
		for _, r := range page.Spec.Replicas {
			for _, place := range r.Pods {
				pod := c.succeeded[place.UID]
				if pod == nil || !place.Finished || r.State != work.Held {
					continue
				}
				if stored := apiserver.Get[*corev1.Pod](m.Server, pod.Namespace, pod.Name); stored == nil || stored.UID != pod.UID || stored.DeletionTimestamp != nil {
					pods = append(pods, pod)
				}
			}
		}
	}
	return pods
}

func (c *Checker) count(s *share, g *group) {
	g.completed = !slices.ContainsFunc(g.pods, func(p *corev1.Pod) bool { return p.Status.Phase != corev1.PodSucceeded })
	if g.completed {
		return
	}
	labels := g.pods[0].Labels
	claimed := labels[atoll.LabelClaimUID] != "" || slices.ContainsFunc(g.pods, atWork)
	g.ready = !slices.ContainsFunc(c.rolesOf(g.pods[0]), func(role atoll.Role) bool {
		return readyInstances(s.member, g.pods, role) < c.needed(g.pods[0], role)
	})
	s.replicas++
	if claimed {
		s.claimed++
	}
	if !g.ready {
		return
	}
	s.ready++
	if !claimed {
		s.idle++
		if labels[atoll.LabelRevision] != s.Spec.Revision.Hash {
			s.outdated++
		}
	}
}

// rolesOf returns the roles of the revision that a pod was built from, or that its group has been resized to.
func (c *Checker) rolesOf(pod *corev1.Pod) []atoll.Role {
	hash := pod.Labels[atoll.LabelRevision]
	if s := c.serials[serialOf(pod)]; s.record.Fresh > 0 {
		hash = s.record.Revision
	}
	return c.revisions[revisionID{serialOf(pod).share, hash}]
}

func readyInstances(m *cluster.Cluster, pods []*corev1.Pod, role atoll.Role) (ready int32) {
	serving := map[string]int32{}
	for _, pod := range pods {
		if pod.Labels[atoll.LabelRole] == string(role.Name) && (m.Serving(pod) || pod.Status.Phase == corev1.PodSucceeded) {
			if serving[instanceOf(pod)]++; serving[instanceOf(pod)] == 1+role.Workers {
				ready++
			}
		}
	}
	return ready
}
