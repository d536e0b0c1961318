package hublink

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// A Share that is deleted with --cascade=orphan leaves its pods, Services and Ledger without an owner. That was asked for, so
// they stay. Those of each Pool are listed as one orphan, and go when it is deleted.

const removalLimit = 8

// disownedAs returns the UID of the orphan that a pod or Service is part of, or "" if it is not one that has lost its Share.
func disownedAs(obj client.Object) types.UID {
	pool := obj.GetLabels()[atoll.LabelPool]
	if pool == "" || len(obj.GetOwnerReferences()) > 0 {
		return ""
	}
	return disownedUID(work.PoolRef{Namespace: obj.GetNamespace(), Name: pool})
}

func disownedUID(pool work.PoolRef) types.UID {
	return types.UID("disowned-" + names.Hash(pool.Namespace+"/"+pool.Name, 16))
}

// disowned returns the orphans that pods without an owner make up.
func disowned(pods []*corev1.Pod) (orphans []atoll.Orphan) {
	groups := map[types.UID][]*corev1.Pod{}
	for _, pod := range pods {
		if uid := disownedAs(pod); uid != "" && replica.Live(pod) {
			groups[uid] = append(groups[uid], pod)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(groups)) {
		all, claimed, first := sets.New[string](), sets.New[string](), groups[uid][0]
		for _, pod := range groups[uid] {
			if all.Insert(pod.Labels[atoll.LabelReplica]); pod.Labels[atoll.LabelClaimUID] != "" {
				claimed.Insert(pod.Labels[atoll.LabelReplica])
			}
		}
		orphans = append(orphans, atoll.Orphan{
			Namespace: first.Namespace, Pool: first.Labels[atoll.LabelPool], UID: uid, Replicas: int32(all.Len()), Claimed: int32(claimed.Len()),
		})
	}
	return orphans
}

// removeDisowned deletes the pods of such an orphan, with their Services, volumes and data.
func (l *Link) removeDisowned(ctx context.Context, pool work.PoolRef) error {
	m, uid := l.member, disownedUID(pool)
	return errors.Join(removeEach(ctx, m.Env, m.Pods, uid), removeEach(ctx, m.Env, m.Services, uid),
		removeEach(ctx, m.Env, m.Volumes, uid), removeEach(ctx, m.Env, m.Data, uid), l.removeDisownedPages(ctx, pool.Namespace))
}

func removeEach[T control.Object](ctx context.Context, env control.Env, table *control.Table[T], orphan types.UID) error {
	parts := slices.DeleteFunc(table.List(), func(obj T) bool { return disownedAs(obj) != orphan })
	return control.Each(env, removalLimit, parts, func(obj T) error {
		return control.Wrap(table.Remove(ctx, obj), "delete %s, which has lost its Share", obj.GetName())
	})
}

// removeDisownedPages deletes the Ledger pages in a namespace that have lost their Share, and so will never be read again.
func (l *Link) removeDisownedPages(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	var pages work.LedgerList
	err := l.member.Client.List(ctx, &pages, client.InNamespace(namespace))
	live := sets.New[string]()
	l.member.EachShare(func(share *work.Share) { live.Insert(string(share.UID)) })
	for i := range pages.Items {
		if page := &pages.Items[i]; len(page.OwnerReferences) == 0 && !live.Has(page.Labels[work.LabelShare]) {
			err = errors.Join(err, client.IgnoreNotFound(l.member.Client.Delete(ctx, page, client.Preconditions{UID: &page.UID})))
		}
	}
	return control.Wrap(err, "delete the Ledger pages that have lost their Share")
}
