package scale

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke"
)

const (
	// envelope allows for what the API server adds to an object, such as its managedFields.
	envelope = 4 << 10
	// oldSerial is that of a replica in a share that has replaced many.
	oldSerial    = 1e9
	longestIP    = "fd00:1111:2222:3333:4444:5555:6666:7777"
	widestFleet  = 1000
	largestNodes = 5000
)

var (
	longest = strings.Repeat("n", 63)
	message = strings.Repeat("m", work.MaxMessageLength)
)

// Sizes builds each kind of object that grows, at the stated limits and with the longest names, and encodes it.
func Sizes(out *report.Report) error {
	claim, route, err := largestClaim()
	if err != nil {
		return err
	}
	for _, largest := range []struct {
		name string
		obj  runtime.Object
	}{
		{"Claim of 2,000 pods", claim}, {"its ClaimRoute", route}, {"Ledger page", largestPage()},
		{"MemberReport, 5,000 unlike nodes", largestReport()}, {"Pool on 1,000 members", widestPool()},
	} {
		data, err := json.Marshal(largest.obj)
		if err != nil {
			return err
		}
		out.Add(report.Row{Measure: "Largest object", Subject: largest.name, Value: float64(len(data)+envelope) / 1024, Unit: "KiB"}.AtMost(1024))
	}
	return nil
}

// largestClaim has one pod in each replica, since each replica is named too. All are under repair, and about to be released.
func largestClaim() (*atoll.Claim, *work.ClaimRoute, error) {
	template := kube.NewPool(longest, 1, "10m").Spec.Template
	layout, err := revision.Decode(work.Revision{Grouped: true, Roles: []atoll.Role{{Name: atoll.RoleName(longest), Template: *template}}})
	if err != nil {
		return nil, nil, err
	}
	share := &work.Share{Spec: work.ShareSpec{Order: work.Order{Pool: work.PoolRef{Name: longest}}}}
	var replicas []atoll.BoundReplica
	var names []string
	for i := range int64(atoll.MaxClaimPods) {
		pod := atoll.BoundPod{Name: spoke.PodName(share, layout, oldSerial+i), Role: longest, IP: longestIP}
		names = append(names, spoke.ReplicaName(share, oldSerial+i))
		replicas = append(replicas, atoll.BoundReplica{Name: names[i], Member: longest, Pods: []atoll.BoundPod{pod}})
	}
	metadata := &atoll.PodMetadata{Labels: map[string]atoll.LabelValue{}, Annotations: map[string]atoll.AnnotationValue{}}
	for i := range 32 {
		key := fmt.Sprintf("%0253d", i)
		metadata.Labels[key], metadata.Annotations[key] = atoll.LabelValue(longest), atoll.AnnotationValue(strings.Repeat("a", 2048))
	}
	loss := &atoll.Loss{Reason: atoll.ReasonReplicaLost, Message: message}
	return &atoll.Claim{Spec: atoll.ClaimSpec{ReleaseFirst: names, PodMetadata: metadata}, Status: atoll.ClaimStatus{Replicas: replicas, LastLoss: loss}},
		&work.ClaimRoute{Spec: work.ClaimRouteSpec{Keep: names, PodMetadata: metadata}, Status: work.ClaimRouteStatus{
			Replicas: replicas, Unavailable: names[:work.MaxUnavailableNames], LastLoss: loss, Message: message,
		}}, nil
}

// largestPage is full of replicas with every field set, and its last has the most pods. Its text is random, since a
// page is compressed.
func largestPage() *work.Ledger {
	now, page := work.MillisOf(time.Now()), &work.Ledger{}
	pod := func() work.Pod {
		return work.Pod{Attempt: 1000, UID: uuid.NewUUID(), Restarts: 1000, RestartedAt: now, StuckAt: now}
	}
	for i := range int64(work.PageSerials) {
		page.Spec.Replicas = append(page.Spec.Replicas, work.Replica{
			Serial: oldSerial + i, Revision: longest, State: work.Evicting, Pods: []work.Pod{pod()}, Since: now, Proven: true, Cause: rand.String(len(message)),
			Holder:  &work.Holder{UID: uuid.NewUUID(), Name: rand.String(len(longest)), Routed: true, Priority: 1e9, Together: true, At: now},
			Backoff: &work.Backoff{Failures: 1000, Until: now, Unschedulable: true}, Reservation: &work.Reservation{For: uuid.NewUUID(), Priority: 1e9, Until: now},
		})
	}
	for last := &page.Spec.Replicas[work.PageSerials-1]; len(last.Pods) < atoll.MaxReplicaPods; {
		last.Pods = append(last.Pods, pod())
	}
	return page
}

// largestReport is the agent's own summary of nodes that differ in labels, taints and size, with its lists full.
func largestReport() *work.MemberReport {
	nodes := make([]*corev1.Node, largestNodes)
	for i := range nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i), Labels: map[string]string{}}}
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
		for j := range 64 {
			key := fmt.Sprintf("%s.example.com/%02d%s", longest, j, longest[2:])
			node.Labels[key] = fmt.Sprintf("%02d%s", i%work.MaxNodeGroups, longest[2:])
			if j < 15 {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: longest, Effect: corev1.TaintEffectNoSchedule})
				node.Status.Allocatable[corev1.ResourceName(key)] = *resource.NewQuantity(int64(1+i)<<20, resource.DecimalSI)
			}
		}
		nodes[i] = node
	}
	r := &work.MemberReport{}
	r.Report.Groups, r.Report.OmittedLabels = spoke.Summarize(nodes, nil)
	r.Report.Placed = slices.Repeat([]work.PlacedShare{{Shard: uuid.NewUUID(), Replicas: atoll.MaxPoolReplicas}}, work.MaxReportedShares)
	r.Report.Orphans = slices.Repeat([]atoll.Orphan{{Namespace: longest, Pool: longest, UID: uuid.NewUUID()}}, work.MaxOrphans)
	return r
}

// widestPool has a reason on every member, whose messages share 256 KiB.
func widestPool() *atoll.Pool {
	pool, n := kube.NewPool(longest, atoll.MaxPoolReplicas, "10m"), int32(atoll.MaxPoolReplicas/widestFleet)
	pool.Status.Members = slices.Repeat([]atoll.PoolMember{{
		Name: longest, Desired: n, Ready: n, Claimed: n, Available: n, Starting: n, Lost: n, LostClaimed: n, WaitingLocal: n,
		Reason: atoll.ReasonNamespaceNotAdmitted, Message: message[:256<<10/widestFleet],
	}}, widestFleet)
	return pool
}
