// Package replicatest builds shares, records and pods for tests of the agent's decisions.
package replicatest

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Now is the time in a new Share.
var Now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

var template = runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"main","image":"busybox"}]}}`)}

// Single is a Pool of single pods.
func Single() *atoll.PoolSpec { return &atoll.PoolSpec{Template: &template} }

// Group is a Pool of five places: two decode instances of an entry pod and a worker, of which one must be Ready, and
// then a router that starts after them.
func Group() *atoll.PoolSpec {
	return &atoll.PoolSpec{Roles: []atoll.Role{
		{Name: "decode", Instances: ptr.To[int32](2), MinAvailable: ptr.To[int32](1), Workers: 1, Template: template},
		{Name: "router", StartsAfter: []atoll.RoleName{"decode"}, Template: template},
	}}
}

// Share is a share whose records, pods and nodes a test changes at will.
type Share struct {
	*replica.World
	Records []*work.Replica

	next int64
}

// New returns a share that is ordered to keep some replicas, and has none yet.
func New(spec *atoll.PoolSpec, replicas int32) *Share {
	set, err := revision.Compile(spec)
	utilruntime.Must(err)
	layout, err := set.For(labels.Set{})
	utilruntime.Must(err)
	share := &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "share", UID: "share-uid", Generation: 1}}
	share.Spec.Order = work.Order{Pool: work.PoolRef{Namespace: "team", Name: "pool"}, Replicas: replicas, Limit: replicas, Revision: layout.Revision}

	return &Share{World: &replica.World{
		Share: share, Namer: replica.NewNamer(share), Layouts: map[string]*revision.Layout{layout.Revision.Hash: layout}, Now: Now,
		Pods: map[int64][]*corev1.Pod{}, Nodes: map[string]replica.Node{},
	}}
}

// Add adds idle replicas whose pods are Ready, each on a node named as the pod, and returns the last.
func (s *Share) Add(n int) (r *work.Replica) {
	layout := s.Current()
	for range n {
		r = &work.Replica{Serial: s.next, Revision: layout.Revision.Hash, Proven: true}
		for place := range layout.Places {
			pod := replica.BuildPod(s.Share, layout, replica.Ref{Serial: r.Serial, Place: place})
			pod.UID, pod.Spec.NodeName = types.UID("uid-"+pod.Name), pod.Name
			pod.Status = corev1.PodStatus{
				Phase: corev1.PodRunning, PodIP: fmt.Sprintf("10.0.%d.%d", r.Serial, place),
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			}
			s.Nodes[pod.Name] = replica.Node{Seen: true, Ready: true}
			r.Pods, s.Pods[r.Serial] = append(r.Pods, work.Pod{UID: pod.UID}), append(s.Pods[r.Serial], pod)
		}
		s.Records, s.next = append(s.Records, r), s.next+int64(len(r.Pods))
	}
	return r
}

// Hold binds replicas to a Claim whose name is its UID.
func Hold(claim string, priority int32, records ...*work.Replica) {
	for _, r := range records {
		r.State, r.Holder = work.Held, &work.Holder{UID: types.UID(claim), Name: claim, Priority: priority, Generation: 1}
	}
}

// Book returns an open Book of the records, which must fit on one page.
func (s *Share) Book() *ledger.Book {
	page := &work.Ledger{Spec: work.LedgerSpec{Next: s.next}}
	for _, r := range s.Records {
		page.Spec.Replicas = append(page.Spec.Replicas, *r)
	}
	return ledger.NewBook([]*work.Ledger{page}, 1, true)
}

// Terminate gives a pod a deletionTimestamp.
func Terminate(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: Now} }

// Unready takes away a pod's Ready condition.
func Unready(pod *corev1.Pod) {
	pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
}

// Unschedule makes a pod one that the scheduler has found no node for.
func Unschedule(pod *corev1.Pod) {
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no room"},
	}}
}
