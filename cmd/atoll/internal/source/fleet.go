package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Fleet is all that the hub places Pools from.
type Fleet struct {
	Pools []*atoll.Pool
	// Members is ordered by name.
	Members []*atoll.Member
	Shards  []*work.PoolShard
	// Reports is by member.
	Reports    map[string]*work.Report
	Namespaces []corev1.Namespace
}

// NamespaceLabels returns a namespace's labels, or those that it would be created with.
func (f *Fleet) NamespaceLabels(name string) labels.Set {
	if i := slices.IndexFunc(f.Namespaces, func(n corev1.Namespace) bool { return n.Name == name }); i >= 0 {
		return labels.Merge(f.Namespaces[i].Labels, nil)
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

// ReadFleet reads a Fleet, which takes an administrator's view of the hub.
func (c *Cluster) ReadFleet(ctx context.Context) (*Fleet, error) {
	var (
		pools      atoll.PoolList
		members    atoll.MemberList
		shards     work.PoolShardList
		reports    work.MemberReportList
		namespaces corev1.NamespaceList
	)
	for _, list := range []client.ObjectList{&pools, &members, &shards, &reports, &namespaces} {
		if err := c.List(ctx, list); apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("planning needs to list Pools, Members, PoolShards, MemberReports and namespaces everywhere: %w", err)
		} else if err != nil {
			return nil, err
		}
	}
	f := &Fleet{
		Pools: Pointers(pools.Items), Members: Pointers(members.Items), Shards: Pointers(shards.Items),
		Reports: map[string]*work.Report{}, Namespaces: namespaces.Items,
	}
	slices.SortFunc(f.Members, func(a, b *atoll.Member) int { return strings.Compare(a.Name, b.Name) })
	for _, report := range Pointers(reports.Items) {
		f.Reports[report.Namespace] = &report.Report
	}
	return f, nil
}
