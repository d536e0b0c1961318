package share

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

// eventReader answers each list with that many Events, or with an error.
type eventReader struct {
	client.Reader
	events, calls int
	err           error
}

func (r *eventReader) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	r.calls++
	if events, ok := list.(*corev1.EventList); ok {
		events.Items = make([]corev1.Event, r.events)
	}
	return r.err
}

func TestAPodWithAStorageLimitCompletesOnlyIfNoEventSaysEvicted(t *testing.T) {
	for name, c := range map[string]struct {
		reader eventReader
		want   replica.Outcome
		calls  int
	}{
		"there is none":       {eventReader{}, replica.Complete, 1},
		"there is one":        {eventReader{events: 1}, replica.Lose, 2},
		"they cannot be read": {eventReader{err: errors.New("down")}, replica.Keep, 2},
	} {
		share := rt.New(rt.Single(), 1)
		record := share.Add(1)
		rt.Hold("claim", 0, record)
		pod := share.Pods[record.Serial][0]
		pod.Status.Phase, pod.Spec.Overhead = corev1.PodSucceeded, corev1.ResourceList{corev1.ResourceEphemeralStorage: {}}
		s := &snapshot{world: share.World, book: share.Book()}
		for range 2 {
			err := s.readEvictions(t.Context(), &c.reader)
			view := share.View(record)
			if got := replica.Recover(share.World, &view, false).Outcome; got != c.want || !errors.Is(err, c.reader.err) {
				t.Errorf("%s: got outcome %d and %v, want %d", name, got, err, c.want)
			}
		}
		if c.reader.calls != c.calls {
			t.Errorf("%s: two passes made %d calls, want %d", name, c.reader.calls, c.calls)
		}
	}
}
