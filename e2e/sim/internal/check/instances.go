package check

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// HeldGroupResized is reached when a Claim's group gains or loses an instance.
const HeldGroupResized = "a held group was resized"

// revisionID names a revision within its Share. The hash leaves out minAvailable, in which an orphan may differ from the
// Pool that now has its name.
type revisionID struct {
	share types.UID
	hash  string
}

// placesOf returns a record's pods by their hostnames. A single pod has none.
func (c *Checker) placesOf(share types.UID, record *work.Replica) map[string]work.Pod {
	places := map[string]work.Pod{}
	for _, role := range c.revisions[revisionID{share, record.Revision}] {
		for i := range role.GetInstances() * (1 + role.Workers) {
			host := fmt.Sprintf("%s-%d-%d", role.Name, i/(1+role.Workers), i%(1+role.Workers))
			if role.Name == atoll.DefaultRole {
				host = ""
			}
			// A record that was made again from its pods may lack the last places.
			if len(places) < len(record.Pods) {
				places[host] = record.Pods[len(places)]
			}
		}
	}
	return places
}

func attemptOf(pod *corev1.Pod) int32 {
	place := pod.Annotations[work.AnnotationPlace]
	attempt, _ := strconv.ParseInt(place[strings.LastIndex(place, ".")+1:], 10, 32)
	return int32(attempt)
}

// superseded reports whether a pod's record has another in its place, or has the place no more.
func (c *Checker) superseded(s *serial, pod *corev1.Pod) bool {
	place, stays := c.placesOf(serialOf(pod).share, &s.record)[pod.Spec.Hostname]
	return !stays || attemptOf(pod) < place.Attempt
}

// onResize checks that a record whose revision changes has only the instances that the Pool's user has asked for, and its other pods as before.
func (c *Checker) onResize(in *share, s *serial, record *work.Replica) error {
	r := s.replica
	was, is := c.revisions[revisionID{in.UID, s.record.Revision}], c.revisions[revisionID{in.UID, record.Revision}]
	if !sameButInstances(was, is) || record.Revision != in.Spec.Revision.Hash && !c.unheard(c.reordered[in.UID]) {
		return Violated(ClaimedStay, "%v went from revision %s to %s, which is no resize that was ordered", r.id, s.record.Revision, record.Revision)
	}
	after := c.placesOf(in.UID, record)
	for host, before := range c.placesOf(in.UID, &s.record) {
		if place, stays := after[host]; !stays {
			r.retired = append(r.retired, fmt.Sprintf("%s-%s-%d", r.id.name, host, before.Attempt))
		} else if place.Attempt != before.Attempt && record.Holder != nil && !c.believed(r.harm) {
			return Violated(ClaimedStay, "%v had its pod %s replaced in a resize", r.id, host)
		}
	}
	if record.Holder != nil {
		c.Reached(HeldGroupResized)
	}
	return nil
}

func sameButInstances(a, b []atoll.Role) bool {
	return slices.EqualFunc(a, b, func(x, y atoll.Role) bool {
		return x.Name == y.Name && x.Workers == y.Workers && bytes.Equal(x.Template.Raw, y.Template.Raw)
	})
}

// needed returns how many instances of a role must be Ready in a pod's replica. One that was added is not missed until it has been.
func (c *Checker) needed(pod *corev1.Pod, role atoll.Role) int32 {
	settled := role.GetInstances()
	if s := c.serials[serialOf(pod)]; s.record.Fresh > 0 {
		for host, place := range c.placesOf(serialOf(pod).share, &s.record) {
			if place.Joining && strings.HasPrefix(host, string(role.Name)+"-") && strings.HasSuffix(host, "-0") {
				settled--
			}
		}
	}
	return min(role.GetMinAvailable(), settled)
}

func instanceOf(pod *corev1.Pod) string {
	return pod.Spec.Hostname[:strings.LastIndex(pod.Spec.Hostname, "-")+1]
}

// checkInstances checks, at rest, that a group has the instances that its share is ordered to, and that a Service would choose
// just those that can serve.
func (c *Checker) checkInstances(s *share, g *group) error {
	m, record := s.member, c.serials[serialOf(g.pods[0])]
	if g.pods[0].Spec.Hostname == "" || g.completed || !admits(m, s.Namespace) || record.state != work.Held && record.state != work.Idle {
		return nil
	}
	stored := slices.ContainsFunc(s.Spec.Previous, func(r work.Revision) bool { return r.Hash == record.record.Revision })
	mayGo := slices.ContainsFunc(g.pods, func(pod *corev1.Pod) bool { return atWork(pod) && !strings.HasSuffix(instanceOf(pod), "-0-") })
	if (stored || !record.record.Busy()) && !mayGo && record.record.Revision != s.Spec.Revision.Hash && sameButInstances(c.rolesOf(g.pods[0]), s.Spec.Revision.Roles) {
		return Violated(NoLostWakeUp, "%v has not been resized", g.id)
	}
	for _, pod := range g.pods {
		if pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		if c.superseded(record, pod) && !record.record.Busy() {
			return Violated(NothingLeaks, "%s: pod %s has no place in its group", m.Name, pod.Name)
		}
		if serves := g.ready && instanceServes(m, g.pods, pod, c.rolesOf(pod)); serves != (pod.Labels[atoll.LabelAvailable] != "") {
			return Violated(StatusIsTrue, "%s: pod %s can serve: %t, and its label says otherwise", m.Name, pod.Name, serves)
		}
	}
	return nil
}

func instanceServes(m *cluster.Cluster, pods []*corev1.Pod, of *corev1.Pod, roles []atoll.Role) bool {
	serving := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return instanceOf(pod) != instanceOf(of) || !m.Serving(pod) })
	return slices.ContainsFunc(roles, func(role atoll.Role) bool {
		return string(role.Name) == of.Labels[atoll.LabelRole] && len(serving) == 1+int(role.Workers)
	})
}
