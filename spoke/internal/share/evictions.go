package share

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// readEvictions asks the Events of each claimed pod that may hide an eviction, once. A completion is final, so a pod
// counts as unready until they have been read.
func (s *snapshot) readEvictions(ctx context.Context, member client.Reader) (errs error) {
	var suspects []*corev1.Pod
	for serial, pods := range s.world.Pods {
		for _, pod := range pods {
			if !replica.MayHideEviction(pod) {
				continue
			}
			if record := s.book.Find(serial); record == nil || record.Holder != nil {
				suspects = append(suspects, pod)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	cleared := s.memory.notEvicted
	s.memory.notEvicted, s.world.Overruled = sets.New[types.UID](), map[types.UID]replica.Fate{}
	for _, pod := range suspects {
		var events corev1.EventList
		var err error
		if !cleared.Has(pod.UID) {
			err = member.List(ctx, &events, client.InNamespace(pod.Namespace),
				client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": string(replica.Evicted)})
		}
		switch {
		case err != nil:
			s.world.Overruled[pod.UID] = replica.Fate{State: replica.Unready}
			errs = errors.Join(errs, fmt.Errorf("read the Events of pod %s: %w", pod.Name, err))
		case len(events.Items) > 0:
			s.world.Overruled[pod.UID] = replica.Fate{State: replica.Lost, Cause: replica.Evicted}
		default:
			s.memory.notEvicted.Insert(pod.UID)
		}
	}
	return errs
}
