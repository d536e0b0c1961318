package hublink

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// One member's credential can end up on two clusters. The Lease names the cluster that holds it, by the UID of its default
// namespace, and only the holder takes orders and answers routes. Another takes over once the holder has been silent for a tenure.

const (
	tenure = 30 * time.Second
	// A refused agent says so on the Lease this often, and the holder takes that off after a tenure without it.
	protestEvery = tenure / 3
)

var errHeld = errors.New("another cluster reports as this member: this one takes over if that falls silent for 30 s, " +
	"and otherwise needs a name of its own from atoll join")

// stillness times how long a value has stayed the same.
type stillness struct {
	value string
	since time.Time
}

// observe returns for how long the value has been as it is now, and whether it has just changed from another.
func (s *stillness) observe(value string, now time.Time) (still time.Duration, changed bool) {
	if changed = !s.since.IsZero() && s.value != value; changed || s.since.IsZero() {
		s.value, s.since = value, now
	}
	return now.Sub(s.since), changed
}

// Holds reports whether this cluster is the one that the hub knows as the member, and no other can have taken over.
func (h *Heartbeat) Holds() bool {
	until := h.heldUntil.Load()
	return until != nil && h.member.Env.Clock.Now().Before(*until)
}

func heldByOther(lease *coordinationv1.Lease, cluster string) bool {
	return lease != nil && ptr.Deref(lease.Spec.HolderIdentity, cluster) != cluster
}

// contend returns nil once the holder of a Lease has been silent for a tenure. Until then it returns errHeld, and names this
// cluster on the Lease, but only just after a renewal, so that its own writes are not taken for the holder's.
func (h *Heartbeat) contend(ctx context.Context, lease *coordinationv1.Lease, cluster string) error {
	h.heldUntil.Store(nil)
	now := h.member.Env.Clock.Now()
	silence, renewed := h.holder.observe(ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).String(), now)
	if silence >= tenure {
		return nil
	}
	if !renewed || now.Before(h.protestAt) {
		return errHeld
	}
	h.protestAt = now.Add(protestEvery)
	description := "the cluster whose namespace default has the UID " + cluster
	if nodes := h.member.Nodes.List(); len(nodes) > 0 {
		description = fmt.Sprintf("%s and which has the node %s", description, nodes[0].Name)
	}
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, work.AnnotationRival, description)
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, work.AnnotationRivalAt, now.UTC().Format(time.RFC3339))
	return errors.Join(errHeld, h.leases.Save(ctx, lease))
}

// take makes a Lease this cluster's, and takes off the word of a rival that is no more.
func (h *Heartbeat) take(lease *coordinationv1.Lease, cluster string) {
	if silence, _ := h.rival.observe(lease.Annotations[work.AnnotationRivalAt], h.member.Env.Clock.Now()); silence >= tenure || heldByOther(lease, cluster) {
		delete(lease.Annotations, work.AnnotationRival)
		delete(lease.Annotations, work.AnnotationRivalAt)
	}
	lease.Spec.HolderIdentity = &cluster
}
