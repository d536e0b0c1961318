package restore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/lineage"
)

// ErrInUse is returned for a Pool that the hub serves already, which is left as it is.
var ErrInUse = errors.New("the hub serves this Pool already")

// Job restores one Backup.
type Job struct {
	*Backup
	Hub client.Client
	// Without names members that are not waited for. Claims lose what they held there.
	Without []string
	// Warn is told of Claims that are on the hub and not in the Backup.
	Warn func(format string, args ...any)

	pool *atoll.Pool
}

// Begin creates the Pool unless a backup tool has, and tells the hub to take over its former shares.
func (j *Job) Begin(ctx context.Context) error {
	j.pool = &atoll.Pool{}
	err := j.Hub.Get(ctx, client.ObjectKeyFromObject(j.Pool), j.pool)
	switch {
	case apierrors.IsNotFound(err):
		former := j.Pool.DeepCopy()
		lineage.Mark(former)
		j.pool = &atoll.Pool{ObjectMeta: fresh(former), Spec: former.Spec}
		j.pool.Annotations[atoll.AnnotationRestoring] = string(former.UID)
		return j.create(ctx, j.pool)
	case err != nil:
		return err
	case !lineage.Restored(j.pool):
		return ErrInUse
	}
	return j.annotate(ctx, func(pool *atoll.Pool) { pool.Annotations[atoll.AnnotationRestoring] = string(j.Pool.UID) })
}

// create creates an object, and its namespace if there is none.
func (j *Job) create(ctx context.Context, obj client.Object) error {
	if err := j.Hub.Create(ctx, obj); !apierrors.IsNotFound(err) {
		return err
	}
	if err := j.Hub.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: obj.GetNamespace()}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return j.Hub.Create(ctx, obj)
}

// fresh returns the metadata of an object to create again. Its owners are left out, since they have other UIDs too.
func fresh(obj client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName(), Labels: maps.Clone(obj.GetLabels()), Annotations: maps.Clone(obj.GetAnnotations())}
}

func (j *Job) annotate(ctx context.Context, edit func(*atoll.Pool)) error {
	before := j.pool.DeepCopy()
	edit(j.pool)
	return j.Hub.Patch(ctx, j.pool, client.MergeFrom(before))
}

// Advance takes the steps that can be taken, and says what it waits for. With "" the Pool is restored.
func (j *Job) Advance(ctx context.Context) (waitingFor string, err error) {
	var shards work.PoolShardList
	if err := j.Hub.List(ctx, &shards, client.MatchingLabels{atoll.LabelPool: j.pool.Name}); err != nil {
		return "", err
	}
	missing := j.members().Delete(j.Without...)
	for _, shard := range shards.Items {
		if shard.Spec.Pool.UID == j.pool.UID && shard.Status.ObservedGeneration > 0 {
			missing.Delete(shard.Namespace)
		}
	}
	if missing.Len() > 0 {
		return fmt.Sprintf("%s to take up Pool %s: each must have joined this hub with its former name and labels, or be named in --without",
			term.Some(sets.List(missing)), client.ObjectKeyFromObject(j.pool)), nil
	}

	claims, err := j.restoreClaims(ctx)
	if apierrors.IsConflict(err) {
		return "the Claims of Pool " + j.pool.Name + " to take their status", nil
	} else if err != nil {
		return "", err
	}
	if silent, err := j.unanswered(ctx, claims); err != nil || silent.Len() > 0 {
		return term.Some(sets.List(silent)) + " to give the Claims of Pool " + j.pool.Name + " their pods", err
	}
	for _, claim := range claims {
		if claim.Status.Source.Former == "" {
			j.Warn("Claim %s is not in the backup, so it binds as a new one.", client.ObjectKeyFromObject(claim))
		}
	}
	return "", j.annotate(ctx, lineage.Mark)
}

// restoreClaims gives each Claim of the Backup its status, creating it if need be, and returns all the Pool's Claims.
func (j *Job) restoreClaims(ctx context.Context) (claims []*atoll.Claim, err error) {
	var list atoll.ClaimList
	if err := j.Hub.List(ctx, &list); err != nil {
		return nil, err
	}
	byName := map[client.ObjectKey]*atoll.Claim{}
	for i := range list.Items {
		if claim := &list.Items[i]; claim.Spec.Pool == j.pool.Name && claim.GetPoolNamespace() == j.pool.Namespace {
			byName[client.ObjectKeyFromObject(claim)] = claim
		}
	}
	for _, former := range j.Claims {
		claim := byName[client.ObjectKeyFromObject(former)]
		if claim == nil {
			claim = &atoll.Claim{ObjectMeta: fresh(former), Spec: former.Spec}
			if err := j.create(ctx, claim); err != nil {
				return nil, fmt.Errorf("create Claim %s: %w", former.Name, err)
			}
			byName[client.ObjectKeyFromObject(claim)] = claim
		}
		if claim.Status.Source.Former != former.UID {
			// The hub writes the status too, to say that the Claim waits, so this may have to be tried again.
			claim.Status = status(former, claim, j.pool)
			err = errors.Join(err, control.Wrap(j.Hub.Status().Update(ctx, claim), "write the status of Claim %s", claim.Name))
		}
	}
	return slices.Collect(maps.Values(byName)), err
}

// unanswered returns the members that have yet to answer a route of the Claims.
func (j *Job) unanswered(ctx context.Context, claims []*atoll.Claim) (sets.Set[string], error) {
	type ask struct {
		claim  types.UID
		member string
	}
	var routes work.ClaimRouteList
	err := j.Hub.List(ctx, &routes)
	answered, silent := sets.New[ask](), sets.New[string]()
	for _, route := range routes.Items {
		if route.Status.ObservedGeneration > 0 {
			answered.Insert(ask{route.Spec.Claim.UID, route.Namespace})
		}
	}
	for _, claim := range claims {
		for _, route := range claim.Status.Source.Routes {
			if !answered.Has(ask{claim.UID, route.Member}) {
				silent.Insert(route.Member)
			}
		}
	}
	return silent.Delete(j.Without...), err
}
