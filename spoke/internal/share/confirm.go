package share

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// A cache that lacks an object may only be behind, and a loss is final. So absences are put to the API server first.

const confirmLimit = 16

// confirmRevisions reads the Share again if the Ledger names a revision that the cached one does not store.
func (r Keeper) confirmRevisions(ctx context.Context, share *work.Share, space *cluster.Workspace, book *ledger.Book) error {
	layouts, memory := r.World(share, space).Layouts, space.Memory.Get()
	unstored := sets.New[string]()
	for record := range book.All() {
		if layouts[record.Revision] == nil {
			unstored.Insert(record.Revision)
		}
	}
	if !memory.Unstored.IsSuperset(unstored) {
		if _, err := r.Shares.Refresh(ctx, space.Key); err != nil {
			return err
		}
	}
	memory.Unstored = unstored
	space.Memory.Swap(memory)
	return nil
}

// confirmStrays reads again the pods whose page is missing. If they exist the page was lost, and is rebuilt from them.
// But if the cache is only behind, they must not bring their replicas back.
// It returns the share's pods by serial.
func (r Keeper) confirmStrays(ctx context.Context, share *work.Share, book *ledger.Book) (map[int64][]*corev1.Pod, error) {
	pods := bySerial(r.PodsOfShare.Get(string(share.UID)))
	var strays []*corev1.Pod
	for serial, group := range pods {
		if book.Open && !book.Covers(serial) && slices.ContainsFunc(group, live) {
			strays = append(strays, group...)
		}
	}
	if len(strays) == 0 {
		return pods, nil
	}
	slices.SortFunc(strays, byName)
	err := control.Each(r.Env, confirmLimit, strays, func(pod *corev1.Pod) error {
		_, err := r.Pods.Refresh(ctx, control.KeyOf(pod))
		return err
	})
	return bySerial(r.PodsOfShare.Get(string(share.UID))), err
}

// absence is a pod that the Ledger records, or the node of one, that the cache lacks. A node that is about to cost a
// Claim its replica counts as one too.
type absence struct {
	pod  control.Key
	uid  types.UID
	node string
	// replica finds a pod whose name is unknown, since the Share no longer stores its revision.
	replica string
	// gone and unread are the answer.
	gone, unread bool
}

func (s *snapshot) absences() []*absence {
	var found []*absence
	nodes := sets.New[string]()
	for record := range s.book.All() {
		if !kept(record.State) || s.present(record) {
			continue
		}
		v := s.world.View(record)
		for i, pod := range v.Pods {
			if pod.Object == nil && record.Pods[i].UID != "" {
				key := control.Key{Namespace: s.world.Share.Namespace, Name: s.world.PodName(&v, i)}
				found = append(found, &absence{pod: key, uid: record.Pods[i].UID, replica: s.world.Namer.Replica(record.Serial)})
			} else if doomed := record.Holder != nil && pod.Cause == replica.NodeNotReady; doomed || !unscheduled(pod) && !s.world.Node(pod.Object.Spec.NodeName).Seen {
				nodes.Insert(pod.Object.Spec.NodeName)
			}
		}
	}
	for _, node := range sets.List(nodes) {
		found = append(found, &absence{node: node})
	}
	return found
}

// present is a quick test that the cache has every recorded pod of a replica and their nodes, Ready if it is held.
func (s *snapshot) present(record *work.Replica) bool {
	pods := s.pods[record.Serial]
	for _, place := range record.Pods {
		if place.UID != "" && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == place.UID }) {
			return false
		}
	}
	return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		node := s.world.Node(pod.Spec.NodeName)
		return pod.Spec.NodeName != "" && (!node.Seen || !node.Ready && record.Holder != nil)
	})
}

// confirmAbsences tells the world which of the pods and nodes that the cache lacks are really gone. What cannot be
// confirmed stays unready, and what turns up wakes the keeper again.
func (r Keeper) confirmAbsences(ctx context.Context, s *snapshot) error {
	absences := s.absences()
	err := control.Each(r.Env, confirmLimit, absences, func(a *absence) error {
		switch {
		case a.node != "":
			node, err := r.Nodes.Refresh(ctx, control.Key{Name: a.node})
			a.gone, a.unread = err == nil && node == nil, err != nil
			return err
		case a.pod.Name != "":
			pod, err := r.Pods.Refresh(ctx, a.pod)
			a.gone = err == nil && (pod == nil || pod.UID != a.uid || !live(pod) || disowned(pod))
			return err
		default:
			ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
			defer cancel()
			var pods corev1.PodList
			err := r.Client.List(ctx, &pods, client.InNamespace(a.pod.Namespace), client.MatchingLabels{atoll.LabelReplica: a.replica})
			a.gone = err == nil && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.UID == a.uid && live(&pod) && !disowned(&pod) })
			return err
		}
	})
	s.world.Gone = sets.New[types.UID]()
	goneNodes, unreadNodes := sets.New[string](), sets.New[string]()
	for _, a := range absences {
		switch {
		case a.unread:
			unreadNodes.Insert(a.node)
		case a.gone && a.node != "":
			goneNodes.Insert(a.node)
		case a.gone:
			s.world.Gone.Insert(a.uid)
		}
	}
	if cached := s.world.Node; goneNodes.Len()+unreadNodes.Len() > 0 {
		s.world.Node = func(name string) replica.Node {
			node := cached(name)
			node.Gone, node.Seen = goneNodes.Has(name), node.Seen && !unreadNodes.Has(name)
			return node
		}
	}
	return err
}

// disowned reports whether someone has taken a pod out of its share, as one does to keep it for debugging.
func disowned(pod *corev1.Pod) bool {
	_, placed := replica.RefOf(pod)
	return !placed
}
