package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

const (
	renewEvery = 15 * time.Second
	retryEvery = time.Second
	// lookEvery is how often a replica looks whether its agents have changed, so a crowd of them costs few writes.
	lookEvery = 2 * time.Second
	// staleAfter is how long another replica's AccessPoint must stay unchanged, on this one's clock, to be deleted.
	staleAfter = work.AccessPointLife
)

// announce keeps a replica's AccessPoint until ctx ends, and removes those of replicas that ended without a word.
func announce(ctx context.Context, hub client.Client, name string, spec work.AccessPointSpec, connected func() []string, announced func()) {
	seen := sightings{}
	for ctx.Err() == nil {
		next := renewEvery
		call, cancel := context.WithTimeout(ctx, control.CallTimeout)
		spec.Agents = work.NewMemberSet(connected()...)
		err := renew(call, hub, name, spec)
		if err == nil {
			announced()
			seen, err = prune(call, hub, seen)
		}
		if cancel(); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot keep the AccessPoints current")
			// The others may have been unable to renew as well, so their time starts again.
			next, seen = retryEvery, sightings{}
		}
		// The wait ends in an error when the next renewal is due or ctx ends, and the loop handles both.
		_ = wait.PollUntilContextTimeout(ctx, lookEvery, next, false, func(context.Context) (bool, error) {
			return !bytes.Equal(spec.Agents, work.NewMemberSet(connected()...)), nil
		})
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), retryEvery)
	defer cancel()
	_ = hub.Delete(ctx, &work.AccessPoint{ObjectMeta: metav1.ObjectMeta{Name: name}}) // If this fails, another replica deletes it.
}

func renew(ctx context.Context, hub client.Client, name string, spec work.AccessPointSpec) error {
	spec.RenewTime = metav1.NowMicro()
	point := &work.AccessPoint{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	patch, err := json.Marshal([]struct {
		Op    string               `json:"op"`
		Path  string               `json:"path"`
		Value work.AccessPointSpec `json:"value"`
	}{{"replace", "/spec", spec}})
	if err == nil {
		err = hub.Patch(ctx, point, client.RawPatch(types.JSONPatchType, patch))
	}
	if apierrors.IsNotFound(err) {
		err = hub.Create(ctx, point)
	}
	return control.Wrap(err, "write the AccessPoint %s", name)
}

func prune(ctx context.Context, hub client.Client, seen sightings) (sightings, error) {
	var list work.AccessPointList
	if err := hub.List(ctx, &list); err != nil {
		return nil, control.Wrap(err, "list the AccessPoints")
	}
	seen, stale := seen.next(list.Items, time.Now())
	var errs []error
	for _, point := range stale {
		log.FromContext(ctx).Info("Removing the AccessPoint of a replica that has stopped", "name", point.Name)
		if err := hub.Delete(ctx, point, client.Preconditions{ResourceVersion: &point.ResourceVersion}); !apierrors.IsConflict(err) {
			errs = append(errs, control.Wrap(client.IgnoreNotFound(err), "delete the AccessPoint %s", point.Name))
		}
	}
	return seen, errors.Join(errs...)
}

// sightings holds when each resourceVersion of an AccessPoint was first seen.
type sightings map[string]time.Time

func (s sightings) next(points []work.AccessPoint, now time.Time) (next sightings, stale []*work.AccessPoint) {
	next = sightings{}
	for i := range points {
		since, known := s[points[i].ResourceVersion]
		if !known {
			since = now
		}
		if next[points[i].ResourceVersion] = since; now.Sub(since) >= staleAfter {
			stale = append(stale, &points[i])
		}
	}
	return next, stale
}
