package delivery

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// need is what one share needs in its namespace, and what the hub has sent for it.
type need struct {
	share *work.Share
	// listed are in the Pool's deliver, and named in the templates of replicas that it has or is to have.
	listed, named []atoll.Dependency
	parcels       []parcel.Parcel
	// answered is set if the hub is expected to send a parcel for each of them, and can be reached.
	answered bool
}

// needOf returns what a share needs, without its parcels. A pod needs what it names for as long as it exists, and from when its create begins.
func needOf(w *replica.World, building bool, pods []*corev1.Pod) need {
	n, order := need{share: w.Share}, &w.Share.Spec
	if order.Replicas == 0 && !building && len(pods) == 0 {
		return n
	}
	named := sets.New[atoll.Dependency]()
	for _, layout := range w.Layouts {
		named.Insert(layout.Dependencies...)
	}
	for _, pod := range pods {
		if w.Layouts[pod.Labels[atoll.LabelRevision]] == nil {
			named.Insert(revision.Dependencies(&pod.Spec)...)
		}
	}
	n.listed, n.named = order.Deliver, sorted(named)
	return n
}

func sorted[V comparable](all map[atoll.Dependency]V) []atoll.Dependency {
	return slices.SortedFunc(maps.Keys(all), func(a, b atoll.Dependency) int { return cmp.Compare(a.String(), b.String()) })
}
