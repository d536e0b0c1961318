package hublink

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// maxStoredTemplates bounds the bytes of templates in a Share, to keep it under etcd's object size.
const maxStoredTemplates = 768 << 10

// nextSpec returns what a Share should say, given its PoolShard and the earlier revisions that no replica uses.
func nextSpec(shard *work.PoolShard, share *work.Share, unused sets.Set[string]) work.ShareSpec {
	spec := *share.Spec.DeepCopy()
	spec.Closing = spec.Closing || shard.DeletionTimestamp != nil
	if shard.Spec.Removes != "" {
		return spec
	}
	shard.Spec.Order.DeepCopyInto(&spec.Order)
	spec.Shard = work.ShardRef{Name: shard.Name, UID: shard.UID, Generation: shard.Generation}

	spec.Previous = slices.DeleteFunc(spec.Previous, func(r work.Revision) bool { return unused.Has(r.Hash) })
	outgoing := share.Spec.Revision
	if outgoing.Hash == spec.Revision.Hash {
		return spec
	}
	previous := slices.DeleteFunc(slices.Clone(spec.Previous), func(r work.Revision) bool { return r.Hash == spec.Revision.Hash })
	if outgoing.Grouped {
		previous = append(previous, outgoing)
	}
	if templateBytes(append(previous, spec.Revision)) > maxStoredTemplates {
		outgoing.DeepCopyInto(&spec.Revision)
	} else {
		spec.Previous = previous
	}
	return *spec.DeepCopy()
}

func templateBytes(revisions []work.Revision) (n int) {
	for _, r := range revisions {
		for _, role := range r.Roles {
			if n += len(role.Template.Raw); role.WorkerTemplate != nil {
				n += len(role.WorkerTemplate.Raw)
			}
		}
	}
	return n
}
