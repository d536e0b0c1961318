package gateway

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// A Claim's traffic is written down at most this many times in its idleTimeout, and at least once in slowestNote.
const (
	notesPerTimeout = 4
	slowestNote     = time.Minute
)

// traffic notes on each Claim that has an idleTimeout when it last had traffic. Every byte is followed by a note, so a
// Claim expires late by up to the time between two notes, and never early.
type traffic struct {
	ctx    context.Context
	claims *control.Table[*atoll.Claim]

	mu sync.Mutex
	// unwritten has an entry for each Claim that write runs for. It is true if there was traffic since the last note.
	unwritten map[types.UID]bool
}

func newTraffic(ctx context.Context, claims *control.Table[*atoll.Claim]) *traffic {
	return &traffic{ctx: ctx, claims: claims, unwritten: map[types.UID]bool{}}
}

func (t *traffic) note(claim *atoll.Claim) {
	if claim.Spec.IdleTimeout == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, writing := t.unwritten[claim.UID]; !writing {
		go t.write(claim)
	}
	t.unwritten[claim.UID] = true
}

// take reports whether a note is due. If not, the Claim is forgotten.
func (t *traffic) take(claim *atoll.Claim) bool {
	current := t.claims.Get(control.KeyOf(claim))
	t.mu.Lock()
	defer t.mu.Unlock()
	due := t.unwritten[claim.UID] && current != nil && current.UID == claim.UID && t.ctx.Err() == nil
	if t.unwritten[claim.UID] = false; !due {
		delete(t.unwritten, claim.UID)
	}
	return due
}

func (t *traffic) write(claim *atoll.Claim) {
	for t.take(claim) {
		pause := min(claim.Spec.IdleTimeout.Duration/notesPerTimeout, slowestNote)
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, claim.UID, atoll.AnnotationLastTraffic, time.Now().UTC().Format(time.RFC3339Nano))
		target := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
		if err := t.claims.Patch(t.ctx, target, client.RawPatch(types.MergePatchType, patch)); client.IgnoreNotFound(err) != nil {
			log.FromContext(t.ctx).Error(err, "Cannot note a Claim's traffic", "namespace", claim.Namespace, "claim", claim.Name)
			t.note(claim)
			pause = min(pause, retryEvery)
		}
		time.Sleep(pause)
	}
}
