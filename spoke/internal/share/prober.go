package share

import (
	"context"
	"math"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Only the member knows what its admission makes of a template, so the prober asks it with a dry run of each pod.

const (
	// probeLife is how long an answer is not asked for again, whatever the order says. An order that stays asks nothing.
	probeLife = time.Minute
	// A dry run that fails is made again after as long as it has been failing, within these bounds.
	firstProbeDelay = time.Second
	maxProbeDelay   = 30 * time.Second
	// probeSerial is one that no replica has.
	probeSerial = 1 << 47
)

// admission is what a member does with the pods of a revision.
type admission struct {
	// admitted is nil if they need what their templates do.
	admitted *work.Admitted
	// priority is as in a Summary.
	priority *int32
	// refusal is set once dry runs have been refused for longer than patience.
	refusal hindrance
}

// probing is what the prober remembers.
type probing struct {
	admission
	revision              string
	generation            int64
	askedAt, failingSince time.Time
}

// of returns what is known of a revision.
func (p *probing) of(revision string) admission {
	if p.revision != revision {
		return admission{}
	}
	return p.admission
}

func (k *Keeper) probe(ctx context.Context, share *work.Share, _ *ledger.Store) (wakeAt time.Time, err error) {
	m, state := k.member, k.states.Of(share)
	layout, old, now := m.World(share).Current(), state.probing.Load(), m.Env.Clock.Now()
	if layout == nil || share.Spec.Closing || m.NotAdmitted(share.Namespace) != nil {
		return time.Time{}, nil
	}
	next := &probing{admission: old.of(layout.Revision.Hash), revision: layout.Revision.Hash, generation: share.Generation, askedAt: now}
	switch {
	case old.revision != next.revision:
	case !old.failingSince.IsZero():
		if next.failingSince = old.failingSince; !control.Due(old.retryAt(), now, &wakeAt) {
			return wakeAt, nil
		}
	case old.generation == share.Generation || now.Before(old.askedAt.Add(probeLife)):
		return time.Time{}, nil
	}

	pods, err := k.dryRun(ctx, share, layout)
	if err == nil {
		next.admission, next.failingSince = admission{admitted: layout.Admit(pods), priority: preempts(pods)}, time.Time{}
	} else {
		next.failingSince = control.Earliest(next.failingSince, now)
		// A quota is a matter of room, which real pods find out about.
		if refusal := refusedFor(err); refusal.Reason == atoll.ReasonQuotaExceeded {
			next.refusal = hindrance{}
		} else if refusal.Reason != "" && now.Sub(next.failingSince) >= patience {
			next.refusal = next.refusal.update(refusal)
		}
		wakeAt = next.retryAt()
	}
	if state.probing.Store(next); !reflect.DeepEqual(next.admission, old.of(next.revision)) {
		k.Wake(share)
	}
	return wakeAt, nil
}

func (p *probing) retryAt() time.Time {
	return p.askedAt.Add(min(max(firstProbeDelay, p.askedAt.Sub(p.failingSince)), maxProbeDelay))
}

// dryRun returns the pod that the member would make for each of a layout's shapes.
func (k *Keeper) dryRun(ctx context.Context, share *work.Share, layout *revision.Layout) (pods []*corev1.PodSpec, err error) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	for _, shape := range layout.Shapes {
		pod := replica.BuildPod(share, layout, replica.Ref{Serial: probeSerial, Place: shape.Place})
		err := k.member.Client.Create(ctx, pod, client.DryRunAll)
		if share.Spec.Parcels && k.member.Delivery && strings.Contains(refusedFor(err).Message, "error looking up service account") {
			// A ServiceAccount is delivered only along with replicas, which this refusal would keep from ever coming.
			pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "", ""
			err = k.member.Client.Create(ctx, pod, client.DryRunAll)
		}
		if err != nil {
			return nil, err
		}
		pods = append(pods, &pod.Spec)
	}
	return pods, nil
}

// preempts returns the lowest priority of some pods, or nil if one of them never preempts.
func preempts(pods []*corev1.PodSpec) *int32 {
	lowest := int32(math.MaxInt32)
	for _, pod := range pods {
		if ptr.Deref(pod.PreemptionPolicy, "") == corev1.PreemptNever {
			return nil
		}
		lowest = min(lowest, ptr.Deref(pod.Priority, 0))
	}
	return &lowest
}
