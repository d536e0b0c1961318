package share

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const (
	// drainPause is how long a pod behind a delivered Service serves on without its label, while the proxies hear of that.
	drainPause = 2 * time.Second
	// maxFinished bounds the ended pods that a share keeps for their logs.
	maxFinished = 20
)

// sweep adds the chores for what belongs to no replica in a Book.
func (p *plan) sweep(c *chores, book *ledger.Book, complete bool) {
	p.strayed = map[types.UID]time.Time{}
	var finished []*corev1.Pod
	for serial, pods := range p.world.Pods {
		r := book.Find(serial)
		if !complete && !book.Covers(serial) {
			continue
		}
		scaledAwayAtWork := func(pod *corev1.Pod) bool {
			stray, succeeded := p.stray(book, serial, r, pod)
			return stray && !succeeded && replica.Kept(r) && replica.Busy(pod)
		}
		for _, pod := range pods {
			switch stray, succeeded := p.stray(book, serial, r, pod); {
			case !stray:
			case replica.Live(pod) && (r == nil || !r.Busy()) && slices.ContainsFunc(pods, replica.Busy):
				// The replica is about to be recorded as busy.
			case replica.Live(pod) && r != nil && !succeeded && slices.ContainsFunc(pods, scaledAwayAtWork):
				// An instance took a job after it was removed from its group, and stays until that has ended.
			case replica.Live(pod) && replica.Ended(pod) && p.keepFinished(pod) > 0:
				finished = append(finished, pod)
				p.strayedAt(pod)
			default:
				p.dispose(c, r, pod, succeeded)
			}
		}
	}
	slices.SortFunc(finished, func(a, b *corev1.Pod) int { return cmp.Or(p.strayed[b.UID].Compare(p.strayed[a.UID]), byName(b, a)) })
	for i, pod := range finished {
		if i >= maxFinished || control.Due(p.strayed[pod.UID].Add(p.keepFinished(pod)), p.world.Now, &p.wakeAt) {
			c.delete = append(c.delete, pod)
		}
	}
	for _, pods := range [][]*corev1.Pod{c.delete, c.withdraw, c.unpublish, c.unqueue} {
		slices.SortFunc(pods, byName)
	}

	unlisted := func(serial int64) bool { return book.Removed(serial) || complete && book.Find(serial) == nil }
	// A volume cannot be made again, and one beyond the Book may be of a successor's replica.
	removed := func(serial int64) bool { return serial < book.Next && unlisted(serial) }
	c.unserved, c.volumes, c.data = partsOf(p.world, p.services, unlisted), partsOf(p.world, p.volumes, removed), partsOf(p.world, p.data, removed)
}

// dispose adds the chores for a stray pod. r is its replica's record, or nil.
func (p *plan) dispose(c *chores, r *work.Replica, pod *corev1.Pod, succeeded bool) {
	stays := r != nil && replica.Kept(r)
	if !stays && slices.Contains(pod.Finalizers, replica.KueueManaged) {
		c.unqueue = append(c.unqueue, pod)
	}
	if !replica.Live(pod) {
		if p.running(pod) {
			c.stoppingUntil = control.Latest(c.stoppingUntil, pod.DeletionTimestamp.Add(windUp))
		}
		if stays && pod.Labels[work.LabelPublished] != "" {
			c.unpublish = append(c.unpublish, pod)
		}
		return
	}
	if pod.Labels[atoll.LabelAvailable] != "" {
		c.withdraw = append(c.withdraw, pod)
	}
	serves := !succeeded && replica.IsReady(pod) && p.world.Share.Spec.DeliversService()
	if serves && !control.Due(p.strayedAt(pod).Add(drainPause), p.world.Now, &p.wakeAt) {
		return
	}
	if c.delete = append(c.delete, pod); stays && !succeeded {
		c.shrunk = append(c.shrunk, creation{Ref: replica.Ref{Serial: r.Serial}, revision: r.Revision})
	}
}

// strayedAt returns when a pod was first found to be stray, and remembers that.
func (p *plan) strayedAt(pod *corev1.Pod) time.Time {
	p.strayed[pod.UID] = cmp.Or(p.memory.strayed[pod.UID], p.world.Now)
	return p.strayed[pod.UID]
}

// keepFinished returns how long an ended pod stays. One of Kueue's would keep its gang's quota.
func (p *plan) keepFinished(pod *corev1.Pod) time.Duration {
	if order := &p.world.Share.Spec; !order.Closing && !slices.Contains(pod.Finalizers, replica.KueueManaged) {
		return ptr.Deref(order.KeepFinished, metav1.Duration{}).Duration
	}
	return 0
}

// partsOf returns those parts of some replicas that are not being deleted. They wait for their pods, which may yet serve or take a job.
func partsOf[T client.Object](w *replica.World, all []T, chosen func(serial int64) bool) (parts []T) {
	for _, part := range all {
		if serial, ok := w.Namer.SerialOf(part); ok && part.GetDeletionTimestamp() == nil && chosen(serial) && !slices.ContainsFunc(w.Pods[serial], replica.RunsOn) {
			parts = append(parts, part)
		}
	}
	return parts
}

func byName(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }

// stray reports whether a pod belongs to no replica in a Book, and if so whether another has succeeded it at its place. r is
// the record of its serial, or nil.
func (p *plan) stray(book *ledger.Book, serial int64, r *work.Replica, pod *corev1.Pod) (stray, succeeded bool) {
	switch {
	case r == nil:
		return serial < book.Next, false
	case r.State == work.Lost:
		return true, false
	case replica.Sole(r, pod):
		return false, false
	}
	ref, _ := replica.RefOf(pod)
	at, placed := p.world.Namer.PlaceOf(p.world.LayoutOf(r), r, pod)
	if !placed {
		return ref.Attempt < max(1, r.Fresh), false // A later one is of an instance that another leader has added.
	}
	place := r.Pods[at]
	if r.State == work.Completed && ref.Attempt > place.Attempt {
		return true, true // It was made for a repair that never reached the Ledger.
	}
	return ref.Attempt < place.Attempt || ref.Attempt == place.Attempt && place.UID != "" && place.UID != pod.UID, true
}
